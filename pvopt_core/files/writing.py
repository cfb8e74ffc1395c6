"""Write files and make output folders, so that no work is lost."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pvopt_core.errors import PvoptError


def refuse_overwrite(path: Path, overwrite: bool) -> None:
    """Raise unless `path` is free, or the user asked to replace it."""
    if path.is_dir():
        raise PvoptError(f"{path} is a folder. Give a file name.")
    if path.exists() and not overwrite:
        raise PvoptError(f"{path} already exists. Choose another name, or pass --overwrite.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that no file is ever half-written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.tmp{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except PermissionError:
        raise PvoptError(f"{path}: cannot be written. Is it open in another program?") from None
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | Path, text: str, *, overwrite: bool = False) -> None:
    """Write UTF-8 text in one step."""
    refuse_overwrite(Path(path), overwrite)
    with replacing(Path(path)) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def new_folder(path: str | Path | None, label: str) -> Path:
    """Make an empty output folder: `path`, or the next free `runs/<number>-<label>`."""
    if path is not None:
        folder = Path(path)
        if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
            raise PvoptError(f"{folder} already holds other work. Choose another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    taken = (re.match(r"\d+", entry.name) for entry in Path("runs").glob("*"))
    number = max((int(match[0]) for match in taken if match), default=0)
    while True:
        number += 1
        folder = Path("runs", f"{number:03d}-{re.sub(r'[^A-Za-z0-9_.-]', '_', label)}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:  # another process took this number first
            continue
        return folder
