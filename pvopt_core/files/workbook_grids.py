"""The cells of a workbook's sheets, as Excel shows them but with every digit."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from pvopt_core.errors import PvoptError
from pvopt_core.files.grids import MAX_COLUMNS, MAX_TABLE_BYTES, Grid, check_width
from pvopt_core.files.text import check_file
from pvopt_core.files.units import is_unit

MAX_WORKBOOK_BYTES = 64 * 2**20
MAX_CELLS = 50_000_000
NO_VALUE = "#FORMULA!"
"""Stands for a formula whose value the file does not hold."""

Rows = list[list[str | None]]
Sheets = dict[str, Callable[[], Grid]]
"""A function that reads each sheet, by the sheet's name. Hidden sheets come last."""


@contextmanager
def open_workbook(path: Path) -> Iterator[Sheets]:
    """The sheets of an `.xlsx`, `.xlsm` or `.xls` file."""
    check_file(path, MAX_WORKBOOK_BYTES)
    opened = _open_xlsx if zipfile.is_zipfile(path) else _open_xls
    try:
        # The warnings are of styles and extensions that are skipped.
        with warnings.catch_warnings(action="ignore"), opened(path) as readers:
            yield {
                title: cache(partial(_grid, path, title if len(readers) > 1 else "", rows))
                for title, rows in readers.items()
            }
    except PvoptError:
        raise
    except Exception as error:  # each library has errors of its own
        raise PvoptError(f"{path}: cannot be read as a workbook ({error}).") from None


def _grid(path: Path, title: str, read: Callable[[], Rows]) -> Grid:
    name, rows = f'{path}, sheet "{title}"' if title else str(path), read()
    width = max(map(len, rows), default=0)
    check_width(name, width)
    _check_size(name, width * len(rows))
    columns = {
        str(column): [row[column] if column < len(row) else None for row in rows]
        for column in range(width)
    }
    return Grid(name, pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))


def _check_size(name: object, cells: int) -> None:
    if cells > MAX_CELLS:
        raise PvoptError(f"{name}: has more than the limit of {MAX_CELLS:,} cells.")


@cache
def _shown_unit(number_format: str) -> tuple[int, str]:
    """What a format such as `0.0%` or `0 "nm"` multiplies a number by, and the unit it adds."""
    positive, literal = number_format.partition(";")[0], r'"([^"]*)"|\\(.)'
    if "%" in re.sub(literal, "", positive):
        return 100, "%"
    added = "".join(map("".join, re.findall(literal, positive))).strip()
    return 1, added if is_unit(added) else ""


def _shown(value: Any, number_format: str | None) -> str | None:
    if type(value) not in (int, float):
        return None if value is None else str(value)
    factor, unit = _shown_unit(number_format or "")
    return f"{value * factor:.15g} {unit}" if unit else str(value)


def _unmerged(rows: Rows, ranges: Iterable[tuple[int, int, int]]) -> Rows:
    """Repeat a merged cell in each of its rows. A range is its first row, end row and column."""
    for first, end, column in ranges:
        for row in rows[first + 1 : end]:
            row.extend([None] * (column + 1 - len(row)))
            row[column] = rows[first][column] if column < len(rows[first]) else None
    return rows


@contextmanager
def _open_xlsx(path: Path) -> Iterator[dict[str, Callable[[], Rows]]]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_TABLE_BYTES:
            raise PvoptError(f"{path}: unpacks to more than the limit of 1 GB.")
        parts = (archive.read(name) for name in archive.namelist() if name.endswith(".xml"))
        marks = rb'<mergeCell |fullCalcOnLoad="1"'
        found = {mark for part in parts for mark in re.findall(marks, part)}

    def cells(book: Any, title: str) -> Iterator[Any]:
        sheet = book[title]
        if book.read_only:
            sheet.reset_dimensions()  # some programs state a wrong size
        else:
            _check_size(path, sheet.max_row * sheet.max_column)
        return iter(sheet.rows)

    def read(title: str) -> Rows:
        rows: Rows = []
        formulas: dict[int, list[int]] = {}
        for number, row in enumerate(cells(book, title)):
            texts = [_shown(cell.value, cell.number_format) for cell in row[: MAX_COLUMNS + 1]]
            while texts and texts[-1] is None:
                texts.pop()
            rows.append(texts)
            if places := [at for at in range(len(texts)) if row[at].data_type == "f"]:
                formulas[number] = places
        if formulas:
            # Libraries that write formulas store nothing or 0, and ask Excel to calculate.
            unset = (None, 0) if b'fullCalcOnLoad="1"' in found else (None,)
            for number, row in enumerate(cells(load(data_only=True), title)):
                for at in formulas.get(number, ()):
                    cell = row[at]
                    has_value = cell.value not in unset or cell.data_type == "str"
                    shown = _shown(cell.value, cell.number_format)
                    rows[number][at] = shown if has_value else NO_VALUE
        merged = () if book.read_only else book[title].merged_cells.ranges
        return _unmerged(
            rows, ((area.min_row - 1, area.max_row, area.min_col - 1) for area in merged)
        )

    with path.open("rb") as file:
        # The mode that saves memory does not tell which cells are merged.
        load = partial(openpyxl.load_workbook, file, read_only=b"<mergeCell " not in found)
        with closing(load()) as book:
            sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
            yield {sheet.title: partial(read, sheet.title) for sheet in sheets}


@contextmanager
def _open_xls(path: Path) -> Iterator[dict[str, Callable[[], Rows]]]:
    import xlrd

    def text(cell: Any) -> str | None:
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            value = int(cell.value) if cell.value.is_integer() else cell.value
            return _shown(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)
        if cell.ctype == xlrd.XL_CELL_DATE:
            return str(xlrd.xldate_as_datetime(cell.value, book.datemode))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        return str(bool(cell.value)) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value

    def read(sheet: Any) -> Rows:
        rows = [list(map(text, row)) for row in sheet.get_rows()]
        return _unmerged(rows, (merged_cell[:3] for merged_cell in sheet.merged_cells))

    with xlrd.open_workbook(path, formatting_info=True) as book:
        sheets = sorted(book.sheets(), key=lambda sheet: sheet.visibility)
        yield {sheet.name: partial(read, sheet) for sheet in sheets}
