"""Local searches from one promising start after another."""

from collections.abc import Iterator

import numpy as np

import pvopt_core as pv
from pvopt_classic.auto.archive import Archive, Mask, Rows, Scalarisation, bin_middles
from pvopt_classic.auto.descent import MOST_FAILURES, follow_gradients, follow_model
from pvopt_classic.auto.model import Model

Start = tuple[pv.Floats, int | None]
"""A point, and an axis to keep fixed so that the search does not return to a known minimum."""

_RESCAN_GAIN = 1e-3
"""The gain, as a share of the objective, after which the axes are scanned again."""
_RESCALE_FACTOR = 10
_IDLE_STARTS = 20


class MultiStart:
    """Finds the local minima of an objective by local searches from many starts."""

    def __init__(self, archive: Archive, rng: np.random.Generator) -> None:
        self.archive, self.rng, self.model = archive, rng, Model(archive)

    def descend(
        self, scalar: Scalarisation, start: pv.Floats, limit: int, held: int | None = None
    ) -> None:
        """Search locally, with the choices fixed, for about `limit` evaluations at most."""
        archive, first = self.archive, len(self.archive)
        free = archive.continuous & (np.arange(archive.dim) != held)
        if archive.gradients:
            start = follow_gradients(archive, scalar, start, limit)
            # Gradients say nothing of where designs fail, so the search may stop at that border.
            if archive.failed[first:].sum() < MOST_FAILURES:
                return
        elif held is not None and archive.continuous[held]:
            start = self._coordinate_search(scalar, start, free)
        follow_model(self.model, scalar, start, free, first + limit - len(archive), self.rng)

    def explore(self, goal: int, allowance: int) -> None:
        """Spend about `allowance` evaluations on one objective, unless designs run out."""
        archive, idle = self.archive, 0
        end = len(archive) + allowance
        for start, held in self._starts(goal):
            before, scalar = len(archive), archive.scalar_for(goal)
            self.descend(scalar, start, end - before, held)
            # From a very poor cell the objective grows past its first scale, so rescale it.
            while archive.scalar_for(goal).span[goal] > _RESCALE_FACTOR * scalar.span[goal]:
                scalar = archive.scalar_for(goal)
                self.descend(scalar, archive.best(scalar), end - len(archive))
            idle = 0 if len(archive) > before else idle + 1
            if len(archive) >= end or idle > _IDLE_STARTS:
                return

    def _starts(self, goal: int) -> Iterator[Start]:
        archive, rng, dim = self.archive, self.rng, self.archive.dim
        while archive.failed.all():
            yield self._best_of_sample(goal), None
        self._scan(goal, np.flatnonzero(archive.bins))
        if not archive.gradients:
            self._coordinate_search(
                archive.scalar_for(goal), archive.best(archive.scalar_for(goal)), archive.continuous
            )
        yield archive.best(archive.scalar_for(goal)), None
        # With gradients a fresh descent costs no more than a scan. Untried choices come first.
        if archive.gradients and archive.continuous.all():
            yield self._best_of_sample(goal), None
        scanned, candidates = None, []
        while True:
            merits = archive.merits(archive.scalar_for(goal))
            if scanned is None or merits.min() < merits[scanned] - _RESCAN_GAIN:
                scanned = merits.argmin()
                candidates = self._scan(goal, rng.permutation(dim))
                yield archive.best(archive.scalar_for(goal)), None
                scanned = archive.merits(archive.scalar_for(goal)).argmin()
            yield from candidates[:2]
            del candidates[:2]
            yield self._best_of_sample(goal), None
            redrawn = rng.random(dim) < rng.uniform(0.2, 0.6)
            redrawn[rng.integers(dim)] = True
            yield np.where(redrawn, rng.random(dim), archive.best(archive.scalar_for(goal))), None

    def _best_of_sample(self, goal: int) -> pv.Floats:
        """The best point of a fresh Latin hypercube."""
        archive, count = self.archive, 3 + self.archive.dim // 2
        strata = self.rng.permuted(np.tile(np.arange(count), (archive.dim, 1)), axis=1).T
        rows = archive.rows((strata + self.rng.random(strata.shape)) / count)
        return archive.points[rows[archive.merits(archive.scalar_for(goal), rows).argmin()]]

    def _coordinate_search(self, scalar: Scalarisation, start: pv.Floats, free: Mask) -> pv.Floats:
        """Coordinate search: step along each free axis while the loss falls. Return the end."""
        archive, row = self.archive, self.archive.rows(start)[0]
        for axis in self.rng.permutation(np.flatnonzero(free)):
            step = np.zeros(archive.dim)
            step[axis] = np.copysign(self.rng.uniform(0.3, 0.5), 0.5 - start[axis])
            while True:
                further = archive.rows(archive.points[row] + step)[0]
                here, there = archive.merits(scalar, np.array([row, further]))
                if there >= here:
                    break
                row, step = further, 2 * step
        return archive.points[row]

    def _scan(self, goal: int, axes: Rows) -> list[Start]:
        """Try whole axes through the best point. Return starts in other basins, the best first."""
        archive, candidates = self.archive, []
        for axis in axes:
            scalar, bins = archive.scalar_for(goal), archive.bins[axis]
            centre = archive.best(scalar)
            if bins:
                levels = self.rng.permutation(bin_middles(bins))[: archive.objective.budget // 4]
            else:
                levels = np.array([0, *self.rng.uniform([0.2, 0.55], [0.45, 0.8]), 1])
                levels = levels[np.abs(levels - centre[axis]) > 0.15]
            line = np.tile(centre, (len(levels) + 1, 1))
            line[:, axis] = np.sort(np.append(levels, centre[axis]))
            rows = archive.rows(line)
            merits = np.pad(archive.merits(scalar, rows), 1, constant_values=np.inf)
            local_minima = merits[1:-1] < np.minimum(merits[:-2], merits[2:]) - 1e-6
            other_basin = (
                (local_minima | bool(bins))
                & (line[:, axis] != centre[axis])
                & ~archive.failed[rows]
            )
            candidates += [(row, axis) for row in rows[other_basin]]
        merits = archive.merits(archive.scalar_for(goal))
        candidates.sort(key=lambda candidate: merits[candidate[0]])
        return [(archive.points[row], axis) for row, axis in candidates]
