"""Least squares in the unit cube, with intervals from the profile likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.sparse.csgraph import connected_components

from pvopt_core.arrays import Floats

Residuals = Callable[[Floats], Floats]
"""Points (k, dim) to residuals (k, data), in standard deviations; NaN for a failed point."""

_STEP = 1e-3
_FAILED = 1e6
_HIGH_CORRELATION = 0.98


@dataclass(frozen=True)
class Solution:
    """A local minimum of the sum of squares."""

    point: Floats
    chi2: float


def jacobian(residuals: Residuals, point: Floats) -> Floats:
    """Central differences, in one batch. Steps stay in the cube, and avoid points that fail."""
    steps = _STEP * np.eye(len(point))
    points = np.clip(np.vstack([point + steps, point - steps]), 0, 1)
    centre, *others = residuals(np.vstack([point, points]))
    failed = np.isnan(others).any(axis=1, keepdims=True)
    ahead, behind = np.split(np.where(failed, centre, others), 2)
    high, low = np.split(np.where(failed, point, points), 2)
    return np.nan_to_num((ahead - behind).T / np.maximum(np.diag(high - low), _STEP / 2))


def local_minimum(
    residuals: Residuals, start: Floats, held: int | None = None, tolerance: float = 1e-6
) -> Solution:
    """The minimum near `start`, with the coordinate `held` fixed."""
    free = np.arange(len(start)) != held

    def whole(part: Floats) -> Floats:
        point = start.copy()
        point[free] = part
        return point

    def values(part: Floats) -> Floats:
        return np.nan_to_num(residuals(whole(part)[None])[0], nan=_FAILED)

    if not free.any():
        return Solution(start, float((values(start[free]) ** 2).sum()))
    # The solver sizes its first step by the distance from the origin, hence the shift.
    found = least_squares(
        lambda shifted: values(shifted - 1),
        start[free] + 1,
        jac=lambda shifted: jacobian(residuals, whole(shifted - 1))[:, free],
        bounds=(1, 2),
        ftol=tolerance,
        xtol=1e-7,
        max_nfev=100,
    )
    return Solution(whole(found.x - 1), 2 * float(found.cost))


def covariance(residuals: Residuals, point: Floats) -> Floats:
    """The linearised covariance. The identity term limits it where the data do not."""
    slopes = jacobian(residuals, point)
    return np.asarray(np.linalg.inv(slopes.T @ slopes + np.eye(len(point))), float)


def interval_end(
    residuals: Residuals,
    best: Solution,
    covariances: Floats,
    axis: int,
    direction: int,
    rise: float,
) -> float:
    """How far a coordinate can go before χ², minimised over the others, rises by `rise`."""
    origin = best.point[axis]
    room = 1 - origin if direction > 0 else origin
    path_slope = direction * covariances[axis] / covariances[axis, axis]
    inside, inside_level, point = 0.0, 0.0, best.point
    outside = outside_level = None
    distance = min(np.sqrt(rise * covariances[axis, axis]), 0.1)
    for _ in range(30):
        distance = min(distance, room)
        start = np.clip(point + (distance - inside) * path_slope, 0, 1)
        start[axis] = origin + direction * distance
        trial = local_minimum(residuals, start, axis, tolerance=1e-4)
        level = np.sqrt(max(trial.chi2 - best.chi2, 0) / rise)
        if abs(level - 1) < 0.03 or (level < 1 and distance == room):
            return float(start[axis])
        if level < 1:
            if distance > inside:
                path_slope = (trial.point - point) / (distance - inside)
            inside, inside_level, point = distance, level, trial.point
        else:
            outside, outside_level = distance, level
        if outside is None or outside_level is None:
            distance = min(distance * min(1.02 / max(level, 1e-9), 3), distance + 0.15)
        else:
            share = np.clip((1 - inside_level) / (outside_level - inside_level), 0.2, 0.8)
            distance = inside + share * (outside - inside)
            if outside - inside < 0.03 * outside:
                break
    return float(origin + direction * (room if outside is None else outside))


def correlated_groups(covariances: Floats) -> list[list[int]]:
    """Groups of coordinates whose effects the data cannot separate."""
    precision = np.linalg.inv(covariances)
    # The share of a coordinate's variance that would vanish if all others were known.
    shared = 1 - 1 / (np.diag(covariances) * np.diag(precision)) > _HIGH_CORRELATION**2
    deviations = np.sqrt(np.diag(covariances))
    linked = np.abs(covariances / np.outer(deviations, deviations)) > 0.7
    count, labels = connected_components(linked & np.outer(shared, shared))
    groups = [np.flatnonzero(labels == label).tolist() for label in range(count)]
    return [group for group in groups if len(group) > 1]
