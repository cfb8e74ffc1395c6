"""What a table of results on disk holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from pvopt_core.study.loading.files import read_table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableFile:
    """A table of results on disk."""

    path: Path
    rows: int
    failed: int
    first_error: str
    best: dict[str, Any] | None
    """The row with the highest PCE."""
    companions: tuple[Path, ...] = ()
    """The tables of curves that were written beside it."""

    def to_pandas(self) -> "pd.DataFrame":
        """Read the whole table."""
        return read_table(self.path).to_pandas()


def summarize_table(frames: Iterator[pl.DataFrame], paths: dict[str, Path]) -> TableFile:
    """Count the rows of a table, given in pieces, and find its best design."""
    rows, failed, first_error, best = 0, 0, "", None
    for frame in frames:
        errors = frame["error"].drop_nulls()
        rows, failed = rows + frame.height, failed + len(errors)
        first_error = first_error or next(iter(errors), "")
        if (top := frame["pce"].arg_max()) is not None and (
            best is None or frame["pce"][top] > best["pce"]
        ):
            best = frame.row(top, named=True)
    main, *companions = paths.values()
    return TableFile(main, rows, failed, first_error, best, tuple(companions))
