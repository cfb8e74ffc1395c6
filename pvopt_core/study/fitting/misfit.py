"""How far a model is from measurements of any analyses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pvopt_core.analysis import Analysis, Column, Designs, Measurement
from pvopt_core.arrays import Columns, Floats
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError, located
from pvopt_core.registry import require
from pvopt_core.study.analyses.choice import analysis_named
from pvopt_core.study.loading.devices import load_device
from pvopt_core.study.problems.goals import Goals
from pvopt_core.study.problems.problem import Problem
from pvopt_core.study.simulation.bench import Bench, SimulatorLike
from pvopt_core.study.simulation.benches import bench_for

_LEAST_NOISE = 1e-4
"""Relative to a curve's scale. Near the solver's accuracy, so exact curves get valid intervals."""


@dataclass(frozen=True)
class Target:
    """A measurement, with the analysis and the bench that simulate it."""

    measured: Measurement
    analysis: Analysis
    bench: Bench
    outputs: tuple[Column, ...]
    """The outputs that were measured."""

    def predict(self, designs: Columns) -> Columns:
        """Each measured output, of shape (designs, points). A failed design has NaN."""
        shape = (len(next(iter(designs.values()))), len(self.measured))
        predicted = {output.name: np.full(shape, np.nan) for output in self.outputs}
        for rows, batch in self.bench.batches(designs)[0]:
            part = self.analysis.predict(Designs(self.bench.simulator, batch), self.measured)
            for name, values in predicted.items():
                values[rows] = part[name]
        return predicted


def _checked(analysis: Analysis, measured: Measurement, device: Device) -> tuple[Column, ...]:
    """The outputs that a measurement has. It must have every axis, and numbers throughout."""
    outputs = tuple(
        column for column in analysis.outputs_of(device) if column.name in measured.columns
    )
    if not analysis.can_be_fitted():
        raise PvoptError(f'the analysis "{analysis.name}" cannot be fitted.')
    if not outputs or any(axis.name not in measured.columns for axis in analysis.axes):
        names = ", ".join(column.name for column in (*analysis.axes, *analysis.outputs[:1]))
        raise PvoptError(f"needs the columns {names}.")
    if any(np.shape(column) != (len(measured),) for column in measured.columns.values()):
        raise PvoptError("its columns differ in length.")
    for output in outputs:
        values = measured.columns[output.name]
        if not (np.isfinite(values).all() and values.any()):
            raise PvoptError(f'"{output.name}" must be finite numbers, and not all zero.')
    return outputs


def _target(problem: Problem, measured: Measurement, simulator: SimulatorLike) -> Target:
    assert problem.device is not None
    analysis = analysis_named(measured.analysis)
    with located(measured.name):
        _checked(analysis, measured, problem.device)
        measured = analysis.for_fit(measured, problem.device)
    light = {} if measured.intensity is None else {"light.intensity": measured.intensity}
    device = load_device(problem.device, light)
    analysis = measured.analysis.prepared([device])
    bench = bench_for(simulator, device, list(problem.vary))
    require(bench.simulator, analysis.requires)
    return Target(measured, analysis, bench, _checked(analysis, measured, device))


def _misfit(output: Column, measured: Floats, model: Floats) -> Floats:
    """Model minus measured, over the largest measured value, or on a log scale if `output.log`."""
    if not output.log:
        return (model - measured) / float(np.abs(measured).max())
    floor = np.quantile(np.abs(measured[measured != 0]), 0.1)
    return np.asarray(np.arcsinh(model / floor) - np.arcsinh(measured / floor))


class Misfit:
    """The misfit at points of the unit cube. Each output of each measurement has its own noise."""

    def __init__(
        self, problem: Problem, measured: Sequence[Measurement], simulator: SimulatorLike
    ) -> None:
        self.goals = Goals(problem)
        self.targets = [_target(problem, curve, simulator) for curve in measured]
        if "light.intensity" in map(str.lower, problem.vary) and any(
            target.measured.intensity is not None for target in self.targets
        ):
            raise PvoptError("light.intensity cannot be fitted when a curve states its own.")
        self.count = sum(len(target.measured) * len(target.outputs) for target in self.targets)
        self._noise = np.ones(sum(len(target.outputs) for target in self.targets))

    def fitted(self, point: Floats) -> list[Columns]:
        """The model's outputs at the measured points, for each measurement."""
        designs = self.goals.designs(point[None])
        predictions = [target.predict(designs) for target in self.targets]
        return [
            {name: values[0] for name, values in prediction.items()} for prediction in predictions
        ]

    def _misfits(self, points: Floats) -> list[Floats]:
        designs, misfits = self.goals.designs(points), []
        for target in self.targets:
            model, measured = target.predict(designs), target.measured.columns
            misfits += [
                _misfit(output, measured[output.name], model[output.name])
                for output in target.outputs
            ]
        return misfits

    def residuals(self, points: Floats) -> Floats:
        """The misfits in standard deviations, of shape (points, measured values)."""
        pairs = zip(self._misfits(points), self._noise, strict=True)
        return np.hstack([misfit / noise for misfit, noise in pairs])

    def estimate_noise(self, point: Floats) -> None:
        """Take each curve's noise from its misfit at `point`."""
        correction = self.count / (self.count - len(point))
        variances = [np.mean(misfit**2) * correction for misfit in self._misfits(point[None])]
        self._noise = np.maximum(np.sqrt(variances), _LEAST_NOISE)
