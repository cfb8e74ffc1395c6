"""The cell's area, as an instrument states it or the user gives it."""

import logging
import math
import re

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.tables import Table
from pvopt_core.files.text import NUMBER
from pvopt_core.files.units import parse_quantity

_UNIT = r"[cmµμu]?m(?:\^?2|²)"
_AREA = r"(?<![a-z])(?:\w*area|\w*fläche)(?![a-z])"
_IN_NOTE = re.compile(
    rf"{_AREA}[^\d;]{{0,20}}?(?:(?P<before>{_UNIT})[^\d;]{{0,6}}?)?(?<![a-z^])(?P<number>{NUMBER})"
    rf"(?:[\s(\[]*(?P<after>{_UNIT})|(?![\d.,]|\s*[x×*]))",
    re.IGNORECASE,
)
_IN_HEADER = re.compile(rf"(?<![\w.,/^-])({NUMBER})\s*({_UNIT})")

log = logging.getLogger("pvopt")


def typed_area(area: float | str) -> float:
    """An area [cm²], which may carry another unit, as in `9 mm2`."""
    with located("the area"):
        value = parse_quantity(str(area), "cm²")
        if not 0 < value < math.inf:
            raise PvoptError("must be positive.")
    return value


def stated_areas(table: Table, column: str) -> set[float]:
    """The areas [cm²] in a current's header, or else in the notes and in any column of areas.

    An area without a unit does not count, since instruments use both cm² and mm².
    """
    texts = [" ".join(match) for match in _IN_HEADER.findall(column)]
    if not texts:
        for note in table.notes:
            for found in _IN_NOTE.finditer(note[:500]):
                if unit := found["after"] or found["before"]:
                    further = re.match(rf"(\t{NUMBER})*", note[found.end("number") :])
                    numbers = [found["number"], *(further[0].split() if further else ())]
                    texts += [f"{number} {unit}" for number in numbers]
        for name in table.columns:
            if re.match(f"(?i).{{0,20}}{_AREA}", name) and re.fullmatch(_UNIT, table.unit(name)):
                texts += [str(number) for number in set(table.numbers(name, "cm²")) if number > 0]
    with located(table.name):
        return {parse_quantity(text, "cm²") for text in texts} - {0.0}


def area_of(table: Table, column: str, given: float | None) -> float:
    """The area [cm²] that turns a column of currents into densities."""
    stated = sorted(stated_areas(table, column))
    listed = " and ".join(f"{number:g}" for number in stated[:5])
    if given is not None:
        if stated and given not in stated:
            log.warning("%s: states an area of %s cm², but %g is used.", table.name, listed, given)
        return given
    if len(stated) != 1 or stated[0] < 0:
        known = f" The file states {listed} cm²." if stated else ""
        raise PvoptError(
            f'{table.name}: "{column}" is a current, not a current per unit area, so it needs '
            f"the cell's area. Give it in cm² with --area.{known}"
        )
    log.info("%s: took the area that it states, %s cm².", table.name, listed)
    return stated[0]
