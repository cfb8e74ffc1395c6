"""What the classic methods share: a seed, restarts, and a stopping rule."""

from abc import abstractmethod
from contextlib import suppress

import numpy as np
from pydantic import Field

import pvopt_core as pv


class Finished(Exception):
    """A stopping rule that the user chose has been met."""


class Loss:
    """The scalar loss, which stops the search after `patience` evaluations without improvement."""

    def __init__(self, objective: pv.Objective, patience: int | None) -> None:
        self.objective, self.dim = objective, objective.dim
        self._patience = patience or objective.budget + 1
        self._best, self._idle = np.inf, 0

    def __call__(self, points: pv.Floats) -> pv.Floats:
        parts = []
        while len(points):  # a generation is split where patience would run out
            part, points = np.split(points, [self._patience - self._idle])
            losses = self.objective(part)
            parts.append(losses)
            self._idle += len(losses)
            if losses.min() < self._best:
                self._best, self._idle = losses.min(), len(losses) - 1 - int(losses.argmin())
            if self._idle >= self._patience:
                raise Finished
        return np.concatenate(parts)


class Heuristic(pv.Backend):
    """A method that starts afresh whenever it ends, until the budget or its patience is spent."""

    patience: int | None = Field(
        None, ge=1, description="Stop after this many evaluations without improvement"
    )

    def minimize(self, objective: pv.Objective, seed: int) -> None:
        loss, rng = Loss(objective, self.patience), np.random.default_rng(seed)
        with suppress(Finished):
            while objective.remaining:
                self.search(loss, rng)

    @abstractmethod
    def search(self, loss: Loss, rng: np.random.Generator) -> None:
        """One run from a random start."""
