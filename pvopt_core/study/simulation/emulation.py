"""Use a learned model as a simulator, but only where it was trained."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from pvopt_core.arrays import Columns
from pvopt_core.capabilities import traits
from pvopt_core.device.paths import Location, Paths, substituted
from pvopt_core.device.stack import Device
from pvopt_core.device.table_gaps import all_table_gaps
from pvopt_core.device.tree import labels
from pvopt_core.errors import PvoptError, did_you_mean
from pvopt_core.protocols import Emulator
from pvopt_core.registry import require
from pvopt_core.results import FIGURES, Engine, Results
from pvopt_core.study.loading.changes import Catalog
from pvopt_core.study.simulation.bench import Bench
from pvopt_core.study.simulation.outputs import checked
from pvopt_core.study.simulation.stand_ins import recorded_physics

_ROUNDING = 1e-9
_LEAST_CHUNK = 4096
_GREATEST_FIGURES = np.array([100.0, np.inf, np.inf, 100.0])


def outside(name: str, trained: Mapping[str, Any], values: Any) -> dict[int, str]:
    """Which of `values` the model was not trained for, by row."""
    if "choices" in trained:
        seen = ", ".join(map(str, trained["choices"]))
        bad = ~np.isin(values, trained["choices"])
    else:
        low, high = trained["min"], trained["max"]
        seen = f"{low:g} to {high:g}"
        bad = ~((values >= low - _ROUNDING * abs(low)) & (values <= high + _ROUNDING * abs(high)))
    return {
        row: f"{name} = {values[row]} is outside the model's training range ({seen})"
        for row in np.flatnonzero(bad).tolist()
    }


def _physics(device: Device, free: dict[Location, Any]) -> Any:
    """A device as plain data, without labels and with fixed values for the `free` parameters."""
    same = all_table_gaps(device) | {label.location: None for label in labels(device)} | free
    return substituted(device, same).model_dump(warnings=False, exclude={"name", "source"})


class EmulatedBench(Bench):
    """A bench whose designs go to a learned model. Inputs that do not vary come from the device."""

    def __init__(
        self,
        simulator: Emulator,
        device: Device | None,
        names: Sequence[str],
        catalog: Catalog | None,
        ties: Mapping[str, str],
    ) -> None:
        self.domain = simulator.domain()
        if device is None:
            self.simulator, self.device, self.catalog = simulator, device, {}  # type: ignore[assignment]
        else:
            super().__init__(simulator, device, names, catalog)
        self.chunk_size = max(traits(simulator).chunk_size, _LEAST_CHUNK)
        paths = Paths(device) if device else None
        known = {
            name: paths[name] for name in {*names, *self.domain.vary} if paths and name in paths
        }

        def identity(name: str) -> object:
            return (known[name].location, known[name].scale) if name in known else name.lower()

        own_ties = (self.domain.tie or {}) if device else {}
        for name, formula in own_ties.items():
            if ties.get(name, "").replace(" ", "") != formula.replace(" ", ""):
                raise PvoptError(f'the model holds only with the tie "{name}" = "{formula}".')
        names = [name for name in names if name not in own_ties]
        names += self.domain.variables if device else ()
        inputs = {identity(name): name for name in self.domain.vary}
        for name in names:
            if identity(name) not in inputs:
                hint = did_you_mean(name, self.domain.vary)
                listed = f" Its inputs are: {', '.join(self.domain.vary)}."
                raise PvoptError(f'the model was not trained on "{name}".{hint or listed}')
        self.inputs = {name: inputs[identity(name)] for name in names}
        self.fixed: dict[str, float] = {}
        for name in self.domain.vary:
            if name not in self.inputs.values():
                if name not in known or (value := known[name].given) is None:
                    raise PvoptError(f'the model needs "{name}": vary it or set it.')
                self.fixed[name] = value
                self.check_inside(name, [value])
        if device and (own := self.domain.device):
            trained_paths = Paths(own)
            free: dict[Location, Any] = {
                trained_paths[name].location: 0.0
                for name in (*self.domain.vary, *own_ties)
                if name in trained_paths
            }
            same_layers = [layer.name for layer in device.layers] == [
                layer.name for layer in own.layers
            ]
            held = {parameter.location for parameter in known.values()} >= free.keys()
            if not (same_layers and held) or _physics(device, free) != _physics(own, free):
                raise PvoptError(
                    f'the model was trained on "{own.name}", and this device differs from it '
                    "in more than the model's inputs."
                )

    def check_inside(self, name: str, values: Sequence[Any]) -> None:
        """Refuse values of an input that lie outside the training range."""
        trained = self.domain.vary[self.inputs.get(name, name)]
        if reasons := outside(name, trained, np.array(values)):
            raise PvoptError(f"{next(iter(reasons.values()))}.")

    def learn(self, path: str, names: Sequence[str]) -> None:
        self.check_inside(path, names)

    def run(self, designs: Columns, method: str = "simulate") -> Results:
        if method != "simulate":
            require(self.simulator, method)
        count = len(next(iter(designs.values()), [0]))
        columns: Columns = {name: np.full(count, value) for name, value in self.fixed.items()}
        columns |= {own: designs[name] for name, own in self.inputs.items()}
        errors: dict[int, str] = {}
        for name, column in columns.items():
            errors |= outside(name, self.domain.vary[name], column)
        rows = np.delete(np.arange(count), list(errors))
        parts = []
        if len(rows):
            results = self.simulator.emulate(
                {name: column[rows] for name, column in columns.items()}
            )
            shape = (len(rows), len(FIGURES))
            results = checked(self.simulator, results, shape, self._declared)
            results.values = np.clip(results.values, 0.0, _GREATEST_FIGURES)
            parts.append((rows, results))
        whole = Results.gathered((count, len(FIGURES)), parts)
        errors |= whole.errors
        outputs = self._complete(whole)
        warnings: dict[int, str] = {}
        for rows, variant in self._groups(designs, count) if self.device else ():
            part = Results(whole.values[rows])
            self._mark_impossible(self._batch(variant, designs, rows), part)
            warnings |= {int(rows[row]): warning for row, warning in part.warnings.items()}
            for name, column in part.outputs.items():
                outputs[name][rows] = column
        return Results(whole.values, errors, outputs, warnings)

    @cached_property
    def training_simulator(self) -> Any:
        """The simulator that checks the model: if possible, the one that made its table."""
        return recorded_physics(self.domain.simulator, self.domain.simulator_options)

    def engine(self) -> Engine:
        """The model, under the light of its device."""
        engine: Engine = self.simulator.engine(self.device)
        if self.device is None or engine.incident_power is not None:
            return engine
        return replace(self.training_simulator.engine(self.device), name=engine.name)

    def refuse_unsearchable(self) -> None:
        if self.device is not None:
            Bench(
                self.training_simulator, self.device, [*self.named, *self.numeric]
            ).refuse_unsearchable()
