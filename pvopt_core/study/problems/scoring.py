"""Turn points of the unit cube into simulations, and reduce those to objectives."""

from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from pvopt_core.arrays import Columns, Floats
from pvopt_core.capabilities import supports
from pvopt_core.errors import PvoptError, located
from pvopt_core.results import FIGURES, Results
from pvopt_core.study.problems.expressions import Expression
from pvopt_core.study.problems.functions import Function
from pvopt_core.study.problems.goals import Goal, Goals, slope_of
from pvopt_core.study.problems.names import TOTAL_THICKNESS
from pvopt_core.study.problems.problem import Problem
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.emulation import EmulatedBench

_TYPICAL_FIGURES = {"pce": 20.0, "voc": 1.0, "jsc": 25.0, "ff": 80.0}


class Scorer:
    """A problem on a simulator. It gives each design a row of scores; see `ScoreLayout`."""

    def __init__(self, problem: Problem, simulator: SimulatorLike) -> None:
        goals = Goals(problem)
        self.problem, self.goals, self.robust = problem, goals, problem.robust
        self._all_goals = [*goals.objectives, *goals.constraints]
        self._used = {
            name for goal in self._all_goals if isinstance(goal, Expression) for name in goal.names
        }
        self._labels = [*problem.objectives, *map(str, problem.constraints)]
        # A tolerance applies to the column that already varies its parameter, or to a new one.
        self._spread = {
            next(iter(nominal.names), name): name for name, nominal in goals.nominal.items()
        }
        columns = dict.fromkeys([*problem.vary, *problem.tie, *self._spread])
        names = [name for name in columns if name not in problem.variables]
        self.bench = bench_for(simulator, problem.device, names, problem.catalog, problem.tie)
        self.bench.refuse_unsearchable()
        self.has_gradients = supports(self.bench.simulator, "gradients") and not (
            self.robust or goals.functions
        )
        cells = 1 + self.robust.samples if self.robust else 1
        self.chunk_size = max(self.bench.chunk_size // cells, 1)
        if isinstance(self.bench, EmulatedBench):
            self._check_model(self.bench)
        self._spellings: dict[str, str] = {}
        sizes = self._sizes()
        self.scales = sizes[: len(goals.objectives)]
        # Objectives keep their units, and violations become shares of what is constrained.
        self._divisors = np.r_[np.ones(len(goals.objectives)), sizes[len(goals.objectives) :]]

    def figures(self, points: Floats) -> Results:
        """The outputs of the nominal designs. An impossible one counts as failed."""
        results = self.bench.run(self._nominal(self.goals.designs(points)))
        return Results(results.values, results.errors | results.warnings, results.outputs)

    def score(self, points: Floats, gradients: bool = False) -> Results:
        """A row of scores for each point."""
        designs = self.goals.designs(points)
        if self.robust:
            return self._robust_scores(designs)
        if not gradients:
            return self.reduce(designs, self.bench.run(designs))
        found = self.bench.run(designs, "gradients")
        results = found.without_derivatives()
        known, slopes = self._known(designs, results), self._slopes(designs, found)
        derivatives = [
            slope_of(goal, known, slopes) / divisor
            for goal, divisor in zip(self._all_goals, self._divisors, strict=True)
            if isinstance(goal, Expression)
        ]
        scores = self.reduce(designs, results)
        return replace(scores, values=np.column_stack([scores.values, *derivatives]))

    def reduce(self, designs: Columns, results: Results) -> Results:
        """The scores of designs whose results are known."""
        return self._scores(results, self._goal_values(designs, results))

    def _known(self, designs: Columns, results: Results) -> Columns:
        typed = {name: results[own] for name, own in self._spellings.items()}
        return designs | results.named() | typed

    def _goal_values(self, designs: Columns, results: Results) -> list[Floats]:
        known, count = self._known(designs, results), len(self.goals.objectives)
        return [
            self._call(goal, known, results, is_constraint=index >= count)
            if isinstance(goal, Function)
            else goal(known)
            for index, goal in enumerate(self._all_goals)
        ]

    def _call(self, goal: Function, known: Columns, results: Results, is_constraint: bool) -> Any:
        """Call a Python function on the designs that succeeded. The others get NaN."""
        values, rows = np.full(len(results), np.nan), results.reasons() == ""
        if self.goals.total_thickness:
            known = known | {
                TOTAL_THICKNESS: self.goals.total_thickness(known) + np.zeros(len(rows))
            }
        if rows.any():
            given = goal({name: column[rows] for name, column in known.items()})
            if is_constraint and given.dtype.kind in "iu" and np.isin(given, (0, 1)).all():
                raise PvoptError(
                    f"the constraint {goal} returned the integers 0 and 1, which is ambiguous. "
                    "Return true where it holds, or a float that is zero or negative there."
                )
            values[rows] = ~given if is_constraint and given.dtype == bool else given
        return values

    def _scores(self, results: Results, values: list[Floats]) -> Results:
        errors = dict(results.errors)
        for label, column in zip(self._labels, values, strict=True):
            for row in np.flatnonzero(~np.isfinite(column)).tolist():
                errors.setdefault(row, f'"{label}" has no finite value here')
        scores = np.column_stack([results.values, np.column_stack(values) / self._divisors])
        return replace(results, values=scores, errors=errors)

    def _slopes(self, designs: Columns, found: Results) -> Columns:
        """The derivative along each axis of every column and output that a goal uses."""
        slopes = self.goals.slopes(designs)
        for name in self._used - slopes.keys():
            # Summed term by term: a matrix product would round differently for each batch size.
            by_parameter = np.nan_to_num(found[self._spellings.get(name, name)][:, 1:]).T
            terms = zip(by_parameter, self.bench.numeric, strict=True)
            zero = np.zeros((len(found), len(self.goals.dimensions)))
            with np.errstate(invalid="ignore"):
                slopes[name] = sum(
                    (derivative[:, None] * slopes[column] for derivative, column in terms), zero
                )
        return slopes

    def _check_model(self, bench: EmulatedBench) -> None:
        for name, dimension in self.problem.vary.items():
            bench.check_inside(name, dimension.extremes)
        if tied := sorted(self._spread.keys() & (bench.domain.tie or {}).keys()):
            raise PvoptError(f'the model cannot follow a tolerance on the tied "{tied[0]}".')
        if missing := sorted(self._used & set(FIGURES) - set(bench.domain.outputs)):
            raise PvoptError(f"the model does not predict {missing[0]}.")

    def _sizes(self) -> Floats:
        """How large each goal is: the sum of its terms, Σ |x ∂f/∂x|, for a typical design."""
        middle = self.goals.designs(np.full((1, len(self.goals.dimensions)), 0.5))
        typical, called = dict(middle), {}
        if self.goals.outputs or self.goals.functions or self.problem.variables:
            results = self._sample_outputs(middle)
            typical = self._known(middle, results)
            called = dict(enumerate(self._goal_values(middle, results)))
        typical |= {name: np.array([value]) for name, value in _TYPICAL_FIGURES.items()}
        sizes = np.zeros(len(self._all_goals))
        for index, goal in enumerate(self._all_goals):
            if isinstance(goal, Function):
                sizes[index] = np.abs(called[index]).item()
            else:
                terms = goal.derivatives(typical).items()
                with np.errstate(invalid="ignore"):
                    sizes[index] = sum(
                        np.abs(slope * typical[name]).item() for name, slope in terms
                    )
        return np.where(np.isfinite(sizes) & (sizes > 0), sizes, 1.0)

    def _sample_outputs(self, design: Columns) -> Results:
        """Simulate one design, to learn the further outputs and whether they have derivatives."""
        results = self.bench.run(self._nominal(design))
        with located(self.problem.name):
            self._spellings = self.goals.match_outputs(results.outputs)
            if both := sorted(results.outputs.keys() & self.problem.variables.keys()):
                raise PvoptError(f'"{both[0]}" is a variable and an output. Rename the variable.')
        if self.has_gradients and self._spellings:
            outputs = self.bench.run(design, "gradients").outputs
            self.has_gradients = all(
                outputs[spelling].ndim == 2 for spelling in self._spellings.values()
            )
        return results

    def _nominal(self, designs: Columns) -> Columns:
        count = len(next(iter(designs.values())))
        fixed = self._spread.keys() - designs.keys()
        return designs | {name: np.full(count, self.goals.nominal[name]({})) for name in fixed}

    def _robust_scores(self, designs: Columns) -> Results:
        """Scores under tolerances. Each design has its nominal cell, followed by its samples."""
        assert self.robust is not None
        cells = 1 + self.robust.samples
        results = self.bench.run(self._scattered(designs))
        nominal = {name: np.repeat(column, cells) for name, column in designs.items()}
        signs = [*self.goals.signs, *np.ones(len(self.goals.constraints))]
        goals = zip(self._all_goals, self._goal_values(nominal, results), signs, strict=True)
        values = [
            self._statistic(goal, column.reshape(-1, cells)[:, 1:], sign)
            for goal, column, sign in goals
        ]
        errors, warnings = (
            {
                cell // cells: f"within its tolerances: {why}" if cell % cells else why
                for cell, why in sorted(reasons.items(), reverse=True)
            }
            for reasons in (results.errors, results.warnings)
        )
        outputs = {name: column[::cells] for name, column in results.outputs.items()}
        return self._scores(Results(results.values[::cells], errors, outputs, warnings), values)

    def _scattered(self, designs: Columns) -> Columns:
        """The cells of each design. All designs get the same deviations, for a fair comparison."""
        assert self.robust is not None
        samples, count = self.robust.samples, len(next(iter(designs.values())))
        quantiles = [NormalDist().inv_cdf((rank + 0.5) / samples) for rank in range(samples)]
        shuffle = np.random.default_rng(0)
        cells = {
            name: np.repeat(column, 1 + samples) for name, column in self._nominal(designs).items()
        }
        deviations = {
            column: np.tile([0.0, *shuffle.permutation(quantiles)], count)
            for column in self._spread
        }
        # A tie comes after the columns that it follows, and scatters with them.
        for column in cells:
            if column in self.goals.ties:
                cells[column] = self.goals.ties[column](cells) + np.zeros(len(cells[column]))
            if name := self._spread.get(column):
                # The scale is not 1 for an alias in another unit.
                scale = self.goals.nominal[name].derivatives(cells).get(column, 1.0)
                tolerance = self.robust.tolerances[name]
                spread = tolerance.apply(scale * cells[column], deviations[column])
                cells[column] = np.where(deviations[column] == 0, cells[column], spread / scale)
        return cells

    def _statistic(self, goal: Goal, samples: Floats, sign: float) -> Floats:
        assert self.robust is not None
        if self.robust.statistic == "mean" or not self.goals.uses_results(goal):
            return np.mean(samples, axis=1)
        return np.quantile(samples, 0.9 if sign > 0 else 0.1, axis=1)
