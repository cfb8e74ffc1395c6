"""Find a table's header among titles and notes, for a user who does not name its row."""

import re
from dataclasses import dataclass
from itertools import groupby

from pvopt_core.files.cells import BLANKS, FULL_WIDTH
from pvopt_core.files.text import NUMBER
from pvopt_core.files.units import has_unit, is_unit

Row = tuple[str | None, ...]

_NUMBER_OR_ERROR = re.compile(rf"{NUMBER}|#[A-Z/0]+[!?]|#N/A")
_MALFORMED_NUMBER = re.compile(r"\d[.,．]\d+$|^[~<>≈]? ?\d|^-?inf$")
_NO_NAME = (*BLANKS, "none", "flatband")
_NO_UNIT = ("-", "–", "[-]", "(-)", "[]", "()")


@dataclass
class _Block:
    """Consecutive rows with numbers, and the row of text that is their header."""

    top: int
    header: Row
    columns: set[int]
    length: int

    def continues_into(self, later: "_Block") -> bool:
        """Whether `later` is more of this table, under a repeated header or a row of words."""
        if not self.columns >= later.columns:
            return False
        extra = len(self.columns - later.columns)
        if self.header == later.header or width(self.header) > width(later.header) + extra:
            return True
        # Notes such as "Voc, 0.95" have labels in front, where a table of numbers has none.
        same_start = 0 in self.columns or self.header[0] == later.header[0]
        return not extra and self.length > 2 and same_start


def width(row: Row) -> int:
    """How many cells are filled."""
    return len(row) - row.count(None)


def numeric_columns(rows: list[Row]) -> set[int]:
    """The places of the columns that have a number in any of these rows."""

    def is_number(cell: str) -> bool:
        return bool(_NUMBER_OR_ERROR.fullmatch(cell)) or (has_unit(cell) and not is_unit(cell))

    columns = enumerate(zip(*rows, strict=True))
    return {place for place, cells in columns if any(map(is_number, filter(None, cells)))}


def holds_table(head: list[Row]) -> bool:
    """Whether rows have numbers under a header, or are mostly numbers or single words."""
    rows = [row for row in head if any(row)]
    others = [row for row in rows if not numeric_columns([row])]
    words = sum(not any(" " in cell for cell in row if cell) for row in others[1:])
    is_list = len(rows) > 1 and (2 * len(others) < len(rows) or 2 * words >= len(rows))
    return is_list or bool(_blocks(rows))


def find_header(head: list[Row]) -> int | None:
    """The row that heads the largest block of numbers. Smaller blocks above it are notes."""
    if blocks := _blocks(head):
        largest = max(
            blocks, key=lambda block: (len(block.columns) * block.length, width(block.header))
        )
        return next(block.top for block in blocks if block.continues_into(largest))
    # A table of words starts at its widest row.
    widest = max(range(len(head)), key=lambda row: width(head[row]))
    return None if numeric_columns(head[: widest + 1]) else widest


def other_header(head: list[Row], top: int) -> int | None:
    """The header of another table above row `top`, which is more than a list of settings."""
    above = _blocks(head[:top])
    return next((block.top for block in above if len(block.columns) > 1), None)


def notes_above(head: list[Row]) -> int:
    """How many single cells of text stand above several columns of numbers that have no header."""
    first = next((at for at, row in enumerate(head) if width(row) > 1), 0)
    return 0 if numeric_columns(head[:first]) else first


def _is_setting(row: Row) -> bool:
    """Whether a row is a single note such as `Area: 0.1 cm2`."""
    return width(row) == 1 and bool(re.search("[:=]", row[0] or ""))


def _blocks(head: list[Row]) -> list[_Block]:
    blocks: list[_Block] = []
    above: list[int] = []
    for numeric, group in groupby(range(len(head)), lambda row: bool(numeric_columns([head[row]]))):
        rows = list(group)
        if not numeric:
            above = rows
            continue
        columns = numeric_columns([head[row] for row in rows])
        if (top := _best_header(head, above, columns)) is not None:
            blocks.append(_Block(top, head[top], columns, len(rows)))
        elif blocks:
            blocks[-1].columns |= columns
            blocks[-1].length += len(rows)
    return blocks


def _best_header(head: list[Row], rows: list[int], numeric: set[int]) -> int | None:
    """Of these rows of text, the one that names most of the `numeric` columns, and at least half.

    A title is narrower, and a design that changes no number names none of them.
    """
    ranks = []
    for row in rows:
        named = sum((head[row][column] or "").lower() not in _NO_NAME for column in numeric)
        holds_units = row > rows[0] and _is_unit_row(head[row], head[row - 1], numeric)
        is_note = holds_units or (len(numeric) > 1 and _is_setting(head[row]))
        if 2 * named >= len(numeric) and not is_note:
            is_data = any(_MALFORMED_NUMBER.search(head[row][column] or "") for column in numeric)
            ranks.append((named, width(head[row]), not is_data, row))
    return max(ranks)[-1] if ranks else None


def _is_unit_row(row: Row, names: Row, numeric: set[int]) -> bool:
    """Whether a row holds units for the `numeric` columns, under their names."""
    cells = [cell for at in numeric if (cell := row[at]) and cell not in _NO_UNIT]
    units = [
        cell for cell in cells if is_unit(cell.strip("[]")) or cell[0] + cell[-1] in ("[]", "()")
    ]
    named = all(name or not cell for name, cell in zip(names, row, strict=True))
    only_dashes = width(names) > 1 and set(row) <= {None, *_NO_UNIT}
    is_most = bool(units) and 2 * len(units) >= len(cells)
    return named and (only_dashes or is_most) and not numeric_columns([row])


def with_units(head: list[Row], top: int) -> tuple[int, Row]:
    """The first row of data, and the header with any row of units under it joined on."""
    typed = (name and re.sub(r"^# (?=\w)", "", name.translate(FULL_WIDTH)) for name in head[top])
    names = tuple(name and " ".join(name.split()) for name in typed)
    units = head[top + 1] if top + 1 < len(head) else None
    if not units or not _is_unit_row(units, names, numeric_columns(head[top + 2 :])):
        return top + 1, names
    bare = (re.sub(r"^\[(.*)\]$|^\((.*)\)$|^(?i:units?:?)$", r"\1\2", unit or "") for unit in units)
    return top + 2, tuple(
        f"{name} ({unit})" if unit and unit not in _NO_UNIT else name
        for name, unit in zip(names, bare, strict=True)
    )


def with_spaced_names_split(head: list[Row]) -> list[Row]:
    """Split lines such as `V (V)  J (mA/cm2)` that stand just above several columns of numbers."""
    result = list(head)
    for index, row in enumerate(head):
        if width(row) != 1 or not row[0] or _is_setting(row):
            continue
        below = (len(numeric_columns([row])) for row in head[index + 1 : index + 3])
        if names := _spaced_names(row[0].lstrip("# "), max(below, default=0)):
            result[index] = (*names, *row[len(names) :])
    return result


def _spaced_names(line: str, count: int) -> list[str]:
    """A line as `count` names, or as fewer if wide gaps separate them. Empty if it is a note."""
    if 1 < len(names := re.split(r"\s{2,}", line)) <= count:
        return names
    after_units, before_words = r"(?<=[)\]])\s+", r"\s+(?![(\[\s])"
    splits = (re.split(gap, line) for gap in (after_units, before_words))
    return next((names for names in splits if len(names) == count > 1), [])
