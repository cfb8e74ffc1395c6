"""A problem's ties, objectives and constraints, checked and ready to evaluate."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pvopt_core.arrays import Columns, Floats
from pvopt_core.device.paths import Paths
from pvopt_core.errors import PvoptError, located
from pvopt_core.results import FIGURES, RESULT_COLUMNS
from pvopt_core.study.loading.changes import resolve, restructured, structure_location
from pvopt_core.study.problems.expressions import Expression
from pvopt_core.study.problems.functions import Function
from pvopt_core.study.problems.names import TOTAL_THICKNESS, Scope
from pvopt_core.study.problems.parsing import (
    FUNCTIONS,
    has_length,
    parse_expression,
    parse_inequality,
)
from pvopt_core.study.problems.scores import ScoreLayout
from pvopt_core.study.problems.space import Choice
from pvopt_core.study.problems.statement import Statement
from pvopt_core.study.simulation.outputs import RESERVED_NAMES

Goal = Expression | Function


class Goals:
    """Maps the unit cube to designs, and holds what is computed from designs and their outputs."""

    def __init__(self, problem: Statement) -> None:
        self.dimensions, self.device = problem.dimensions, problem.device
        self._problem, self.paths = problem, Paths(self.device) if self.device else None
        self._check_dimensions()
        self._check_variables()
        swapped = (structure_location(self.device, name) for name in problem.vary if self.device)
        numeric = [
            name
            for name, dimension in problem.vary.items()
            if not isinstance(dimension.extremes[0], str)
        ]
        self._scope = Scope(
            self.device,
            self.paths,
            variables=list(problem.variables),
            columns=numeric,
            later_ties=list(problem.tie),
            swapped=set(filter(None, swapped)),
        )
        self.ties = {name: self._tie(name, text) for name, text in problem.tie.items()}
        tolerances = problem.robust.tolerances if problem.robust else ()
        self.nominal = {name: self._nominal(name) for name in tolerances}
        self.total_thickness = self._scope.known(TOTAL_THICKNESS)
        self.outputs = self._scope.outputs = list[str]()
        aims = {str(aim): aim for aim in (*problem.maximize, *problem.minimize)}
        self.signs = np.array(list(problem.objectives.values()))
        self.objectives = [
            self._goal(parse_expression, "objective", aims.get(objective, objective))
            for objective in problem.objectives
        ]
        self.constraints = [
            self._goal(parse_inequality, "constraint", constraint)
            for constraint in problem.constraints
        ]
        goals = [*self.objectives, *self.constraints]
        self.functions = [goal for goal in goals if isinstance(goal, Function)]
        self.layout = ScoreLayout(len(self.objectives), len(self.constraints))
        self._check_usage()

    def designs(self, points: Floats) -> Columns:
        """The varied parameters, the variables and the tied parameters, at points of the cube."""
        columns = zip(self.dimensions.items(), points.T, strict=True)
        designs = {name: dimension.values(unit) for (name, dimension), unit in columns}
        for name, tie in self.ties.items():
            designs[name] = tie(designs) + np.zeros(len(points))
        return designs

    def slopes(self, designs: Columns) -> Columns:
        """For each column of `designs`, its derivative along each axis, shape (designs, dim)."""
        axes = np.eye(len(self.dimensions))
        slopes = {
            name: dimension.slope(designs[name])[:, None] * axis
            for (name, dimension), axis in zip(self.dimensions.items(), axes, strict=True)
        }
        for name, tie in self.ties.items():
            slopes[name] = slope_of(tie, designs, slopes)
        return slopes

    def uses_results(self, goal: Goal) -> bool:
        """Whether an objective or a constraint depends on what is simulated."""
        return isinstance(goal, Function) or bool({*FIGURES, *self.outputs} & set(goal.names))

    def match_outputs(self, given: Iterable[str]) -> dict[str, str]:
        """For each further output that the problem uses, the simulator's spelling of it."""
        spellings = {name.lower(): name for name in given}
        for name in self.outputs:
            if name.lower() not in spellings:
                offered = tuple(spellings.values())
                listed = ", ".join([*FIGURES, *offered])
                raise PvoptError(
                    f"{self._scope.explain(name, offered)} The simulator gives {listed}."
                )
        return {name: spellings[name.lower()] for name in self.outputs}

    def refuse_fractional_fill_factor(self) -> None:
        """Refuse a bound such as `ff >= 0.8`, which in per cent every cell would meet."""
        probes = {"ff": np.array([0.0, 0.5, 1.0, 1.001, 100.0])}
        for typed, rule in zip(self._problem.constraints, self.constraints, strict=True):
            if isinstance(rule, Expression) and set(rule.names) == {"ff"}:
                broken = rule(probes) > 0
                if broken[:4].any() and not broken[:4].all() and broken[3] == broken[4]:
                    raise PvoptError(
                        f'constraint "{typed}": FF is in per cent, so write 80 for 0.8.'
                    )

    def given(self, name: str) -> Any:
        """The base device's own value of a parameter, if it has one."""
        return self.paths[name].given if self.paths and name in self.paths else None

    def start(self, name: str) -> Any:
        """As `given`, or the name of the material or metal that the base device has."""
        place = self.device and structure_location(self.device, name)
        if self.device and place and place[-1] == "work_function":
            return getattr(self.device, str(place[0])).metal_name
        if self.device and place and place[0] == "layers" and len(place) == 2:
            return self.device.layers[int(place[1])].material
        return self.given(name)

    def unit(self, name: str) -> str:
        """The unit of a parameter; empty if it has none."""
        return self.paths[name].unit if self.paths and name in self.paths else ""

    def _tie(self, name: str, text: str) -> Expression:
        with located(f'tie "{name}"'):
            if name in self.dimensions:
                raise PvoptError("it varies already.")
            tie = parse_expression(text, self._scope)
            if set(tie.names) & set(FIGURES):
                raise PvoptError("a parameter can follow other parameters, not results.")
            self._check_lengths(text, [name])
        self._scope.columns.append(self._scope.later_ties.pop(0))
        return tie

    def _nominal(self, name: str) -> Expression:
        """The nominal value of a parameter that has a tolerance."""
        nominal = self._scope.known(name)
        if nominal is None or name.lower() in (*FIGURES, TOTAL_THICKNESS):
            raise PvoptError(f'tolerance "{name}": {self._scope.explain(name)}')
        return nominal

    def _goal(self, parse: Callable[[str, Scope], Expression], kind: str, aim: Any) -> Goal:
        if isinstance(aim, Function):
            return aim
        with located(f'{kind} "{aim[:80]}"'):
            expression = parse(aim, self._scope)
            if not expression.names:
                raise PvoptError("depends on nothing that varies.")
            self._check_lengths(
                aim, [name for name in expression.names if name not in self.outputs]
            )
        return expression

    def _check_lengths(self, text: str, names: Iterable[str]) -> None:
        """A constant such as `500nm` becomes µm, so everything beside it must be in µm."""
        if has_length(text) and any(self.unit(name) != "µm" for name in names):
            raise PvoptError("a unit can be typed only beside thicknesses.")

    def _check_dimensions(self) -> None:
        vary, tied = self._problem.vary, list(self._problem.tie)
        if self.device is None:
            return
        numeric = [name for name in vary if not structure_location(self.device, name)]
        for name, parameter in zip(numeric, resolve(self.device, numeric + tied), strict=False):
            with located(f'vary "{name}"'):
                for value in vary[name].extremes:
                    if isinstance(value, str):
                        raise PvoptError(f'"{value}" is not a number.')
                    if not parameter.quantity.allows(native := float(parameter.native(value))):
                        raise PvoptError(f"a bound {parameter.quantity.complaint(native)}.")
        for name in vary.keys() - set(numeric):
            with located(f'vary "{name}"'):
                if not isinstance(vary[name], Choice):
                    raise PvoptError('needs a list of names, such as { choices = ["A", "B"] }.')
                for choice in vary[name].extremes:
                    resolve(
                        restructured(self.device, {name: choice}, self._problem.catalog),
                        numeric + tied,
                        [name],
                    )

    def _check_variables(self) -> None:
        for name, dimension in self._problem.variables.items():
            with located(f'variable "{name}"'):
                if name in self._problem.vary or name in (self.paths or ()):
                    raise PvoptError("is a parameter. List it under [vary], or rename it.")
                taken = (*RESERVED_NAMES, *RESULT_COLUMNS, *FUNCTIONS)
                if not name.isidentifier() or name.lower() in taken:
                    raise PvoptError("needs a name of its own, of letters, digits and underscores.")
                if isinstance(dimension.extremes[0], str):
                    raise PvoptError("must be a number.")

    def _check_usage(self) -> None:
        if self.functions:  # they may use any variable
            return
        expressions = [*self.ties.values(), *self.objectives, *self.constraints]
        used = {
            name
            for expression in expressions
            if isinstance(expression, Expression)
            for name in expression.names
        }
        for name in self._problem.variables:
            if name not in used:
                raise PvoptError(f'variable "{name}": no tie, objective or constraint uses it.')


def slope_of(expression: Expression, columns: Columns, slopes: Columns) -> Floats:
    """An expression's derivative along each axis, given those of the columns that it uses."""
    terms = (
        np.reshape(derivative, (-1, 1)) * slopes[name]
        for name, derivative in expression.derivatives(columns).items()
    )
    with np.errstate(invalid="ignore"):
        return sum(terms, np.zeros_like(next(iter(slopes.values()))))
