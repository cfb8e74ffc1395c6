"""Local searches: on the simulator's gradients, or on a model inside a trust region."""

from contextlib import suppress

import numpy as np

import pvopt_core as pv
from pvopt_classic.auto.archive import FAILED, Archive, Mask, Scalarisation, merit
from pvopt_classic.auto.model import Model
from pvopt_classic.auto.slsqp import Linearised, slsqp

MOST_FAILURES = 3
"""Failed designs at which a descent on gradients gives up."""

_MARGIN = 1e-6
"""How far inside a constraint to aim, since any violation makes a design infeasible."""
_PENALTY = 3.0
_CONVERGED = 1e-4
"""The least gain that a window of evaluations must bring, as a share of the objective."""
_WINDOWS_TO_CATCH_UP = 5
_DIFFERENCE_STEP = 1e-5
_MODEL_STEPS = 10
_CANDIDATES = 60


class _Stalled(Exception):
    pass


class Progress:
    """The best row of a local search, and whether the search is still worth its evaluations."""

    def __init__(self, archive: Archive, scalar: Scalarisation, window: int, limit: int) -> None:
        self._archive, self._scalar, self._window, self._limit = archive, scalar, window, limit
        self._best_so_far = archive.merits(scalar).min()
        self._best_losses: list[float] = []
        self._merit = np.inf
        self.row = 0

    def improves(self, row: int) -> bool:
        """Count an evaluation."""
        archive, scalar = self._archive, self._scalar
        merits = archive.merits(scalar, np.array([row]))[0]
        if better := merits < self._merit:
            self.row, self._merit = row, merits
        # A smaller violation of a constraint is progress too.
        excess = np.maximum(archive.violations[row], 0).sum()
        penalised = scalar.loss(archive.values[row]) + _PENALTY * excess
        self._best_losses.append(min([float(penalised), *self._best_losses[-1:]]))
        return bool(better)

    @property
    def stalled(self) -> bool:
        """It has converged, or gains too slowly to catch up with the best design so far."""
        best_losses = self._best_losses
        if len(best_losses) >= self._limit or self._merit == FAILED:
            return True
        needed = max(_CONVERGED, (best_losses[-1] - self._best_so_far) / _WINDOWS_TO_CATCH_UP)
        return (
            len(best_losses) > self._window
            and best_losses[-1 - self._window] - best_losses[-1] <= needed
        )


def follow_gradients(
    archive: Archive, scalar: Scalarisation, start: pv.Floats, limit: int
) -> pv.Floats:
    """Descend along the continuous axes, and return the best point."""
    split, first, free = archive.n_objectives, len(archive), archive.continuous
    progress = Progress(archive, scalar, 6, limit)

    def linearise(point: pv.Floats) -> Linearised:
        row, slopes = archive.row_with_slopes(point)
        progress.improves(row)
        if progress.stalled or archive.failed[first:].sum() >= MOST_FAILURES:
            raise _Stalled
        values, slopes = archive.values[row], slopes[:, free]
        return (
            np.append(scalar.loss(values), archive.violations[row] + _MARGIN),
            np.vstack([scalar.weights(values) @ slopes[:split], slopes[split:]]),
        )

    with suppress(_Stalled):
        slsqp(linearise, start, free, 1.0, limit)
    return archive.points[progress.row]


def follow_model(
    model: Model,
    scalar: Scalarisation,
    start: pv.Floats,
    free: Mask,
    limit: int,
    rng: np.random.Generator,
) -> None:
    """Descend along the `free` axes, by evaluating the model's best prediction."""
    archive, radius = model.archive, 0.5
    row = archive.rows(start)[0]
    progress = Progress(archive, scalar, 6 + archive.dim // 2, limit)
    progress.improves(row)
    while free.any() and not progress.stalled:
        centre = archive.points[progress.row]
        model.fit(centre)
        row = archive.rows(_proposal(model, scalar, centre, free, radius, rng))[0]
        radius = min(1.5 * radius, 1.0) if progress.improves(row) else 0.75 * radius


def _proposal(
    model: Model,
    scalar: Scalarisation,
    centre: pv.Floats,
    free: Mask,
    radius: float,
    rng: np.random.Generator,
) -> pv.Floats:
    """The most promising new point within `radius`, whose nearest neighbour did not fail."""
    archive, split = model.archive, model.archive.n_objectives
    steps = _DIFFERENCE_STEP * np.eye(archive.dim)[free]
    failure_plane = model.failure_plane(centre)

    def confidence_bounds(points: pv.Floats) -> pv.Floats:
        """A lower confidence bound on the loss, and upper bounds on the violations."""
        mean, spread = model.predict(points)
        loss = scalar.loss(mean[:, :split] - spread[:, :split])
        violations = mean[:, split:] + spread[:, split:] / 2 + _MARGIN
        return np.column_stack(
            [loss, violations, failure_plane[0] + (points - centre) @ failure_plane[1:]]
        )

    def linearise(point: pv.Floats) -> Linearised:
        values = confidence_bounds(np.vstack([point, point + steps]))
        return values[0], (values[1:] - values[0]).T / _DIFFERENCE_STEP

    best = slsqp(linearise, centre, free, radius, _MODEL_STEPS)
    moving = free & (rng.random((_CANDIDATES, archive.dim)) < rng.random((_CANDIDATES, 1)))
    scattered = centre + moving * rng.uniform(-radius, radius, moving.shape)
    candidates = archive.snap(np.vstack([best, (best + centre) / 2, scattered]))
    distances = model.distances(candidates, archive.points)
    excluded = archive.failed[distances.argmin(axis=1)] | (distances.min(axis=1) < 1e-7)
    values = confidence_bounds(candidates)
    return candidates[merit(values[:, 0], values[:, 1:] - _MARGIN / 2, excluded).argmin()]
