"""Read a column of typed cells: numbers, units, decimal marks and thousands separators."""

import re

import numpy as np
import polars as pl

from pvopt_core.arrays import Floats
from pvopt_core.files.text import COMMA_GROUPED, NUMBER, POINT_GROUPED
from pvopt_core.files.units import convert, is_unit, same_unit

BLANKS = ["", "na", "n/a", "nan", "null", "-"]
SHEET = "sheet"
"""Stands for the separator of a table that comes from a workbook."""
FULL_WIDTH = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
"""The ASCII characters for those that East Asian keyboards type."""

_MOST_SPELLINGS = 20


def split_cells(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's number as text, and its unit. The number is null if blank, the unit if absent.

    A cell that is neither blank nor a quantity is returned unchanged, for an error message.
    """
    cells = cells.cast(pl.String).str.strip_chars()
    units = cells.clear(len(cells))
    rows = (cells.cast(pl.Float64, strict=False).is_null() & cells.is_not_null()).arg_true()
    if len(rows):
        narrow = {chr(code): value for code, value in FULL_WIDTH.items()}
        cells = cells.scatter(rows, cells.gather(rows).str.replace_many(narrow))
    rows = rows.filter(~cells.gather(rows).str.contains(f"^{NUMBER}$"))
    if not len(rows):
        return cells, units
    others = cells.gather(rows)
    pattern = rf"^(?<number>{NUMBER})(?<unit>\s*[^\d\s.,].*|\s+1/.+)$"
    found = others.str.extract_groups(pattern).struct.unnest()
    spellings = found["unit"].drop_nulls().unique(maintain_order=True).head(_MOST_SPELLINGS)
    known = [
        spelling for spelling in spellings if _is_cell_unit(spelling, is_alone=len(spellings) == 1)
    ]
    has_unit = found["unit"].is_in(known).fill_null(False)
    nothing = others.clear(len(others))
    whole = nothing.zip_with(others.str.to_lowercase().is_in(BLANKS), others)
    return (
        cells.scatter(rows, found["number"].zip_with(has_unit, whole)),
        units.scatter(rows, found["unit"].str.strip_chars().zip_with(has_unit, nothing)),
    )


def _is_cell_unit(suffix: str, is_alone: bool) -> bool:
    """Whether a suffix is a unit, as in `5 wt%` in every cell, and not a label (`1A`, `1B`)."""
    if is_unit(suffix):
        return is_alone or not re.fullmatch("[A-Ja-j]", suffix)
    return is_alone and bool(re.fullmatch(r"\s[^\W\d]\S{0,9}", suffix))


def could_share_unit(bare: Floats, default: str | None, others: Floats, unit: str) -> np.ndarray:
    """Which `bare` numbers may be meant in another unit than `default`, beside `others` in `unit`.

    Beside 300 nm, a bare 100 may well be in nm. A bare 0.5 lies closer to it if it is in µm.
    """
    if default is None:
        return bare != 0
    if same_unit(unit, default):  # but 0.15 beside 16 % is a fraction
        fractions = same_unit(unit, "%") and (abs(bare) <= 1).all() and np.median(others) > 2
        return (bare != 0) & fractions
    # Sizes are compared by their ratio, and temperatures in kelvin.
    scale = "K" if convert(0.0, unit, default) else default
    known = abs(convert(others, unit, scale))
    if not known.any():
        return bare != 0
    middle = np.median(np.log(known[known > 0]))
    with np.errstate(divide="ignore"):
        as_default, as_others = (
            abs(np.log(abs(convert(bare, candidate, scale))) - middle)
            for candidate in (default, unit)
        )
    return np.asarray(np.isfinite(as_others) & (as_others <= as_default))


def decimal_marks(numbers: pl.Series) -> set[str]:
    """The marks (point, comma) that some cell clearly uses as a decimal mark."""
    marks = set()
    for mark, grouped in ((",", POINT_GROUPED), (".", COMMA_GROUPED)):
        decimal = numbers.str.contains(rf"^[-+−]?(?:[\d\s]*[{mark}]\d+(?:[eE].*)?|{grouped})$")
        if (decimal & ~could_be_thousands(numbers, mark)).any():
            marks.add(mark)
    return marks


def without_grouping(numbers: pl.Series) -> pl.Series:
    """`1,500` as `1500` beside a cell such as `45,000.5`, and `1.500` beside `45.000,5`."""
    for mark, grouped in ((".", POINT_GROUPED), (",", COMMA_GROUPED)):
        if numbers.str.contains(f"^[-+−]?{grouped}$").any() and mark not in decimal_marks(numbers):
            plain = numbers.str.replace(mark, "", literal=True)
            return plain.zip_with(could_be_thousands(numbers, mark), numbers)
    return numbers


def could_be_thousands(numbers: pl.Series, mark: str) -> pl.Series:
    """Which cells look like `1,500`, with `mark` for the comma."""
    return numbers.str.contains(rf"^[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$").fill_null(False)
