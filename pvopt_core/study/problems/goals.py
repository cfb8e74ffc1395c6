"""A problem's ties, objectives and constraints, checked and turned into sums."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Columns, Floats
from pvopt_core.device.paths import Paths
from pvopt_core.errors import PvoptError, did_you_mean, located
from pvopt_core.results import FIGURES
from pvopt_core.study.loading.changes import resolve, restructured, structure_location
from pvopt_core.study.problems.expressions import Linear, has_length, parse_inequality, parse_sum
from pvopt_core.study.problems.space import Choice

if TYPE_CHECKING:
    from pvopt_core.study.problems.problem import Problem

_TYPICAL_FIGURES = {"pce": 20.0, "voc": 1.0, "jsc": 25.0, "ff": 80.0}


class Goals:
    """Maps the unit cube to designs, and designs with their figures to objectives."""

    def __init__(self, problem: "Problem") -> None:
        self.vary, self.device, self._catalog = problem.vary, problem.device, problem.catalog
        self.paths = Paths(self.device) if self.device else None
        self.swapped = {
            structure_location(self.device, name) for name in self.vary if self.device
        } - {None}
        self._numeric = [
            name for name, it in self.vary.items() if not isinstance(it.extremes[0], str)
        ]
        self._check_dimensions([*problem.tie])
        self.ties: dict[str, Linear] = {}
        self._pending = list(problem.tie)
        for name, text in problem.tie.items():
            with located(f'tie "{name}"'):
                tie = parse_sum(text, self._lookup, self._explain)
                if tie.weights.keys() & set(FIGURES):
                    raise PvoptError("a parameter can follow other parameters, not results.")
                self._check_lengths(text, [name])
            self.ties[name] = tie
            self._numeric.append(self._pending.pop(0))
        self.signs = np.array(list(problem.objectives.values()))
        self.objectives = [self._parsed(parse_sum, "objective", it) for it in problem.objectives]
        constraints = [
            self._parsed(parse_inequality, "constraint", it) for it in problem.constraints
        ]
        middle = self.designs(np.full((1, len(self.vary)), 0.5))
        typical = {name: abs(float(middle[name][0])) for name in self._numeric} | _TYPICAL_FIGURES

        def size(linear: Linear) -> float:
            return (
                sum(abs(weight) * typical[name] for name, weight in linear.weights.items()) or 1.0
            )

        self.scales = np.array([size(objective) for objective in self.objectives])
        self.constraints = [Linear().plus(it, 1 / size(it)) for it in constraints]
        self.nominal: dict[str, Linear] = {}
        for name in problem.robust.tolerances if problem.robust else ():
            with located(f'tolerance "{name}"'):
                if (nominal := self._lookup(name)) is None or name.lower() in (
                    *FIGURES,
                    "total_thickness",
                ):
                    raise PvoptError(self._explain(name))
            self.nominal[name] = nominal

    def designs(self, points: Floats) -> Columns:
        """The varied and tied parameters at points of the unit cube."""
        columns = zip(self.vary.items(), points.T, strict=True)
        designs = {name: dimension.values(unit) for (name, dimension), unit in columns}
        for name, tie in self.ties.items():
            designs[name] = tie(designs) + np.zeros(len(points))
        return designs

    def slopes(self, designs: Columns) -> Columns:
        """For each numeric parameter, its derivative along each axis, shape (designs, dim)."""
        axes = np.eye(len(self.vary))
        slopes = {
            name: dimension.slope(designs[name])[:, None] * axis
            for (name, dimension), axis in zip(self.vary.items(), axes, strict=True)
        }
        for name, tie in self.ties.items():
            slopes[name] = tie.change(slopes) + np.zeros((len(designs[name]), len(axes)))
        return slopes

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

    def _parsed(self, parse: Any, kind: str, text: str) -> Linear:
        with located(f'{kind} "{text[:80]}"'):
            linear: Linear = parse(text, self._lookup, self._explain)
            if not any(linear.weights.values()):
                raise PvoptError("depends on nothing that varies.")
            self._check_lengths(text, linear.weights)
        return linear

    def _check_lengths(self, text: str, names: Iterable[str]) -> None:
        """A constant such as `500nm` becomes µm, so everything beside it must be in µm."""
        if has_length(text) and any(self.unit(name) != "µm" for name in names):
            raise PvoptError("a unit can be typed only beside thicknesses.")

    def _check_dimensions(self, tied: list[str]) -> None:
        if self.device is None:
            return
        numeric = [name for name in self.vary if not structure_location(self.device, name)]
        for name, parameter in zip(numeric, resolve(self.device, numeric + tied), strict=False):
            with located(f'vary "{name}"'):
                for value in self.vary[name].extremes:
                    if isinstance(value, str):
                        raise PvoptError(f'"{value}" is not a number.')
                    if not parameter.quantity.allows(native := float(parameter.native(value))):
                        raise PvoptError(f"a bound {parameter.quantity.complaint(native)}.")
        for name in self.vary.keys() - set(numeric):
            with located(f'vary "{name}"'):
                if not isinstance(self.vary[name], Choice):
                    raise PvoptError('needs a list of names, such as { choices = ["A", "B"] }.')
                for choice in self.vary[name].extremes:
                    resolve(
                        restructured(self.device, {name: choice}, self._catalog),
                        numeric + tied,
                        [name],
                    )

    def _lookup(self, name: str) -> Linear | None:
        """What a name in a sum stands for: a figure, a varying column or a constant."""
        if name.lower() in FIGURES:
            return Linear({name.lower(): 1.0})
        if name in self._numeric:
            return Linear({name: 1.0})
        if self.device is None or self.paths is None:
            return None
        if name.lower() == "total_thickness":
            total = Linear()
            for layer in self.device.layers:
                total = total.plus(self._lookup(f"{layer.name}.thickness") or Linear())
            return total
        if name not in self.paths:
            return None
        wanted = self.paths[name]
        for column in (*self._numeric, *self._pending):
            if (varied := self.paths[column]).location == wanted.location:
                if column in self._pending:
                    raise PvoptError(f'"{name}" is tied further down. Put its tie first.')
                if varied.reciprocal != wanted.reciprocal:
                    raise PvoptError(f'"{name}" varies as "{column}": use that name.')
                ratio = varied.scale / wanted.scale
                return Linear({column: 1 / ratio if varied.reciprocal else ratio})
        if wanted.location[:2] in self.swapped and wanted.location[-1] != "thickness":
            raise PvoptError(f'"{name}" changes with a choice, so it cannot be used here.')
        if wanted.given is None:
            raise PvoptError(f'"{name}" has no value in the device.')
        return Linear(constant=wanted.given)

    def _explain(self, name: str) -> str:
        known = [*FIGURES, "total_thickness", *self._numeric, *(self.paths or ())]
        return f'no figure or parameter "{name[:80]}".{did_you_mean(name, known)}'
