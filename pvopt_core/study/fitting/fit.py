"""Calibrate parameters to measurements of any analyses."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from pvopt_core.analysis import Analysis, Designs, Measurement
from pvopt_core.analysis.measurements import CurveFigures
from pvopt_core.arrays import Columns, Floats, joined, to_pandas
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.export import write_table
from pvopt_core.files.stored import write_json
from pvopt_core.files.writing import new_folder
from pvopt_core.study.fitting import estimation
from pvopt_core.study.fitting.measured import load_measurement
from pvopt_core.study.fitting.misfit import Misfit, Target
from pvopt_core.study.fitting.outcome import Fit, FittedParameter, RmsMisfit
from pvopt_core.study.loading.devices import BEST_FILE, DeviceLike, load_device, save_device
from pvopt_core.study.problems.problem import load_problem
from pvopt_core.study.problems.space import Range, split_range
from pvopt_core.study.record import make_record
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.workers import Progress

CONFIDENCE = 0.95
_SCREENED_PER_PARAMETER = 48
_STARTS = 4
_EXACT = 0.1
"""χ² for each degree of freedom is below this only if the misfit is below the least noise."""


def _search(model: Misfit, seed: int) -> list[estimation.Solution]:
    """Local minima from the best of many random designs, the lowest first."""
    goals, dim = model.goals, len(model.goals.dimensions)
    own = [dimension.coordinate(goals.given(name)) for name, dimension in goals.dimensions.items()]
    points = np.vstack(
        [own, np.random.default_rng(seed).random((_SCREENED_PER_PARAMETER * dim, dim))]
    )
    chi2 = (model.residuals(points) ** 2).sum(axis=1)
    if np.isnan(chi2).all():
        raise PvoptError("no design in these ranges could be simulated at the measured points.")
    found = [
        estimation.local_minimum(model.residuals, points[row]) for row in np.argsort(chi2)[:_STARTS]
    ]
    for _ in range(2):
        model.estimate_noise(min(found, key=lambda minimum: minimum.chi2).point)
        found = [estimation.local_minimum(model.residuals, minimum.point) for minimum in found]
    return sorted(found, key=lambda minimum: minimum.chi2)


def fit(
    device: DeviceLike,
    curves: Any,
    vary: Mapping[str, Any],
    *,
    simulator: SimulatorLike = None,
    seed: int = 0,
    out: str | Path | None = None,
    save: bool = True,
    progress: Progress | None = None,
) -> Fit:
    """Fit the parameters in `vary`, each a range as in a problem or `"MIN:MAX[:log]"`.

    `curves` is a `Measurement` or the file of a J-V curve, or a list of them, which may be of
    several analyses. The fit is written to `out`, by default a new folder under `runs/`, unless
    `save` is false.
    """
    listed = curves if isinstance(curves, list | tuple) else [curves]
    measured = [
        curve if isinstance(curve, Measurement) else load_measurement(curve) for curve in listed
    ]
    ranges = {
        name: split_range(dimension)[0] if isinstance(dimension, str) else dimension
        for name, dimension in vary.items()
    }
    problem = load_problem({"name": "fit", "device": load_device(device), "vary": ranges})
    model = Misfit(problem, measured, simulator)
    degrees_of_freedom = model.count - len(ranges)
    if degrees_of_freedom < 3 or not all(
        isinstance(dimension, Range) for dimension in problem.vary.values()
    ):
        raise PvoptError("a fit varies numbers only, and needs at least 3 more points than those.")
    # A folder that is taken is refused now, but a numbered one is made only for a finished fit.
    folder = new_folder(out, "fit") if save and out is not None else None
    best, *others = _search(model, seed)
    fitted = model.fitted(best.point)
    for target, values in zip(model.targets, fitted, strict=True):
        with located(target.measured.name):
            target.analysis.check_fit(target.measured, values)

    # Residuals that follow a pattern carry less information than their number suggests.
    residuals = model.residuals(best.point[None])[0]
    correlation = float(residuals[1:] @ residuals[:-1] / max(best.chi2, 1e-300))
    exact = best.chi2 < _EXACT * degrees_of_freedom  # what remains is the solver's rounding
    systematic = not exact and correlation > 3 / np.sqrt(len(residuals))
    widening = min((1 + correlation) / (1 - correlation), degrees_of_freedom) if systematic else 1.0
    rise = widening * float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2)) ** 2
    covariances = estimation.covariance(model.residuals, best.point)
    equally_good = np.array(
        [minimum.point for minimum in (best, *others) if minimum.chi2 < best.chi2 + rise]
    )
    parameters = {}
    for axis, (name, dimension) in enumerate(problem.vary.items()):
        ends = [
            estimation.interval_end(model.residuals, best, covariances, axis, direction, rise)
            for direction in (-1, 1)
        ]
        low, high = min(ends[0], *equally_good[:, axis]), max(ends[1], *equally_good[:, axis])
        value, least, most = dimension.values(np.array([best.point[axis], low, high])).tolist()
        determined = bool(low > 1e-6 and high < 1 - 1e-6)
        parameters[name] = FittedParameter(value, least, most, model.goals.unit(name), determined)
        if progress:
            progress(axis + 1, len(ranges))
    table, misfits = _curve_table(model, fitted), _rms_misfits(model, fitted)
    folder = folder or (new_folder(None, "fit") if save else None)
    result = Fit(
        parameters,
        [
            [list(ranges)[axis] for axis in group]
            for group in estimation.correlated_groups(covariances)
        ],
        misfits[0].rmse,
        bool(systematic),
        load_device(device, {name: parameter.value for name, parameter in parameters.items()}),
        to_pandas(table),
        make_record(
            "fit",
            model.targets[0].bench,
            seed=seed,
            analyses=[_without_points(target.analysis) for target in model.targets],
            intensities=[target.measured.intensity for target in model.targets],
            clamped=[curve.clamped for curve in measured],
            problem=problem,
        ),
        folder,
        _figures(model, best.point, fitted),
        misfits,
        {target.analysis.name: target.analysis for target in model.targets},
    )
    if folder:
        write_table(folder / "curves.csv", table)
        for number, target in enumerate(model.targets, 1):
            write_table(folder / f"measured-{number}.csv", _as_saved(target))
        save_device(result.device, folder / BEST_FILE)
        write_json(folder / "fit.json", result.record | result.summary())
    return result


def _curve_name(number: int, measured: Measurement) -> str:
    return f"{number}: {Path(measured.name).name}"


def _figures(model: Misfit, point: Floats, fitted: list[Columns]) -> list[CurveFigures]:
    """The figures that the measurements give, beside those of the fitted cell."""
    designs, found = model.goals.designs(point[None]), []
    for number, (target, values) in enumerate(zip(model.targets, fitted, strict=True), 1):
        ((_, batch),), _ = target.bench.batches(designs)
        measured = target.measured.replaced(name=_curve_name(number, target.measured))
        best = Designs(target.bench.simulator, batch)
        found += target.analysis.fitted_figures(best, measured, values)
    return found


def _curve_table(model: Misfit, fitted: list[Columns]) -> Columns:
    """A row for each measured value. An axis is empty in the rows of other analyses."""
    axes = {
        axis.name: "" if axis.text else np.nan
        for target in model.targets
        for axis in target.analysis.axes
    }
    parts = []
    for number, (target, values) in enumerate(zip(model.targets, fitted, strict=True), 1):
        columns = target.measured.columns
        for output in target.outputs:
            cells: dict[str, Any] = {
                "curve": _curve_name(number, target.measured),
                "intensity": target.bench.device.light.intensity,
            }
            cells |= {name: empty for name, empty in axes.items() if name not in cells}
            cells |= {axis.name: columns[axis.name] for axis in target.analysis.axes}
            cells |= {"measured": columns[output.name], "fitted": values[output.name]}
            cells["residual"] = cells["measured"] - cells["fitted"]
            cells |= {"analysis": target.analysis.name, "output": output.name}
            parts.append(
                {key: np.broadcast_to(cell, len(target.measured)) for key, cell in cells.items()}
            )
    return joined(parts)


def _rms_misfits(model: Misfit, fitted: list[Columns]) -> list[RmsMisfit]:
    residuals = defaultdict(list)
    for target, values in zip(model.targets, fitted, strict=True):
        for output in target.outputs:
            residuals[output.name, output.unit].append(
                target.measured.columns[output.name] - values[output.name]
            )
    return [
        RmsMisfit(name, float(np.sqrt(np.mean(np.concatenate(parts) ** 2))), unit)
        for (name, unit), parts in residuals.items()
    ]


def _without_points(analysis: Analysis) -> dict[str, Any]:
    """An analysis for the record, without the points that its measurement's file holds."""
    points = {axis.option for axis in analysis.axes}
    return {"name": analysis.name, "options": analysis.model_dump(mode="json", exclude=points)}


def _as_saved(target: Target) -> Columns:
    """A measurement as it was fitted, under headers with units."""
    declared = (*target.analysis.axes, *target.outputs)
    return {column.heading: target.measured.columns[column.name] for column in declared}
