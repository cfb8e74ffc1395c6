"""The usable rows of a table, and their division into training and test rows."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import pvopt_core as pv
from pvopt_surrogate.tables.columns import (
    Input,
    Output,
    encode,
    figure_of,
    label_and_unit,
    outputs_of,
    unit_of,
)
from pvopt_surrogate.tables.origin import Origin, record_of
from pvopt_surrogate.tables.selection import (
    ERROR,
    WARNING,
    Names,
    check_some_succeeded,
    choose_inputs,
    choose_outputs,
    holds_numbers,
    named,
    numbers_of,
    remarks,
)

MIN_DESIGNS = 10
_FEW_LEVELS = 4

log = logging.getLogger("pvopt")


@dataclass(frozen=True)
class Dataset:
    """Designs (rows, inputs) with their results (rows, outputs)."""

    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    designs: pv.Floats
    results: pv.Floats
    failed: int = 0
    """The table's rows that were left out."""
    origin: Origin | None = None
    incident_power: tuple[float, float] | None = None

    def __len__(self) -> int:
        return len(self.designs)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, designs=self.designs[rows], results=self.results[rows])

    @property
    def features(self) -> pv.Floats:
        """The designs as a regressor takes them."""
        return encode(self.inputs, self.designs)

    def fingerprints(self) -> np.ndarray:
        """A number for each row, by which it is known again in any order of the columns."""
        rows = np.sort(np.column_stack([self.designs, self.results]), axis=1).astype("<f4")
        digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in rows)
        return np.frombuffer(b"".join(digests), "<u8")

    def folds(self, count: int, seed: int, known: np.ndarray) -> np.ndarray:
        """A random fold for each row. Repeats of a design share one, so none is tested on itself.

        Fold -1 always trains. It has one design of each category, and the rows whose fingerprints
        are `known` to a pretrained model.
        """
        distinct, design_of = np.unique(self.designs, axis=0, return_inverse=True)
        order = np.random.default_rng(seed).permutation(len(distinct))
        folds = order % count
        for variable, values in zip(self.inputs, distinct.T, strict=True):
            for category in range(len(variable.categories)):
                if len(members := np.flatnonzero(values == category)):
                    folds[members[order[members].argmin()]] = -1
        folds[design_of.ravel()[np.isin(self.fingerprints(), known)]] = -1
        return folds[design_of.ravel()]

    def without(self, test: "Dataset") -> Self:
        """The rows whose design is not in `test`."""
        tested = set(map(tuple, test.designs.tolist()))
        repeated = np.array([tuple(row) in tested for row in self.designs.tolist()])
        if repeated.any():
            log.warning("%d rows are also in %s, and do not train.", repeated.sum(), test.name)
        rest = self[~repeated]
        _check_size(self.name, len(np.unique(rest.designs, axis=0)), "besides those tested")
        return rest


def _check_size(name: str, count: int, which: str) -> None:
    if count < MIN_DESIGNS:
        raise pv.PvoptError(
            f"{name}: has too few rows: {count} different designs {which}, but a model needs at "
            f"least {MIN_DESIGNS}."
        )


def _results(table: pv.Table, outputs: Sequence[str], given: Any) -> tuple[pv.Floats, Any]:
    """The outputs, and which rows have them all, their inputs `given`, and no error or warning."""
    results = np.column_stack([numbers_of(table, name) for name in outputs])
    usable = np.isfinite(results).all(axis=1) & given & (remarks(table, ERROR) == "")
    if not usable.all():
        log.info(
            "%s: %d of %d rows failed or have an empty cell, and are left out, row %d first.",
            *(table.name, (~usable).sum(), len(table), table.lines[usable.argmin()]),
        )
    if (warned := usable & (remarks(table, WARNING) != "")).any():
        first = warned.argmax()
        log.warning(
            "%s: %d of %d rows have a warning, and are left out. Row %d: %s",
            *(table.name, warned.sum(), len(table), table.lines[first]),
            remarks(table, WARNING)[first],
        )
    return results, usable & ~warned


def _name_with_unit(table: pv.Table, column: str, paths: pv.Paths | None) -> tuple[str, str]:
    """A column's name in the model, and its unit. A unit that only the cells had joins the name."""
    if (unit := unit_of(column, paths)) or figure_of(column) or not table.unit(column):
        return column, unit
    return f"{column} ({table.unit(column)})", table.unit(column)


def _input(name: str, cells: Any, declared: pv.Range | pv.Choice | None) -> Input:
    """An input over its `declared` range if the cells lie in that, and else over their own."""
    if cells.dtype.kind != "f":
        return Input.of_text(name, cells.tolist())
    found = Input.of_numbers(name, cells)
    if isinstance(declared, pv.Choice):
        return found.model_copy(update={"levels": tuple(np.unique(cells).tolist())})
    if declared and found.varies:
        wider = Input(name=name, min=declared.min, max=declared.max, log=declared.log)
        return wider if wider.inside(cells).all() else found
    return found


def read_dataset(source: Any, inputs: Names = None, outputs: Names = None, **where: Any) -> Dataset:
    """A training table. Columns that are not named are chosen by its record or their content.

    `where` holds the `sheet` and `header_row` of `pv.read_table`.
    """
    table = pv.read_table(source, **where).without_summaries()
    check_some_succeeded(table)
    _check_size(table.name, len(table), "at most")
    record = record_of(source, table)
    paths = pv.Paths(record.origin.device) if record.origin else None
    input_names = named(table, inputs) or list(record.columns)
    output_names = choose_outputs(table, outputs, input_names, record.outputs)
    input_names = input_names or choose_inputs(table, output_names, record.outputs)
    cells = {}
    for column in input_names:
        if holds_numbers(table, column):
            name, unit = _name_with_unit(table, column, paths)
            cells[name] = table.numbers(column, unit or None)
        else:
            cells[column] = table.text(column)
    given = [np.isfinite(cell) if cell.dtype.kind == "f" else cell != "" for cell in cells.values()]
    results, usable = _results(table, output_names, np.all(given, axis=0))
    _check_size(table.name, usable.sum(), "at most that have results")
    with pv.located(table.name):
        found = [
            _input(name, cell[usable], record.ranges.get(name)) for name, cell in cells.items()
        ]
    if not any(item.varies for item in found):
        raise pv.PvoptError(f"{table.name}: no input varies, so there is nothing to learn from.")
    designs = np.column_stack([item.values(cells[item.name][usable]) for item in found])
    _check_size(table.name, len(np.unique(designs, axis=0)), "with results")
    _remark_on_inputs(found, designs)
    names = [_name_with_unit(table, output_name, None)[0] for output_name in output_names]
    varying = _varying_outputs(table.name, names, results[usable], required=bool(outputs))
    return Dataset(
        table.name,
        tuple(found),
        tuple(
            Output(name=output.name, unit=record.outputs[output.name])
            if output.name in record.outputs
            else output
            for output in _outputs(table, varying, usable)
        ),
        designs,
        np.column_stack(list(varying.values())),
        int((~usable).sum()),
        record.origin if set(input_names) == set(record.columns) else None,
        _unusual_power(table, usable),
    )


def _unusual_power(table: pv.Table, rows: Any) -> tuple[float, float] | None:
    """The range of the power [mW/cm²] that PCE refers to; None for one sun, or if it is unknown."""
    if "incident_power" not in table.columns or not table.is_numeric("incident_power"):
        return None
    power = table.numbers("incident_power")[rows]
    if not np.isfinite(power).all() or pv.toolkit.is_one_sun(power).all():
        return None
    return float(power.min()), float(power.max())


def _outputs(table: pv.Table, columns: dict[str, pv.Floats], rows: Any) -> tuple[Output, ...]:
    """The outputs in `columns`, whose units the table's other figures help to tell."""
    others = {
        column: numbers_of(table, column)[rows]
        for column in table.columns
        if figure_of(column) not in (None, *map(figure_of, columns)) and table.is_numeric(column)
    }
    with pv.located(table.name):
        outputs = outputs_of(columns)
    with suppress(pv.PvoptError):  # a fault in a column that is not wanted does no harm
        outputs = outputs_of(columns | others)[: len(columns)]
    return outputs


def _varying_outputs(
    table: str, names: Sequence[str], results: pv.Floats, required: bool
) -> dict[str, pv.Floats]:
    varying = {
        name: column for name, column in zip(names, results.T, strict=True) if np.ptp(column) > 0
    }
    for name, value in zip(names, results[0], strict=True):
        if name not in varying:
            fault = f'{table}: the output "{name}" is constant ({value:g})'
            if required or not varying:
                raise pv.PvoptError(f"{fault}, so there is nothing to learn.")
            log.info("%s, and is left out.", fault)
    return varying


def _remark_on_inputs(inputs: Sequence[Input], designs: pv.Floats) -> None:
    coarse = []
    for variable, values in zip(inputs, designs.T, strict=True):
        if not variable.varies:
            log.info(
                'The column "%s" is constant (%s): the model holds only there.',
                variable.name,
                variable.span(),
            )
        elif not (variable.categories or variable.levels) and len(np.unique(values)) <= _FEW_LEVELS:
            coarse.append(variable.name)
    if coarse:
        log.warning(
            "These inputs have %d values or fewer, and no test row lies between those: %s.",
            *(_FEW_LEVELS, ", ".join(coarse)),
        )


def read_test_rows(source: Any, training: Dataset) -> Dataset:
    """The usable rows of another table, which has the columns of `training` in any units."""
    table = pv.read_table(source).without_summaries()
    paths = pv.Paths(training.origin.device) if training.origin else None
    columns = [
        variable.column_in(table) or table.find(variable.name) for variable in training.inputs
    ]
    inputs = list(zip(training.inputs, columns, strict=True))
    designs = np.column_stack(
        [variable.values(variable.cells_in(table, at, paths)) for variable, at in inputs]
    )
    names = [
        named(
            table,
            label_and_unit(output.name)[0] if output.name not in table.columns else output.name,
        )[0]
        for output in training.outputs
    ]
    results, usable = _results(table, names, np.isfinite(designs).all(axis=1))
    if usable.sum() < 2:
        raise pv.PvoptError(f"{table.name}: has too few rows with results to test on.")
    for (variable, column), values in zip(inputs, designs.T, strict=True):
        if len(unreadable := np.flatnonzero(usable & ~variable.readable(values))):
            raise pv.PvoptError(
                f"{table.place(column, unreadable[0])}: the model cannot take "
                f'"{table.text(column)[unreadable[0]]}". It is trained on {variable.span()}.'
            )
    own = _outputs(table, dict(zip(names, results[usable].T, strict=True)), usable)
    for place, (theirs, ours) in enumerate(zip(own, training.outputs, strict=True)):
        if ours.figure:
            results[:, place] *= theirs.factor / ours.factor
        elif unit := unit_of(ours.name, None):
            results[:, place] = table.numbers(theirs.name, unit)
    test = replace(training, name=table.name, designs=designs, results=results)
    return test[usable]
