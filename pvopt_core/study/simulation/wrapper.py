"""A simulator that adds outputs to those of another."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from pvopt_core.arrays import Floats
from pvopt_core.capabilities import supports
from pvopt_core.device.batch import Batch
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.protocols import Backend
from pvopt_core.registry import create
from pvopt_core.results import Engine, Results
from pvopt_core.study.simulation.outputs import declared_outputs

_RELATIVE_STEP = 1e-6


class Wrapper(Backend):
    """The base of a simulator that adds outputs to another. Define `added_outputs` and `derive`.

    Everything else comes from the inner simulator. New outputs get derivatives by the chain rule.
    A subclass that defines its own `simulate` has no gradients, unless it defines those too.
    """

    inner: str | None = Field(None, description="The simulator to wrap; by default pvopt's own")
    inner_options: dict[str, Any] = Field(default_factory=dict, description="Its options")

    @cached_property
    def wrapped(self) -> Any:
        """The inner simulator."""
        simulator = create("simulator", self.inner, self.inner_options)
        if not supports(simulator, "simulate"):
            raise PvoptError(f'"{self.inner}" is a learned model, which cannot be wrapped.')
        return simulator

    def added_outputs(self, device: Device) -> dict[str, str]:
        """The unit of each output that `derive` gives."""
        return {}

    def derive(self, batch: Batch, results: Results) -> Mapping[str, Floats | float]:
        """The new outputs, one number for each design, from the designs and the inner results."""
        return {}

    def engine(self, device: Device) -> Engine:
        """The inner simulator's engine."""
        engine: Engine = self.wrapped.engine(device)
        return engine

    def outputs(self, device: Device) -> dict[str, str]:
        """The inner simulator's outputs, and the added ones."""
        return declared_outputs(self.wrapped, device) | self.added_outputs(device)

    def simulate(self, batch: Batch) -> Results:
        """The inner results, with the added outputs."""
        results: Results = self.wrapped.simulate(batch)
        return replace(results, outputs=results.outputs | self._derived(batch, results))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("wrapped", *type(self).model_fields):
            return super().__getattr__(name)  # type: ignore[misc]
        if name != "gradients":
            return getattr(self.wrapped, name)
        if supports(self.wrapped, name) and type(self).simulate is Wrapper.simulate:
            return self._gradients
        raise AttributeError(name)

    def _derived(self, batch: Batch, results: Results) -> dict[str, Floats]:
        derived = self.derive(batch, results)
        return {
            name: np.broadcast_to(column, len(batch)).astype(float)
            for name, column in derived.items()
        }

    def _gradients(self, batch: Batch) -> Results:
        """Differentiate the added outputs by finite differences, with linearised inner results."""
        inner: Results = self.wrapped.gradients(batch)
        base = self._derived(batch, inner.without_derivatives())
        columns = {name: [column] for name, column in base.items()}
        for index in range(len(batch.parameters)):
            values = batch.values.copy()
            step = _RELATIVE_STEP * np.where(values[:, index], np.abs(values[:, index]), 1.0)
            values[:, index] += step
            stepped = Batch(batch.device, batch.parameters, values)
            for name, column in self._derived(stepped, _extrapolated(inner, index, step)).items():
                columns[name].append((column - base[name]) / step)
        added = {name: np.column_stack(column) for name, column in columns.items()}
        for name, column in added.items():
            if np.isnan(column[~np.isnan(base[name])]).any():  # it uses an output that has none
                added[name] = base[name]
        return replace(inner, outputs=inner.outputs | added)


def _extrapolated(results: Results, index: int, step: Floats) -> Results:
    """The results after a step of one parameter; NaN for an output that has no derivatives."""
    values = results.values[:, :, 0] + step[:, None] * results.values[:, :, 1 + index]
    outputs = {
        name: output[:, 0] + step * output[:, 1 + index]
        if output.ndim == 2
        else np.full(len(output), np.nan)
        for name, output in results.outputs.items()
    }
    return Results(values, results.errors, outputs, results.warnings)
