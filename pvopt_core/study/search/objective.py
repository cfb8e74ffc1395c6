"""The objective that optimisers call. It handles signs, budget, failures, journal and workers."""

from collections.abc import Callable

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.errors import BudgetSpent, PvoptError
from pvopt_core.protocols import Losses
from pvopt_core.results import Results
from pvopt_core.study.problems.problem import ProblemLike, load_problem
from pvopt_core.study.problems.scoring import Scorer
from pvopt_core.study.problems.space import Choice
from pvopt_core.study.search.journal import Entry, Journal
from pvopt_core.study.search.replay import Replay
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.workers import Cluster, Progress

_PENALTY = 10.0
"""Loss, in units of the objective's size, for a violation as large as the constrained quantity."""


class StudyObjective:
    """See `pvopt_core.Objective`. Trials that the journal already holds are replayed from it."""

    def __init__(
        self,
        scorer: Scorer,
        budget: int,
        journal: Journal | None = None,
        cluster: Cluster | None = None,
        progress: Progress | None = None,
    ) -> None:
        goals = scorer.goals
        self.problem, self.budget, self.dim = scorer.problem, budget, len(goals.dimensions)
        self.n_objectives, self.n_constraints = len(goals.objectives), len(goals.constraints)
        self.has_gradients = scorer.has_gradients
        self.start = np.array(
            [
                dimension.coordinate(goals.start(name))
                for name, dimension in goals.dimensions.items()
            ]
        )
        self.choices = tuple(
            len(dimension.choices) if isinstance(dimension, Choice) else 0
            for dimension in goals.dimensions.values()
        )
        self.evaluations = self.rehearsals = 0
        self.journal = journal or Journal()
        self._scorer, self._cluster, self._progress = scorer, cluster or Cluster(), progress
        self._layout = goals.layout
        self._replay = Replay(self.journal.entries)
        single = self.n_objectives == 1
        self._weights = np.ones(1) if single else 1 / scorer.scales
        self._size = float(scorer.scales @ self._weights)
        self._worst_values, self._worst_scalar = np.zeros(self.n_objectives), 0.0

    @property
    def remaining(self) -> int:
        return self.budget - self.evaluations

    def __call__(self, points: Floats) -> Floats:
        return self.evaluate(points).scalar

    def evaluate(self, points: Floats) -> Losses:
        return self._losses(self._scores(points, gradients=False))

    def evaluate_with_gradients(self, points: Floats) -> tuple[Losses, Floats]:
        if not self.has_gradients:
            raise PvoptError("this simulator and problem give no gradients.")
        scores = self._scores(points, gradients=True)
        slopes = self._layout.derivatives(np.where(np.c_[scores.usable()], scores.values, 0.0))
        slopes = np.nan_to_num(slopes, posinf=0.0, neginf=0.0)
        slopes[:, : self.n_objectives] *= self._scorer.goals.signs[:, None]
        return self._losses(scores), slopes

    def rehearse(self, points: Floats) -> Results:
        return self._outside_budget(self._scorer.figures, points, self._scorer.bench.chunk_size)

    def rehearse_objectives(self, points: Floats) -> Floats:
        scores = self._outside_budget(self._scorer.score, points, self._scorer.chunk_size)
        return self._layout.objectives(np.where(np.c_[scores.usable()], scores.values, np.nan))

    def _outside_budget(
        self, compute: Callable[[Floats], Results], points: Floats, chunk_size: int
    ) -> Results:
        points = self._in_cube(points)
        self.rehearsals += len(points)
        pieces = self._cluster.split(0, len(points), chunk_size)
        cluster = self._cluster.for_pieces(len(pieces))
        return Results.joined(list(cluster.map(compute, ((points[piece],) for piece in pieces))))

    def _in_cube(self, points: Floats) -> Floats:
        points = np.atleast_2d(np.asarray(points, float))
        if (
            points.ndim != 2
            or points.shape[1] != self.dim
            or not len(points)
            or np.isnan(points).any()
        ):
            raise PvoptError(
                f"the optimizer must pass numbers of shape (k, {self.dim}), "
                f"but passed NaN or the shape {points.shape}."
            )
        return np.clip(points, 0.0, 1.0)

    def _scores(self, points: Floats, gradients: bool) -> Results:
        wanted = self._in_cube(points)
        points, parts, done = wanted[: self.remaining], [], 0
        width = self._layout.width(self.dim if gradients else 0)
        while self._replay and done < len(points):
            if entry := self._replay.matching(points[done:], width):
                parts.append(self._count(entry))
                done += len(entry.points)
            else:
                self.evaluations += self._replay.abandon(self.evaluations + 1)
                points = points[: done + max(self.remaining, 0)]
        pieces = self._cluster.split(done, len(points), self._scorer.chunk_size)
        tasks = ((points[piece], gradients) for piece in pieces)
        results = self._cluster.for_pieces(len(pieces)).map(self._scorer.score, tasks)
        for piece, scores in zip(pieces, results, strict=True):
            entry = Entry(points[piece], scores)
            self.journal.append(entry)
            parts.append(self._count(entry))
        if len(points) < len(wanted):
            raise BudgetSpent
        return parts[0] if len(parts) == 1 else Results.joined(parts)

    def _count(self, entry: Entry) -> Results:
        self.evaluations += len(entry.points)
        if self._progress:
            self._progress(self.evaluations, self.budget)
        return entry.scores

    def _losses(self, results: Results) -> Losses:
        scores = np.where(np.c_[results.usable()], results.values, np.nan)
        values = self._layout.objectives(scores) * self._scorer.goals.signs
        violations = self._layout.violations(scores).copy()
        failed = np.isnan(values).any(axis=1)
        penalty = _PENALTY * self._size * np.maximum(violations, 0).sum(axis=1)
        scalar = values @ self._weights + penalty
        # Many libraries fail on NaN, so a failure gets a loss just above the worst so far.
        self._worst_scalar = float(scalar[~failed].max(initial=self._worst_scalar))
        self._worst_values = np.fmax(self._worst_values, np.fmax.reduce(values, axis=0))
        scalar[failed] = self._worst_scalar + 0.1 * self._size
        values[failed] = self._worst_values + 0.1 * self._scorer.scales
        violations[failed] = 1.0
        return Losses(scalar, values, violations, failed)


def make_objective(
    problem: ProblemLike = None, simulator: SimulatorLike = None, budget: int = 400
) -> StudyObjective:
    """An `Objective` outside any run: for training an agent, or for a search loop of your own."""
    return StudyObjective(Scorer(load_problem(problem, simulator=simulator), simulator), budget)
