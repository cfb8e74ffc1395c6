"""One device: its figures, sensitivities and parameters."""

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Columns, to_pandas
from pvopt_core.device.paths import Parameter, parameters
from pvopt_core.device.stack import Alias, Device
from pvopt_core.errors import PvoptError
from pvopt_core.registry import create
from pvopt_core.results import FIGURES, Figures, Results
from pvopt_core.study.loading.changes import resolve, why_no_effect
from pvopt_core.study.loading.devices import DeviceLike, load_device
from pvopt_core.study.simulation.bench import Bench, SimulatorLike
from pvopt_core.study.simulation.benches import bench_for

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("pvopt")


def _single_result(results: Results, device: Device) -> Any:
    if results.errors:
        raise PvoptError(f"{device.name}: {results.errors[0]}.")
    return results.values[0]


def simulate(
    device: DeviceLike = None,
    changes: Mapping[str, Any] | None = None,
    *,
    simulator: SimulatorLike = None,
) -> Figures:
    """PCE [%], Voc [V], Jsc [mA/cm²] and FF [%] of a device, with `changes` by parameter path."""
    device = load_device(device, changes)
    results = bench_for(simulator, device, ()).run({})
    _single_result(results, device)
    return results.figures(0)


def _step(parameter: Parameter) -> float:
    """A realistic change: 10 %, or a fixed step for an energy or a temperature."""
    return {"eV": 0.025, "K": 10.0}.get(parameter.quantity.unit, 0.1 * float(parameter.given or 0))


def sensitivity(
    device: DeviceLike = None,
    paths: Sequence[str] | None = None,
    *,
    simulator: SimulatorLike = None,
) -> "pd.DataFrame":
    """Derivatives of the four figures, by default for every parameter that is not zero.

    `d_pce` and the like are per unit of the parameter. Rows are ranked by `pce_change`, the effect
    of a `step` of 10 %, 25 meV or 10 K. Under a coarse spectrum, gaps use a secant over that step.
    By default a gap that the light cannot follow, as under a given G(x), is left out.
    """
    device = load_device(device)
    names = list(
        paths
        or (
            path
            for path, parameter in parameters(device).items()
            if parameter.value and not why_no_effect(device, parameter)
        )
    )
    excluded = {} if paths else Bench(create("simulator", simulator), device, names).unsearchable()
    if excluded:
        log.warning("Not ranked, since the light does not follow them: %s.", ", ".join(excluded))
        names = [name for name in names if name not in excluded]
    found = resolve(device, names)
    if unset := [
        name for name, parameter in zip(names, found, strict=True) if parameter.value is None
    ]:
        raise PvoptError(f'"{unset[0]}" has no value in the device. Set one first.')
    designs: Columns = {
        name: np.array([parameter.given]) for name, parameter in zip(names, found, strict=True)
    }
    results = bench_for(simulator, device, names).run(designs, "gradients")
    slopes = _single_result(results, device)[:, 1:]
    steps = np.array([_step(parameter) for parameter in found])
    if (spectrum := device.light.spectrum) and np.diff(spectrum.wavelength).max(initial=0) > 2:
        # A moving gap passes the spectrum's lines one by one, so only a secant shows the trend.
        for column in (
            index for index, parameter in enumerate(found) if "band_gap" in parameter.location
        ):
            name, step = names[column], steps[column]
            ends = bench_for(simulator, device, [name]).run({name: designs[name] + [-step, step]})
            slopes[:, column] = (ends.values[1] - ends.values[0]) / (2 * step)
    columns: Columns = {
        "parameter": np.array(names),
        "value": np.array([parameter.given for parameter in found]),
        "unit": np.array([parameter.unit for parameter in found]),
        "step": steps,
        "pce_change": slopes[0] * steps,
    } | {f"d_{figure}": row for figure, row in zip(FIGURES, slopes, strict=True)}
    order = np.argsort(-np.abs(columns["pce_change"]), kind="stable")
    return to_pandas({name: column[order] for name, column in columns.items()})


def parameter_table(device: DeviceLike = None) -> "pd.DataFrame":
    """Every `parameter` path with its `value`, `unit` and any `alias`, such as SCAPS's name."""
    device = load_device(device)
    found = parameters(device).values()
    aliases = {
        alias.path: name
        for name, alias in reversed(device.source.aliases.items())
        if alias == Alias(alias.path)
    }
    return to_pandas(
        {
            "parameter": np.array([parameter.path for parameter in found]),
            "value": np.array([parameter.value for parameter in found], float),
            "unit": np.array([parameter.unit for parameter in found]),
        }
        | (
            {"alias": np.array([aliases.get(parameter.path, "") for parameter in found])}
            if aliases
            else {}
        )
    )
