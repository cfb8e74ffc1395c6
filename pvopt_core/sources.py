"""Digests of the installed source, which distinguish commits with the same version number."""

import hashlib
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path


@cache
def source_digests() -> dict[str, str]:
    """A digest for the core and for each plugin's package.

    They are taken once, since a process goes on running the code that it has imported.
    """
    plugins = {point.module.partition(".")[0] for point in entry_points(group="pvopt")}
    specs = filter(None, map(find_spec, ["pvopt_core", *sorted(plugins)]))
    return {spec.name: _digest(Path(spec.origin)) for spec in specs if spec.origin}


def _digest(module: Path) -> str:
    folder, files = module.parent, [module]
    if module.stem == "__init__":
        files = [*folder.rglob("*.py"), *folder.glob("data/**/[!.]*")]
    digest = hashlib.sha256()
    for name in sorted(file.relative_to(folder).as_posix() for file in files if file.is_file()):
        # Git may check text out with either line ending.
        digest.update(name.encode() + b"\0" + (folder / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
