"""Read tables as people save them: CSV in any dialect, Excel and Parquet."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.headers import is_unit
from pvopt_core.files.tables import BLANKS, FORMULA_START, NUMBER, Table
from pvopt_core.files.text import check_file, read_text

MAX_TABLE_BYTES = 1024 * 2**20
MAX_WORKBOOK_BYTES = 64 * 2**20
MAX_COLUMNS = 2000
Row = tuple[str | None, ...]
Grid = tuple[pl.DataFrame, list[int], str]
"""Every cell as text, how many cells each of the first lines has, and what separates them."""

_HEAD_ROWS = 200
_EXCEL = (".xlsx", ".xlsm", ".xls")


def read_plain_table(path: Path) -> Table:
    """Read CSV, Excel or Parquet. Title rows, empty rows and empty columns are dropped."""
    check_file(path, MAX_TABLE_BYTES)
    try:
        if path.suffix.lower() == ".parquet":
            frame = pl.read_parquet(path, glob=False)
            return Table(str(path), frame, np.arange(1, frame.height + 1))
        grid = _excel_grid(path) if path.suffix.lower() in _EXCEL else _text_grid(path)
    except (pl.exceptions.PolarsError, csv.Error) as error:
        reason = str(error).splitlines()[0]
        raise PvoptError(f"{path}: cannot be read as a table: {reason}.") from None
    with located(path):
        return _table_in(*grid, str(path))


def _excel_grid(path: Path) -> Grid:
    import pandas as pd

    check_file(path, MAX_WORKBOOK_BYTES)
    try:
        sheet = pd.read_excel(path, header=None, dtype=object, na_filter=False)
    except Exception as error:  # each reader has errors of its own
        raise PvoptError(f"{path}: cannot be read as a workbook ({error}).") from None
    # An empty cell is "", so NaN marks an error such as #DIV/0!.
    cells = {str(number): list(map(str, it.fillna("#ERROR!"))) for number, it in sheet.items()}
    return pl.DataFrame(cells), [], ""


def _text_grid(path: Path) -> Grid:
    text = re.sub(r"(?m)\Asep=.$|^```\w*$", "", read_text(path, MAX_TABLE_BYTES))
    head = "".join(islice(io.StringIO(text[: 2**22]), _HEAD_ROWS))
    separator = _separator(head)
    if separator == " ":
        text = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))
        head = text = re.sub(
            r" (?=[(\[])", "\N{NO-BREAK SPACE}", text
        )  # a unit stays with its name
    widths = [
        len(row) for row in islice(csv.reader(io.StringIO(head), delimiter=separator), _HEAD_ROWS)
    ]
    if max(widths, default=0) > MAX_COLUMNS:
        raise PvoptError(f"{path}: has more than the limit of {MAX_COLUMNS} columns.")
    # A full-width first line keeps a short title row from setting the table's width.
    header = separator.join(map(str, range(max(widths, default=0) + 1)))
    grid = pl.read_csv(f"{header}\n{text}".encode(), separator=separator, infer_schema=False)
    return grid, widths, separator


def _separator(head: str) -> str:
    """The first separator that splits the lower lines. Commas come late: they may be decimal."""
    lines = [line.strip(" ") for line in head.splitlines() if line.strip(" \t;,")]
    body = lines[len(lines) // 2 :]
    if body and all(re.fullmatch(rf"{NUMBER}( +{NUMBER})+", line) for line in body):
        return " "
    for separator in "\t;|,":
        widths = [len(row) for row in csv.reader(body, delimiter=separator)]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return separator
    return "\t"


def _table_in(grid: pl.DataFrame, widths: list[int], separator: str, name: str) -> Table:
    """Find the header among the rows of `grid`, and keep what lies under it."""
    cells = pl.all().str.strip_chars().str.replace(f"^'({FORMULA_START})", "$1").replace("", None)
    grid = grid.select(cells)
    lines = _filled_lines(grid)
    if not len(lines):
        raise PvoptError("is empty.")
    grid = grid[lines - 1]
    head = grid.head(_HEAD_ROWS).rows()
    top, header = _with_units(head, _header_row(head, lines))
    if repeated := [cell for cell, count in Counter(header).items() if cell and count > 1]:
        raise PvoptError(f'the column "{repeated[0]}" appears twice.')
    if top is not None:
        width = widths[lines[top] - 1] if lines[top] <= len(widths) else grid.width
        grid, lines = grid.slice(top + 1), lines[top + 1 :]
        for row in _filled_lines(grid[:, width:])[:1]:
            raise PvoptError(
                f"row {lines[row - 1]} has more cells than the header. If its commas are decimal "
                "commas, separate the columns with semicolons or use decimal points."
            )
    kept = [
        column.alias(title or f"column {number}")
        for number, (title, column) in enumerate(zip(header, grid, strict=True), 1)
        if title or column.null_count() < len(column)
    ]
    return Table(
        name,
        pl.DataFrame(kept),
        lines,
        has_header=top is not None,
        shares_decimal_mark=separator not in ("", ","),
    )


def _filled_lines(grid: pl.DataFrame) -> np.ndarray:
    """The rows that are not empty, from 1."""
    if not grid.width:
        return np.empty(0, int)
    return np.flatnonzero(grid.select(pl.any_horizontal(pl.all().is_not_null())).to_series()) + 1


def _holds_number(cell: str | None) -> bool:
    return bool(cell and re.fullmatch(rf"{NUMBER} ?(nm|µm|um)?", cell))


def _heads_numbers(row: Row, head: list[Row]) -> bool:
    """Whether a row has text above the numbers, unlike a design that changes none of them."""
    numeric = (any(map(_holds_number, column)) for column in zip(*head, strict=True))
    named = (
        cell and cell.lower() not in BLANKS and holds
        for cell, holds in zip(row, numeric, strict=True)
    )
    return not any(map(_holds_number, row)) and any(named)


def _header_row(head: list[Row], lines: np.ndarray) -> int | None:
    """The widest row of text above the numbers; a title is narrower, or stands apart."""
    counts = [sum(cell is not None for cell in row) for row in head]
    numeric = [any(map(_holds_number, row)) for row in head]
    if not any(numeric):
        return counts.index(max(counts))
    # A note such as "Area, 0.1" above the header has a number too, but is narrower than the header.
    for first_data in (row for row, holds_numbers in enumerate(numeric) if holds_numbers):
        later_text = [counts[row] for row in range(first_data, len(head)) if not numeric[row]]
        if max(later_text, default=0) <= max(counts[: first_data + 1]):
            break
    above = [row for row in range(first_data) if not numeric[row]]

    def rank(row: int) -> tuple[int, ...]:
        return counts[row], _heads_numbers(head[row], head), lines[row + 1] == lines[row] + 1, -row

    return max(above, key=rank, default=None)


def _with_units(head: list[Row], top: int | None) -> tuple[int | None, Row]:
    """The header's last row and its names, with any row of units under them joined on."""
    if top is None:
        return None, (None,) * len(head[0])
    for row in (top, top + 1):
        cells = [cell for cell in head[row] if cell] if 0 < row < len(head) else []
        only_dashes = set(cells) == {"-"} and len(cells) > 1
        if cells and all(map(is_unit, cells)) and (only_dashes or _heads_numbers(head[row], head)):
            pairs = list(zip(head[row - 1], head[row], strict=True))
            if all(name or not unit for name, unit in pairs):
                return row, tuple(
                    f"{name} ({unit.strip('()[]')})" if unit and unit != "-" else name
                    for name, unit in pairs
                )
    return top, head[top]
