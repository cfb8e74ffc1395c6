"""Calibrate parameters to measured J-V curves."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from pvopt_core.arrays import Columns, Floats, to_pandas
from pvopt_core.capabilities import supports
from pvopt_core.device.stack import Device
from pvopt_core.device.sunlight import lamp_power
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.export import write_table
from pvopt_core.files.stored import Record, read_json, write_json
from pvopt_core.files.writing import new_folder
from pvopt_core.results import Figures
from pvopt_core.study.fitting import estimation, shapes
from pvopt_core.study.fitting.figures import CurveFigures, figures_of
from pvopt_core.study.fitting.measured import Measurement, load_measurement
from pvopt_core.study.loading.devices import BEST_FILE, DeviceLike, load_device, save_device
from pvopt_core.study.loading.files import read_table
from pvopt_core.study.problems.goals import Goals
from pvopt_core.study.problems.problem import Problem, load_problem
from pvopt_core.study.problems.space import Range, split_range
from pvopt_core.study.record import make_record
from pvopt_core.study.simulation.bench import SimulatorLike, require
from pvopt_core.study.simulation.benches import bench_for
from pvopt_core.study.simulation.workers import Progress

if TYPE_CHECKING:
    import pandas as pd

CONFIDENCE = 0.95
_SCREENED_PER_PARAMETER = 48
_STARTS = 4
_LEAST_NOISE = 1e-4
"""Of a curve's own scale: about the solver's accuracy, so an exact curve gets honest intervals."""
_WORST_JSC_RATIO = 3.0
"""A fit that misses a photocurrent by more has a wrong area, unit or intensity."""

log = logging.getLogger("pvopt")


@dataclass(frozen=True)
class FittedParameter:
    """A fitted value and its 95 % interval. It is `determined` if that stays inside its range."""

    value: float
    low: float
    high: float
    unit: str
    determined: bool


@dataclass(frozen=True, repr=False)
class Fit:
    """The outcome of a calibration."""

    parameters: dict[str, FittedParameter]
    entangled: list[list[str]]
    """Groups of parameters that the data cannot tell apart."""
    rmse: float
    """[mA/cm²]"""
    systematic: bool
    """Whether the residuals follow a pattern, for which the intervals were widened."""
    device: Device
    curves: "pd.DataFrame"
    """`curve`, `intensity` [suns], `voltage` [V], and `measured`, `fitted`, `residual` [mA/cm²]."""
    record: Record
    folder: Path | None = None
    figures: list[CurveFigures] = field(default_factory=list)
    """PCE, Voc, Jsc and FF of each lit sweep, measured and fitted."""

    def summary(self) -> dict[str, Any]:
        """The main results as plain data."""
        return {
            "parameters": {name: asdict(it) for name, it in self.parameters.items()},
            "entangled": self.entangled,
            "rmse": self.rmse,
            "systematic": self.systematic,
            "figures": [asdict(it) for it in self.figures],
            "clamped": self.record.get("clamped", []),
        }

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each parameter."""
        rows = [{"parameter": name} | asdict(it) for name, it in self.parameters.items()]
        return to_pandas({key: np.array([row[key] for row in rows]) for key in rows[0]})

    def __repr__(self) -> str:
        return str(self.to_pandas().to_string(index=False))

    def _repr_html_(self) -> str:
        return str(self.to_pandas().to_html(index=False))


class _Curves:
    """The measured curves, and the model's misfit to them in units of each curve's noise."""

    def __init__(
        self, problem: Problem, measured: Sequence[Measurement], simulator: SimulatorLike
    ) -> None:
        assert problem.device is not None
        self.goals, self.measured = Goals(problem), measured
        self.benches = [
            bench_for(
                simulator,
                load_device(
                    problem.device,
                    {} if it.intensity is None else {"light.intensity": it.intensity},
                ),
                list(problem.vary),
            )
            for it in measured
        ]
        require(self.benches[0].simulator, "currents")
        for curve in measured:
            if curve.intensity is None and problem.device.light.intensity == 0:
                raise PvoptError(f"{curve.name}: give a dark curve the intensity 0, as in FILE@0.")
        if "light.intensity" in map(str.lower, problem.vary) and any(
            it.intensity is not None for it in measured
        ):
            raise PvoptError("light.intensity cannot be fitted when a curve states its own.")
        self.noise = np.ones(len(measured))

    def currents(self, points: Floats) -> list[Floats]:
        """The model's current [mA/cm²] at each measured voltage, curve by curve."""
        designs, curves = self.goals.designs(points), []
        for bench, curve in zip(self.benches, self.measured, strict=True):
            voltages, order = np.unique(curve.voltage, return_inverse=True)
            curves.append(bench.run(designs, "currents", voltages).values[:, order])
        return curves

    def misfits(self, points: Floats) -> list[Floats]:
        """Lit curves relative to their photocurrent. Dark ones span decades, so on a log scale."""
        misfits = []
        for curve, model in zip(self.measured, self.currents(points), strict=True):
            if curve.intensity == 0:
                floor = np.quantile(np.abs(curve.current[curve.current != 0]), 0.1)
                misfits.append(np.arcsinh(model / floor) - np.arcsinh(curve.current / floor))
            else:
                misfits.append((model - curve.current) / curve.current.max())
        return misfits

    def residuals(self, points: Floats) -> Floats:
        return np.hstack(
            [it / noise for it, noise in zip(self.misfits(points), self.noise, strict=True)]
        )

    def estimate_noise(self, point: Floats) -> None:
        """Take each curve's noise from its misfit at `point`."""
        count = sum(len(it.voltage) for it in self.measured)
        variances = [
            np.mean(it**2) * count / (count - len(point)) for it in self.misfits(point[None])
        ]
        self.noise = np.maximum(np.sqrt(variances), _LEAST_NOISE)


def _up_to_voc(curve: Measurement) -> Measurement:
    """Far past Voc the current is so large that it would outweigh the rest of a lit curve."""
    kept = (curve.current >= -2 * curve.current.max()) | (curve.intensity == 0)
    if not kept.all():
        log.info("%s: left out %d points far past Voc.", curve.name, np.count_nonzero(~kept))
    return replace(curve, voltage=curve.voltage[kept], current=curve.current[kept])


def _search(curves: _Curves, seed: int) -> list[estimation.Solution]:
    """Local minima from the best of many random designs, the lowest first."""
    goals, dim = curves.goals, len(curves.goals.dimensions)
    own = [it.coordinate(goals.given(name)) for name, it in goals.dimensions.items()]
    points = np.vstack(
        [own, np.random.default_rng(seed).random((_SCREENED_PER_PARAMETER * dim, dim))]
    )
    chi2 = (curves.residuals(points) ** 2).sum(axis=1)
    if np.isnan(chi2).all():
        raise PvoptError("no design in these ranges could be simulated at the measured voltages.")
    found = [
        estimation.descend(curves.residuals, points[row]) for row in np.argsort(chi2)[:_STARTS]
    ]
    for _ in range(2):
        curves.estimate_noise(min(found, key=lambda it: it.chi2).point)
        found = [estimation.descend(curves.residuals, it.point) for it in found]
    return sorted(found, key=lambda it: it.chi2)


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

    `curves` is a `Measurement` or a file, or a list of them. The fit is written to `out`, by
    default a new folder under `runs/`, unless `save` is false.
    """
    listed = curves if isinstance(curves, list | tuple) else [curves]
    measured = [
        _up_to_voc(it if isinstance(it, Measurement) else load_measurement(it)) for it in listed
    ]
    ranges = {name: split_range(it)[0] if isinstance(it, str) else it for name, it in vary.items()}
    problem = load_problem({"name": "fit", "device": load_device(device), "vary": ranges})
    freedom = sum(len(it.voltage) for it in measured) - len(ranges)
    if freedom < 3 or not all(isinstance(it, Range) for it in problem.vary.values()):
        raise PvoptError("a fit varies numbers only, and needs at least 3 more points than those.")
    model = _Curves(problem, measured, simulator)
    # A folder that is taken is refused now, but a numbered one is made only for a finished fit.
    folder = new_folder(out, "fit") if save and out is not None else None
    best, *others = _search(model, seed)
    _check_photocurrents(model, best.point)

    # Residuals that follow a pattern carry less information than their number suggests.
    residuals = model.residuals(best.point[None])[0]
    correlation = float(residuals[1:] @ residuals[:-1] / max(best.chi2, 1e-300))
    systematic = correlation > 3 / np.sqrt(len(residuals))
    widening = min((1 + correlation) / (1 - correlation), freedom) if systematic else 1.0
    rise = widening * float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) ** 2
    spread = estimation.covariance(model.residuals, best.point)
    rivals = np.array([it.point for it in (best, *others) if it.chi2 < best.chi2 + rise])
    parameters = {}
    for axis, (name, dimension) in enumerate(problem.vary.items()):
        ends = [
            estimation.interval_end(model.residuals, best, spread, axis, it, rise) for it in (-1, 1)
        ]
        low, high = min(ends[0], *rivals[:, axis]), max(ends[1], *rivals[:, axis])
        value, least, most = dimension.values(np.array([best.point[axis], low, high])).tolist()
        determined = bool(low > 1e-6 and high < 1 - 1e-6)
        parameters[name] = FittedParameter(value, least, most, model.goals.unit(name), determined)
        if progress:
            progress(axis + 1, len(ranges))
    table = _curve_table(model, best.point)
    folder = folder or (new_folder(None, "fit") if save else None)
    result = Fit(
        parameters,
        [[list(ranges)[axis] for axis in group] for group in estimation.entangled(spread)],
        float(np.sqrt(np.mean(table["residual"] ** 2))),
        bool(systematic),
        load_device(device, {name: it.value for name, it in parameters.items()}),
        to_pandas(table),
        make_record(
            "fit",
            model.benches[0],
            seed=seed,
            intensities=[it.intensity for it in measured],
            clamped=[it.clamped for it in measured],
            problem=problem,
        ),
        folder,
        _figures(model, best.point),
    )
    if folder:
        write_table(folder / "curves.csv", table)
        for number, curve in enumerate(measured, 1):
            columns = {"V (V)": curve.voltage, "J (mA/cm2)": curve.current}
            write_table(folder / f"measured-{number}.csv", columns)
        save_device(result.device, folder / BEST_FILE)
        write_json(folder / "fit.json", result.record | result.summary())
    return result


def _check_photocurrents(model: _Curves, point: Floats) -> None:
    for curve, fitted in zip(model.measured, model.currents(point[None]), strict=True):
        nearest = np.abs(curve.voltage).argmin()
        ours, theirs = fitted[0, nearest], curve.current[nearest]
        if curve.intensity != 0 and not ours / _WORST_JSC_RATIO < theirs < ours * _WORST_JSC_RATIO:
            raise PvoptError(
                f"{curve.name}: has {theirs:.3g} mA/cm² at {curve.voltage[nearest]:.3g} V, but the "
                f"best fit gives {ours:.3g}. Check its unit, its area, and its intensity "
                "(FILE@SUNS, or FILE@0 for a dark curve)."
            )


def _curve_name(number: int, curve: Measurement) -> str:
    return f"{number}: {Path(curve.name).name}"


def _figures(model: _Curves, point: Floats) -> list[CurveFigures]:
    """The figures of each lit sweep, beside those that the simulator gives the fitted cell."""
    designs, found = model.goals.designs(point[None]), []
    curves = zip(model.benches, model.measured, model.currents(point[None]), strict=True)
    for number, (bench, curve, currents) in enumerate(curves, 1):
        if curve.intensity == 0:
            continue
        cell = bench.design({name: it[0] for name, it in designs.items()})
        power = bench.simulator.engine(cell).incident_power or float(lamp_power(cell.light))
        if supports(bench.simulator, "simulate"):
            fitted = Figures(*bench.run(designs).values[0, :4].tolist())
        else:
            fitted = figures_of(curve.voltage, currents[0], power)
        sweeps = shapes.sweeps(curve.voltage)
        for sweep in sweeps:
            voltage, name = curve.voltage[sweep], _curve_name(number, curve)
            name += f", {shapes.direction(voltage)}" * (len(sweeps) > 1)
            measured = figures_of(voltage, curve.current[sweep], power)
            found.append(CurveFigures(name, power, measured, fitted))
    return found


def _curve_table(model: _Curves, point: Floats) -> Columns:
    counts = [len(it.voltage) for it in model.measured]
    measured = np.concatenate([it.current for it in model.measured])
    fitted = np.hstack(model.currents(point[None]))[0]
    return {
        "curve": np.repeat(
            [_curve_name(number, it) for number, it in enumerate(model.measured, 1)],
            counts,
        ),
        "intensity": np.repeat([bench.device.light.intensity for bench in model.benches], counts),
        "voltage": np.concatenate([it.voltage for it in model.measured]),
        "measured": measured,
        "fitted": fitted,
        "residual": measured - fitted,
    }


def load_fit(folder: str | Path) -> Fit:
    """Open the folder of a fit."""
    folder = Path(folder)
    record = read_json(folder / "fit.json")
    with located(folder / "fit.json"):
        try:
            parameters = {name: FittedParameter(**it) for name, it in record["parameters"].items()}
            rest = record["entangled"], record["rmse"], record["systematic"]
            figures = [CurveFigures.from_data(it) for it in record.get("figures", ())]
        except (KeyError, TypeError, AttributeError, ValueError):
            raise PvoptError("is damaged.") from None
    curves = read_table(folder / "curves.csv").to_pandas()
    return Fit(parameters, *rest, load_device(folder), curves, record, folder, figures)
