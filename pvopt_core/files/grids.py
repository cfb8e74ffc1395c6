"""A file's cells as text, before any of them is identified as the header."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from pvopt_core.errors import PvoptError
from pvopt_core.files.cells import SHEET
from pvopt_core.files.text import NUMBER, read_text

MAX_TABLE_BYTES = 1024 * 2**20
MAX_COLUMNS = 2000
HEAD_ROWS = 500
"""The separator and the header are sought among this many rows."""
_LEAST_NUMERIC_LINES = 10


@dataclass(frozen=True)
class Grid:
    """A text file or a sheet: a row for each line, and null for an empty cell."""

    name: str
    cells: pl.DataFrame
    separator: str = SHEET
    widths: tuple[int, ...] = ()
    """How many cells each of a text file's first lines has, empty ones too."""

    def text(self, rows: int | None = None) -> str:
        """The first `rows`, or all, as lines with tabs between their cells."""
        lines = ("\t".join(cell or "" for cell in row) for row in self.cells[:rows].iter_rows())
        return "\n".join(line.rstrip("\t") for line in lines)


def check_width(name: object, width: int) -> None:
    """Refuse a table that has too many columns."""
    if width > MAX_COLUMNS:
        raise PvoptError(f"{name}: has more than the limit of {MAX_COLUMNS} columns.")


def text_grid(path: Path, skipped: int = 0) -> Grid:
    """The cells of a file with commas, semicolons, tabs, bars or spaces between them.

    The first `skipped` lines are known to be notes, which say nothing of the separator.
    """
    text = read_text(path, MAX_TABLE_BYTES)
    if text.startswith("sep=") or "```" in text:
        text = re.sub(r"(?m)\Asep=.$|^```\w*$", "", text)
    separator = _separator(_head(text, skipped)[skipped:])
    if separator == " ":  # lines of text stay whole, since names and notes hold spaces too
        lines = pl.Series([text]).str.split("\n").explode().str.strip_chars()
        tabbed = lines.str.replace_all(r"[ \t]+", "\t")
        text = tabbed.zip_with(lines.str.contains(rf"^{NUMBER}\s"), lines).str.join("\n").item()
        separator = "\t"
    widths = tuple(map(len, csv.reader(_head(text, skipped), delimiter=separator)))
    check_width(path, max(widths, default=0))
    # A full-width first line keeps a short title row from setting the table's width.
    first = separator.join(map(str, range(max(widths, default=0) + 1)))
    cells = pl.read_csv(f"{first}\n{text}".encode(), separator=separator, infer_schema=False)
    return Grid(str(path), cells, separator, widths)


def _head(text: str, skipped: int) -> list[str]:
    return list(islice(io.StringIO(text[: 2**22]), skipped + HEAD_ROWS))


def _separator(head: list[str]) -> str:
    """The first separator that splits the lower lines. Commas come late: they may be decimal."""
    lines = [line.strip(" \n") for line in head if line.strip(" \t\n;,")]
    numeric = [line for line in lines if re.match(r"[-+]?\.?\d", line)]
    body = numeric if len(numeric) > _LEAST_NUMERIC_LINES else lines
    body = body[len(body) // 2 :]
    spaced = [line for line in body if _is_spaced_numbers(line)]
    if 2 * len(spaced) > len(body):
        is_one_name = " " not in re.sub(r"\s*[(\[].*", "", lines[0])
        grouped = all(re.fullmatch(r"\d{1,3}( \d{3})+", line) for line in spaced)
        return "\t" if is_one_name and grouped else " "
    for separator in "\t;|,":
        widths = [len(row) for row in csv.reader(body, delimiter=separator)]
        if 2 * sum(width > 1 for width in widths) > len(widths):
            return separator
    return "\t"


def _is_spaced_numbers(line: str) -> bool:
    words = line.split(" ")
    # In "1,1 000" the comma may also separate two cells.
    has_commas = re.search(r", |,\d{1,3} \d{3}(?!\d|,\d+$)|^\d{1,3} \d{3},", line)
    return (
        len(words) > 1
        and not has_commas
        and all(re.fullmatch(NUMBER, word) for word in words if word)
    )
