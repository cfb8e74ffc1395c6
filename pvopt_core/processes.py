"""A pool of processes that always end when their parent ends."""

import _thread
import os
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

from loky import ProcessPoolExecutor

_EXIT_DELAY = 1.0  # s


class ProcessPool(ProcessPoolExecutor):
    """Its workers are spawned, since forking hangs torch and LightGBM.

    Loky needs no `__main__` guard in the user's script. Each worker watches a pipe whose other end
    only the parent holds: the system closes that end whenever the parent ends.
    """

    def __init__(self, size: int) -> None:
        self._watched, self._held = Pipe(duplex=False)
        super().__init__(size, initializer=_watch_parent, initargs=(self._watched,))

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:  # nobody will read the results of the running tasks
            self._held.close()
        self.shutdown()
        self._held.close()
        self._watched.close()


def _watch_parent(pipe: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # what goes wrong from here on is expected
        _thread.interrupt_main()  # so that a task can end any program that it started
        time.sleep(_EXIT_DELAY)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
