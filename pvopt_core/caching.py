"""Where compiled code is kept: in the user's cache, never in an installed package.

`pip uninstall` leaves behind what it did not install, and the folder that remains would be imported
as an empty package.
"""

import os
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

_numba_settings = threading.Lock()


def code_folder() -> Path:
    """The folder for compiled code. It may not exist yet."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "pvopt")
    return user_cache_path("pvopt", appauthor=False)


def cached_jit(**options: bool) -> Callable[[Any], Any]:
    """`numba.njit(cache=True, **options)`, but with its cache in `code_folder`."""
    return partial(_cached, options)


def _cached(options: dict[str, Any], function: Any) -> Any:
    import numba

    compiled: Any = numba.njit(**options)(function)
    folder = code_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # Numba would fall back on the package's own folder
        return compiled
    settings: Any = numba.config
    with _numba_settings:
        usual, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            settings.CACHE_DIR = usual
    return compiled
