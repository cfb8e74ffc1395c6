"""The default optimiser: local searches first, and a global one if the budget allows."""

import math
from itertools import product

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

import pvopt_core as pv
from pvopt_classic.auto.archive import Archive, bin_middles
from pvopt_classic.auto.basins import MultiStart
from pvopt_classic.auto.evolution import evolve
from pvopt_classic.auto.front import evolve_front, fill_gaps

_LOCAL_BUDGET = 500
"""Evaluations for local searches. Evolution follows if at least as many remain."""


class Auto(pv.Backend):
    """Local searches from the base design and from other basins, then evolution."""

    gradients: bool = Field(True, description="Use the simulator's gradients, if it has them")

    def minimize(self, objective: pv.Objective, seed: int) -> None:
        rng = np.random.default_rng(seed)
        if 0 < math.prod(objective.choices) <= objective.budget:
            every_design = list(product(*map(bin_middles, objective.choices)))
            objective(rng.permutation(every_design))
            return
        # Threads slow small matrices down, and their number would change the trials by rounding.
        with threadpool_limits(1, "blas"):
            _minimize(MultiStart(Archive(objective, self.gradients), rng))


def _minimize(search: MultiStart) -> None:
    archive, objective = search.archive, search.archive.objective
    local_budget = objective.budget if objective.budget < 2 * _LOCAL_BUDGET else _LOCAL_BUDGET
    if archive.gradients:
        archive.row_with_slopes(objective.start)
    else:
        archive.rows(objective.start)
    if objective.n_objectives == 1:
        search.explore(0, local_budget)
        evolve(search)
    else:
        for goal in range(objective.n_objectives):  # the ends of the front get a quarter
            search.explore(goal, local_budget // (4 * objective.n_objectives))
        fill_gaps(search, local_budget - len(archive))
        evolve_front(archive, search.rng)
