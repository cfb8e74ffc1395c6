"""Predict the rows of a table, but only where the model was trained."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

import pvopt_core as pv
from pvopt_surrogate.model import Card, ModelLike, load_model
from pvopt_surrogate.tables.columns import Input, label_and_unit
from pvopt_surrogate.tables.selection import ERROR

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("pvopt")


def predict(
    model: ModelLike,
    designs: Any = None,
    changes: Mapping[str, Any] | None = None,
    *,
    extrapolate: bool = False,
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> "pd.DataFrame":
    """Predict each row of `designs`: a file, a DataFrame or a dict of columns.

    `changes` gives inputs that are the same in every row, or without `designs` a single design.
    Any other input comes from the model's device. The result gains each output, the ends of its
    90 % interval (`pce_low`, `pce_high`) if the model has one, and `error`. A row outside the
    training ranges has an error and no numbers, unless `extrapolate` is true. Inputs may
    come in any unit if the model knows its own. `sheet` and `header_row` are as in `pv.read_table`.
    """
    import pandas as pd

    where = {"sheet": sheet, "header_row": header_row}
    return pd.DataFrame(predicted_table(model, designs, changes, extrapolate, **where))


def predicted_table(
    model: ModelLike,
    designs: Any,
    changes: Mapping[str, Any] | None,
    extrapolate: bool,
    **where: Any,
) -> pv.Columns:
    """`predict`, as plain arrays."""
    model = load_model(model)
    if designs is None and any(value is not None for value in where.values()):
        raise pv.PvoptError("--sheet and --header-row go with a table of designs.")
    table = None if designs is None else pv.read_table(designs, **where).without_summaries()
    if table is not None and not len(table):
        raise pv.PvoptError(f"{table.name}: has no rows.")
    columns = _input_columns(model.card, table, changes or {})
    values = np.column_stack(
        [variable.values(columns[variable.name]) for variable in model.card.inputs]
    )
    errors = np.full(len(values), "", dtype=object)
    for variable, column in zip(model.card.inputs, values.T, strict=True):
        allowed = variable.inside(column)
        if extrapolate:
            allowed = variable.readable(column) | (not variable.varies)
        for row in np.flatnonzero(~allowed):
            errors[row] = errors[row] or _refusal(
                variable, columns[variable.name][row], column[row]
            )
    usable = errors == ""
    if not usable.any():
        raise pv.PvoptError(f"{errors[0]}.")
    if not usable.all():
        first = errors[usable.argmin()]
        log.warning("%d rows have no prediction. The first: %s.", (~usable).sum(), first)
    predicted = {}
    for name, column in model.predicted_columns(values[usable]).items():
        predicted[name] = np.full(len(values), np.nan)
        predicted[name][usable] = column
    if power := model.card.incident_power:
        log.info("%s", model.card.power_note)
        if power[0] == power[1]:
            predicted["incident_power"] = np.full(len(values), power[0])
    predicted[ERROR] = errors
    if table:
        read = {variable.column_in(table) for variable in model.card.inputs}
        written = {name.lower() for name in (*predicted, *pv.toolkit.RESULT_COLUMNS)}
        for name in (column for column in table.columns if column not in read):
            columns[f"given_{name}" if name.lower() in written else name] = table.cells(name)
    return columns | predicted


def _refusal(item: Input, cell: Any, value: float) -> str:
    if np.isnan(value):
        return f"{item.name} is empty"
    shown = cell if item.categories else f"{value:g}"
    return f"{item.name} = {shown} is outside the model's training range ({item.span()})"


def _input_columns(card: Card, table: pv.Table | None, changes: Mapping[str, Any]) -> pv.Columns:
    """The cells of each input: from the table, or else from `changes`, or else from the device."""
    known = {label_and_unit(variable.name)[0].lower(): variable.name for variable in card.inputs}
    known |= {variable.name.lower(): variable.name for variable in card.inputs}
    found = {variable.name: variable.column_in(table) for variable in card.inputs} if table else {}
    others = (
        [table.label(column) for column in table.columns if column not in found.values()]
        if table
        else []
    )
    paths = pv.Paths(card.origin.device) if card.origin else None
    # A parameter that the model cannot follow must not be passed over in silence.
    meant = [other for other in others if paths and (other in paths or paths.resembles(other))]
    meant = [name for name in meant if not (card.origin and name in card.origin.tie)]
    listed = ", ".join(variable.name for variable in card.inputs)
    for name in (*(change for change in changes if change.lower() not in known), *meant):
        hint = pv.did_you_mean(name, known.values()) or f" Its inputs are: {listed}."
        raise pv.PvoptError(f'the model was not trained on "{name}".{hint}')
    given = {known[name.lower()]: value for name, value in changes.items()}
    columns, assumed = {}, []
    for variable in card.inputs:
        if table and (column := found[variable.name]):
            if variable.name in given:
                raise pv.PvoptError(f'"{variable.name}" is both set and a column of {table.name}.')
            columns[variable.name] = variable.cells_in(table, column, paths)
            continue
        if variable.name in given:
            typed = pv.Table.of({variable.name: [str(given[variable.name])]}, "--set")
            cell = variable.cells_in(typed, variable.name, paths)[0]
        elif not variable.varies:
            cell = variable.categories[0] if variable.categories else variable.min
        elif paths and variable.name in paths and (cell := paths[variable.name].given) is not None:
            assumed.append(f"{variable.name} = {cell:g}")
        else:
            place = (
                f'{table.name}: no column "{variable.name}"'
                if table
                else f'no "{variable.name}" is set'
            )
            hint = pv.did_you_mean(variable.name, others)
            raise pv.PvoptError(f"{place}, but the model needs it.{hint}")
        columns[variable.name] = np.full(len(table) if table else 1, cell)
    if table and not any(found.values()):
        raise pv.PvoptError(f"{table.name}: has none of the inputs: {listed}.")
    if assumed:
        log.info("From the model's device: %s.", ", ".join(assumed))
    return columns
