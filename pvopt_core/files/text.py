"""Read text files, and the numbers that people type."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pvopt_core.errors import PvoptError

MAX_TEXT_BYTES = 64 * 2**20

_GROUPED = r"[1-9]\d{0,2}(?:[\s'’]\d{3})+(?:[.,]\d+)?"
POINT_GROUPED = r"[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})"
COMMA_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})"
_DIGITS = rf"(?:{_GROUPED}|{POINT_GROUPED}|{COMMA_GROUPED}|\d+(?:[.,]\d*)?|[.,]\d+)"
_POWER_OF_TEN = r"10(?:(?:\^|\*\*)[-+−]?\d+|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
_TIMES = r"\s?[x×*·]\s?"
NUMBER = rf"[-+−–]?(?:{_POWER_OF_TEN}|{_DIGITS}(?:[eE][-+−]?\d+|{_TIMES}{_POWER_OF_TEN})?)"
"""A typed number, for Python's and polars' regular expressions alike."""

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOML_PIECE = re.compile(
    r"#.*|'''(?s:.*?)(?:'{3,5}|\Z)|'.*?(?:'|$)"  # comments and literal strings
    r'|"""(?s:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)'
    rf"|\b(?:name|description|note|source) *= *{_STRING}|{_STRING}(?= ?[=.])|^\[+\w+\..*"
    rf'|(?P<string>{_STRING})|".*|(?P<space>[\xa0\u2000-\u200b\u202f\u3000\ufeff])',
    re.MULTILINE,
)
_DELIBERATE_ESCAPE = r'\\([\\"]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})'
_TOML_HINTS = {
    "[“”„‘’]": ' Use straight quotes (").',
    r'\\"': " Leave out the backslash at the end of a path.",
    r"= *[-+]?\d+,\d": " Write numbers with a decimal point, and no commas.",
    r"= *[-+−]?[\d.]+([eE][-+]?\d+)? *[^\s\d.,#\]}eE]": " Put a number with a unit in quotes.",
}
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+", "^*")


def check_file(path: Path, max_bytes: int) -> None:
    """Refuse a path that is not a file, or is larger than `max_bytes`."""
    if not path.is_file():
        raise PvoptError(f"{path}: {'is not a file' if path.exists() else 'no such file'}.")
    if path.stat().st_size > max_bytes:
        raise PvoptError(f"{path}: is larger than the limit of {max_bytes / 2**20:g} MB.")


def read_text(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with every line ending as `\\n`."""
    from bs4 import UnicodeDammit

    path = Path(path)
    check_file(path, max_bytes)
    # Latin-1 is for the folder names that SCAPS writes in other Windows code pages.
    text = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "cp1252", "latin-1"])
    return (text.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: str | Path) -> dict[str, Any]:
    """The content of a TOML file, which may hold pasted spaces and Windows paths."""
    text = re.sub(r"\A```\w*|\n```\s*\Z", "", read_text(path, 8 * 2**20))
    text = _TOML_PIECE.sub(_repaired, text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        hint = next(
            (advice for pattern, advice in _TOML_HINTS.items() if re.search(pattern, line[:500])),
            "",
        )
        raise PvoptError(f"{path}: is not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise PvoptError(f"{path}: is nested too deeply.") from None


def _repaired(piece: re.Match[str]) -> str:
    """A pasted space as a plain one, and a Windows path with its backslashes doubled.

    TOML would put a new line and a tab into "data\\new\\table.csv", which is wrong in a path.
    """
    if piece["space"]:
        return " "
    if piece["string"] and "\\" in re.sub(_DELIBERATE_ESCAPE, "", piece["string"]):
        return piece["string"].replace("\\", "\\\\")
    return piece[0]


def parse_number(text: str) -> float:
    """A typed number, such as `1,5`, `1 500` or `2×10¹⁵`. `1,500` is ambiguous, and is refused."""
    typed = plain = text.strip().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    if _THOUSANDS.fullmatch(typed):
        whole, rest = typed.split(",")
        raise PvoptError(f'"{typed}" is ambiguous: write {whole}.{rest} or {whole}{rest}.')
    if len(typed) < 100 and re.fullmatch(NUMBER, typed):
        if power := re.search(rf"({_TIMES})?({_POWER_OF_TEN})$", typed):
            factor = typed[: power.start()] + ("" if power[1] else "1")
            plain = f"{factor}e{power[2][2:].translate(_SUPERSCRIPTS)}"
        for grouped, mark in ((POINT_GROUPED, "."), (COMMA_GROUPED, ",")):
            if re.search(grouped, plain):
                plain = plain.replace(mark, "")
        plain = re.sub(r"[\s'’]", "", plain)
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise PvoptError(f'"{typed[:40]}" is not a number.') from None
