"""Write tables, whole or in pieces."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from pvopt_core.errors import PvoptError
from pvopt_core.files.stored import drop_record
from pvopt_core.files.tables import FORMULA_START
from pvopt_core.files.writing import refuse_overwrite, replacing

TABLE_SUFFIXES = (".csv", ".parquet")


def check_table_path(path: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a path that a table cannot be written to."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise PvoptError(f"{path}: tables are written as {' or '.join(TABLE_SUFFIXES)}.")
    refuse_overwrite(path, overwrite)


def as_frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Columns as a frame in which NaN and empty text are empty cells."""
    series = []
    for name, column in columns.items():
        cells = np.asarray(column)
        if cells.dtype.kind in "OUT":
            text = [cell if isinstance(cell, str) and cell else None for cell in cells.tolist()]
            series.append(pl.Series(name, text, dtype=pl.String))
        else:
            series.append(pl.Series(name, cells, nan_to_null=True))
    return pl.DataFrame(series)


def write_csv_rows(frame: pl.DataFrame, file: IO[bytes], *, header: bool) -> None:
    """Append rows to a CSV file. Text that a spreadsheet would run gets a leading apostrophe."""
    names = pl.Series(frame.columns).str.replace(f"^({FORMULA_START})", "'$1")
    text = pl.col(pl.String)
    is_number = text.str.contains(r"^[-+][\d.,]+([eE][-+]?\d+)?$")
    guarded = (
        pl.when(is_number).then(text).otherwise(text.str.replace(f"^({FORMULA_START})", "'$1"))
    )
    frame = frame.with_columns(guarded).rename(dict(zip(frame.columns, names, strict=True)))
    frame.write_csv(file, include_header=header)


def write_table(path: str | Path, table: Any, *, overwrite: bool = False) -> None:
    """Write a pandas DataFrame, or a mapping of columns, as `.csv` or `.parquet`."""
    path = Path(path)
    check_table_path(path, overwrite)
    frame = as_frame({str(name): table[name] for name in table})
    with replacing(path) as scratch, scratch.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(file)
        else:
            write_csv_rows(frame, file, header=True)
    drop_record(path)
