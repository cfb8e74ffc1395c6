"""Weighted sums such as `A.thickness + 2 * B.thickness`. They are parsed, never run as code."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pvopt_core.errors import PvoptError
from pvopt_core.files.units import parse_quantity

MAX_LENGTH = 2000
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LENGTH_UNIT = "(?:nm|um|µm|μm|mm|cm)"
_FACTOR = re.compile(rf"({_NUMBER})\s*\*\s*")
_CONSTANT = re.compile(rf"{_NUMBER}\s*{_LENGTH_UNIT}?")
_SCALED = re.compile(rf"(.*?)\s*([*/])\s*({_NUMBER})")


@dataclass(frozen=True)
class Linear:
    """`constant + Σ weight × name`."""

    weights: dict[str, float] = field(default_factory=dict)
    constant: float = 0.0

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return self.constant + self.change(values)

    def change(self, values: Mapping[str, Any]) -> Any:
        """The sum without its constant, which also turns the names' derivatives into its own."""
        return sum(weight * values[name] for name, weight in self.weights.items())

    def plus(self, other: "Linear", factor: float = 1.0) -> "Linear":
        """`self + factor × other`."""
        weights = dict(self.weights)
        for name, weight in other.weights.items():
            weights[name] = weights.get(name, 0.0) + factor * weight
        return Linear(weights, self.constant + factor * other.constant)


Lookup = Callable[[str], Linear | None]


def has_length(text: str) -> bool:
    """Whether a constant in `text` carries a unit of length."""
    return bool(re.search(rf"\d\s*{_LENGTH_UNIT}\s*($|[-+<>≤≥])", text))


def parse_sum(text: str, lookup: Lookup, explain: Callable[[str], str]) -> Linear:
    """Read a sum. `lookup` gives what a name stands for; `explain` says why it gave None."""
    if len(text) > MAX_LENGTH:
        raise PvoptError(f"is longer than the limit of {MAX_LENGTH} characters.")
    total, rest = Linear(), text.strip()
    if not rest:
        raise PvoptError("a side is empty.")
    while rest:
        sign = -1.0 if rest[0] == "-" else 1.0
        rest = (rest[1:] if rest[0] in "+-" else rest).strip()
        # A layer's name may hold + or -, so a term is the longest stretch that makes sense.
        ends = [*(match.start() for match in re.finditer(r"[-+]", rest)), len(rest)][:8]
        terms = ((end, _term(rest[:end].strip(), lookup)) for end in reversed(ends))
        end, term = next(((end, term) for end, term in terms if term), (0, None))
        if term is None:
            raise PvoptError(
                f"{explain(_FACTOR.sub('', re.split(r' [-+] ', rest)[0]).strip())} "
                "Only sums of numbers and of names times numbers are allowed."
            )
        total, rest = total.plus(term, sign), rest[end:]
    return total


def _term(text: str, lookup: Lookup) -> Linear | None:
    if _CONSTANT.fullmatch(text):
        return Linear(constant=parse_quantity(text, "µm"))
    factor = 1.0
    if match := _FACTOR.match(text):
        factor, text = float(match[1]), text[match.end() :]
    if (match := _SCALED.fullmatch(text)) and float(match[3]):
        factor, text = factor * float(match[3]) ** (1 if match[2] == "*" else -1), match[1]
    named = lookup(text)
    return named and Linear().plus(named, factor)


def parse_inequality(text: str, lookup: Lookup, explain: Callable[[str], str]) -> Linear:
    """Read `a <= b` or `a >= b` as a sum that is positive where it is broken."""
    parts = re.split(r"(<=|>=|≤|≥|<|>)", text)
    if len(parts) != 3:
        raise PvoptError("needs one <= or >=.")
    left, right = (parse_sum(side, lookup, explain) for side in parts[::2])
    return left.plus(right, -1) if parts[1][0] in "<≤" else right.plus(left, -1)
