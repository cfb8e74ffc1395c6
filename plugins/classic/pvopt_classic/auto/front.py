"""Trace the Pareto front of several objectives."""

import numpy as np
from scipy.spatial.distance import cdist

import pvopt_core as pv
from pvopt_classic.auto.archive import INFEASIBLE, Archive, Mask, Rows, Scalarisation, merit
from pvopt_classic.auto.basins import MultiStart

_OFFSPRING = 128
_KEPT = 150


def _non_dominated(values: pv.Floats, merits: pv.Floats) -> Rows:
    """The feasible rows that no other dominates, or else the one that is nearest to feasible."""
    order = np.lexsort(values.T[::-1])
    order = order[merits[order] < INFEASIBLE]
    dominated = np.tri(len(order), k=-1, dtype=bool)
    for column in values[order].T:
        dominated &= column <= column[:, None]
    return order[~dominated.any(axis=1)] if len(order) else np.array([merits.argmin()])


def _feasibility(violations: pv.Floats, failed: Mask) -> pv.Floats:
    return merit(np.zeros(len(failed)), violations, failed)


def _span(values: pv.Floats) -> pv.Floats:
    return np.ptp(values, axis=0) + 1e-6 * np.abs(values).max(axis=0) + 1e-300


def _children(parents: pv.Floats, count: int, rng: np.random.Generator) -> pv.Floats:
    """Steps along the difference of two parents, and mutations of every size."""
    first, second, third = parents[rng.integers(len(parents), size=(3, count))]
    mutated = rng.random(first.shape) < min(1.5 / first.shape[1], 0.5)
    sizes = 10 ** rng.uniform(-2.5, 0, (2, count, 1))
    return first + sizes[0] * (second - third) + mutated * rng.normal(0, sizes[1], first.shape)


def fill_gaps(search: MultiStart, allowance: int) -> None:
    """Aim local searches at the part of the front that is farthest from the earlier targets."""
    archive, rng = search.archive, search.rng
    end, past_targets = len(archive) + allowance, np.empty((0, archive.n_objectives))
    # A larger allowance gives both more targets and longer searches.
    limit = max(6, int(0.7 * np.sqrt(max(allowance, 0))))
    while len(archive) < end and len(past_targets) < allowance:
        rows = _non_dominated(archive.values, _feasibility(archive.violations, archive.failed))
        front, span = archive.values[rows], _span(archive.values[rows])
        first, second = front[rng.integers(len(front), size=(2, 200))]
        targets = first + rng.random((200, 1)) * (second - first)
        # A search lowers all objectives equally, so only the distance across that line counts.
        across = (np.eye(len(span)) - 1 / len(span)) / span[:, None]
        known = np.vstack([front[front.argmin(axis=0)], past_targets])
        target = targets[cdist(targets @ across, known @ across).min(axis=1).argmax()]
        scalar, past_targets = Scalarisation(target, span), np.vstack([past_targets, target])
        nearest = archive.points[rows[np.argsort(scalar.loss(front), kind="stable")[:3]]]
        archive.rows(_children(nearest, 2, rng))
        search.descend(scalar, archive.best(scalar), limit)


def evolve_front(archive: Archive, rng: np.random.Generator) -> None:
    """Spend the rest of the budget on children of an evenly thinned front."""
    points, values = archive.points, archive.values
    merits = _feasibility(archive.violations, archive.failed)
    cells = _KEPT ** (1 / (archive.n_objectives - 1)) / 2
    while True:
        rows = _non_dominated(values, merits)
        # One parent from each cell of a grid, and the ends of the front.
        grid = np.floor(values[rows] / _span(values[rows]) * cells + rng.random())
        shuffled = rng.permutation(len(rows))
        thinned = rng.permutation(shuffled[np.unique(grid[shuffled], axis=0, return_index=True)[1]])
        rows = rows[np.union1d(thinned[: 2 * _KEPT], values[rows].argmin(axis=0))]
        children = archive.snap(_children(points[rows], _OFFSPRING, rng))
        losses = archive.objective.evaluate(children)
        points = np.vstack([points[rows], children])
        values = np.vstack([values[rows], losses.values])
        merits = np.append(merits[rows], _feasibility(losses.violations, losses.failed))
