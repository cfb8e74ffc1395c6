"""Decide which columns of a table are outputs, and which are inputs."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

import pvopt_core as pv
from pvopt_surrogate.tables.columns import figure_of, is_result
from pvopt_surrogate.tables.restated import restated

Names = str | Sequence[str] | None
"""Column names, as a list or with commas between them."""

ERROR = "error"
WARNING = "warning"
_COUNTER = r"#|id|index|no\.?|nr\.?|row|run|trial|sample|design|s[ln]?\.? ?no\.?|unnamed: \d+"
_NEARLY_A_NUMBER = re.compile(r"[~≈]? ?-?\d+([.,]\d+)?([dDeE][-+]?\d+)?( ?(±|\+/?-).*)?")

log = logging.getLogger("pvopt")


def named(table: pv.Table, names: Names) -> list[str]:
    """The table's own spelling of each name. A unit may be left out, and `pce` also finds `eta`."""
    headers = {column.lower() for column in table.columns}
    found = []
    for item in [names] if isinstance(names, str) else names or ():
        for name in [item] if item.lower() in headers else item.split(","):
            typed, figure = name.strip().lower(), figure_of(name)
            alike = [
                column
                for column in (table.columns if typed not in headers else ())
                if table.label(column).lower() == typed or (figure and figure_of(column) == figure)
            ]
            found.append(alike[0] if len(alike) == 1 else table.find(name))
    return list(dict.fromkeys(found))


def remarks(table: pv.Table, kind: str) -> np.ndarray:
    """Each row's `error` or `warning`; empty where it has none."""
    for column in table.columns:
        if column.lower() == kind and not table.is_numeric(column):
            return table.text(column)
    return np.full(len(table), "")


def check_some_succeeded(table: pv.Table) -> None:
    """Refuse a table in which every row has an error, with the commonest."""
    reasons = remarks(table, ERROR)
    if len(reasons) and (reasons != "").all():
        reason, count = Counter(reasons.tolist()).most_common(1)[0]
        which = "every row" if count == len(table) else f"{count} of its {len(table)} rows"
        raise pv.PvoptError(f"{table.name}: no row has results. In {which}, {reason}.")


def choose_outputs(
    table: pv.Table, wanted: Names, inputs: Sequence[str], declared: Collection[str] = ()
) -> list[str]:
    """The columns that were named, or else the four figures and the outputs that a plugin added.

    `declared` has the further outputs in the table's record. The bundled solver's own, such as
    `vmp`, are learned only on request.
    """
    added = [column for column in declared if column not in pv.toolkit.RESULT_COLUMNS]
    outputs = named(table, wanted) or [
        column
        for column in table.columns
        if (figure_of(column) or column in added)
        and column not in inputs
        and _filled(table, column).any()
    ]
    if not outputs:
        check_some_succeeded(table)
        raise pv.PvoptError(
            f"{table.name}: no column holds PCE, Voc, Jsc or FF. Name the results with --outputs. "
            f"Its columns are: {', '.join(table.columns[:30])}."
        )
    for column in outputs:
        if column in inputs:
            raise pv.PvoptError(f'the column "{column}" cannot be both an input and an output.')
    return outputs


def choose_inputs(
    table: pv.Table, outputs: Sequence[str], declared: Collection[str] = ()
) -> list[str]:
    """Every column that can describe a design. The user is told why any other is left out."""
    candidates = [
        column
        for column in table.columns
        if column not in outputs and column.lower() not in (ERROR, WARNING)
    ]
    reasons = {column: _why_no_input(table, column, len(candidates)) for column in candidates}
    reasons |= {
        name: "it is a result" for name in (*declared, *_among_results(table)) if name in reasons
    }
    figures = [
        column
        for column in table.columns
        if column in outputs or (figure_of(column) and _is_full(table, column))
    ]
    cells = {column: typed_cells(table, column) for column, reason in reasons.items() if not reason}
    for column in restated(
        cells, np.column_stack([numbers_of(table, figure) for figure in figures])
    ):
        reasons[column] = "it restates a result"
    for column, reason in reasons.items():
        if reason:
            log.info('The column "%s" is not an input: %s. --inputs can name it.', column, reason)
    return [column for column, reason in reasons.items() if not reason]


def _among_results(table: pv.Table) -> list[str]:
    """The further outputs in a table that pvopt wrote, found by their place."""
    columns = list(table.columns)
    if columns[-2:] != [ERROR, WARNING] or "ff" not in columns:
        return []
    return columns[columns.index("ff") + 1 : -2]


def numbers_of(table: pv.Table, column: str) -> pv.Floats:
    """A result in its header's unit. A figure whose header has none is in pvopt's."""
    figure = figure_of(column) if table.label(column) == column else None
    return table.numbers(column, pv.FIGURE_UNITS[figure] if figure else None)


def typed_cells(table: pv.Table, column: str) -> np.ndarray:
    """A column's numbers, or else its text."""
    return table.numbers(column) if holds_numbers(table, column) else table.text(column)


def holds_numbers(table: pv.Table, column: str) -> bool:
    """Whether a column is meant as numbers. Cells such as `1500 ± 5` are no categories."""
    if table.is_numeric(column):
        return True
    cells = [cell for cell in table.text(column)[:1000] if cell]
    return 2 * sum(bool(_NEARLY_A_NUMBER.fullmatch(cell[:50])) for cell in cells) > len(cells)


def _is_full(table: pv.Table, column: str) -> bool:
    return table.is_numeric(column) and 2 * _filled(table, column).sum() > len(table)


def _filled(table: pv.Table, column: str) -> np.ndarray:
    return ~np.isin(table.text(column), ["", "NaN"])


def _why_no_input(table: pv.Table, column: str, candidates: int) -> str:
    if is_result(column):
        return "it is a result"
    if table.has_header and re.fullmatch(r"column \d+", column):
        return "it has no name"
    filled = _filled(table, column)
    if 2 * filled.sum() < len(table):
        return "it is mostly empty"
    if re.fullmatch(_COUNTER, column.lower()):
        return "it labels the rows"
    if not holds_numbers(table, column):
        return "it labels the rows" if 2 * len(set(table.text(column))) > len(table) else ""
    offsets = table.numbers(column) - np.arange(len(table))
    counts = candidates > 1 and any((offsets == first).all() for first in (0, 1))
    return "it numbers the rows" if counts else ""
