"""A user's table, and the numbers in its cells."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pvopt_core.arrays import Floats, to_pandas
from pvopt_core.errors import PvoptError, did_you_mean, located
from pvopt_core.files.cells import (
    SHEET,
    could_be_thousands,
    could_share_unit,
    decimal_marks,
    split_cells,
    without_grouping,
)
from pvopt_core.files.headers import is_rescaled, split_header
from pvopt_core.files.text import NUMBER, parse_number
from pvopt_core.files.units import convert

if TYPE_CHECKING:
    import pandas as pd

# Spreadsheets treat a cell that starts with one of these as a formula.
FORMULA_START = r"[=+\-@\t\r]"

_SUMMARY = (
    r"(grand |sub-?)?totals?|sum|mean|average|avg|median|std|st(andard|d)?\.? ?dev(iation)?"
    r"|summe|gesamt|mittelwert|moyenne|promedio|[Σ∑]"
)
_EXTREME = r"min(imum)?|max(imum)?|count|sd"

log = logging.getLogger("pvopt")


@dataclass(frozen=True)
class Table:
    """A user's table. Cells stay as typed until a column is asked for as numbers."""

    name: str
    frame: pl.DataFrame
    lines: np.ndarray
    """The line or spreadsheet row of each data row, for messages."""
    has_header: bool = True
    separator: str = ""
    """What stood between the cells of a text file."""
    notes: tuple[str, ...] = ()
    """The lines above the header, with tabs between their cells."""
    _parts: dict[str, tuple[pl.Series, pl.Series]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def of(cls, columns: object, name: str = "table") -> "Table":
        """A table from a pandas DataFrame or a mapping of columns."""
        if not hasattr(columns, "keys"):
            raise PvoptError("a table is a file, a DataFrame, or a dict of columns.")
        series = []
        for key, column in dict(columns).items():  # type: ignore[call-overload]
            cells = np.atleast_1d(np.asarray(column))
            if cells.dtype.kind in "fiu":
                series.append(pl.Series(str(key), cells))
            else:
                typed = [
                    str(cell) if isinstance(cell, str) or _is_filled(cell) else None
                    for cell in cells
                ]
                series.append(pl.Series(str(key), typed, dtype=pl.String))
        if len({len(column) for column in series}) > 1:
            raise PvoptError(f"{name}: the columns differ in length.")
        frame = pl.DataFrame(series)
        return cls(name, frame, np.arange(1, frame.height + 1))

    @property
    def columns(self) -> list[str]:
        """The header. A table without one has `column 1`, `column 2` and so on."""
        return self.frame.columns

    def __len__(self) -> int:
        return self.frame.height

    def find(self, column: str) -> str:
        """The header's own spelling of `column`, in any letter case."""
        matches = [name for name in self.columns if name.lower() == column.strip().lower()]
        if column in self.columns or len(matches) == 1:
            return column if column in self.columns else matches[0]
        hint = did_you_mean(column, self.columns) or f" It has: {', '.join(self.columns[:30])}."
        raise PvoptError(f'{self.name}: no column "{column}".{hint}')

    def text(self, column: str) -> np.ndarray:
        """A column as strings; an empty cell is `""`."""
        return self.frame[self.find(column)].cast(pl.String).fill_null("").to_numpy()

    def is_numeric(self, column: str) -> bool:
        """Whether most filled cells are numbers, so that any other cell is a mistake."""
        if (numbers := self._numbers_and_units(column)[0].drop_nulls()).dtype.is_numeric():
            return True
        if not numbers.cast(pl.Float64, strict=False).has_nulls():
            return True
        numbers = numbers.filter(numbers.str.to_lowercase() != "nan")
        return 2 * int(numbers.str.contains(f"^{NUMBER}$").sum()) >= len(numbers)

    def label(self, column: str) -> str:
        """A column's header without its unit."""
        return split_header(self.find(column))[0]

    def unit(self, column: str) -> str:
        """The unit in a column's header, or else that of its first cell with one; else `""`."""
        if unit := split_header(self.find(column))[1]:
            return unit
        return next(iter(self._numbers_and_units(column)[1].drop_nulls()), "")

    def numbers(self, column: str, unit: str | None = None, *, is_name: bool = False) -> Floats:
        """A column as numbers in `unit`, or else in its own. An empty cell is NaN.

        Bare numbers are in the header's unit, or else in `unit`. Text and ambiguous cells raise an
        error that names the cell. With `is_name`, the header has no unit, as in `N_A`.
        """
        column = self.find(column)
        if unit is not None and not is_name and is_rescaled(column):
            raise PvoptError(
                f'{self.name}: the column "{column}" holds a logarithm or has a factor, which is '
                "not read. Give the quantity itself, with its unit."
            )
        values, units = self._values(column), self._numbers_and_units(column)[1]
        own = unit if is_name else split_header(column)[1] or unit
        wanted = self.unit(column) if unit is None else unit
        bare = units.is_null().to_numpy() & ~np.isnan(values)
        converted = values.copy()
        if own and bare.any():
            with located(f'{self.name}: column "{column}"'):
                converted[bare] = convert(values[bare], own, wanted)
        for typed in units.drop_nulls().unique(maintain_order=True):
            rows = (units == typed).arg_true().to_numpy()
            with located(self.place(column, rows[0])):
                converted[rows] = convert(values[rows], typed, wanted)
                doubtful = could_share_unit(values[bare], own, values[rows], typed)
            if doubtful.any():
                other = f'"{self.text(column)[rows[0]]}" in row {self.lines[rows[0]]}'
                raise self._ambiguous(
                    column,
                    np.flatnonzero(bare)[doubtful.argmax()],
                    f"{other}. Give every cell its unit, or else only the header",
                )
        return converted

    def cells(self, column: str) -> np.ndarray:
        """A column unconverted: numbers if the source stores numbers, and otherwise text."""
        cells = self.frame[self.find(column)]
        return cells.to_numpy() if cells.dtype.is_numeric() else self.text(column)

    def to_pandas(self) -> "pd.DataFrame":
        """The table with its numeric columns as numbers, each in its header's unit.

        A column whose unit is only in its cells stays text, as `error` and `warning` do.
        """
        numeric = [
            name
            for name in self.columns
            if name not in ("error", "warning")
            and self.is_numeric(name)
            and self.unit(name) == split_header(name)[1]
        ]
        return to_pandas(
            {name: (self.numbers if name in numeric else self.text)(name) for name in self.columns}
        )

    def place(self, column: str, row: int | np.integer) -> str:
        """Name a cell for a message; `row` counts data rows from 0."""
        return f'{self.name}: row {self.lines[row]}, column "{column}"'

    def rows(self, kept: np.ndarray) -> "Table":
        """The rows for which `kept` is true."""
        return replace(self, frame=self.frame.filter(kept), lines=self.lines[kept])

    def summary_rows(self) -> np.ndarray:
        """Which rows summarise others, by a label such as `Total` or `Mean`."""
        found = np.zeros(len(self), bool)
        for cells in self.frame.select(pl.col(pl.String)):
            pattern = rf"(?i)^({_SUMMARY}|{_EXTREME})[.:]?( ?\(.*\):?| (of|over) .*)?$"
            if not len(rows := cells.str.contains(pattern).arg_true().to_numpy()):
                continue
            labels = cells.gather(rows)
            sums = labels.str.contains(rf"(?i)^({_SUMMARY})").to_numpy()
            if not self.rows(~np.isin(np.arange(len(self)), rows)).is_numeric(cells.name):
                # Among words, a frequent one is a category, and "min" alone names a design.
                frequent = len(rows) > 2 * labels.n_unique() and 5 * len(rows) > len(self)
                if frequent or not sums.any():
                    continue
                rows = rows[sums.argmax() :]
            found[rows] |= len(rows) < len(self)
        return found

    def without_summaries(self) -> "Table":
        """The table without its `summary_rows`, of which the user is told."""
        if not (found := self.summary_rows()).any():
            return self
        listed = ", ".join(map(str, self.lines[found][:10]))
        log.info("%s: left out as a total or an average: row %s.", self.name, listed)
        return self.rows(~found)

    def _numbers_and_units(self, column: str) -> tuple[pl.Series, pl.Series]:
        cells = self.frame[self.find(column)]
        if cells.name not in self._parts:
            if cells.dtype.is_nested() or cells.dtype == pl.Binary:
                raise PvoptError(f'{self.name}: the column "{column}" holds no numbers or text.')
            nothing = pl.Series(dtype=pl.String).clear(len(cells))
            self._parts[cells.name] = (
                (cells, nothing) if cells.dtype.is_numeric() else split_cells(cells)
            )
        return self._parts[cells.name]

    def _values(self, column: str) -> Floats:
        """A column's numbers without regard to units."""
        numbers = self._numbers_and_units(column)[0]
        if numbers.dtype.is_numeric():
            return numbers.cast(pl.Float64).to_numpy().copy()
        if numbers.str.contains(",", literal=True).any():
            numbers = without_grouping(numbers)
        self._check_points(column, numbers)
        if numbers.str.contains(",", literal=True).any() and "," in self._marks(numbers):
            plain = numbers.str.replace(",", ".", literal=True)
            numbers = plain.zip_with(plain.cast(pl.Float64, strict=False).is_not_null(), numbers)
        cast = numbers.cast(pl.Float64, strict=False)
        values, known = cast.to_numpy().copy(), dict[str, float]()
        rows = (cast.is_null() & numbers.is_not_null()).arg_true()
        for row, typed in zip(rows, numbers.gather(rows), strict=True):
            if typed not in known:
                with located(self.place(column, row)):
                    known[typed] = parse_number(typed)
            values[row] = known[typed]
        return values

    def _check_points(self, column: str, numbers: pl.Series) -> None:
        """Refuse `1.500` where its point may group thousands."""
        if not (points := could_be_thousands(numbers, ".")).any():
            return
        marks, remedy = self._marks(numbers), "Write it without the point, or with a decimal comma"
        if "," in marks:
            raise self._ambiguous(column, points.arg_true()[0], f"decimal commas. {remedy}")
        if not marks and self.separator == ";":
            raise self._ambiguous(column, points.arg_true()[0], f"semicolons. {remedy}")
        padded = points & numbers.str.ends_with("0")
        if not marks and self.separator not in ("", ",") and padded.any():
            reason = (
                "numbers that do not show the decimal mark. Drop the point, or the zeros at the end"
            )
            raise self._ambiguous(column, padded.arg_true()[0], reason)

    def _marks(self, numbers: pl.Series) -> set[str]:
        return decimal_marks(numbers) or self._shared_marks

    @cached_property
    def _shared_marks(self) -> set[str]:
        """The decimal marks of all columns. None for CSV: a cell with a comma may be a label."""
        if self.separator in ("", ","):
            return set()
        columns = [self._numbers_and_units(column)[0] for column in self.columns]
        if self.separator == SHEET:  # only text keeps a last zero, and so shows how people type
            columns = [column.filter(column.str.contains(r"\.\d*0$")) for column in columns]
        return set().union(*map(decimal_marks, columns))

    def _ambiguous(self, column: str, row: int | np.integer, beside: str) -> PvoptError:
        cell = self.text(column)[row]
        return PvoptError(f'{self.place(column, row)}: "{cell}" is ambiguous beside {beside}.')


def _is_filled(cell: object) -> bool:
    return cell is not None and str(cell) not in ("nan", "<NA>")
