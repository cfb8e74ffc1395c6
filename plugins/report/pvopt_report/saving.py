"""Write a set of files, all or none."""

from contextlib import ExitStack
from pathlib import Path

import pvopt_core as pv


def write_files(contents: dict[Path, bytes], overwrite: bool) -> None:
    """A file that already has its content is left alone, so a command can be repeated."""
    changed = {
        path: content
        for path, content in contents.items()
        if not (path.is_file() and path.read_bytes() == content)
    }
    for path in changed:
        pv.refuse_overwrite(path, overwrite)
    with ExitStack() as drafts:  # no file is replaced until all are written
        for path, content in changed.items():
            drafts.enter_context(pv.replacing(path, overwrite=overwrite)).write_bytes(content)
