"""Write tables, whole or in pieces."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.locks import exclusive, table_lock
from pvopt_core.files.table_records import outdated_with, refuse_orphan_record
from pvopt_core.files.tables import FORMULA_START
from pvopt_core.files.writing import Drafts, refuse_overwrite
from pvopt_core.files.xlsx_export import check_cells, check_rows, write_workbook

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx")


def check_table_path(path: Path, rows: int) -> None:
    """Refuse, before any work is done, a format that cannot hold a table of so many rows."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise PvoptError(f"{path}: tables are written as .xlsx, .csv or .parquet.")
    if path.suffix.lower() == ".xlsx":
        with located(path):
            check_rows(rows)


def check_table_cells(path: Path, frame: pl.DataFrame) -> None:
    """Refuse cells that the format of `path` would truncate."""
    if path.suffix.lower() == ".xlsx":
        with located(path):
            check_cells(frame)


def as_frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Columns as a frame in which NaN and empty text are empty cells."""
    series = []
    for name, column in columns.items():
        cells = np.asarray(column)
        if cells.dtype.kind in "OUT":
            series.append(_series(name, cells.tolist()))
        else:
            series.append(pl.Series(name, cells, nan_to_null=True))
    return pl.DataFrame(series)


def _series(name: str, cells: list[Any]) -> pl.Series:
    """A column of text or, if no cell is text, a column of the cells' own type."""
    if all(isinstance(cell, str) for cell in cells):
        return pl.Series(name, [cell or None for cell in cells], dtype=pl.String)
    import pandas as pd

    cells = [None if pd.isna(cell) or cell == "" else cell for cell in cells]
    if {type(cell) for cell in cells} - {type(None)} and str not in map(type, cells):
        return pl.Series(name, cells, strict=False)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def write_csv_rows(frame: pl.DataFrame, file: IO[bytes], *, header: bool) -> None:
    """Append rows to a CSV file. Text that looks like a formula gets a leading apostrophe."""
    names = pl.Series(frame.columns).str.replace(f"^({FORMULA_START})", "'$1")
    text = pl.col(pl.String)
    is_number = text.str.contains(r"^[-+][\d.,]+([eE][-+]?\d+)?$")
    guarded = (
        pl.when(is_number).then(text).otherwise(text.str.replace(f"^({FORMULA_START})", "'$1"))
    )
    frame = frame.with_columns(guarded).rename(dict(zip(frame.columns, names, strict=True)))
    frame.write_csv(file, include_header=header)


def write_table(path: str | Path, table: Any, *, overwrite: bool = False) -> None:
    """Write a pandas DataFrame, or a mapping of columns, as `.csv`, `.parquet` or `.xlsx`."""
    path, frame = Path(path), as_frame({str(name): table[name] for name in table})
    check_table_path(path, frame.height)
    check_table_cells(path, frame)
    lock = table_lock(path)
    with exclusive(lock, path) if lock.exists() else nullcontext(), Drafts() as drafts:
        refuse_overwrite(path, overwrite)
        if not overwrite:
            refuse_orphan_record(path)
        with drafts.of(path) as scratch, _as_os_error():
            if path.suffix.lower() == ".parquet":
                frame.write_parquet(scratch.absolute())
            else:
                _write_rows([frame], scratch)
        drafts.publish(overwrite=overwrite, outdated=outdated_with(path) if overwrite else ())


def write_piece(frame: pl.DataFrame, path: Path) -> None:
    """Write some rows of a table that `join_pieces` will complete."""
    with _as_os_error():
        frame.write_ipc(path.absolute())


def read_piece(path: Path) -> pl.DataFrame:
    """The rows that `write_piece` wrote. A damaged file raises `OSError`."""
    with _as_os_error():
        return pl.read_ipc(path.read_bytes())  # not mapped, so that Windows can delete it


def join_pieces(pieces: Sequence[Path], path: Path) -> None:
    """Write pieces as one table, without holding it in memory."""
    with _as_os_error():
        if path.suffix.lower() == ".parquet":
            pl.scan_ipc([piece.absolute() for piece in pieces], glob=False).sink_parquet(
                path.absolute()
            )
        else:
            _write_rows(map(read_piece, pieces), path)


def _write_rows(frames: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        if path.suffix.lower() == ".xlsx":
            write_workbook(frames, file)
        else:
            for number, frame in enumerate(frames):
                write_csv_rows(frame, file, header=number == 0)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Raise `OSError` for disk failures, some of which polars reports as its own errors."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).partition("\n")[0].rpartition(": ")[2]) from None
