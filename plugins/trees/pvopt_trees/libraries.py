"""Import XGBoost and LightGBM, and keep them apart from PyTorch where they clash.

On macOS they use Homebrew's OpenMP and PyTorch brings its own. A process that loads both is
reported to crash, and PyTorch may be imported at any time, so there they get their own process.
"""

import importlib
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import cache
from typing import Any, TypeVar

import pvopt_core as pv

T = TypeVar("T")
NEEDS_OWN_PROCESS = sys.platform == "darwin"

_starting = threading.Lock()


def library(name: str) -> Any:
    """Import a library, and say what to install if its compiled part does not load."""
    try:
        return importlib.import_module(name)
    except (ImportError, OSError, ValueError) as error:  # XGBoost's own error is a ValueError
        reason = " ".join(str(error).split())[:200]
        is_installed = not isinstance(error, ModuleNotFoundError)
        hint = " It needs OpenMP: on macOS, run `brew install libomp`." if is_installed else ""
        raise pv.PvoptError(f"{name} cannot be loaded ({reason}).{hint}") from None


def call_isolated(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function that uses one of the libraries, in their own process if they need one."""
    if not NEEDS_OWN_PROCESS:
        return function(*arguments)
    with _starting:
        cluster = _own_process()
    try:
        return next(cluster.map(function, [arguments]))
    except BrokenExecutor:
        _own_process.cache_clear()
        raise pv.PvoptError("the process that runs XGBoost and LightGBM was ended.") from None


@cache
def _own_process() -> pv.Cluster:
    from pvopt_core.processes import ProcessPool

    return pv.Cluster(ProcessPool(1))
