"""Units as people type them, converted by pint.

The text is first reduced to symbols with small powers. pint would evaluate `9**9**9`, and read
`pin` as pico-inch or `cm-3` as a subtraction. It is slow to import, so it loads only to convert.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from pvopt_core.errors import PvoptError
from pvopt_core.files.text import NUMBER, parse_number

Powers = tuple[tuple[str, int], ...]
"""A unit as pint's symbols, each with its power."""

_LONGEST = 40
_PLAIN = str.maketrans("µμ⁰¹²³⁴⁵⁶⁷⁸⁹⁻−–º˚·⋅∙•×", "uu0123456789---°°*****", "{}$")
# These may be run together, as in Wm-2, mAcm-2 or Vs. A longer one comes before its parts.
_SYMBOL = r"[umkM]?ohm|[mk]?eV|[pnumck]?m(?![AVW]|eV|ohm)|[umk]?V|[pnum]?A|[numkM]?W|[fpnu]?s|K"
_BY_LOWER_CASE = {
    symbol.lower(): symbol
    for symbol in ("eV", "meV", "V", "mV", "A", "mA", "uA", "W", "mW", "uW", "kW", "K")
}
_WORD = r"ms|[num]?S|[kM]?Hz|min|h|rpm|[um]?(g|L|mol)|m?M|[hk]?Pa|m?bar|m?torr|lx|ppm"
_SPELLINGS = {
    r"%|percent|pct": "percent",
    r"suns?": "sun",
    r"(°|deg(rees?)?)?(c|celsius)|℃": "degC",
    r"(°|deg)f|fahrenheit": "degF",
    r"°k|kelvins?": "K",
    r"å|angstroms?|ångströms?": "angstrom",
    r"microns?|micromet(er|re)s?": "um",
    r"nanomet(er|re)s?": "nm",
    r"volts?": "V",
    r"millivolts?": "mV",
    r"amps?|amperes?": "A",
    r"milliamps?|milliamperes?": "mA",
    r"watts?": "W",
    r"sec": "s",
    r"torr": "torr",
    r"lux": "lx",
}
_TOKEN = re.compile(
    r"(?P<word>[^\W\d_]+|°[a-zA-Z]+|%|℃)(\^?(?P<power>[-+]?[1-6])|\^\((?P<inner>[-+]?[1-6])\))?"
    r"(?!\d)|(?P<mark>[/()])|[ *.-](?!\d)"
)
_NANOMETRES = {"nm": 1, "um": 1e3, "mm": 1e6, "cm": 1e7}


def _symbols(word: str, any_case: bool) -> list[str]:
    """pint's symbols for a run of letters; empty if it is no unit."""
    for spelling, symbol in _SPELLINGS.items():
        if re.fullmatch(spelling, word, re.IGNORECASE):
            return [symbol]
    if any_case:
        symbol = "|".join(["k?ohm", *_BY_LOWER_CASE, "[numc]?m", "s"])
        found = re.findall(symbol, word := word.lower())
    else:
        found = [word] if re.fullmatch(_WORD, word) else re.findall(_SYMBOL, word)
    if "".join(found) != word or len(set(found)) < len(found):
        return []
    return [_BY_LOWER_CASE.get(spelling, spelling) for spelling in found]


def _parse(text: str, any_case: bool) -> Powers | None:
    """Parse a unit. All after a slash divides, as in cm2/Vs, up to the closing bracket."""
    found: Counter[str] = Counter()
    outer_signs, sign, end = [1], 1, 0
    while end < len(text):
        if not (token := _TOKEN.match(text, end)):
            return None
        end = token.end()
        if token["mark"] == "/":
            sign = -outer_signs[-1]
        elif token["mark"] == "(":
            outer_signs.append(sign)
        elif token["mark"] == ")":
            if len(outer_signs) == 1:
                return None
            sign = outer_signs.pop()
        elif token["word"]:
            symbols = _symbols(token["word"], any_case)
            if not symbols or (any_case and len(symbols) > 1 and text.isalpha()):
                return None
            found.update(dict.fromkeys(symbols[:-1], sign))
            found[symbols[-1]] += sign * int(token["power"] or token["inner"] or 1)
    return tuple(found.items()) if found and len(outer_signs) == 1 else None


@lru_cache(maxsize=1024)
def powers(unit: str) -> Powers | None:
    """The symbols of a unit in their written order; None if the text is no unit."""
    if len(unit) > _LONGEST:
        return None
    text = " ".join(unit.replace("**", "^").translate(_PLAIN).split())
    if not text:
        return ()
    # Letter case separates mW from MW. It is ignored only if parsing fails and M is unambiguous.
    any_case = "M" not in text or ((text.isupper() or text.istitle()) and "MOHM" not in text)
    text = re.sub(r"(?i)ohms?|Ω", "ohm", text)
    text = re.sub(r"(?i)\bper\b|^[1#] ?/", "/", text)
    text = re.sub(r"(?i)(°|\bdeg|\bdegrees?)\.? ", r"\1", text)
    return _parse(text, False) or (_parse(text, True) if any_case else None)


def is_unit(text: str) -> bool:
    """Whether the text is a unit and nothing else."""
    return bool(powers(text))


def same_unit(one: str, other: str) -> bool:
    """Whether two texts spell one unit, as `cm-3` and `1/cm³` do."""
    first, second = powers(one), powers(other)
    return one == other or (first is not None and second is not None and set(first) == set(second))


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("sun = [sunlight]")  # a multiple of any spectrum, so not a power
    return registry


@lru_cache(maxsize=1024)
def _scale_and_offset(unit: str, wanted: str) -> tuple[float, float] | None:
    if same_unit(unit, wanted):
        return 1.0, 0.0
    old, new = powers(unit), powers(wanted)
    if old is None or new is None:
        return None
    lengths = [
        _NANOMETRES.get(unit[0][0], 0) for unit in (old, new) if len(unit) == 1 == unit[0][1]
    ]
    if len(lengths) == 2 and all(lengths):  # as in nearly every device file
        return lengths[0] / lengths[1], 0.0
    registry = _registry()
    source, target = (
        registry.parse_units("*".join(f"{symbol}**{power}" for symbol, power in unit))
        for unit in (old, new)
    )
    if source.dimensionality != target.dimensionality:
        return None
    offset, far = (registry.convert(number, source, target) for number in (0.0, 1e6))
    return float(f"{(far - offset) / 1e6:.13g}"), float(f"{offset:.13g}")


def first_fitting(unit: str, wanted: Iterable[str]) -> str | None:
    """The first of `wanted` that `unit` can be converted to."""
    ordered = sorted(wanted, key=lambda candidate: not same_unit(unit, candidate))
    return next((candidate for candidate in ordered if _scale_and_offset(unit, candidate)), None)


def convert(values: Any, unit: str, wanted: str) -> Any:
    """A number or an array in `unit`, in the unit `wanted`. The unit `""` is a plain number."""
    if not (found := _scale_and_offset(unit, wanted)):
        if powers(unit) is None:
            raise PvoptError(f'the unit "{unit[:_LONGEST]}" is not known.')
        raise PvoptError(f'"{unit}" cannot be converted to {wanted or "a plain number"}.')
    scale, offset = found
    divisor = float(f"{1 / scale:.13g}")
    # 300 / 1000 is the same number as 0.3, which 300 * 0.001 need not be.
    return (values / divisor if divisor.is_integer() else values * scale) + offset


def split_quantity(text: str) -> tuple[str, str]:
    """The number and the unit of a typed quantity, as texts. A bare number has an empty unit."""
    match = re.fullmatch(rf"({NUMBER})\s*([^\d\s.,].*|1/.+)", text.strip()[:200])
    if not match or re.fullmatch(NUMBER, text.strip()[:200]):
        return text, ""
    return match[1], match[2]


def has_unit(text: str) -> bool:
    """Whether the text is a number followed by a unit, as `500nm` is."""
    return is_unit(split_quantity(text)[1])


def parse_quantity(text: str, unit: str) -> float:
    """Convert text such as `500 nm`, `25 °C` or `14.6%` to `unit`. A bare number is kept."""
    number, typed = split_quantity(text)
    if not typed:
        return parse_number(text)
    if powers(typed) is None and typed != unit:
        raise PvoptError(f'"{text.strip()[:_LONGEST]}" is not a number with a known unit.')
    return float(f"{convert(parse_number(number), typed, unit):.15g}")
