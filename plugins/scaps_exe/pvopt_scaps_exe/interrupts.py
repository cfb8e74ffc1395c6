"""Let launches on worker threads see Ctrl-C, which Python raises in the main thread alone."""

import signal
import threading
from types import FrameType

_count = 0


def watch() -> None:
    """Count every Ctrl-C from now on. A handler that the user's program has set stays as it is."""
    is_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_default and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, _counted)


def _counted(number: int, frame: FrameType | None) -> None:
    global _count
    _count += 1
    signal.default_int_handler(number, frame)


class Checkpoint:
    """Raises `KeyboardInterrupt` when called, if Ctrl-C was pressed since it was made."""

    def __init__(self) -> None:
        self._seen = _count

    def __call__(self) -> None:
        if _count != self._seen:
            raise KeyboardInterrupt
