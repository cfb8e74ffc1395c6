"""Find the formulas and gaps in a user's table."""

import re
from collections.abc import Sequence

import pvopt_core as pv
from pvopt_bandgap.chemistry.formulas import composition

_FORMULA_HEADERS = ("formula", "composition", "compound", "material")


def find_column(table: "pv.Table", named: str | None, words: Sequence[str], option: str) -> str:
    """The column that the user `named`, or the only one whose header has the first word found."""
    if named:
        return table.find(named)
    for word in words:
        found = [column for column in table.columns if re.search(word, column, re.IGNORECASE)]
        if len(found) == 1:
            return found[0]
        if found:
            break
    raise pv.PvoptError(
        f"{table.name}: say which column is the {words[0]} with {option}. "
        f"It has: {', '.join(table.columns[:30])}."
    )


def formula_column(table: "pv.Table", named: str | None) -> str:
    """The header of the formulas."""
    return find_column(table, named, _FORMULA_HEADERS, "--formula-column")


def check_formula(formula: str, table: "pv.Table", column: str, row: int) -> None:
    """Raise, naming the cell, unless the formula can be read."""
    try:
        composition(formula)
    except pv.PvoptError as error:
        raise pv.PvoptError(f"{table.place(column, row)}: {error}") from None


def read_formulas(source: object, named: str | None) -> tuple[list[str], pv.Columns]:
    """The formulas of a table, or of a list without a header, and the table's other columns."""
    table = pv.read_table(source).without_summaries()
    is_list = not named and len(table.columns) == 1 and _is_formula(table.columns[0])
    column = table.columns[0] if is_list else formula_column(table, named)
    formulas = table.text(column).tolist()
    for row, formula in enumerate(formulas):
        check_formula(formula, table, column, row)
    others = {name: table.cells(name) for name in table.columns if name != column}
    return ([column, *formulas] if is_list else formulas), others


def _is_formula(text: str) -> bool:
    try:
        composition(text)
    except pv.PvoptError:
        return False
    return True
