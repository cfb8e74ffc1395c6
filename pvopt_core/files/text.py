"""Read text files, and the numbers that people type."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pvopt_core.errors import PvoptError

MAX_TEXT_BYTES = 64 * 2**20

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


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
    """The content of a TOML file."""
    try:
        return tomllib.loads(read_text(path, 8 * 2**20))
    except tomllib.TOMLDecodeError as error:
        raise PvoptError(f"{path}: is not valid TOML: {error}.") from None
    except RecursionError:
        raise PvoptError(f"{path}: is nested too deeply.") from None


def parse_number(text: str) -> float:
    """A typed number, with a decimal point or comma. `1,500` could be either, and is refused."""
    typed = text.strip().replace("\N{MINUS SIGN}", "-")
    if _THOUSANDS.fullmatch(typed):
        whole, rest = typed.split(",")
        raise PvoptError(f'"{typed}" is ambiguous: write {whole}.{rest} or {whole}{rest}.')
    try:
        return float(typed.replace(",", "."))
    except ValueError:
        raise PvoptError(f'"{typed[:40]}" is not a number.') from None
