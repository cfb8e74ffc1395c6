"""Write files and make output folders, so that no work is lost."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from pvopt_core.errors import PvoptError
from pvopt_core.files.locks import FOLDER_LOCK, end_reservation, reserve
from pvopt_core.files.retries import move, remove

_SCRATCH = re.compile(r"\..*\.[0-9a-f]+\.tmp(\.[^.]*)?")

log = logging.getLogger("pvopt")


class WriteError(PvoptError):
    """The system refused a write, as it does when the disk is full."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the system into an error that names `path`."""
    try:
        yield
    except OSError as error:
        hint = " Is it open in another program?" if isinstance(error, PermissionError) else ""
        cause = str(error.strerror or error).rstrip(".")
        raise WriteError(f"{path}: cannot be written: {cause}.{hint}") from None


def discard(path: Path) -> None:
    """Delete what pvopt no longer needs. A failure is no reason to stop."""
    try:
        remove(path)
    except OSError as error:
        log.warning("%s is no longer needed, but cannot be deleted: %s.", path, error.strerror)


def refuse_overwrite(path: Path, overwrite: bool) -> None:
    """Raise unless `path` is free, or the user asked to replace it."""
    if path.is_dir():
        raise PvoptError(f"{path} is a folder. Give a file name.")
    if path.exists() and not overwrite:
        raise PvoptError(f"{path} already exists. Choose another name, or pass --overwrite.")


class Drafts:
    """Files that are written under scratch names, and then take their places together."""

    def __init__(self) -> None:
        self.scratch: dict[Path, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for scratch in self.scratch.values():
            discard(scratch)

    @contextmanager
    def of(self, path: Path) -> Iterator[Path]:
        """Yield the scratch path to write `path`'s new content to."""
        with writing(path):
            if not path.parent.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            scratch = self.scratch[path] = _scratch_name(path)
            yield scratch
            if path.exists():  # a network disk may report only now that it is full
                with scratch.open("r+b") as file:
                    os.fsync(file.fileno())

    def publish(self, *, overwrite: bool = True, outdated: Iterable[Path] = ()) -> None:
        """Put the drafts in place and delete the `outdated` files, or else change nothing.

        The last draft replaces its file in one step. Until then, other old files are only renamed.
        """
        *others, last = self.scratch
        old = [*outdated, *(others if overwrite else ())]
        aside = {path: _scratch_name(path) for path in old if path.exists()}
        with ExitStack() as undo:
            for path, hidden in aside.items():
                with writing(path):
                    move(path, hidden)
                undo.callback(move, hidden, path)
            for path, scratch in self.scratch.items():
                with writing(path):
                    if not overwrite:
                        _take_name(path)
                    if not overwrite or path != last:
                        undo.callback(discard, path)
                    move(scratch, path)
            undo.pop_all()
        end_reservation(last)
        for hidden in aside.values():
            discard(hidden)


def _scratch_name(path: Path) -> Path:
    return path.with_name(f".{path.stem[:40]}.{os.urandom(4).hex()}.tmp{path.suffix}")


def _take_name(path: Path) -> None:
    """Create `path`. If several writers found it free, only one of them succeeds."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        refuse_overwrite(path, overwrite=False)
        raise


@contextmanager
def replacing(path: Path, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so that no file is ever half-written."""
    with Drafts() as drafts:
        with drafts.of(path) as scratch:
            yield scratch
        drafts.publish(overwrite=overwrite)


def write_text(path: str | Path, text: str, *, overwrite: bool = False) -> None:
    """Write UTF-8 text in one step."""
    refuse_overwrite(Path(path), overwrite)
    with replacing(Path(path), overwrite=overwrite) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def refuse_used(folder: Path) -> None:
    """Raise unless `folder` is absent, or empty but for a lock and scratch files."""
    names = (entry.name for entry in folder.glob("*"))
    if folder.is_file() or any(
        name != FOLDER_LOCK and not _SCRATCH.fullmatch(name) for name in names
    ):
        raise PvoptError(f"{folder} already holds other work. Choose another --out.")


def new_folder(path: str | Path | None, label: str) -> Path:
    """Make an empty output folder: `path`, or the next free `runs/<number>-<label>`.

    No other thread or process can take `path` while it waits for its first file.
    """
    if path is None:
        with writing(Path("runs")):
            return _numbered_folder(label)
    folder = Path(path)
    refuse_used(folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    reserve(folder)
    try:
        refuse_used(folder)  # another study may have filled it before the lock was free
    except PvoptError:
        end_reservation(folder)
        raise
    return folder


def _numbered_folder(label: str) -> Path:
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
