"""The trials so far, and how to rank them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import pvopt_core as pv

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

INFEASIBLE, FAILED = 1e6, 1e12
"""The least merit value of a design that breaks a constraint, and that of a failed one."""

_SHARPNESS = 30.0
_TIE_BREAK = 0.002


@dataclass(frozen=True)
class Scalarisation:
    """A smooth Chebyshev scalarisation: the soft maximum of (value - target) / span."""

    target: pv.Floats
    span: pv.Floats

    def loss(self, values: pv.Floats) -> pv.Floats:
        """The loss of each row. It falls with every objective, so its minimum is on the front."""
        gaps = (values - self.target) / self.span
        worst = np.logaddexp.reduce(_SHARPNESS * gaps, axis=-1) / _SHARPNESS
        return worst + _TIE_BREAK * gaps.sum(axis=-1)

    def weights(self, values: pv.Floats) -> pv.Floats:
        """The derivative of one design's loss by each of its objectives."""
        gaps = _SHARPNESS * (values - self.target) / self.span
        return (np.exp(gaps - np.logaddexp.reduce(gaps)) + _TIE_BREAK) / self.span


def merit(losses: pv.Floats, violations: pv.Floats, failed: Mask) -> pv.Floats:
    """Lower is better: feasible designs by loss, then the others by violation, then failures."""
    excess = np.maximum(violations, 0).sum(axis=-1)
    ranked = np.where(excess > 0, INFEASIBLE + np.log1p(excess), np.minimum(losses, INFEASIBLE / 2))
    return np.where(failed, FAILED, ranked)


def bin_middles(bins: int) -> pv.Floats:
    """The coordinate of each alternative of a choice."""
    return (np.arange(bins) + 0.5) / bins


class Archive:
    """Evaluates each design once, and keeps it. A row's columns are objectives, then violations."""

    def __init__(self, objective: pv.Objective, gradients: bool) -> None:
        self.objective, self.dim = objective, objective.dim
        self.n_objectives = objective.n_objectives
        self.bins = np.array(objective.choices)
        self.continuous = self.bins == 0
        self.gradients = gradients and objective.has_gradients and bool(self.continuous.any())
        self.points = np.empty((0, self.dim))
        self.columns = np.empty((0, objective.n_objectives + objective.n_constraints))
        self.failed = np.empty(0, bool)
        self._rows: dict[bytes, int] = {}
        self._slopes: dict[int, pv.Floats] = {}

    def __len__(self) -> int:
        return len(self.points)

    @property
    def values(self) -> pv.Floats:
        """The objectives of every row."""
        return self.columns[:, : self.n_objectives]

    @property
    def violations(self) -> pv.Floats:
        """The constraint violations of every row."""
        return self.columns[:, self.n_objectives :]

    def snap(self, points: pv.Floats) -> pv.Floats:
        """Points inside the cube, with each choice at the middle of its bin."""
        points, bins = np.clip(points, 0, 1).round(12) + 0.0, np.maximum(self.bins, 1)
        return np.where(
            self.continuous, points, (np.minimum(points * bins // 1, bins - 1) + 0.5) / bins
        )

    def rows(self, points: pv.Floats) -> Rows:
        """The row of each point, after evaluating those that are new."""
        points = self.snap(np.atleast_2d(points))
        keys = [point.tobytes() for point in points]
        new = {key: point for key, point in zip(keys, points, strict=True) if key not in self._rows}
        if new:
            fresh = np.array(list(new.values()))
            self._add(fresh, self.objective.evaluate(fresh))
        return np.array([self._rows[key] for key in keys])

    def row_with_slopes(self, point: pv.Floats) -> tuple[int, pv.Floats]:
        """A point's row, and the derivatives of its columns, shape (columns, dim)."""
        point = self.snap(point[None])
        if self._rows.get(point.tobytes()) not in self._slopes:
            losses, slopes = self.objective.evaluate_with_gradients(point)
            self._slopes[len(self)] = slopes[0]
            self._add(point, losses)
        row = self._rows[point.tobytes()]
        return row, self._slopes[row]

    def _add(self, points: pv.Floats, losses: pv.Losses) -> None:
        self._rows |= {point.tobytes(): row for row, point in enumerate(points, len(self))}
        self.points = np.concatenate([self.points, points])
        self.columns = np.concatenate([self.columns, np.hstack([losses.values, losses.violations])])
        self.failed = np.concatenate([self.failed, losses.failed])

    def merits(self, scalar: Scalarisation, rows: Rows | slice = slice(None)) -> pv.Floats:
        """The `merit` of these rows."""
        return merit(scalar.loss(self.values[rows]), self.violations[rows], self.failed[rows])

    def best(self, scalar: Scalarisation) -> pv.Floats:
        """The point of least merit."""
        return self.points[self.merits(scalar).argmin()]

    def scalar_for(self, goal: int) -> Scalarisation:
        """The loss of one objective, divided by its size. The others only break ties."""
        size = np.abs(self.values[~self.failed]).max(axis=0, initial=0)
        size[size == 0] = 1
        return Scalarisation(np.where(np.arange(self.n_objectives) == goal, 0, 3 * size), size)
