"""Keep two studies from writing to one place. The system frees a lock when its process ends."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pvopt_core.errors import PvoptError

FOLDER_LOCK = ".lock"

_thread = threading.local()


def table_lock(table: Path) -> Path:
    """The lock file of a table that is being simulated."""
    return table.with_name(f".{table.name}.lock")


@contextmanager
def exclusive(lock: Path, what: Path) -> Iterator[None]:
    """Hold the file `lock` while writing `what`, or refuse at once if another study holds it."""
    from filelock import FileLock, Timeout

    lock = lock.absolute()
    end_reservation(lock)
    held = FileLock(lock, timeout=0, thread_local=False)
    try:
        held.acquire()
    except Timeout:
        raise PvoptError(f"{what} is being written by another pvopt process.") from None
    except OSError as error:
        raise PvoptError(f"{what}: cannot be written: {error.strerror or error}.") from None
    try:
        yield
    finally:
        # Except on Windows, delete first: after the release, another process may hold the file.
        if os.name == "nt":
            held.release()
        with suppress(OSError):
            lock.unlink()
        held.release()


class _Reservation:
    """A folder's lock, which is also freed when its thread or its process ends."""

    def __init__(self, folder: Path) -> None:
        held = ExitStack()
        held.enter_context(exclusive(folder / FOLDER_LOCK, folder))
        self.folder, self.end = folder.resolve(), weakref.finalize(self, held.close)


def reserve(folder: Path) -> None:
    """Lock an empty folder until its first file is written, which shows that it is in use.

    A thread has one reservation at a time, so those of studies that failed do not accumulate.
    """
    if earlier := getattr(_thread, "reservation", None):
        end_reservation(earlier.folder)
    _thread.reservation = _Reservation(folder)


def end_reservation(path: Path) -> None:
    """Free the folder that this thread reserved, if `path` is or lies in it."""
    reservation = getattr(_thread, "reservation", None)
    if reservation and path.resolve().is_relative_to(reservation.folder):
        _thread.reservation = None
        reservation.end()
