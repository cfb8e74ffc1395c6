"""A cell's radiative limits, and the designs that exceed them."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

import pvopt_core as pv
from pvopt_drift.conventions import Conventions
from pvopt_drift.optics.beams import media_of
from pvopt_drift.records import Balance, Conditions

_ROUNDING = 1e-4
_ABSORBER_RANGE = 0.6  # eV above the narrowest gap
_LEAST_GAP_CHANGE = 1e-3  # eV


class Limits(NamedTuple):
    """For each design, the Voc [V] and PCE [%] that detailed balance allows."""

    voc: pv.Floats
    pce: pv.Floats
    holds: Any
    """Whether the whole voltage lies across every absorber. If not, these are loose bounds on this
    solution, and no limit of the cell."""


def radiative_limits(voc: pv.Floats, balance: Balance, conditions: Conditions) -> Limits:
    """Those of an ideal diode that collects all it absorbs: J = q [A − E (exp(qV/kT) − 1)].

    A and E are the absorbed flux and the flux emitted at equilibrium (Rau, Phys. Rev. B 76,
    085303, 2007). A cell can exceed that Voc if the voltage does not lie across a narrow gap, or if
    junctions are in series. Each depth then emits according to its own Fermi-level splitting.
    """
    absorbed, kt = balance.absorbed * conditions.lit, conditions.kt
    with np.errstate(all="ignore"):
        above = voc > kt * np.log1p(absorbed / balance.emitted)
        emitted = np.where(above, balance.emitted_at_voc, balance.emitted)
        most_voc, power = pv.radiative_optimum(absorbed, np.maximum(emitted, 1e-280), kt)
        pce = np.where(absorbed > 0, 1e5 * power * conditions.charge / conditions.incident_power, 0)
    return Limits(most_voc, pce, emitted >= 0.5 * balance.emitted)


def beyond_limits(figures: pv.Floats, limits: Limits) -> dict[int, str]:
    """Why designs exceed the radiative limit, by row."""
    warnings = {}
    for column, name, unit, most in ((1, "Voc", "V", limits.voc), (0, "PCE", "%", limits.pce)):
        values = figures[:, column]
        for row in np.flatnonzero(values > most * (1 + _ROUNDING)).tolist():
            warnings[row] = (
                f"impossible: {name} is {values[row]:.4g} {unit}, above this cell's radiative "
                f"limit of {most[row]:.4g} {unit}. Its radiative coefficient is too low, or "
                "its absorption reaches far below its gap"
            )
    return warnings


def tables_left_behind(device: pv.Device, conventions: Conventions, count: int) -> dict[int, str]:
    """The designs in which an absorber's gap was widened while its table stayed, by row."""
    if conventions.tables_follow_gap or device.light.generation:
        return {}
    media, warnings = media_of(device, conventions), {}
    if not any(table.band_gap is not None for medium in media for table in medium.tables):
        return {}
    gaps = [medium.gaps().min(axis=(0, 1)) for medium in media]
    widest_absorber = reduce(np.minimum, gaps) + _ABSORBER_RANGE
    for layer, medium, gap in zip(device.layers, media, gaps, strict=True):
        for law, own in medium.pure_materials():
            gap_change = medium.gap_change(law, own) - medium.gap_shift + 0 * medium.gaps()
            moved = (gap_change.min(axis=(0, 1)) > _LEAST_GAP_CHANGE) & (gap < widest_absorber)
            for row in np.flatnonzero(np.broadcast_to(moved, count)).tolist():
                warnings[row] = (
                    f"impossible: the gap of {layer.label} was widened, but under SCAPS's rules "
                    "its absorption table stays, and so does the current. Use the simulator drift"
                )
    return warnings
