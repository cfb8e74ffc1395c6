"""Measured J-V curves, in whatever layout, units and signs an instrument wrote them."""

import logging
import re
from dataclasses import replace

import numpy as np

from pvopt_core.analysis import Measurement, ReadOptions
from pvopt_core.arrays import Floats
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.tables import Table
from pvopt_core.files.text import NUMBER
from pvopt_core.files.units import convert, first_fitting, same_unit
from pvopt_core.study.analyses.jv import shapes
from pvopt_core.study.analyses.jv.area import area_of, stated_areas, typed_area
from pvopt_core.study.analyses.jv.columns import UNITS, Column, choose_columns, numeric_columns

DIRECTIONS = ("forward", "reverse")

_LEAST_POINTS = 5
_OVERFLOW = 1e30
"""Meters write about 9.9e37 for a reading out of range."""
_SWEEP_TITLE = r"(?i)\b(forward|reverse|backward|fwd?|rev|bw)\b"
_USUAL_JSC = (8.0, 50.0)
"""[mA/cm² per sun] Under a decade wide, so that a current in another unit falls outside it."""

log = logging.getLogger("pvopt")


def read_curve(table: Table, options: ReadOptions) -> Measurement:
    """The curve in a table, in V and mA/cm², with forward bias and photocurrent positive."""
    intensity, current_unit = options.intensity, options.current_unit
    given_area = None if options.area is None else typed_area(options.area)
    table = _data_rows(table)
    columns = numeric_columns(table)
    volts, amps = choose_columns(table, columns, options.column, given_area is not None)
    voltage = convert(table.numbers(volts.name), volts.unit or "V", "V")
    current = table.numbers(amps.name)
    overflowed = np.abs(current) > _OVERFLOW
    filled = np.isfinite(voltage) & ~np.isnan(current)
    if not filled.all():
        log.warning("%s: left out %d rows that lack a number.", table.name, (~filled).sum())
    voltage, current = voltage[filled & ~overflowed], current[filled & ~overflowed]
    with located(table.name):
        _check_points(voltage, current)
        if not (amps.unit or current_unit) and _is_usual_density(
            columns, amps, voltage, current, intensity
        ):
            log.warning('%s: "%s" has no unit, and is read as mA/cm².', table.name, amps.name)
            current_unit = UNITS["density"]
        unit = _unit(amps, current_unit)
    current = _as_density(table, amps.name, current, unit, given_area)
    with located(table.name):
        voltage, current = _in_convention(amps.name, voltage, current, dark=intensity == 0)
        at_limit = shapes.clamped(voltage, current)
        kept = ~at_limit & _in_direction(voltage, options.direction)
        _check_points(voltage[kept], current[kept])
    if count := int(at_limit.sum() + overflowed.sum()):
        log.warning("%s: left out %d points clamped at the meter's limit.", table.name, count)
    # The points keep the order of the scan, so that a fit notices hysteresis as a pattern.
    return Measurement(table.name, voltage[kept], current[kept], intensity, count)


def _data_rows(table: Table) -> Table:
    """The table without notes under its numbers, or the titles and headers of further sweeps."""
    import polars as pl

    if table.frame.is_empty() or not all(dtype == pl.String for dtype in table.frame.dtypes):
        return table
    numbers = table.frame.select(pl.all().str.contains(f"^{NUMBER}").fill_null(False)).to_numpy()
    data = np.flatnonzero(numbers.sum(axis=1) >= 2)
    kept, notes = np.ones(len(table), bool), list(table.notes)
    for row in np.setdiff1d(np.arange(len(table)), data).tolist() if len(data) else ():
        cells = [cell for cell in table.frame.row(row) if cell]
        line = "\t".join(cells)
        repeats = all(any(cell.strip("[]()") in name for name in table.columns) for cell in cells)
        if row > data[-1]:
            kept[row] = False
            notes.append(line)
        elif re.search(_SWEEP_TITLE, line) or (repeats and not numbers[row].any()):
            kept[row] = False
    return replace(table.rows(kept), notes=tuple(notes))


def _check_points(voltage: Floats, current: Floats) -> None:
    if len(np.unique(voltage)) < _LEAST_POINTS:
        raise PvoptError(f"needs at least {_LEAST_POINTS} different voltages.")
    if not current.any():
        raise PvoptError("its current is zero throughout.")
    if np.abs(voltage).max() > 100:
        raise PvoptError('its voltages pass 100. If they are millivolts, head them "V (mV)".')


def _is_usual_density(
    columns: list[Column], amps: Column, voltage: Floats, current: Floats, intensity: float | None
) -> bool:
    """Whether a J without a unit is clearly in mA/cm²: there is an I too, and Jsc is usual."""
    if (
        amps.kind != "density"
        or not any(column.kind == "current" for column in columns)
        or intensity == 0
    ):
        return False
    jsc = abs(shapes.photocurrent(voltage, current)) / (intensity or 1)
    return _USUAL_JSC[0] <= jsc <= _USUAL_JSC[1]


def _unit(amps: Column, given: str | None) -> str:
    if amps.unit and given and not same_unit(amps.unit, given):
        advice = " A current needs the cell's area: give --area." if amps.kind == "current" else ""
        raise PvoptError(f'"{amps.name}" does not agree with the unit "{given}".{advice}')
    if not (unit := amps.unit or given):
        raise PvoptError(
            f'"{amps.name}" does not state a unit that is known. Put it in the header, as in '
            "J (mA/cm2), or give --current-unit: mA/cm2 or A/m2, or else A or mA with --area."
        )
    if not first_fitting(unit, (UNITS["density"], UNITS["current"])):
        raise PvoptError(f'"{unit}" is not a unit of current, or of current density.')
    return unit


def _as_density(table: Table, name: str, values: Floats, unit: str, area: float | None) -> Floats:
    """Currents or their densities in `unit`, as densities [mA/cm²]."""
    if first_fitting(unit, (UNITS["density"], UNITS["current"])) == UNITS["current"]:
        return np.asarray(convert(values, unit, UNITS["current"]) / area_of(table, name, area))
    if area is not None and area not in (stated := stated_areas(table, name)):
        fault = f'{table.name}: "{name}" is a current density already'
        if stated:
            raise PvoptError(f"{fault}, for {min(stated):g} cm², so --area {area:g} cannot apply.")
        log.warning("%s, so the area is not used.", fault)
    return np.asarray(convert(values, unit, UNITS["density"]))


def _in_convention(
    name: str, voltage: Floats, current: Floats, dark: bool
) -> tuple[Floats, Floats]:
    """The curve with pvopt's signs. It must be lit or dark, as it is said to be."""
    at_zero = abs(shapes.photocurrent(voltage, current))
    if not dark and not at_zero:
        raise PvoptError(
            "has no photocurrent at 0 V. If it is a dark curve, give it the intensity 0, as in "
            "FILE@0."
        )
    near_zero = [sweep for sweep in shapes.sweeps(voltage) if np.abs(voltage[sweep]).min() < 0.1]
    photocurrents = [
        abs(shapes.photocurrent(voltage[index], current[index])) for index in near_zero
    ]
    if not dark and photocurrents and max(photocurrents) > 1.5 * min(photocurrents):
        raise PvoptError(
            f"its sweeps have photocurrents from {min(photocurrents):.3g} to "
            f"{max(photocurrents):.3g} mA/cm², as if under different light. Save each in a file "
            "of its own, and give it as FILE@SUNS."
        )
    if dark and at_zero > 0.02 * np.abs(current).max() and np.abs(voltage).min() < 0.1:
        raise PvoptError(f"is given as dark, but has a photocurrent of {at_zero:.3g} mA/cm².")
    if not dark:
        is_absolute = bool(re.search(r"(?i)\|.+\||(?<![a-z])abs(olute)?(?![a-z])", name))
        current = shapes.with_signs(voltage, current, is_absolute)
    return shapes.oriented(voltage, current, dark)


def _in_direction(voltage: Floats, direction: str | None) -> np.ndarray:
    """Which points belong to a sweep in `direction`; all of them if that is None."""
    kept = np.zeros(len(voltage), bool)
    for sweep in shapes.sweeps(voltage):
        kept[sweep] = direction in (None, shapes.direction(voltage[sweep]))
    if not kept.any():
        raise PvoptError(f'has no "{direction}" sweep. A direction is {" or ".join(DIRECTIONS)}.')
    return kept
