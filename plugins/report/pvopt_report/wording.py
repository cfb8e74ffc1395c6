"""Names, numbers and units as a paper prints them, in plain Unicode text."""

import math
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import pvopt_core as pv

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

# The elements and organic cations that solar cells are made of.
_SYMBOLS = (
    "FA|MA|Ag|Al|As|Au|Ba|Be|Bi|Br|Ca|Cd|Ce|Cl|Co|Cr|Cs|Cu|Fe|Ga|Ge|Hf|Hg|In|La|Li|Mg|Mn|Mo|Na|Nb|"
    "Ni|Pb|Pd|Pt|Rb|Sb|Sc|Se|Si|Sn|Sr|Ta|Te|Ti|Tl|Zn|Zr|B|C|F|H|I|K|N|O|P|S|V|W|Y"
)
_FORMULA = re.compile(rf"(?<![\w.])(?:(?:{_SYMBOLS})(?:[2-9]|1\d)?){{2,}}(?!\w|\.\d)")
_FIELDS = {
    "cb_dos": "CB effective DOS",
    "vb_dos": "VB effective DOS",
    "permittivity": "relative permittivity",
    "radiative": "radiative coefficient",
    "electron_auger": "electron Auger coefficient",
    "hole_auger": "hole Auger coefficient",
    "electron_velocity": "electron recombination velocity",
    "hole_velocity": "hole recombination velocity",
    "front": "at the front",
    "back": "at the back",
    "a": "at y = 0",
    "b": "at y = 1",
}


def formula(name: str) -> str:
    """A name with its chemical formulas subscripted: Cs₂TiBr₆, but P3HT and layer2."""
    return _FORMULA.sub(lambda match: match[0].translate(SUBSCRIPTS), name)


def layer_words(layer: pv.Layer) -> str:
    """Such as "TiO₂", or "ETL (TiO₂)" where the name does not say what the layer is made of."""
    said = layer.material.lower() in layer.label.lower()
    return formula(layer.label if said else f"{layer.label} ({layer.material})")


def number(value: Any, digits: int = 4) -> str:
    """Such as 0.25, −4 or 2.2×10¹⁸. Text is a name, and what is missing is a dash."""
    if isinstance(value, str):
        return formula(value)
    if value is None or not math.isfinite(value):
        return "–"
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    if -3 <= int(exponent) < 5:
        return f"{float(f'{value:.{digits}g}') + 0:.10g}".replace("-", "−")
    power = f"10{str(int(exponent)).translate(SUPERSCRIPTS)}"
    factor = f"{float(mantissa):.10g}".replace("-", "−")
    return power if factor == "1" else f"{factor}×{power}"


def figure_value(name: str, value: float | None) -> str:
    """PCE, Voc, Jsc or FF to its customary decimals, and any other output to four digits."""
    if name not in pv.FIGURES:
        return number(value)
    if value is None or math.isnan(value):
        return "–"
    return f"{value:.3f}" if name == "voc" else f"{value:.2f}"


def figure_unit(name: str, incident_power: float | None) -> str:
    """Such as "V", or "% of 80.4 mW/cm²"."""
    if name == "pce" and incident_power and not pv.toolkit.is_one_sun(incident_power):
        return f"% of {number(incident_power)} mW/cm²"
    return pv.FIGURE_UNITS[name]


def capitalized(words: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return words[:1].upper() + words[1:]


def output_words(name: str) -> str:
    """An output's name in words, such as "Voc coefficient"."""
    return capitalized(" ".join(map(pv.toolkit.output_label, name.split("_"))))


def with_unit(words: str, unit: str) -> str:
    """Such as "Voltage (V)"."""
    return f"{words} ({unit})" if unit else words


def listed(items: list[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def field_words(field: str) -> str:
    """A field of the device model in words."""
    return _FIELDS.get(field, re.sub(r"^defect(?=\d)", "defect ", field).replace("_", " "))


@cache
def _usual_units() -> dict[str, str]:
    """The unit of each field, for a table that does not say which device it is about."""
    paths = pv.Paths(pv.load_device())
    return {path.rpartition(".")[2]: paths[path].unit for path in paths if "/" not in path}


def name_and_unit(
    column: str, paths: pv.Paths | None, labels: Mapping[str, str], power: float | None
) -> tuple[str, str]:
    """A figure, parameter path or any other column of a table in words, and its unit.

    `labels` says what to call each layer and interface, and `power` is what PCE refers to.
    """
    statistic, _, figure = column.lower().rpartition(" ")
    if figure in pv.FIGURES and statistic in ("", "mean", "worst-decile"):
        words = f"{statistic} {pv.FIGURE_LABELS[figure]}".strip()
        return capitalized(words), figure_unit(figure, power)
    if column.lower() == "total_thickness":
        return "Total thickness", "µm"
    owner, _, field = column.rpartition(".")
    if paths and column in paths:
        found = paths[column]
        if found.scale != 1 or found.reciprocal:
            return column, "SCAPS's unit"
        return _place_in_words(found.location, paths.device, labels), found.unit
    owner = next((label for name, label in labels.items() if name.lower() == owner.lower()), owner)
    if field == "material" and pv.plugins().get("material", owner):
        return f"{formula(owner)} replacement", ""
    if owner and (
        field in ("material", "metal", "side") or (not paths and field in _usual_units())
    ):
        unit = "cm⁻²" if "/" in owner and "density" in field else _usual_units().get(field, "")
        words = f"{formula(owner)} {field_words(field)}"
        return capitalized(words) if owner in ("front", "back", "light") else words, unit
    return column, ""


def _place_in_words(location: tuple[Any, ...], device: pv.Device, labels: Mapping[str, str]) -> str:
    head, *rest = location
    if head not in ("layers", "interfaces"):
        return capitalized(" ".join([head.replace("_", " "), *map(field_words, rest)]))
    key, *fields = rest
    owner = device.layers[key] if head == "layers" else device.interfaces[key]
    if fields[0] == "defects":
        fields[:2] = [f"defect{fields[1] + 1}" if len(owner.defects) > 1 else "defect"]
    return " ".join([formula(labels[getattr(owner, "name", key)]), *map(field_words, fields)])
