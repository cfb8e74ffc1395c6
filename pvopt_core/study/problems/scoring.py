"""Turn points of the unit cube into simulations, and reduce those to objectives."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from pvopt_core.arrays import Columns, Floats
from pvopt_core.errors import PvoptError
from pvopt_core.results import FIGURES, Results
from pvopt_core.study.problems.expressions import Linear
from pvopt_core.study.problems.goals import Goals
from pvopt_core.study.problems.problem import Problem
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.emulation import EmulatedBench


class Scorer:
    """A problem on a simulator.

    A design's scores are one row: its four figures, its objectives, its constraint violations and,
    if asked for, the derivatives of each objective and violation along each axis.
    """

    def __init__(self, problem: Problem, simulator: SimulatorLike) -> None:
        self.problem, self.goals, self.robust = problem, Goals(problem), problem.robust
        self.sums = [*self.goals.objectives, *self.goals.constraints]
        self.width = len(FIGURES) + len(self.sums)
        # A tolerance applies to the column that already varies its parameter, or to a new one.
        self._spread = {
            next(iter(it.weights), name): name for name, it in self.goals.nominal.items()
        }
        names = list(dict.fromkeys([*problem.vary, *problem.tie, *self._spread]))
        self.bench = bench_for(simulator, problem.device, names, problem.catalog)
        self.bench.refuse_unsearchable()
        self.has_gradients = hasattr(self.bench.simulator, "gradients") and not self.robust
        cells = 1 + self.robust.samples if self.robust else 1
        self.chunk_size = max(self.bench.chunk_size // cells, 1)
        if isinstance(self.bench, EmulatedBench):
            for name, dimension in problem.vary.items():
                self.bench.check_inside(name, dimension.extremes)
            used = {name for it in self.sums for name in it.weights}
            for figure in sorted(used & set(FIGURES) - set(self.bench.domain.outputs)):
                raise PvoptError(f"the model does not predict {figure}.")

    def figures(self, points: Floats) -> Results:
        """The four figures of the nominal designs. An impossible one counts as failed."""
        results = self.bench.run(self._nominal(self.goals.designs(points)))
        return Results(results.values, results.errors | results.warnings, results.outputs)

    def score(self, points: Floats, gradients: bool = False) -> Results:
        """A row of scores for each point."""
        designs = self.goals.designs(points)
        if self.robust:
            return self._robust_scores(designs)
        results = self.bench.run(designs, "gradients" if gradients else "simulate")
        figures = results.values[:, :, 0] if gradients else results.values
        known = designs | dict(zip(FIGURES, figures.T, strict=True))
        columns = [figures, *(linear(known) for linear in self.sums)]
        if gradients:
            slopes = self.goals.slopes(designs)
            # Summed term by term: a matrix product would round differently for each batch size.
            by_parameter = np.nan_to_num(results.values[:, :, 1:]).T[..., None]
            terms = zip(by_parameter, self.bench.numeric, strict=True)
            derivatives = sum(
                (it * slopes[name] for it, name in terms), np.zeros((4, *points.shape))
            )
            slopes |= dict(zip(FIGURES, derivatives, strict=True))
            columns += [linear.change(slopes) for linear in self.sums]
        return replace(results, values=np.column_stack(columns))

    def _nominal(self, designs: Columns) -> Columns:
        count = len(next(iter(designs.values())))
        fixed = self._spread.keys() - designs.keys()
        return designs | {name: np.full(count, self.goals.nominal[name].constant) for name in fixed}

    def _robust_scores(self, designs: Columns) -> Results:
        """Every design meets the same deviations, so that designs are compared fairly."""
        assert self.robust is not None
        samples, count = self.robust.samples, len(next(iter(designs.values())))
        quantiles = [NormalDist().inv_cdf((rank + 0.5) / samples) for rank in range(samples)]
        shuffle = np.random.default_rng(0)
        cells = {name: np.repeat(it, 1 + samples) for name, it in self._nominal(designs).items()}
        deviations = {
            it: np.tile([0.0, *shuffle.permutation(quantiles)], count) for it in self._spread
        }
        for (
            column
        ) in cells:  # a tie comes after the columns that it follows, and scatters with them
            if column in self.goals.ties:
                cells[column] = self.goals.ties[column](cells) + np.zeros(len(cells[column]))
            if name := self._spread.get(column):
                scale = self.goals.nominal[name].weights.get(column, 1.0)  # not 1 for an alias
                spread = self.robust.tolerances[name].apply(
                    scale * cells[column], deviations[column]
                )
                cells[column] = np.where(deviations[column] == 0, cells[column], spread / scale)
        results = self.bench.run(cells)
        figures = results.values.reshape(count, 1 + samples, len(FIGURES))
        known = {name: it[:, None] for name, it in designs.items()}
        known |= {name: figures[:, 1:, column] for column, name in enumerate(FIGURES)}
        signs = [*self.goals.signs, *np.ones(len(self.goals.constraints))]
        sums = [self._statistic(it, known, sign) for it, sign in zip(self.sums, signs, strict=True)]
        errors, warnings = (
            {
                cell // (1 + samples): "within its tolerances: " * bool(cell % (1 + samples)) + why
                for cell, why in sorted(reasons.items(), reverse=True)
            }
            for reasons in (results.errors, results.warnings)
        )
        outputs = {name: column[:: 1 + samples] for name, column in results.outputs.items()}
        return Results(np.column_stack([figures[:, 0], *sums]), errors, outputs, warnings)

    def _statistic(self, linear: Linear, known: Columns, sign: float) -> Floats:
        assert self.robust is not None
        if self.robust.statistic == "mean" or not linear.weights.keys() & set(FIGURES):
            return np.mean(linear(known), axis=1)
        return np.quantile(linear(known), 0.9 if sign > 0 else 0.1, axis=1)
