"""The search for large budgets, which must take very little time for each design."""

import numpy as np
from scipy import optimize

import pvopt_core as pv
from pvopt_classic.auto.archive import merit
from pvopt_classic.auto.basins import MultiStart

_BOUND_MARGIN = 0.1
"""SciPy redraws a value that leaves its bounds. Wider ones let a design lie on the real bound."""
_REFINEMENT_BUDGET = 40


def evolve(search: MultiStart) -> None:
    """Run differential evolution on fresh populations, and refine each new best design."""
    archive, objective = search.archive, search.archive.objective
    scalar = archive.scalar_for(0)

    def merits(columns: pv.Floats) -> pv.Floats:
        losses = objective.evaluate(archive.snap(columns.T))
        return merit(scalar.loss(losses.values), losses.violations, losses.failed)

    while True:
        size = int(np.clip(objective.remaining // 100, 16, 128))
        result = optimize.differential_evolution(
            merits,
            [(-_BOUND_MARGIN, 1 + _BOUND_MARGIN)] * archive.dim,
            strategy="randtobest1bin",
            maxiter=max((objective.remaining - _REFINEMENT_BUDGET) // size - 1, 0),
            init=search.rng.random((size, archive.dim)),
            tol=0,
            atol=1e-6,
            polish=False,
            updating="deferred",
            vectorized=True,
            rng=search.rng,
        )
        if result.fun < archive.merits(scalar).min() - 1e-6:
            search.descend(scalar, archive.snap(result.x), _REFINEMENT_BUDGET)
