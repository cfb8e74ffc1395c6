"""Which columns of an instrument's table are the voltage and the current, and in what units."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pvopt_core.errors import PvoptError
from pvopt_core.files.tables import Table
from pvopt_core.files.units import first_fitting, is_unit

Kind = Literal["voltage", "density", "current", ""]

UNITS: dict[Kind, str] = {"voltage": "V", "density": "mA/cm2", "current": "mA"}

_KINDS = {unit: kind for kind, unit in UNITS.items()}
_NAMES: dict[Kind, str] = {
    "density": r"j(meas|tot|fwd|rev|light|dark)?|\w*density|\w*dichte",
    "current": r"i(meas|fwd|rev|light|dark)?|curr\w*|strom",
    "voltage": r"[vu](set|meas|app|bias|fwd|rev)?|volt\w*|bias|potential|spannung",
}
_SAME_VOLTAGE = 1e-3  # V


@dataclass(frozen=True)
class Column:
    """A column of numbers. `unit` is empty if the file states none."""

    name: str
    kind: Kind
    unit: str


def _described(table: Table, name: str) -> Column:
    words = re.findall(r"[^\W\d_]+", table.label(name).lower())
    named = (
        kind
        for kind, pattern in _NAMES.items()
        if any(re.fullmatch(pattern, word) for word in words)
    )
    by_name: Kind = next(named, "")
    if not (unit := table.unit(name) or _unit_in_notes(table, name)):
        return Column(name, by_name, "")
    by_unit = _KINDS.get(first_fitting(unit, _KINDS) or "", "")
    if by_name == "density" and by_unit != "density" and unit == name[-1]:
        return Column(name, by_name, "")  # J_A is the pixel A
    return Column(name, by_unit, unit)


def _unit_in_notes(table: Table, name: str) -> str:
    """The unit that a note such as `units: V: Volt ; I: mA` gives a column."""
    pattern = rf"(?<![^\W_]){re.escape(name)}\s*(?:[:=]|in)\s*([^;,\t]+)"
    notes = (note for note in table.notes if "unit" in note.lower())
    found = (match.strip() for note in notes for match in re.findall(pattern, note))
    return next(filter(is_unit, found), "")


def numeric_columns(table: Table) -> list[Column]:
    """The columns that hold numbers. If there are two, one is taken as the voltage."""
    names = [
        column
        for column in table.columns
        if table.is_numeric(column) and (table.text(column) != "").any()
    ]
    columns = [_described(table, name) for name in names]
    if len(columns) < 2:
        raise PvoptError(
            f"{table.name}: needs a voltage and a current column, but has these numbers: "
            f"{', '.join(names) or 'none'}."
        )
    if len(columns) == 2 and not any(column.kind == "voltage" for column in columns):
        place = 1 if columns[0].kind else 0
        if not columns[place].kind and not columns[place].unit:
            columns[place] = Column(names[place], "voltage", "")
    return columns


def choose_columns(
    table: Table, columns: list[Column], chosen: str | int | None, has_area: bool
) -> tuple[Column, Column]:
    """The voltage and the current. `chosen` names the current, or both with a comma between."""
    voltages = [column for column in columns if column.kind == "voltage"]
    if isinstance(chosen, str) and "," in chosen and chosen not in table.columns:
        voltage, _, current = chosen.partition(",")
        return _named(table, columns, voltage), _named(table, columns, current)
    others = [column for column in columns if column.kind != "voltage"]
    currents = _likeliest(others, has_area) if chosen is None else [_named(table, others, chosen)]
    if not voltages or not currents:
        raise _choice_error(table, columns, "the voltage and the current", "VOLTAGE,CURRENT")
    first, *rest = (table.numbers(current.name) for current in currents)
    if not all(np.array_equal(first, other, equal_nan=True) for other in rest):
        raise _choice_error(table, currents, "the current to fit", "NAME")
    return _voltage_of(table, columns, currents[0]), currents[0]


def _likeliest(columns: list[Column], has_area: bool) -> list[Column]:
    """The columns that could be the current, of the kind that needs the least extra input."""
    order = [("density", True), ("current", True), ("density", False), ("current", False)]
    if has_area:
        order[0], order[1] = order[1], order[0]
    for kind, has_unit in order:
        if found := [
            column for column in columns if column.kind == kind and bool(column.unit) == has_unit
        ]:
            return found
    return [column for column in columns if not column.unit]


def _voltage_of(table: Table, columns: list[Column], current: Column) -> Column:
    """The voltage beside a current, where each of several scans may have its own."""
    ordered = columns[::-1] if columns[-1].kind == "voltage" != columns[0].kind else columns
    before = ordered[: ordered.index(current)]
    while before and before[-1].kind != "voltage":
        before.pop()
    found = []
    while before and before[-1].kind not in ("density", "current", current.kind or "density"):
        found.append(before.pop())
    voltages = [column for column in found or ordered if column.kind == "voltage"]
    first, *rest = (table.numbers(voltage.name, "V") for voltage in voltages)
    if not all(np.allclose(first, other, 0, _SAME_VOLTAGE, equal_nan=True) for other in rest):
        raise _choice_error(table, columns, "the voltage and the current", "VOLTAGE,CURRENT")
    return voltages[0]


def _named(table: Table, columns: list[Column], chosen: str | int) -> Column:
    """The column with this header, with this name before its unit, or at this place from 1."""
    typed = str(chosen).strip().lower()
    for key in (str, table.label, lambda name: str(table.columns.index(name) + 1)):
        if len(found := [column for column in columns if key(column.name).lower() == typed]) == 1:
            return found[0]
    raise _choice_error(table, columns, f'the one meant by "{chosen}"', "NAME")


def _choice_error(table: Table, columns: list[Column], which: str, form: str) -> PvoptError:
    listed = ", ".join(
        f'{table.columns.index(column.name) + 1}: "{column.name}"' for column in columns[:40]
    )
    return PvoptError(
        f"{table.name}: say which column is {which}, with --column {form}. A number will do for "
        f"a name. The columns are {listed}."
    )
