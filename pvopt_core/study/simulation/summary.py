"""What to know before publishing a cell's figures: its limits, and what was assumed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pvopt_core.capabilities import supports
from pvopt_core.device.junctions import junctions
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.registry import create
from pvopt_core.results import Engine, Figures, RadiativeLimit
from pvopt_core.study.loading.devices import DeviceLike, load_device
from pvopt_core.study.simulation.bench import SimulatorLike, require_features
from pvopt_core.study.simulation.diagnosis import diagnose
from pvopt_core.study.simulation.one_device import simulate
from pvopt_core.study.simulation.outputs import declared_outputs
from pvopt_core.study.simulation.stand_ins import physics_with

_ROUNDING = 1 + 1e-4
_HIGHEST_CELSIUS = 100.0
"""A temperature up to this [K] was more likely meant in °C."""
_LOW_PCE, _LOW_SHARE = 2.0, 0.1
"""Below this PCE [%], or this share of its radiative limit, a cell's failure is explained."""


@dataclass(frozen=True)
class Summary:
    """A cell's figures beside its radiative limits, with warnings and assumptions in words."""

    figures: Figures
    engine: Engine
    limit: RadiativeLimit | None
    warnings: list[str]
    assumptions: list[str]
    units: dict[str, str]
    """The unit of each of the figures' further outputs."""


def summarize(
    device: DeviceLike = None,
    *,
    simulator: SimulatorLike = None,
    figures: Figures | None = None,
) -> Summary:
    """Simulate a device, unless its `figures` are known, and compare with detailed balance."""
    device, simulator = load_device(device), create("simulator", simulator)
    engine = simulator.engine(device)
    figures = figures or simulate(device, simulator=simulator)
    physics, limit = physics_with(simulator, "radiative_limit"), None
    # Junctions in series share the voltage, so the limit of one diode is not theirs.
    if len(junctions(device)) < 3:
        with suppress(PvoptError):  # a stand-in may not model this device
            require_features(physics, device)
            limit = physics.radiative_limit(device)
    warnings = [
        f"{warning[0].upper()}{warning[1:]}."
        for warning in _warnings(device, figures, limit, physics)
    ]
    source = physics_with(simulator, "simulate")  # for a learned model, its data's source
    assumptions = list(source.assumptions(device)) if supports(source, "assumptions") else []
    units = dict.fromkeys(figures.outputs, "") | declared_outputs(simulator, device)
    return Summary(figures, engine, limit, warnings, assumptions, units)


def _warnings(
    device: Device, figures: Figures, limit: RadiativeLimit | None, physics: Any
) -> Iterator[str]:
    if figures.warning:
        yield figures.warning
    elif limit and (figures.pce > _ROUNDING * limit.pce or figures.voc > _ROUNDING * limit.voc):
        yield (
            f"impossible: the figures are above this cell's radiative limits of {limit.pce:.4g} % "
            f"and {limit.voc:.4g} V"
        )
    if (kelvin := device.temperature) <= _HIGHEST_CELSIUS:
        yield (
            f"the temperature is {kelvin:g} K, which is {kelvin - 273.15:.0f} °C. For "
            f"{kelvin:g} °C, write {kelvin:g}C"
        )
    least = max(_LOW_PCE, _LOW_SHARE * limit.pce if limit else 0.0)
    if device.light.intensity and figures.pce < least and supports(physics, "losses"):
        with suppress(PvoptError):  # the profile of such a cell may not converge
            require_features(physics, device)
            yield f"this cell gives next to nothing: {diagnose(device, figures.pce, physics)}"
