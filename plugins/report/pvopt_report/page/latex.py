"""The input tables as LaTeX that needs only the booktabs and graphicx packages."""

import math
import re
import unicodedata
from collections.abc import Iterator

from pvopt_report import wording
from pvopt_report.page.inputs import InputTable, printed

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "µ": r"$\mu$",
}
_SCRIPTS = {"^": wording.SUPERSCRIPTS, "_": wording.SUBSCRIPTS}
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_CAPITALS = (
    "GAMMA",
    "DELTA",
    "THETA",
    "LAMDA",
    "XI",
    "PI",
    "SIGMA",
    "UPSILON",
    "PHI",
    "PSI",
    "OMEGA",
)
_MOST_COLUMNS = 5
_LETTERS_ACROSS = 72
"""About what fits the text width of an article."""


def _letter(letter: str) -> str:
    if greek := _GREEK.fullmatch(unicodedata.name(letter, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        if greek[1] == "SMALL" and name != "omicron":
            return f"$\\{name}$"
        if greek[2] in _CAPITALS:
            return f"$\\{name.capitalize()}$"
    return _ESCAPES.get(letter, letter if letter.isprintable() else " ")


def escaped(words: str) -> str:
    """Text that LaTeX prints as it stands, with superscripts and subscripts in math mode."""
    latex = "".join(map(_letter, words))
    for mark, table in _SCRIPTS.items():
        plain = {raised: digit for digit, raised in table.items()}
        runs = re.split(f"([{''.join(map(chr, plain))}]+)", latex)
        runs[1::2] = [f"${mark}{{{run.translate(plain)}}}$" for run in runs[1::2]]
        latex = "".join(runs)
    return latex


def _table(caption: str, rows: list[list[str]]) -> str:
    header, *body = (" & ".join(escaped(cell or "–") for cell in row) + r" \\" for row in rows)
    tabular = [
        rf"\begin{{tabular}}{{l{'c' * (len(rows[0]) - 1)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True)) > _LETTERS_ACROSS:
        tabular = [r"\resizebox{\linewidth}{!}{%", *tabular[:-1], tabular[-1] + "}"]
    opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{escaped(caption)}}}\smallskip"]
    return "\n".join([*opening, *tabular, r"\end{table}"])


def _parts(table: InputTable) -> Iterator[str]:
    """A table with many columns would be too small to read, so it is split."""
    rows = [[wording.formula(name) for name in table.header], *table.as_text(printed)]
    count = len(table.header) - 1
    width = math.ceil(count / math.ceil(count / _MOST_COLUMNS))
    for start in range(1, count + 1, width):
        caption = table.caption + " Continued." * (start > 1)
        yield _table(caption, [[row[0], *row[start : start + width]] for row in rows])


def as_latex(tables: list[InputTable]) -> str:
    """A file to `\\input`."""
    parts = [part for table in tables for part in _parts(table)]
    return "\n\n".join([r"% Needs \usepackage{booktabs,graphicx}", *parts]) + "\n"
