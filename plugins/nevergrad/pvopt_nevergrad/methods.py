"""Nevergrad's methods, driven by ask and tell.

NGOpt and the metamodels are left out: on NumPy 2.4 they crash part-way or leave threads running.
"""

import warnings
from typing import ClassVar

import nevergrad as ng
import numpy as np
from pydantic import Field

import pvopt_core as pv


class Method(pv.Backend):
    """The loop that all methods share."""

    method: ClassVar[str]
    """Its name in Nevergrad's registry."""

    batch: int = Field(
        1, ge=1, le=10_000, description="Designs proposed at once, to keep several workers busy"
    )
    restart_after: int = Field(10_000, ge=1, description="Evaluations before a fresh start")

    def minimize(self, objective: pv.Objective, seed: int) -> None:
        random_state = np.random.RandomState(np.random.MT19937(seed))
        with warnings.catch_warnings():
            # CMA warns when a bound has moved one of its mirrored samples, which is harmless.
            warnings.filterwarnings("ignore", "orphanated injected solution")
            while objective.remaining:
                self._search(objective, random_state)

    def _search(self, objective: pv.Objective, random_state: np.random.RandomState) -> None:
        # In one dimension CMA would need a further library, so it gets an unused second one.
        cube = ng.p.Array(shape=(max(objective.dim, 2),), lower=0, upper=1)
        cube.random_state = random_state
        budget = min(self.restart_after, objective.remaining)
        search = ng.optimizers.registry[self.method](cube, budget, num_workers=self.batch)
        while count := min(self.batch, budget - search.num_ask):
            candidates = [search.ask() for _ in range(count)]
            losses = objective(
                np.array([candidate.value[: objective.dim] for candidate in candidates])
            )
            for candidate, loss in zip(candidates, losses.tolist(), strict=True):
                search.tell(candidate, loss)


class CMA(Method):
    """An evolution strategy that adapts the covariance matrix of its samples."""

    method = "CMA"


class DiagonalCMA(Method):
    """CMA that learns only a step size for each parameter."""

    method = "DiagonalCMA"


class DE(Method):
    """Differential evolution, from the current design towards the best."""

    method = "DE"


class TwoPointsDE(Method):
    """Differential evolution that swaps blocks of neighbouring parameters."""

    method = "TwoPointsDE"


class RotationInvariantDE(Method):
    """Differential evolution that moves all parameters together."""

    method = "RotationInvariantDE"


class PSO(Method):
    """The particle swarm that Nevergrad calls `RealSpacePSO`."""

    method = "RealSpacePSO"


class OnePlusOne(Method):
    """One design, mutated with a step that follows the one-fifth success rule."""

    method = "OnePlusOne"


class TBPSA(Method):
    """Test-based population size adaptation: the population grows when noise hides the progress."""

    method = "TBPSA"
