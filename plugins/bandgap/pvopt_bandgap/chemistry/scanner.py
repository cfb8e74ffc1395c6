"""Count the atoms of plain formulas, compiled because parsing is most of the cost of featurising.

A plain formula is ASCII: symbols and brackets, each with an optional decimal amount. `*` joins
adducts, which may start with a coefficient. `formulas.py` rewrites every other spelling as that.
"""

from typing import Any, NamedTuple

import numpy as np

import pvopt_core as pv
from pvopt_bandgap.chemistry.elements import SYMBOLS
from pvopt_core.caching import cached_jit

_END, _SPACE, _ADDUCT, _POINT, _ZERO, _NINE, _LOWER_A, _LOWER_Z = b"\n *.09az"
_ELEMENTS = len(SYMBOLS)

_BY_LETTERS = np.full((128, 128), -1)
_CLOSER = np.zeros(128, np.uint8)
_CLOSER[list(b"([{")] = list(b")]}")
for _element, _symbol in enumerate(SYMBOLS):
    _BY_LETTERS[tuple(_symbol.encode().ljust(2, b"\0"))] = _element


class Atoms(NamedTuple):
    """Formula i holds `elements[starts[i]:starts[i + 1]]`, in rising order, in these `amounts`."""

    starts: np.ndarray
    elements: np.ndarray
    amounts: pv.Floats


class UnreadableError(Exception):
    """The formula in `row` cannot be read from `position` on."""

    def __init__(self, row: int, position: int) -> None:
        self.row, self.position = row, position


def scan(formulas: list[str]) -> Atoms:
    """The atoms of plain formulas. An element whose amount is zero is left out."""
    text = np.frombuffer("\n".join([*formulas, ""]).encode("ascii", "replace"), np.uint8)
    atoms = Atoms(np.zeros(len(formulas) + 1, int), np.empty(len(text), int), np.empty(len(text)))
    row, position = _scan(text, _BY_LETTERS, _CLOSER, *atoms)
    if row >= 0:
        raise UnreadableError(row, position)
    return atoms


@cached_jit()
def _amount(text: Any, at: int) -> tuple[float, int]:
    """The number at `at`, or 1 if there is none, and the position after it."""
    while text[at] == _SPACE:
        at += 1
    if text[at] == _ZERO and _ZERO <= text[at + 1] <= _NINE:
        return 1.0, at  # as in Ti02, a misprint that the caller then reports
    first, digits, scale = at, 0.0, 0.0
    while True:
        if _ZERO <= text[at] <= _NINE:
            digits, scale = 10 * digits + (text[at] - _ZERO), 10 * scale
        elif text[at] == _POINT and scale == 0 and _ZERO <= text[at + 1] <= _NINE:
            scale = 1.0
        else:
            break
        at += 1
    amount = digits / max(scale, 1.0) if at > first else 1.0
    while text[at] == _SPACE:
        at += 1
    return amount, at


@cached_jit(nogil=True)
def _scan(
    text: Any, by_letters: Any, closer: Any, starts: Any, elements: Any, amounts: Any
) -> tuple[int, int]:
    """Fill the last three arrays. Return the row and position of the first fault, or -1 twice."""
    totals = np.zeros(_ELEMENTS)
    open_brackets = np.empty((len(text), 2), np.int64)  # the closer, and the group's first atom
    at = 0
    for row in range(len(starts) - 1):
        line_start, depth = at, 0
        count = part_start = starts[row]
        coefficient, at = _amount(text, at)
        while True:
            letter = text[at]
            second = text[at + 1] if letter != _END else 0
            second = second if _LOWER_A <= second <= _LOWER_Z else 0
            if by_letters[letter, second] >= 0:
                amount, at = _amount(text, at + (2 if second else 1))
                elements[count], amounts[count] = by_letters[letter, second], coefficient * amount
                count += 1
            elif closer[letter]:
                open_brackets[depth, 0], open_brackets[depth, 1] = closer[letter], count
                depth, at = depth + 1, at + 1
            elif letter == _SPACE:
                at += 1
            elif (
                depth
                and letter == open_brackets[depth - 1, 0]
                and count > open_brackets[depth - 1, 1]
            ):
                amount, at = _amount(text, at + 1)
                depth -= 1
                for atom in range(open_brackets[depth, 1], count):
                    amounts[atom] *= amount
            elif depth or count == part_start or (letter != _ADDUCT and letter != _END):
                return row, at - line_start
            elif letter == _ADDUCT:
                coefficient, at = _amount(text, at + 1)
                part_start = count
            else:
                break
        for atom in range(starts[row], count):
            totals[elements[atom]] += amounts[atom]
        count = starts[row]
        for element in range(_ELEMENTS):
            if totals[element] != 0:
                elements[count], amounts[count], totals[element] = element, totals[element], 0.0
                count += 1
        starts[row + 1], at = count, at + 1
    return -1, -1
