"""Recognise a unit in a column's header, however it is spelt."""

import re
from collections.abc import Iterable

_SYMBOL = r"(photons?|sr|ev|mv|[kmun]?w|[cmun]?m|[mun]?a)-?(\d?)"
_PLAIN = str.maketrans("µμ²¹⁻−", "uu21--", "^")


def _symbols(text: str) -> list[str]:
    """The unit symbols with their powers. Their signs are spelt too many ways to keep."""
    words = re.findall(r"[a-z][a-z]*(?:-?\d[a-z]*)*", text.lower().translate(_PLAIN))
    return sorted(
        symbol + power.replace("1", "")
        for word in words
        if re.fullmatch(f"(?:{_SYMBOL})+", word[:20]) and not re.match(r"am[01]|am$", word)
        for symbol, power in re.findall(_SYMBOL, word)
    )


def unit_in(text: str, known: Iterable[str]) -> str | None:
    """The one of `known`, such as `w/m2/nm`, that has exactly the symbols in `text`."""
    symbols, plain = _symbols(text), text.lower().translate(_PLAIN)
    if re.search(r"(?<![\d.])(10|[\d.]+e[-+]?\d)", plain):  # a factor, as in 10^4 cm-1
        return None
    inverse = re.search(r"/|m-1|per", plain)
    matches = (it for it in known if _symbols(it) == symbols and (inverse or it[0] != "1"))
    return next(matches, None)


def is_unit(cell: str) -> bool:
    """Whether a cell holds a unit and nothing else, or a dash for none."""
    plain = cell.lower().translate(_PLAIN).strip("()[]")
    return len(plain) < 20 and bool(re.fullmatch(rf"[-%vk]|(1/)?({_SYMBOL}[/ *]?)+", plain))
