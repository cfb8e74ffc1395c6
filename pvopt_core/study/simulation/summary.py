"""What to know before publishing a cell's figures: its limits, and what was assumed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pvopt_core.device.junctions import junctions
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.registry import create
from pvopt_core.results import Engine, Figures, RadiativeLimit
from pvopt_core.study.loading.devices import DEFAULT_DEVICE, DeviceLike, load_device
from pvopt_core.study.simulation.analyses import simulate
from pvopt_core.study.simulation.assumptions import assumptions
from pvopt_core.study.simulation.bench import SimulatorLike
from pvopt_core.study.simulation.diagnosis import diagnose

_ROUNDING = 1 + 1e-4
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


def summarize(
    device: DeviceLike = DEFAULT_DEVICE,
    *,
    simulator: SimulatorLike = "drift",
    figures: Figures | None = None,
) -> Summary:
    """Simulate a device, unless its `figures` are known, and compare with detailed balance."""
    device, simulator = load_device(device), create("simulator", simulator)
    engine = simulator.engine(device)
    figures = figures or simulate(device, simulator=simulator)
    physics = simulator if hasattr(simulator, "radiative_limit") else create("simulator", "drift")
    # Junctions in series share the voltage, so the limit of one diode is not theirs.
    limit = physics.radiative_limit(device) if len(junctions(device)) < 3 else None
    warnings = [f"{it[0].upper()}{it[1:]}." for it in _warnings(device, figures, limit, physics)]
    return Summary(figures, engine, limit, warnings, list(assumptions(device)))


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
    least = max(_LOW_PCE, _LOW_SHARE * limit.pce if limit else 0.0)
    if device.light.intensity and figures.pce < least:
        with suppress(PvoptError):  # a cell so odd that its profile cannot be solved
            yield f"this cell gives next to nothing: {diagnose(device, figures.pce, physics)}"
