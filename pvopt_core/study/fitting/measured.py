"""Measured J-V curves, in whatever units and signs an instrument wrote them."""

import logging
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.headers import unit_in
from pvopt_core.files.tables import Table
from pvopt_core.study.loading.files import read_table

_MILLIAMPS_PER_CM2 = {"ma/cm2": 1.0, "a/m2": 0.1, "a/cm2": 1e3, "ua/cm2": 1e-3, "ma/m2": 1e-4}
_LEAST_POINTS = 5

log = logging.getLogger("pvopt")


@dataclass(frozen=True)
class Measurement:
    """A J-V curve [V, mA/cm²] at `intensity` [suns]. Forward bias and photocurrent are positive."""

    name: str
    voltage: Floats
    current: Floats
    intensity: float | None = None
    """None for the device's own."""


def _columns(table: Table) -> tuple[str, str]:
    numeric = [name for name in table.columns if table.is_numeric(name) and table.text(name).any()]
    voltages = [name for name in numeric if re.match(r"(?i)v(?![a-z])|volt|bias|u(?![a-z])", name)]
    currents = [name for name in numeric if unit_in(name, _MILLIAMPS_PER_CM2)]
    currents = currents or [name for name in numeric if re.match(r"(?i)j|i(?![a-z])|curr", name)]
    if len(numeric) == 2:
        swapped = voltages == numeric[1:] or currents == numeric[:1]
        return (numeric[1], numeric[0]) if swapped else (numeric[0], numeric[1])
    if len(voltages) != 1 or len(currents) != 1:
        raise PvoptError(
            f"{table.name}: needs one voltage and one current column, "
            f"but has these numbers: {', '.join(numeric[:20]) or 'none'}."
        )
    return voltages[0], currents[0]


def load_measurement(
    source: Any, intensity: float | None = None, *, current_unit: str | None = None
) -> Measurement:
    """Read a curve from a file, DataFrame or dict. Either sign of current and of voltage will do.

    The current's unit, such as mA/cm2 or A/m2, comes from the header or else from `current_unit`.
    """
    table = read_table(source)
    voltage_name, current_name = _columns(table)
    voltage, current = table.numbers(voltage_name), table.numbers(current_name)
    with located(table.name):
        stated, given = (
            unit_in(it or "", _MILLIAMPS_PER_CM2) for it in (current_name, current_unit)
        )
        unit = stated or given
        if stated and current_unit and given != stated:
            raise PvoptError(f'"{current_name}" does not agree with the unit "{current_unit}".')
        if unit is None:
            raise PvoptError(
                f'"{current_name}" does not state a current density\'s unit. Put it in the header, '
                "as in J (mA/cm2), or give --current-unit mA/cm2 or A/m2."
            )
        filled = np.isfinite(voltage) & np.isfinite(current)
        if not filled.all():
            log.warning("%s: left out %d rows that lack a number.", table.name, (~filled).sum())
        voltage = voltage[filled] * (1e-3 if unit_in(voltage_name, ["mv"]) else 1.0)
        current = current[filled] * _MILLIAMPS_PER_CM2[unit]
        if len(np.unique(voltage)) < _LEAST_POINTS:
            raise PvoptError(f"needs at least {_LEAST_POINTS} different voltages.")
        if not current.any():
            raise PvoptError("its current is zero throughout.")
        if np.abs(voltage).max() > 100:
            raise PvoptError('its voltages pass 100. If they are millivolts, head them "V (mV)".')
        if intensity is not None and not intensity >= 0:
            raise PvoptError("its intensity must be zero or more.")
    return Measurement(table.name, *_oriented(voltage, current, dark=intensity == 0), intensity)


def _oriented(voltage: Floats, current: Floats, dark: bool) -> tuple[Floats, Floats]:
    """Flip signs so that the current falls as forward bias rises.

    The points keep the order of the scan, so that a fit notices hysteresis as a pattern.
    """
    if dark:
        strongest = np.argmax(np.abs(current))
        voltage = voltage * np.sign(voltage[strongest])
        current = -current * np.sign(current[strongest])
        if (current <= 0).all():  # saved as |J|, for a logarithmic plot
            current = current * np.sign(voltage)
    else:
        current = current * np.sign(current[np.argmin(np.abs(voltage))])
        voltage = -voltage if current[np.argmax(voltage)] > current[np.argmin(voltage)] else voltage
    order = slice(None, None, 1 if voltage[0] <= voltage[-1] else -1)
    return voltage[order], current[order]
