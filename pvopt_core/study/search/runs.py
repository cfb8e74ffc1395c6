"""A run's results, in memory and in its folder."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pvopt_core.arrays import Columns, Floats, to_pandas
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.files.stored import Record, write_json
from pvopt_core.results import FIGURE_UNITS, Figures, Results
from pvopt_core.study.loading.changes import changed
from pvopt_core.study.loading.devices import BEST_FILE, save_device
from pvopt_core.study.problems.expressions import Expression
from pvopt_core.study.problems.goals import Goals
from pvopt_core.study.problems.problem import Problem
from pvopt_core.study.problems.space import Range
from pvopt_core.study.search.journal import Entry, write_journal

if TYPE_CHECKING:
    import pandas as pd

RESULT_FILE = "result.json"
CONFIRMED_FILE = "confirmed.jsonl"
_FEASIBLE = 1e-9
_ON_BOUND = 0.005


@dataclass(frozen=True, repr=False)
class Trial(Figures):
    """One design of a run, with its figures. Trials are numbered from 1."""

    number: int
    design: dict[str, Any]
    objectives: dict[str, float]


@dataclass(frozen=True)
class Outcome:
    """The results of a finished run besides its trials."""

    seconds: float = 0.0
    """Wall time, since the run was last resumed."""
    training_evaluations: int = 0
    start: Figures | None = None
    """The base device's figures."""
    verified: Figures | None = None
    """After a search on a learned model, the best design's figures from real physics."""
    verified_with: str = ""
    predicted: Figures | None = None
    """What the model gave for that design."""

    def to_dict(self) -> dict[str, Any]:
        """As plain data."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            key: value.to_dict() if isinstance(value, Figures) else value
            for key, value in values.items()
        }


@dataclass(frozen=True, repr=False)
class Run:
    """The trials of an optimisation. `outcome` is None while it is unfinished."""

    record: Record
    problem: Problem
    entries: list[Entry]
    outcome: Outcome | None = None
    folder: Path | None = field(default=None)
    confirmed: Entry | None = None
    """After a search on a learned model, the trials simulated again, including the best."""

    @cached_property
    def goals(self) -> Goals:
        """The problem's objectives and constraints."""
        return Goals(self.problem)

    @cached_property
    def points(self) -> Floats:
        """Every trial in the unit cube."""
        return np.concatenate(
            [np.empty((0, len(self.problem.dimensions))), *(entry.points for entry in self.entries)]
        )

    @cached_property
    def _scores(self) -> Results:
        width = self.goals.layout.width()
        parts = (
            replace(entry.scores, values=entry.scores.values[:, :width]) for entry in self.entries
        )
        return Results.joined([Results(np.empty((0, width))), *parts])

    @cached_property
    def _trusted(self) -> Results:
        """The scores that the best is chosen by: NaN for a prediction that was not checked."""
        if self.confirmed is None:
            return self._scores
        first = {point.tobytes(): row for row, point in reversed(list(enumerate(self.points)))}
        rows = np.array([first[point.tobytes()] for point in self.confirmed.points], int)
        return Results.gathered(self._scores.values.shape, [(rows, self.confirmed.scores)])

    def figures(self, row: int) -> Figures:
        """What the run's simulator gave for a row of `trials`."""
        return self._scores.figures(row)

    @property
    def evaluations(self) -> int:
        """The trials made, failed ones included."""
        return len(self.points)

    @property
    def failed(self) -> int:
        """The trials that gave no figures."""
        return len(self._scores.errors)

    @property
    def impossible(self) -> int:
        """The trials that beat detailed balance."""
        return len(self._scores.warnings)

    @property
    def gradient_evaluations(self) -> int:
        """The trials that also computed gradients."""
        width = self._scores.values.shape[1]
        return sum(
            len(entry.points) for entry in self.entries if entry.scores.values.shape[1] > width
        )

    def _objectives(self, scores: Results) -> Floats:
        return self.goals.layout.objectives(scores.values)

    def _losses_by(self, scores: Results) -> Floats:
        """Infinite for a design that failed, is impossible or breaks a constraint."""
        objectives = self._objectives(scores)
        violations = self.goals.layout.violations(scores.values)
        allowed = (violations <= _FEASIBLE).all(axis=1) & ~np.isnan(objectives).any(axis=1)
        return np.where(np.c_[allowed & scores.usable()], objectives * self.goals.signs, np.inf)

    @cached_property
    def _losses(self) -> Floats:
        return self._losses_by(self._trusted)

    @cached_property
    def ranking(self) -> NDArray[np.intp]:
        """The rows of `trials` that have figures, from the best down, feasible ones first."""
        violations = self.goals.layout.violations(self._scores.values)
        losses = self._objectives(self._scores) * self.goals.signs
        excess = np.maximum(violations - _FEASIBLE, 0).sum(axis=1)
        order = np.lexsort([*losses.T[::-1], excess, ~self._scores.usable()])
        return order[~np.isnan(losses[order, 0])]

    @property
    def history(self) -> Floats:
        """The best value of the first objective after each trial; NaN until there is one.

        On a learned model these are its predictions.
        """
        best = np.minimum.accumulate(self._losses_by(self._scores)[:, 0]) * self.goals.signs[0]
        return np.where(np.isfinite(best), best, np.nan)

    @property
    def found(self) -> bool:
        """Whether any trial succeeded and met the constraints."""
        return bool(np.isfinite(self._losses).any())

    @cached_property
    def best(self) -> Trial:
        """The trial that is best in the first objective, among those that meet the constraints."""
        if not self.found:
            raise PvoptError(self._why_nothing_is_usable())
        row = int(np.lexsort(self._losses.T[::-1])[0])
        design = {
            name: column[0].item()
            for name, column in self.goals.designs(self.points[[row]]).items()
        }
        scores = self._objectives(self._trusted)[row].tolist()
        objectives = dict(zip(self.problem.objectives, scores, strict=True))
        trial = {"number": row + 1, "design": design, "objectives": objectives}
        return Trial.from_dict(self._trusted.figures(row).to_dict() | trial)

    def _why_nothing_is_usable(self) -> str:
        scores = self._scores if self.confirmed is None else self.confirmed.scores
        counts = {"failed": len(scores.errors), "beat detailed balance": len(scores.warnings)}
        counts["broke a constraint"] = len(scores) - sum(counts.values())
        listed = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        first = [*scores.errors.values(), *scores.warnings.values()][:1]
        which = "trials" if self.confirmed is None else "predictions that were simulated"
        why = "".join(f" The first: {reason}." for reason in first)
        violations = self.goals.layout.violations(scores.values)[scores.usable()]
        for rule, column in zip(self.problem.constraints, violations.T, strict=True):
            if len(column) and not (column <= _FEASIBLE).any():
                why += f' None meets "{rule}".'
        return f"none of the {len(scores)} {which} is usable: {listed or 'none was made'}.{why}"

    @cached_property
    def best_device(self) -> Device | None:
        """The best design as a device; None for a model of a bare table."""
        design = {name: self.best.design[name] for name in (*self.problem.vary, *self.problem.tie)}
        return self.problem.device and changed(self.problem.device, design, self.problem.catalog)

    @property
    def on_bounds(self) -> dict[str, str]:
        """The parameters of the best design that ended on their `"min"` or `"max"`."""
        point = zip(self.problem.dimensions.items(), self.points[self.best.number - 1], strict=True)
        return {
            name: "min" if unit < 0.5 else "max"
            for (name, dimension), unit in point
            if isinstance(dimension, Range) and min(unit, 1 - unit) < _ON_BOUND
        }

    @cached_property
    def pareto_rows(self) -> list[int]:
        """The rows of `trials` that no other beats in every objective, from the best trial on."""
        order = np.lexsort(self._losses.T[::-1])
        order, front = order[np.isfinite(self._losses[order, 0])], []
        while len(order):
            front.append(int(order[0]))
            order = order[(self._losses[order] < self._losses[order[0]]).any(axis=1)]
        return front

    def columns(self) -> Columns:
        """`trials` as plain arrays."""
        columns = {"trial": np.arange(1, self.evaluations + 1)} | self.goals.designs(self.points)
        results = self._scores.columns()
        remarks = {name: results.pop(name) for name in ("error", "warning")}
        columns |= results
        objectives = self._objectives(self._scores).T
        for name, values in zip(self.objective_columns, objectives, strict=True):
            columns.setdefault(name, values)
        if self.confirmed is not None:
            simulated = self._trusted.named().items()
            columns |= {f"simulated_{name}": values for name, values in simulated}
            checked = self._trusted.columns()
            remarks["warning"] = np.where(
                checked["warning"], checked["warning"], remarks["warning"]
            )
        if self.goals.constraints:
            columns["feasible"] = np.isfinite(self._losses[:, 0])
        return columns | remarks

    def objective_unit(self, index: int) -> str:
        """The unit of an objective that is a sum of terms in one unit; otherwise empty."""
        goal = self.goals.objectives[index]
        if not isinstance(goal, Expression) or not goal.is_sum:
            return ""
        outputs = FIGURE_UNITS | self.record.get("outputs", {})
        known = {name.lower(): unit for name, unit in outputs.items()}
        units = {known.get(name.lower(), self.goals.unit(name)) for name in goal.names}
        return str(units.pop()) if len(units) == 1 else ""

    @property
    def objective_columns(self) -> list[str]:
        """The column of `trials` that holds each objective."""
        names = []
        outputs = {name.lower(): name for name in self._scores.named()}
        for name, goal in zip(self.problem.objectives, self.goals.objectives, strict=True):
            name = outputs.get(name.lower(), name)
            if self.problem.robust and self.goals.uses_results(goal):
                name = f"{self.problem.robust.statistic} {name}"
            names.append(name)
        return names

    def to_pandas(self) -> "pd.DataFrame":
        """Every trial: its number, design, figures, objectives and error."""
        return to_pandas(self.columns())

    trials = cached_property(to_pandas)

    @property
    def pareto(self) -> "pd.DataFrame":
        """The Pareto front."""
        return self.trials.iloc[self.pareto_rows]

    def summary(self) -> dict[str, Any]:
        """The main results as plain data."""
        return {
            "best": self.best.to_dict() if self.found else None,
            "evaluations": self.evaluations,
            "failed": self.failed,
            "impossible": self.impossible,
            "gradient_evaluations": self.gradient_evaluations,
            "on_bounds": self.on_bounds if self.found else {},
            "engine": self.record["engine"],
            **(self.outcome or Outcome()).to_dict(),
        }

    def write_results(self, folder: Path) -> None:
        """Write the files that follow from the journal."""
        from pvopt_core.files.export import write_table

        if self.confirmed is not None:
            write_journal(folder / CONFIRMED_FILE, [self.confirmed])
        columns = self.columns()
        write_table(folder / "trials.csv", columns, overwrite=True)
        if len(self.goals.objectives) > 1:
            front = {name: column[self.pareto_rows] for name, column in columns.items()}
            write_table(folder / "pareto.csv", front, overwrite=True)
        if self.found and self.best_device:
            save_device(self.best_device, folder / BEST_FILE, overwrite=True)
        write_json(folder / RESULT_FILE, self.summary())

    def __repr__(self) -> str:
        best = f"best {self.best.objectives}" if self.found else "nothing usable"
        optimizer = self.record["optimizer"]["name"]
        return f"<Run of {optimizer}: {self.evaluations} trials, {self.failed} failed, {best}>"

    def _repr_html_(self) -> str:
        return str(self.pareto.set_index("trial").T.to_html())
