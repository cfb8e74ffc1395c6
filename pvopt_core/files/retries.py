"""Rename and delete files that another program may hold for a moment.

On Windows, virus scanners, indexers and sync clients open each new file, and an open file can be
neither renamed nor deleted. The same holds for a Windows share on any system.
"""

import errno
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.0, 1.0)  # s
# A folder is not empty while a file that was deleted in it is still open.
_TRANSIENT = (errno.EACCES, errno.EBUSY, errno.ENOTEMPTY)


def _retry(action: Callable[[], object]) -> None:
    for pause in _PAUSES:
        try:
            action()
            return
        except OSError as error:
            if not isinstance(error, PermissionError) and error.errno not in _TRANSIENT:
                raise
        time.sleep(pause)
    action()


def move(source: Path, target: Path) -> None:
    """Rename a file in one step, replacing any `target`."""
    _retry(partial(source.replace, target))


def remove(path: Path) -> None:
    """Delete a file, or a folder with its content, if it exists."""
    if path.is_dir() and not path.is_symlink():
        _retry(partial(shutil.rmtree, path))
    elif path.exists():
        _retry(partial(path.unlink, missing_ok=True))
