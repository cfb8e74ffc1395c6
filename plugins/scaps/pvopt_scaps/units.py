"""The units of a line's numbers: SI in a definition, and centimetres in a material."""

import re
from decimal import Decimal
from enum import Enum

from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.syntax import Entry, Section

_LENGTH = re.compile(r"((?:[^\W\d_]|\ufffd)*)m(?![A-Za-z])")
_MISLABELLING_VERSION = re.compile(r"SCAPS (version )?(2\.|3\.[01]\.|3\.2\.00)")
_LEAST_SI_STATES = Decimal("1e45")  # Nc Nv: no material has so many per cm³, or fewer per m³
_THICKEST_IN_METRES = Decimal("1e-3")


class Units(Enum):
    """What a file's numbers are in."""

    SI = "SCAPS reads a definition in SI"
    CENTIMETRES = "SCAPS reads a material in cm, and its thickness in µm"
    MISLABELLED = "this material is in cm, and its thickness in µm"
    """Centimetres under SI labels, as SCAPS 3.2.00 wrote its materials."""
    SI_MATERIAL = "the rest of this material is in SI"
    """Typed by hand, with labels and values that agree."""

    def convert(self, entry: Entry, name: scaps.Name, values: list[Decimal]) -> list[Decimal]:
        """A line's values in pvopt's units. A label with another unit is refused."""
        prefix = _length_prefix(entry)
        is_si = self in (Units.SI, Units.SI_MATERIAL)
        if name is scaps.THICKNESS and self is not Units.SI:
            is_si = prefix == "" and values[0] < _THICKEST_IN_METRES
            expected = {"", "µ"}
        elif is_si:
            is_old_label = name is scaps.BULK_DENSITY and entry.label == "[1/cm3]"  # SCAPS 2.8
            expected = {"c" if is_old_label else ""}
        elif self is Units.MISLABELLED or name.field == "hole_auger" or not any(values[:2]):
            expected = {"", "c"}  # every version labels c_p_auger in metres
        else:
            expected = {"c"}
        if prefix not in (None, *expected) or "meV" in entry.label:
            raise entry.fault(f'is labelled "{entry.label[:40]}", but {self.value}.')
        return [value.scaleb(-name.exponent * is_si) for value in values]


def material_units(section: Section, first_line: str) -> Units:
    """The units of a `.material` file. Later comments may be those of other files."""
    conduction, valence = section.need("Nc"), section.need("Nv")
    if _length_prefix(conduction) == _length_prefix(valence) == "":
        states = conduction.numbers((1, 9))[0] * valence.numbers((1, 9))[0]
        return Units.SI_MATERIAL if states > _LEAST_SI_STATES else Units.MISLABELLED
    return Units.MISLABELLED if _MISLABELLING_VERSION.search(first_line) else Units.CENTIMETRES


def _length_prefix(entry: Entry) -> str | None:
    """What stands before the "m" of a label, such as "c"; None if it has no length."""
    found = _LENGTH.search(entry.label[:100])
    if found is None:
        return None
    return "µ" if found[1] == "u" or not found[1].isascii() else found[1]
