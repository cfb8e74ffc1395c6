"""Find the table in a file as people save it: CSV in any dialect, Excel or Parquet."""

import csv
import logging
from collections import Counter
from numbers import Integral
from pathlib import Path

import numpy as np
import polars as pl

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.cells import SHEET
from pvopt_core.files.grids import HEAD_ROWS, MAX_TABLE_BYTES, Grid, text_grid
from pvopt_core.files.header_rows import (
    Row,
    find_header,
    holds_table,
    notes_above,
    numeric_columns,
    other_header,
    width,
    with_spaced_names_split,
    with_units,
)
from pvopt_core.files.tables import FORMULA_START, Table
from pvopt_core.files.text import check_file
from pvopt_core.files.workbook_grids import NO_VALUE, Sheets, open_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xls")

log = logging.getLogger("pvopt")


def read_cells(path: Path, sheet: str | int | None, header_row: int | None) -> Grid | Table:
    """The cells of a text file or a sheet. A Parquet file is a table already."""
    if header_row is not None and not (isinstance(header_row, Integral) and header_row >= 0):
        raise PvoptError(f"{path}: the header's row is a whole number from 1, or 0 for no header.")
    if path.suffix.lower() in _WORKBOOKS:
        with open_workbook(path) as sheets:
            return sheets[_chosen_sheet(path, sheets, sheet)]()
    if sheet is not None:
        raise PvoptError(f"{path}: is not a workbook, so it has no sheets.")
    check_file(path, MAX_TABLE_BYTES)
    try:
        if path.suffix.lower() != ".parquet":
            return text_grid(path, (header_row or 1) - 1)
        frame = pl.read_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, csv.Error) as error:
        reason = str(error).splitlines()[0]
        raise PvoptError(f"{path}: cannot be read as a table: {reason}.") from None
    return Table(str(path), frame, np.arange(1, frame.height + 1))


def _chosen_sheet(path: Path, sheets: Sheets, sheet: str | int | None) -> str:
    """The sheet with this name or number, or else the first that holds more than notes."""
    titles, listed = list(sheets), ", ".join(f'"{sheet}"' for sheet in sheets)
    if sheet is not None:
        known = {str(number): title for number, title in enumerate(titles, 1)}
        if isinstance(sheet, str):
            known |= {title.strip().lower(): title for title in titles}
        if (title := known.get(str(sheet).strip().lower())) is None:
            raise PvoptError(f'{path}: has no sheet "{sheet}". Its sheets are {listed}.')
        return title
    heads = ((title, _tidied(sheets[title]().cells.head(HEAD_ROWS)).rows()) for title in titles)
    title = next((name for name, head in heads if holds_table(head)), titles[0])
    if len(titles) > 1:
        log.info('%s: read "%s" of the sheets %s. --sheet names another.', path, title, listed)
    return title


def table_in(grid: Grid, header_row: int | None = None, *, instrument: bool = False) -> Table:
    """The table under the header, which is in `header_row` (from 1; 0 for none) or is searched for.

    An `instrument`'s file may repeat a name, or leave its last columns without one.
    """
    cells = _tidied(grid.cells)
    lines = _filled_rows(cells) + 1
    if not len(lines):
        raise PvoptError(f"{grid.name}: is empty.")
    cells = cells[lines - 1] if len(lines) < cells.height else cells
    with located(grid.name):
        top = _given_header(lines, header_row) if header_row is not None else None
        head = cells.head(HEAD_ROWS + (top or 0)).rows()
        if grid.separator == "\t":
            head = with_spaced_names_split(head)
        top = find_header(head) if header_row is None else top
        above = notes_above(head) if top is None else top
        start, header = (above, (None,) * cells.width) if top is None else with_units(head, top)
        notes = tuple("\t".join(filter(None, row)) for row in head[:above])
        if top is not None and not instrument:
            _check_header(header, grid, lines[top], cells[start:], lines[start:])
    if top and header_row is None and not instrument and numeric_columns(head[:top]):
        if (other := other_header(head, top)) is not None:
            raise PvoptError(
                f"{grid.name}: rows {lines[other]} and {lines[top]} each head a table. Keep one of "
                f"them, or read the second with --header-row {lines[top]}."
            )
        log.info("%s: row %d is the header. --header-row names another.", grid.name, lines[top])
    counts, columns = Counter(header), []
    for number, (name, column) in enumerate(zip(header, cells[start:], strict=True), 1):
        if name:
            columns.append(column.alias(name if counts[name] == 1 else f"{name} #{number}"))
        elif column.null_count() < len(column):
            columns.append(column.alias(f"column {number}"))
    if len({column.name for column in columns}) < len(columns):
        raise PvoptError(f"{grid.name}: give each column a name of its own.")
    frame = pl.DataFrame(columns)
    table = Table(grid.name, frame, lines[start:], top is not None, grid.separator, notes)
    if grid.separator == SHEET:
        _check_formulas(table)
    return table


def _tidied(cells: pl.DataFrame) -> pl.DataFrame:
    """Cells without outer spaces, or the apostrophe that keeps text from being a formula."""
    columns = []
    for column in cells.select(pl.all().str.strip_chars()):
        if column.str.starts_with("'").any():
            column = column.str.replace(f"^'({FORMULA_START})", "$1")
        columns.append(column.replace("", None) if (column == "").any() else column)
    return pl.DataFrame(columns)


def _filled_rows(cells: pl.DataFrame) -> np.ndarray:
    if not cells.width:
        return np.empty(0, int)
    return np.flatnonzero(cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())


def _given_header(lines: np.ndarray, header_row: int) -> int | None:
    if header_row and header_row not in lines:
        raise PvoptError(f"row {header_row} is empty, so it cannot be the header.")
    return int(np.searchsorted(lines, header_row)) if header_row else None


def _check_header(
    header: Row, grid: Grid, line: int, body: pl.DataFrame, lines: np.ndarray
) -> None:
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise PvoptError(f'the column "{repeated[0]}" appears twice.')
    if line <= len(grid.widths):
        beyond = _filled_rows(body[:, max(grid.widths[line - 1], width(header)) :])
        if len(beyond):
            raise PvoptError(
                f"row {lines[beyond[0]]} has more cells than the header in row {line}. If its "
                "commas are decimal commas, separate the columns with semicolons or use decimal "
                "points."
            )


def _check_formulas(table: Table) -> None:
    designs = ~table.summary_rows()
    for column in table.frame.fill_null(""):
        found = np.flatnonzero((column == NO_VALUE).to_numpy() & designs)
        if len(found) or column.name == NO_VALUE:
            place = table.place(column.name, found[0]) if len(found) else f"{table.name}: a header"
            raise PvoptError(
                f"{place} is a formula, and the file does not hold its value. Open the workbook "
                "in Excel or LibreOffice, and save it again."
            )
