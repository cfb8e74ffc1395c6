"""Keep PySwarms's side effects out of the user's process."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

_NO_CHANGE = Path(__file__).parent / "data" / "logging.yaml"
_GLOBAL_STATE = threading.Lock()


@contextmanager
def logging_untouched() -> Iterator[None]:
    """Without this, its import and its objects reconfigure the root logger and write report.log."""
    with _GLOBAL_STATE:
        before = os.environ.get("LOG_CFG")
        os.environ["LOG_CFG"] = str(_NO_CHANGE)
        try:
            yield
        finally:
            if before is None:
                del os.environ["LOG_CFG"]
            else:
                os.environ["LOG_CFG"] = before


@contextmanager
def drawing_from(rng: np.random.Generator) -> Iterator[None]:
    """PySwarms draws from NumPy's global generator: seed that from `rng`, then restore it."""
    with _GLOBAL_STATE:
        before = np.random.get_state()  # noqa: NPY002
        np.random.seed(rng.integers(2**32))  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(before)  # noqa: NPY002
