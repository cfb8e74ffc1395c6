"""Find the declared columns of an analysis in a measured table, and convert their units."""

import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.analysis.columns import Column, heading
from pvopt_core.analysis.measurements import ReadOptions
from pvopt_core.arrays import Columns
from pvopt_core.errors import PvoptError

if TYPE_CHECKING:
    from pvopt_core.files.tables import Table

log = logging.getLogger("pvopt")


def _listed(table: "Table", headers: Sequence[str]) -> str:
    return ", ".join(f'{table.columns.index(header) + 1}: "{header}"' for header in headers[:40])


def _matching(table: "Table", column: Column) -> list[str]:
    """The headers that are the column's name or, if there are none, that hold one of its words."""
    usable = [
        header
        for header in table.columns
        if (column.text or table.is_numeric(header)) and (table.text(header) != "").any()
    ]
    names = (column.name.lower(), column.name.lower().replace("_", " "), column.words.lower())
    if exact := [
        header
        for header in usable
        if re.split(r"[(\[]", table.label(header))[0].strip().lower() in names
    ]:
        return exact
    words = "|".join([*map(re.escape, names), *filter(None, [column.aliases])])
    return [
        header for header in usable if re.search(rf"(?i)(?<![^\W\d_])({words})(?![^\W\d_])", header)
    ]


def _chosen(table: "Table", typed: str) -> str:
    """The column with this header, with this name before its unit, or at this place from 1."""
    for key in (str, table.label, lambda header: str(table.columns.index(header) + 1)):
        found = [header for header in table.columns if key(header).lower() == typed.strip().lower()]
        if len(found) == 1:
            return found[0]
    raise PvoptError(
        f'{table.name}: no column "{typed}". The columns are {_listed(table, table.columns)}.'
    )


def find_columns(
    table: "Table", axes: Sequence[Column], outputs: Sequence[Column], options: ReadOptions
) -> dict[Column, str]:
    """The header of every axis, and of each output that the table has."""
    for name in ("area", "current_unit", "direction"):
        if getattr(options, name) is not None:
            raise PvoptError(f"{table.name}: the {name.replace('_', ' ')} goes with a J-V curve.")
    required = [*axes, outputs[0]]
    found = {column: _matching(table, column) for column in (*axes, *outputs)}
    if options.column is not None:
        typed = str(options.column)
        parts = [typed] if typed in table.columns else typed.split(",")
        *axis_headers, header = (_chosen(table, part) for part in parts)
        output = next((output for output in outputs if header in found[output]), outputs[0])
        found = {axis: found[axis] for axis in axes} | {output: [header]}
        found |= {axis: [name] for axis, name in zip(axes[::-1], axis_headers[::-1], strict=False)}
    elif not table.has_header and len(outputs) == 1 and len(table.columns) == len(required):
        found = {column: [header] for column, header in zip(required, table.columns, strict=True)}
    taken = {header for axis in axes for header in found[axis]}
    found |= {
        output: [header for header in found[output] if header not in taken]
        for output in outputs
        if output in found
    }
    lacking = [axis for axis in axes if not found[axis]]
    if not any(found.get(output) for output in outputs):
        lacking.append(outputs[0])
    unclear = [column for column, headers in found.items() if len(headers) > 1]
    if lacking or unclear:
        form = ",".join(column.name.upper() for column in required)
        raise PvoptError(
            f'{table.name}: say which column is "{(lacking or unclear)[0].name}", with --column '
            f"{form}. A number will do for a name. The columns are {_listed(table, table.columns)}."
        )
    return {column: headers[0] for column, headers in found.items() if headers}


def values_of(table: "Table", header: str, column: Column) -> Any:
    """A measured column in its declared unit. Numbers whose unit is in doubt are refused."""
    if column.text:
        return table.text(header)
    stated = re.search(r"[(\[](.*)[)\]]", header)
    if stated and heading(column.name, stated[1].strip()) == column.heading:
        return table.numbers(header, column.unit, is_name=True)
    values = table.numbers(header, column.unit)
    if table.unit(header) or not column.unit:
        return values
    if column.usual:
        is_clear = not ((values < column.usual[0]) | (values > column.usual[1])).any()
    else:
        is_clear = header == column.name
    if not is_clear or stated:
        raise PvoptError(
            f'{table.name}: "{header}" does not state a unit that is known. Put it in the header, '
            f'as in "{column.heading}".'
        )
    if header != column.name:
        log.info('%s: "%s" has no unit, and is read as %s.', table.name, header, column.unit)
    return values


def complete_rows(table: "Table", columns: Columns) -> Columns:
    """The rows that have every number."""
    numbers = [values for values in columns.values() if values.dtype.kind == "f"]
    complete = np.isfinite(numbers).all(axis=0)
    if not complete.any():
        raise PvoptError(f"{table.name}: no row has every number.")
    if not complete.all():
        log.warning("%s: left out %d rows that lack a number.", table.name, (~complete).sum())
    return {name: values[complete] for name, values in columns.items()}
