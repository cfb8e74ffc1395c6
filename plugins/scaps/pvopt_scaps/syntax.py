"""The syntax that SCAPS's input files share: sections of `key : value` lines.

Numbers are handled as decimals, so that a change of units adds no rounding error.
"""

import math
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, TypeVar

import pvopt_core as pv

T = TypeVar("T")

NUMBER = re.compile(r"[-+]?(\d{1,400}([.,]\d{0,400})?|[.,]\d{1,400})([eE][-+]?\d{1,3})?")


def exact(value: float) -> Decimal:
    """The shortest decimal that converts back to the same float."""
    return Decimal(repr(float(value)))


def format_number(value: float | Decimal, exponent: int = 0) -> str:
    """`value` × 10^`exponent`, with all its digits."""
    digits = (value if isinstance(value, Decimal) else exact(value)).scaleb(exponent).normalize()
    mantissa, _, power = f"{digits:e}".partition("e")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}e{int(power):+03d}"


def leading_numbers(words: Iterable[str]) -> list[Decimal]:
    """The numbers that come before the first other word."""
    numbers = []
    for word in words:
        if not NUMBER.fullmatch(word):
            break
        numbers.append(Decimal(word.replace(",", ".")))
    return numbers


def unsupported(feature: str) -> pv.PvoptError:
    """The error for physics that only the SCAPS program models."""
    return pv.PvoptError(
        f"pvopt does not model {feature}. Turn it off, or run this file in the SCAPS program."
    )


class Entry(NamedTuple):
    """One `key : value` line."""

    key: str
    value: str
    line: int

    @property
    def place(self) -> str:
        """Name the line for a message."""
        return f"line {self.line}: {self.key[:80]}"

    @property
    def label(self) -> str:
        """The unit that follows the numbers, without any remark."""
        words = re.split(r"[(;>]", self.value)[0].replace("[", " [").split()
        return " ".join(words[len(leading_numbers(words)) :])

    def fault(self, cause: object) -> pv.PvoptError:
        """An error that names this line."""
        return pv.PvoptError(f"{self.place}: {cause}")

    def numbers(self, counts: Container[int] = (1,)) -> list[Decimal]:
        """The numbers before the unit or remark. There must be one of `counts` of them."""
        numbers = leading_numbers(re.split(r"[\[(;>]", self.value)[0].split())
        if len(numbers) not in counts or not all(map(math.isfinite, numbers)):
            wanted = "a row of nine numbers" if 9 in counts else "one number"
            raise self.fault(f'needs {wanted}, but has "{" ".join(self.value.split())[:120]}".')
        return numbers

    def choice(self, choices: Mapping[str, T]) -> T:
        """What the value stands for, in any letter case and without its remark."""
        word = " ".join(re.split(r"[\[(;>]", self.value)[0].lower().split()).removeprefix("+")
        for name, meaning in choices.items():
            if name.lower() == word:
                return meaning
        raise self.fault(f'is "{word[:60]}", but must be one of: {", ".join(choices)}.')


@dataclass
class Section:
    """The lines under one title. It records which were read, so that none is overlooked."""

    title: str
    line: int
    entries: list[Entry] = field(default_factory=list)
    _asked: set[int] = field(default_factory=set)

    def matching(self, pattern: str) -> list[Entry]:
        """The entries whose key matches a regular expression, in any letter case."""
        key = re.compile(pattern, re.IGNORECASE)
        found = [entry for entry in self.entries if key.fullmatch(entry.key)]
        self._asked.update(entry.line for entry in found)
        return found

    def get(self, key: str) -> Entry | None:
        """The one entry with this key, which may end in a suffix such as `(uniform)`."""
        found = self.matching(re.escape(key) + r"( ?\((uniform|x|y)\))?")
        if len(found) > 1:
            raise found[1].fault(f"is already given on line {found[0].line}.")
        return found[0] if found else None

    def need(self, key: str) -> Entry:
        """An entry that has no default."""
        if entry := self.get(key):
            return entry
        raise pv.PvoptError(f'line {self.line}: this {self.title} section has no "{key}" line.')

    def number(self, key: str, default: T, exponent: int = 0) -> float | T:
        """A number × 10^`exponent`, or `default` if its line is absent."""
        entry = self.get(key)
        return float(entry.numbers()[0].scaleb(exponent)) if entry else default

    def switch(self, key: str, default: bool = False) -> bool:
        """A line that is 0 or 1."""
        entry = self.get(key)
        return entry.choice({"0": False, "1": True}) if entry else default

    def unread(self) -> list[Entry]:
        """The entries that have not been read."""
        return [entry for entry in self.entries if entry.line not in self._asked]


def split_sections(
    lines: Iterable[tuple[int, str]], titles: Container[str], first: str
) -> list[Section]:
    """Group numbered lines under their titles. Those before any title go under `first`."""
    sections = [Section(first, 1)]
    for number, line in lines:
        key, colon, value = line.partition(":")
        key = " ".join(key.split())
        if not colon and key.lower() in titles:
            sections.append(Section(key.lower(), number))
        elif key and not key.startswith(">"):
            sections[-1].entries.append(Entry(key, value.strip(), number))
    return sections
