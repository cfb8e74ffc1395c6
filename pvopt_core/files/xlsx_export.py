"""Write an Excel workbook row by row, in which text is never a formula."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl

from pvopt_core.errors import PvoptError

MAX_ROWS = 2**20 - 1
"""Under the header."""
MAX_COLUMNS = 2**14
MAX_CHARACTERS = 2**15 - 1

_INSTEAD = "Write it as .csv or .parquet."
# What XML cannot hold, and text that looks like Excel's escape for it: ECMA-376, ST_Xstring.
_ESCAPED = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_rows(rows: int) -> None:
    """Refuse more rows than a sheet has."""
    if rows > MAX_ROWS:
        raise PvoptError(
            f"would have {rows:,} rows, but an Excel sheet holds {MAX_ROWS:,} under its header. "
            + _INSTEAD
        )


def check_cells(frame: pl.DataFrame) -> None:
    """Refuse more columns than a sheet has, or longer text than a cell holds."""
    if frame.width > MAX_COLUMNS:
        raise PvoptError(f"has more than Excel's {MAX_COLUMNS:,} columns. {_INSTEAD}")
    for column in frame.select(pl.col(pl.String)):
        if (column.str.len_chars() > MAX_CHARACTERS).any():
            raise PvoptError(
                f'a cell of "{column.name}" is longer than Excel\'s {MAX_CHARACTERS:,} '
                f"characters. {_INSTEAD}"
            )


def write_workbook(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Write frames with the same columns as one sheet. Numbers keep 16 digits."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("pvopt")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if isinstance(value, float) and math.isinf(value):
            value = str(value)  # Excel has no such number
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value))
        text.data_type = "s"
        if value.startswith(("=", "+", "-", "@")):
            text.quotePrefix = True  # so that it stays text when the cell is edited
        return text

    try:
        for number, frame in enumerate(frames):
            if number == 0:
                sheet.append([cell(name) for name in frame.columns])
            for row in frame.iter_rows():
                sheet.append([cell(value) for value in row])
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:  # `book.save` leaves it open on failure
            ExcelWriter(book, archive).write_data()
    finally:
        if not sheet.closed:
            with suppress(Exception):  # or else it would report the failure again when collected
                sheet.close()
