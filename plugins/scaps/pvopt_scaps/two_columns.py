"""The text of a two-column file. As in SCAPS, a line without two numbers is a comment."""

import re
from decimal import Decimal
from typing import NamedTuple

import pvopt_core as pv
from pvopt_scaps.syntax import leading_numbers

_SPACED_THOUSANDS = re.compile(r"(?<![\d.,eE+-])\d{1,3}[ \u00a0\u202f]\d{3}(?!\d)")
_LOST_CELL = re.compile(
    r"(?i)\s*(nan|[-+]?inf\w*|n/?a|#[^\s;]+[!?A]|[a-z.~]+ ?[\d.,]+|\d[^\s;]*)[\t;][\d.,e+-]+\s*"
)
_MARKS = ' \t>/#"'  # that start a comment, or quote it
_AXIS = re.compile(r"(?i)\b(lambda|wavelength|x|position)\b")


class TwoColumns(NamedTuple):
    """Rows in rising order of the axis."""

    axis: list[float]
    values: list[Decimal]
    header: str
    """The line above the numbers if it names the axis; otherwise empty."""


def read_two_columns(text: str) -> TwoColumns:
    """Read the rows. A line that looks like a damaged row is refused."""
    typed: dict[int, list[str]] = {}
    above = ""
    for number, line in enumerate(text.split("\n"), 1):
        cells = line.strip().rstrip(",").replace('"', "")
        words = re.split(r"\s*[;,]\s+|\s*;|\s+", cells)
        if len(words) == 1 and (cells.count(",") == 1 or "." in cells):
            words = words[0].split(",")
        count = len(leading_numbers(words[:3]))
        looks_like_row = re.match(r"\s*[-+.]?\d" if typed else r"\s*\d[\d.,;eE+-]*\s*$", line)
        if count > 2 and (grouped := _SPACED_THOUSANDS.search(line)):
            raise pv.PvoptError(f'line {number}: "{grouped[0]}" could be one number or two.')
        if count >= 2:
            typed[number] = words[:2]
        elif looks_like_row or _LOST_CELL.fullmatch(line):
            raise pv.PvoptError(f'line {number}: needs two numbers, but has "{line.strip()[:60]}".')
        elif not typed and line.strip():
            above = line.strip(_MARKS)
    if not typed:
        raise pv.PvoptError("has no line with two numbers.")
    _check_thousands(typed)
    titles = [title.strip(_MARKS) for title in re.split(r"[\t;,]", above)]
    is_swapped = len(titles) == 2 and not _AXIS.match(titles[0]) and bool(_AXIS.match(titles[1]))
    rows = [tuple(leading_numbers(words[:: -1 if is_swapped else 1])) for words in typed.values()]
    rows = list(dict.fromkeys(rows if rows[0][0] <= rows[-1][0] else reversed(rows)))
    rows.sort(key=lambda row: row[0])
    axis: list[float] = []
    for position in (float(row[0]) for row in rows):  # a repeated position is a step
        axis.append(axis[-1] + 1e-9 if axis and position <= axis[-1] else position)
    header = above if is_swapped or _AXIS.match(above) else ""
    return TwoColumns(axis, [value for _, value in rows], header)


def _check_thousands(typed: dict[int, list[str]]) -> None:
    """Refuse `1,500` unless other numbers show that commas are decimal, and `1.500` if they do."""
    cells = [(number, word) for number, words in typed.items() for word in words]
    commas, points = (re.compile(rf"[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}") for mark in (",", r"\."))
    has_decimal_commas = any("," in word and not commas.fullmatch(word) for _, word in cells)
    for number, word in cells:
        if (points if has_decimal_commas else commas).fullmatch(word):
            raise pv.PvoptError(
                f'line {number}: "{word}" is ambiguous. Write numbers with decimal points, and '
                "without thousands separators."
            )
