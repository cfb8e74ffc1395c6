"""Send columns of designs to a simulator, and turn every fault into a recorded failure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pvopt_core.arrays import Columns, Floats
from pvopt_core.capabilities import supports, traits
from pvopt_core.device.batch import Batch
from pvopt_core.device.features import features_of, refuse_features
from pvopt_core.device.paths import Parameter, Paths
from pvopt_core.device.stack import Device
from pvopt_core.device.sunlight import lamp_power
from pvopt_core.device.table_gaps import moves_gap
from pvopt_core.errors import PvoptError, located
from pvopt_core.protocols import Simulator
from pvopt_core.registry import describe, require
from pvopt_core.results import FIGURES, Engine, Results
from pvopt_core.study.loading.changes import (
    Catalog,
    look_up,
    resolve,
    restructured,
    structure_location,
    warn_of_dropped_values,
)
from pvopt_core.study.simulation.detailed_balance import beyond_ideal_cell
from pvopt_core.study.simulation.outputs import checked, declared_outputs

SimulatorLike = str | Simulator | Any | None
"""A simulator's name, a `Simulator` or `Emulator`, or None for the default."""


def require_features(simulator: object, device: Device) -> None:
    """Refuse a device that uses a feature which the simulator does not declare."""
    is_learned = supports(simulator, "emulate")  # it is checked against its own device instead
    if not is_learned and features_of(device).keys() - traits(simulator).features:
        name = describe("simulator", simulator)["name"]
        refuse_features(device, traits(simulator).features, f'the simulator "{name}"')


@dataclass(frozen=True)
class _Variant:
    """The designs that share their materials, and so can be one batch."""

    device: Device
    names: list[str]
    parameters: tuple[Parameter, ...]


class Bench:
    """A simulator, a base device and the names of the columns that change it.

    A column holds numbers, or names of materials or metals. NaN or "" changes nothing.
    """

    tied: tuple[str, ...] = ()
    """The columns that are computed, and in which NaN therefore fails a design."""

    def __init__(
        self, simulator: Any, device: Device, names: Sequence[str], catalog: Catalog | None = None
    ) -> None:
        self.simulator, self.device, self.catalog = simulator, device, dict(catalog or {})
        self.chunk_size: int = traits(simulator).chunk_size
        self.named = [name for name in names if structure_location(device, name)]
        self.numeric = [name for name in names if name not in self.named]
        self._variants: dict[tuple[Any, ...], _Variant] = {}
        found = [] if self.named else resolve(device, self.numeric)
        unset = {
            name
            for name, parameter in zip(self.numeric, found, strict=False)
            if parameter.value is None
        }
        self._optional = [name for name in self.numeric if self.named or name in unset]
        self._require_features(device, tuple(found))
        if not self.named:
            plain = _Variant(device, self.numeric, tuple(found))
            self._variants[(False,) * len(self._optional)] = plain

    def engine(self) -> Engine:
        """What computes the designs."""
        engine: Engine = self.simulator.engine(self.device)
        return engine

    def batches(self, designs: Columns) -> tuple[list[tuple[Any, Batch]], dict[int, str]]:
        """The valid designs as batches, each with its rows, and why the others are impossible."""
        valid, errors = self._valid(designs)
        return [(rows, batch) for rows, batch, _ in valid], errors

    def _valid(self, designs: Columns) -> tuple[list[tuple[Any, Batch, _Variant]], dict[int, str]]:
        found = []
        errors = {
            row: f'the tie "{name}" has no value here'
            for name in self.tied
            for row in np.flatnonzero(np.isnan(designs[name])).tolist()
        }
        for rows, variant in self._groups(designs, len(next(iter(designs.values()), [0]))):
            batch = self._batch(variant, designs, rows)
            if faults := batch.faults(always_joint=bool(self.named)):
                errors |= {int(rows[row]): reason for row, reason in faults.items()}
                valid = np.delete(np.arange(len(rows)), list(faults))
                rows, batch = rows[valid], batch[valid]
            if len(rows):
                found.append((rows, batch, variant))
        return found, errors

    def run(self, designs: Columns, method: str = "simulate") -> Results:
        """Call `simulate` or `gradients` of the simulator."""
        compute = require(self.simulator, method)
        count = len(next(iter(designs.values()), [0]))
        shape = (len(FIGURES), 1 + len(self.numeric)) if method == "gradients" else (len(FIGURES),)
        parts: list[tuple[Any, Results]] = []
        valid, errors = self._valid(designs)
        for rows, batch, variant in valid:
            declared = self._declared if method == "simulate" else ()
            results = checked(self.simulator, compute(batch), (len(rows), *shape), declared)
            self._mark_impossible(batch, results)
            if method == "gradients":
                _to_given_units(results, variant, designs, rows)
            parts.append((rows, results))
        whole = Results.gathered((count, *shape), parts)
        numbers = whole.values[:, :, 0] if method == "gradients" else whole.values
        for row in np.flatnonzero(~np.isfinite(numbers).all(axis=1)).tolist():
            errors.setdefault(row, "the simulator gave no number and no reason")
        return Results(whole.values, errors | whole.errors, self._complete(whole), whole.warnings)

    @cached_property
    def _declared(self) -> dict[str, str]:
        return declared_outputs(self.simulator, self.device)

    @cached_property
    def outputs(self) -> dict[str, str]:
        """The unit of each output besides the four figures."""
        if "incident_power" in self._declared or self._base_power is None:
            return self._declared
        return self._declared | {"incident_power": "mW/cm²"}

    def _complete(self, results: Results) -> dict[str, Floats]:
        """Every output in one order, even if all designs failed."""
        outputs = dict.fromkeys(self.outputs) | results.outputs
        return {
            name: np.full(len(results), np.nan) if column is None else column
            for name, column in outputs.items()
        }

    @cached_property
    def _base_power(self) -> float | None:
        """What the base device's PCE refers to [mW/cm²], if the simulator says."""
        return self.engine().incident_power

    def _mark_impossible(self, batch: Batch, results: Results) -> None:
        """Add the power that PCE refers to, and mark the impossible designs."""
        if "incident_power" not in results.outputs:
            if self._base_power is None:
                return
            lamp = lamp_power(self.device.light)
            share = self._base_power / lamp if lamp else 1.0
            power = share * lamp_power(batch.view.light) + np.zeros(len(batch))
            results.outputs["incident_power"] = power
        if batch.device.light.generation or not traits(self.simulator).checks_detailed_balance:
            plain = results if results.values.ndim == 2 else results.without_derivatives()
            results.warnings = beyond_ideal_cell(batch, plain) | results.warnings

    def refuse_unsearchable(self) -> None:
        """Refuse a search over a parameter that the simulated light does not follow."""
        if reasons := self.unsearchable():
            name, reason = next(iter(reasons.items()))
            raise PvoptError(f'"{name}" cannot be searched over: {reason}.')

    def unsearchable(self) -> dict[str, str]:
        """The columns that could raise PCE in an unphysical way, each with the reason."""
        paths, given = Paths(self.device), self.device.light.generation is not None
        reasons = {}
        for name in (*self.named, *self.numeric):
            parameter = paths.get(name)
            place = (
                structure_location(self.device, name) or (parameter and parameter.location) or ()
            )
            layer = self.device.layers[int(place[1])] if place[:1] == ("layers",) else None
            reason = ""
            if given and layer and (len(place) == 2 or moves_gap(layer, place[2])):
                reason = "the device gives G(x), which would not follow the gap"
            elif place in (("light", "total_power"), ("light", "generation", "total")):
                reason = "it would raise PCE with no change to the cell"
            elif parameter and supports(self.simulator, "why_unsearchable"):
                reason = self.simulator.why_unsearchable(self.device, parameter)
            if reason:
                reasons[name] = reason
        return reasons

    def design(self, values: dict[str, Any]) -> Device:
        """One design as a device."""
        designs = {name: np.array([value]) for name, value in values.items()}
        rows, variant = next(self._groups(designs, 1))
        return self._batch(variant, designs, rows).design(0)

    def learn(self, path: str, names: Sequence[str]) -> None:
        """Look up the materials or metals of a column, before any work is done."""
        with located(path):
            self.catalog[path] = {name: look_up(self.device, path, name) for name in names}
        warn_of_dropped_values(self.device, path, names)

    def _groups(self, designs: Columns, count: int) -> Iterator[tuple[Any, _Variant]]:
        # An empty cell cannot be filled in where the base device has no number to fill it with.
        keys = [designs[name].astype(str) for name in self.named]
        keys += [np.isnan(designs[name]) for name in self._optional]
        if not self.named and not any(key.any() for key in keys):
            yield np.arange(count), self._variant((False,) * len(keys))
            return
        codes = np.column_stack([np.unique(key, return_inverse=True)[1] for key in keys])
        _, firsts, groups = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        for group, first in enumerate(firsts):
            key = tuple(column[first].item() for column in keys)
            yield np.flatnonzero(groups.ravel() == group), self._variant(key)

    def _variant(self, key: tuple[Any, ...]) -> _Variant:
        if key not in self._variants:
            chosen = {name: choice for name, choice in zip(self.named, key, strict=False) if choice}
            device = restructured(self.device, chosen, self.catalog) if chosen else self.device
            empty = dict(zip(self._optional, key[len(self.named) :], strict=True))
            names = [name for name in self.numeric if not empty.get(name)]
            parameters = tuple(resolve(device, names, chosen))
            self._require_features(device, parameters)
            self._variants[key] = _Variant(device, names, parameters)
        return self._variants[key]

    def _require_features(self, device: Device, parameters: tuple[Parameter, ...]) -> None:
        unknown = np.full((1, len(parameters)), np.nan)  # a varied field may take any value
        require_features(self.simulator, Batch(device, parameters, unknown).view)

    @staticmethod
    def _batch(variant: _Variant, designs: Columns, rows: Any) -> Batch:
        values = np.empty((len(rows), len(variant.names)))
        for column, (name, parameter) in enumerate(
            zip(variant.names, variant.parameters, strict=True)
        ):
            values[:, column] = parameter.native(designs[name][rows])
        if (empty := np.isnan(values)).any():
            values = np.where(
                empty, [parameter.value or 0.0 for parameter in variant.parameters], values
            )
        return Batch(variant.device, variant.parameters, values)


def _to_given_units(results: Results, variant: _Variant, designs: Columns, rows: Any) -> None:
    """Turn derivatives by a parameter's own unit into those by the unit of its alias."""
    for column, (name, parameter) in enumerate(
        zip(variant.names, variant.parameters, strict=True), 1
    ):
        slope = parameter.slope(designs[name][rows])
        for output in results.named().values():
            if output.ndim == 2:
                output[:, column] *= slope
