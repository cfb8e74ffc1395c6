"""Feed a resumed optimiser the trials that its journal already holds."""

import logging
from collections import deque
from collections.abc import Iterable

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.study.search.journal import Entry

_SAME_POINT = 1e-7  # another processor or library rounds a proposal differently

log = logging.getLogger("pvopt")


class Replay:
    """The recorded entries, in order for as long as the optimiser proposes their points."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._pending = deque(entries)

    def __bool__(self) -> bool:
        return bool(self._pending)

    def matching(self, points: Floats, width: int) -> Entry | None:
        """The next entry, if it holds the first of `points` with rows of `width` scores."""
        entry = self._pending[0]
        proposed = points[: len(entry.points)]
        same = proposed.shape == entry.points.shape and entry.scores.values.shape[1] == width
        if same and np.abs(proposed - entry.points).max() <= _SAME_POINT:
            return self._pending.popleft()
        return None

    def abandon(self, trial: int) -> int:
        """Stop replaying at a trial that differs. Return how many recorded trials were left."""
        left = sum(len(entry.points) for entry in self._pending)
        self._pending.clear()
        log.warning(
            "From trial %d the optimizer proposes other designs than it did, as it may on another "
            "processor or library. All %d recorded trials are kept, and it goes on from here.",
            *(trial, trial - 1 + left),
        )
        return left
