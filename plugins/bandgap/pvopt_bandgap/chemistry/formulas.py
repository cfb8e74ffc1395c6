"""Read chemical formulas as chemists type them."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

import pvopt_core as pv
from pvopt_bandgap.chemistry.elements import INDEX, ORGANIC_CATIONS, SYMBOLS
from pvopt_bandgap.chemistry.scanner import Atoms, UnreadableError, scan

MAX_LENGTH = 500
MAX_AMOUNT = 1e9

_IS_PLAIN = re.compile(rf"(?!.*(?:[MF]A|H2O|\.[A-Z(]))[A-Za-z0-9.()]{{1,{MAX_LENGTH}}}").fullmatch
_TYPOGRAPHY = str.maketrans("₀₁₂₃₄₅₆₇₈₉ₓ⁄·•⋅∙․", "0123456789x/****.")
_ORGANIC = re.compile(r"[MF]A(?![a-wyz])")
_FRACTION = re.compile(r"(?<![0-9.])(?:([0-9]+)/([1-9][0-9]*)|[¼-¾⅐-⅞])(?![0-9]|\.[0-9])")
_SITE_MARK = re.compile(r"/(?![0-9])")
# Al0·3Ga0·7As has raised decimal points, and CuSO4.5H2O could hold 4.5 oxygen atoms.
_AMBIGUOUS_DOT = re.compile(r"(?<![0-9.])0\*|^[^*]*\.[0-9]+ ?\(?H2O\)? ?$")

Amounts = dict[str, float]


class Composition(NamedTuple):
    """Rows of the element tables, in rising order, and their atomic fractions."""

    elements: tuple[int, ...]
    fractions: tuple[float, ...]


def parse_formula(formula: str) -> Amounts:
    """The amount of each element in a formula, such as `Cs0.05(FA0.83MA0.17)0.95PbI3`.

    Slashes name the sites of a double perovskite, as in `GaSr/NbSn/O6`.
    """
    (_, end), elements, amounts = _read([formula])
    pairs = zip(elements[:end].tolist(), amounts[:end].tolist(), strict=True)
    return {SYMBOLS[element]: amount for element, amount in pairs}


def site_amounts(formula: str) -> list[Amounts]:
    """The content of each part between slashes."""
    return [parse_formula(part) for part in _SITE_MARK.split(formula)]


@lru_cache(maxsize=2**14)
def composition(formula: str) -> Composition:
    """A formula's elements and fractions, whatever its order and scale."""
    amounts = parse_formula(formula)
    total = sum(amounts.values())
    fractions = tuple(amount / total for amount in amounts.values())
    return Composition(tuple(INDEX[symbol] for symbol in amounts), fractions)


def composition_groups(formulas: Sequence[str]) -> np.ndarray:
    """A number for each formula, shared by those of one composition."""
    numbers: dict[object, int] = {}
    keys = ((item.elements, *np.round(item.fractions, 8)) for item in map(composition, formulas))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def blocks(
    formulas: Sequence[str], size: int
) -> Iterator[tuple[np.ndarray, np.ndarray, pv.Floats]]:
    """Up to `size` formulas with equally many elements: their rows, elements and fractions."""
    starts, elements, amounts = _read(list(formulas))
    counts = np.diff(starts)
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        for rows in np.split(alike, range(size, len(alike), size)):
            atoms = starts[rows, None] + np.arange(count)
            yield rows, elements[atoms], amounts[atoms] / amounts[atoms].sum(axis=1, keepdims=True)


def _read(formulas: list[str]) -> Atoms:
    plain = [formula if _IS_PLAIN(formula) else _rewritten(formula) for formula in formulas]
    try:
        starts, _, amounts = atoms = scan(plain)
    except UnreadableError as fault:
        raise _error(formulas[fault.row], _cause(plain[fault.row], fault.position)) from None
    is_empty, is_huge = starts[1:] == starts[:-1], ~(amounts[: starts[-1]] < MAX_AMOUNT)
    if is_empty.any():
        raise _error(formulas[is_empty.argmax()], "every amount is zero.")
    if is_huge.any():
        row = np.searchsorted(starts, is_huge.argmax(), "right") - 1
        raise _error(formulas[row], f"an amount is over the limit of {MAX_AMOUNT:g}.")
    return atoms


def _rewritten(formula: str) -> str:
    """A formula in the plain spelling that the scanner reads."""
    if len(formula) > MAX_LENGTH:
        raise _error(formula, f"is longer than the limit of {MAX_LENGTH} characters.")
    text = re.sub(r"\s+", " ", formula.translate(_TYPOGRAPHY))
    text = re.sub(r"(?<=[0-9]),(?=[0-9])", ".", text)
    text = re.sub(r"\.(?= ?[A-Z(\[])", "*", text)
    if _AMBIGUOUS_DOT.search(text):
        raise _error(formula, "its dot is ambiguous. Write 0.5, but CuSO4·5H2O or CuSO4*5H2O.")
    text = _FRACTION.sub(_decimal, text)
    if len(sites := _SITE_MARK.split(text)) > 1:
        with pv.located(f'formula "{formula}"'):
            # An organic cation fills one site, as any element does.
            a, *rest = (sum(parse_formula(_ORGANIC.sub("K", site)).values()) for site in sites)
        if len(rest) != 2 or not all(map(math.isclose, rest, [a, 3 * a])):
            raise _error(formula, "slashes name a perovskite's sites, as in GaSr/NbSn/O6.")
    return _ORGANIC.sub(lambda name: f"({ORGANIC_CATIONS[name[0]]})", "*".join(sites))


def _decimal(fraction: re.Match[str]) -> str:
    top, bottom = fraction.groups()
    return f"{float(top) / float(bottom) if top else unicodedata.numeric(fraction[0]):.17f}"


def _error(formula: str, cause: str) -> pv.PvoptError:
    return pv.PvoptError(f'formula "{formula[:80]}": {cause}')


def _cause(text: str, position: int) -> str:
    """Why the scanner stopped here."""
    rest = text[position:]
    if not rest or rest[0] in "*)]}":
        is_empty = text[:position].rstrip(" .0123456789")[-1:] in "*([{"
        return (
            "has no element, or a part without one." if is_empty else "its brackets do not match."
        )
    token = re.findall(r"[A-Z][a-z]?|[0-9.]+|.", rest)[0]
    # In "Ga1-x" a sign comes first, and in "Sx" the variable looks like part of a symbol.
    variable = re.match(r"(?:[-+−–±₋₊] ?[0-9.]*|[A-Z])?([xyzδ])", rest)
    if variable and (token[0] in INDEX or not token[0].isupper()):
        return f'"{variable[1]}" stands in place of a number. Give its value.'
    if token.isalpha():
        return f'"{token}" is not an element, MA or FA. Symbols are case-sensitive.'
    hint = " Is a zero typed for the letter O?" if token[0] == "0" else ""
    return f'"{token}" is not expected here.{hint}'
