"""A column of results, with what an axis needs to know about it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import pvopt_core as pv
from pvopt_report import wording
from pvopt_report.outputs import output_units

_LOG_SPAN = 10.0


@dataclass(frozen=True)
class Variable:
    """`values` are numbers or, if there are `choices`, indices into those."""

    words: str
    unit: str
    values: Any
    log: bool = False
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None

    @property
    def label(self) -> str:
        """The words and the unit."""
        return wording.with_unit(self.words, self.unit)

    @property
    def levels(self) -> Any:
        """The distinct values, rising."""
        return np.unique(self.values[np.isfinite(self.values)])

    def show(self, value: float, digits: int = 3) -> str:
        """One of the values, without its unit."""
        if self.choices and np.isfinite(value):
            return self.choices[int(value)]
        return wording.number(value, digits)

    def setting(self, value: float) -> str:
        """Such as "CdTe thickness 2 µm"."""
        return f"{self.words} = {self.show(value, 4)} {self.unit}".strip()

    def at(self, rows: Any) -> Self:
        """Some rows only."""
        return replace(self, values=self.values[rows])

    def as_choices(self) -> Self:
        """The same with its values evenly spaced, whatever they are."""
        if self.choices:
            return self
        levels = self.levels
        indices = np.where(np.isnan(self.values), np.nan, np.searchsorted(levels, self.values))
        names = tuple(self.show(level) for level in levels)
        return replace(self, values=indices, log=False, choices=names, bounds=None)


def _spans_decades(levels: pv.Floats) -> bool:
    """Whether positive, rising values would be spread more evenly on a logarithmic axis."""
    if len(levels) < 3 or levels[0] <= 0 or levels[-1] < _LOG_SPAN * levels[0]:
        return False
    even = np.linspace(0, 1, len(levels))
    linear, logarithmic = (
        np.abs((scale - scale[0]) / (scale[-1] - scale[0]) - even).mean()
        for scale in (levels, np.log(levels))
    )
    return bool(logarithmic < linear / 2)


def with_open_materials(device: pv.Device, varied: list[str]) -> pv.Device:
    """The device with no material or metal named where a study varied it."""
    names = {name.strip().lower() for name in varied}
    layers = []
    for number, layer in enumerate(device.layers, 1):
        handles = (layer.name, device.source.labels.get(layer.name, layer.name))
        if any(f"{handle.lower()}.material" in names for handle in handles):
            label = layer.name if layer.material_name and not layer.shown_as else f"Layer {number}"
            layer = layer.model_copy(update={"shown_as": label, "material_name": label})
        layers.append(layer)
    paths = pv.Paths(device)
    places = {parameter.location for parameter in map(paths.get, varied) if parameter}
    contacts = {
        side: getattr(device, side).model_copy(update={"metal_name": None})
        for side in ("front", "back")
        if f"{side}.metal" in names or (side, "work_function") in places
    }
    return device.model_copy(update={"layers": tuple(layers), **contacts})


class Namer:
    """Makes the variables of a study, from its device and problem as far as they are known."""

    def __init__(
        self, device: pv.Device | None, problem: pv.Problem | None, record: dict[str, Any] | None
    ) -> None:
        self._paths = pv.Paths(device) if device else None
        self._units = output_units(record)
        self._vary = problem.dimensions if problem else {}
        varied = pv.toolkit.design_columns(record) if record else []
        self._labels = with_open_materials(device, varied).labels if device else {}
        known = (self._paths and self._paths.get(name) for name in varied)
        stated = not any(parameter and parameter.location[0] == "light" for parameter in known)
        self._power = record["engine"].get("incident_power") if record and stated else None

    def name_and_unit(self, column: str) -> tuple[str, str]:
        """A column in words, and its unit."""
        if column in self._units:
            return wording.output_words(column), self._units[column]
        statistic, _, output = column.rpartition(" ")
        if statistic in ("mean", "worst-decile") and output in self._units:
            return wording.capitalized(column.replace("_", " ")), self._units[output]
        return wording.name_and_unit(column, self._paths, self._labels, self._power)

    def variable(self, column: str, values: Any) -> Variable:
        """A column, on the scale that the problem gives it or else that suits its values."""
        words, unit = self.name_and_unit(column)
        values, dimension = np.asarray(values), self._vary.get(column)
        if values.dtype.kind not in "fiu":
            names, first, indices = np.unique(
                values.astype(str), return_index=True, return_inverse=True
            )
            given = (
                dimension.choices if isinstance(dimension, pv.Choice) else names[first.argsort()]
            )
            order = list(dict.fromkeys(map(str, given)))
            places = np.array([order.index(name) for name in names], float)
            choices = tuple(wording.formula(name) or "unchanged" for name in order)
            return Variable(words, unit, places[indices], choices=choices)
        plain = Variable(words, unit, np.where(np.isinf(values), np.nan, values))
        if isinstance(dimension, pv.Range):
            return replace(plain, log=dimension.log, bounds=dimension.extremes)
        if column in pv.FIGURES:
            return plain
        levels = plain.levels
        if len(levels) <= 20 and 0 in levels[:1] and _spans_decades(levels[1:]):
            return plain.as_choices()  # zero cannot be shown on a logarithmic axis
        return replace(plain, log=_spans_decades(levels))

    def output(self, name: str, values: pv.Floats) -> Variable:
        """An output, on a linear scale."""
        return Variable(*self.name_and_unit(name), np.where(np.isinf(values), np.nan, values))

    def objective(self, run: pv.Run, index: int, values: Any) -> Variable:
        """One of a run's objectives. A sum has a unit if all its terms share it."""
        words, unit = self.name_and_unit(run.objective_columns[index])
        unit = unit or run.objective_unit(index) or "mixed units"
        plain = Variable(words, unit, np.asarray(values, float))
        dimension = self._vary.get(run.objective_columns[index])
        return replace(plain, log=isinstance(dimension, pv.Range) and dimension.log)
