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
    if designs is None and any(it is not None for it in where.values()):
        raise pv.PvoptError("--sheet and --header-row go with a table of designs.")
    table = None if designs is None else pv.read_table(designs, **where).without_summaries()
    if table is not None and not len(table):
        raise pv.PvoptError(f"{table.name}: has no rows.")
    columns = _input_columns(model.card, table, changes or {})
    values = np.column_stack([it.values(columns[it.name]) for it in model.card.inputs])
    errors = np.full(len(values), "", dtype=object)
    for it, column in zip(model.card.inputs, values.T, strict=True):
        allowed = it.inside(column)
        if extrapolate:
            allowed = it.readable(column) | (not it.varies)
        for row in np.flatnonzero(~allowed):
            errors[row] = errors[row] or _refusal(it, columns[it.name][row], column[row])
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
        read = {it.column_in(table) for it in model.card.inputs}
        written = {name.lower() for name in (*predicted, *pv.toolkit.RESULT_COLUMNS)}
        for name in (it for it in table.columns if it not in read):
            columns[f"given_{name}" if name.lower() in written else name] = table.cells(name)
    return columns | predicted


def _refusal(it: Input, cell: Any, value: float) -> str:
    if np.isnan(value):
        return f"{it.name} is empty"
    shown = cell if it.categories else f"{value:g}"
    return f"{it.name} = {shown} is outside the model's training range ({it.span()})"


def _input_columns(card: Card, table: pv.Table | None, changes: Mapping[str, Any]) -> pv.Columns:
    """The cells of each input: from the table, or else from `changes`, or else from the device."""
    known = {label_and_unit(it.name)[0].lower(): it.name for it in card.inputs}
    known |= {it.name.lower(): it.name for it in card.inputs}
    found = {it.name: it.column_in(table) for it in card.inputs} if table else {}
    others = [table.label(it) for it in table.columns if it not in found.values()] if table else []
    paths = pv.Paths(card.origin.device) if card.origin else None
    # A parameter that the model cannot follow must not be passed over in silence.
    meant = [it for it in others if paths and (it in paths or paths.resembles(it))]
    meant = [it for it in meant if not (card.origin and it in card.origin.tie)]
    listed = ", ".join(it.name for it in card.inputs)
    for name in (*(it for it in changes if it.lower() not in known), *meant):
        hint = pv.did_you_mean(name, known.values()) or f" Its inputs are: {listed}."
        raise pv.PvoptError(f'the model was not trained on "{name}".{hint}')
    given = {known[name.lower()]: value for name, value in changes.items()}
    columns, assumed = {}, []
    for it in card.inputs:
        if table and (column := found[it.name]):
            if it.name in given:
                raise pv.PvoptError(f'"{it.name}" is both set and a column of {table.name}.')
            columns[it.name] = it.cells_in(table, column, paths)
            continue
        if it.name in given:
            typed = pv.Table.of({it.name: [str(given[it.name])]}, "--set")
            cell = it.cells_in(typed, it.name, paths)[0]
        elif not it.varies:
            cell = it.categories[0] if it.categories else it.min
        elif paths and it.name in paths and (cell := paths[it.name].given) is not None:
            assumed.append(f"{it.name} = {cell:g}")
        else:
            place = f'{table.name}: no column "{it.name}"' if table else f'no "{it.name}" is set'
            hint = pv.did_you_mean(it.name, others)
            raise pv.PvoptError(f"{place}, but the model needs it.{hint}")
        columns[it.name] = np.full(len(table) if table else 1, cell)
    if table and not any(found.values()):
        raise pv.PvoptError(f"{table.name}: has none of the inputs: {listed}.")
    if assumed:
        log.info("From the model's device: %s.", ", ".join(assumed))
    return columns
