"""The lines of a definition, for a device whose front is SCAPS's left side.

Keys, their order and the remarks that SCAPS may expect follow files that the program saved.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pvopt_core as pv
from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.side_files import ABSORPTION, FILTER, Kind
from pvopt_scaps.syntax import exact, format_number

Lines = Iterator[str]
Store = Callable[[Kind, Any], str]
"""Takes a table, and returns the name of the side file that will hold it."""

_MASSES = ("Relative electron mass", "Relative hole mass")
_LEVEL_TYPES = {"neutral": "neutral", "donor": "+/0", "acceptor": "0/-"}
_FOR_OLD_VERSIONS = " (line inserted for compatibility with SCAPS until 3.3.06)"


def title(name: str) -> list[str]:
    """The start of a section."""
    return ["", name, ""]


def contact_lines(contact: pv.Contact, store: Store) -> Lines:
    """A contact and its filter."""
    flat = contact.work_function is None
    yield from (f"flatband : {flat:d}", f"recalculate : {flat:d}")
    names = scaps.CONTACT_VELOCITIES if flat else (scaps.WORK_FUNCTION, *scaps.CONTACT_VELOCITIES)
    yield from (_number(contact, name) for name in names)
    yield from _no_tunnelling("Tunneling to contact:")
    if isinstance(contact.reflectance, pv.SpectralTable):
        yield from ("", "optical filter : reflection", "wavelength independent: 0")
        yield f"filterfile : {store(FILTER, contact.reflectance)}"
    elif contact.reflectance:
        yield from ("", "optical filter : reflection", "wavelength independent: 1")
        yield f"filter value: {format_number(contact.reflectance)}"


def layer_lines(layer: pv.Layer, name: str, store: Store) -> Lines:
    """A layer and its defects. Its radiative coefficient must be stated."""
    yield from (*title("layer"), f"name : {name}", _number(layer, scaps.THICKNESS))
    for row in (scaps.COMPOSITION, *scaps.LAYER_ROWS):
        if row.field == "radiative":
            yield "Tunneling in layer: 0"
            yield from (_columns(mass, ["1.0e+00"] * 7, 0, 0, "-") for mass in _MASSES)
        yield _row(row, getattr(layer, row.field), layer.composition)
    yield from _absorption(layer, store)
    for index, defect in enumerate(layer.defects):
        yield from title("next" if index else "srhrecombination")
        yield f"type : {defect.kind} ( 1 level(s) )"
        yield from _distribution(defect, scaps.BULK_REFERENCES)
        energy, width = (_number(defect, trap_energy) for trap_energy in scaps.TRAP_ENERGIES)
        yield from (width, _row(scaps.BULK_DENSITY, defect.density, layer.composition))
        yield f"leveltype : {_LEVEL_TYPES[defect.kind]}"
        yield from (
            *(_number(defect, cross_section) for cross_section in scaps.CROSS_SECTIONS),
            energy,
        )


def interface_lines(interface: pv.Interface) -> Lines:
    """An interface and its defects."""
    yield from (*title("interface properties"), "interfacename : ")
    yield from _no_tunnelling("Intraband tunneling :")
    for index, defect in enumerate(interface.defects):
        yield from (*title("next" if index else "interface recombination"), f"type : {defect.kind}")
        for name in scaps.CROSS_SECTIONS:
            left = getattr(defect, name.field)
            right = getattr(defect, f"back_{name.field}") or left
            for side, value in (("left", left), ("right", right)):
                yield f"{name.key}{side} : {format_number(value, name.exponent)} [{name.unit}]"
        yield from _no_tunnelling("Tunneling to trap:")
        yield from _distribution(defect, scaps.INTERFACE_REFERENCES)
        yield from (_number(defect, name) for name in scaps.TRAP_ENERGIES)
        density, unit = exact(defect.density), scaps.SHEET_DENSITY.unit
        if spread := scaps.SPREAD.get(defect.distribution):  # SCAPS holds the peak
            density, unit = density / exact(defect.width) / exact(spread), f"{unit}.eV"
        yield f"N : {format_number(density, scaps.SHEET_DENSITY.exponent)} [{unit}]"


def working_point_lines(device: pv.Device, p_side: str) -> Lines:
    """The side that is lit, the resistances, and signs that make forward bias positive."""
    reflected = exact(device.light.internal_reflectance)
    yield f"illuminated from : {'left' if device.light.side == 'front' else 'right'}"
    yield from (
        f"internal Rfront : {format_number(reflected)}",
        f"internal Tfront : {format_number(1 - reflected)}",
    )
    if device.series_resistance:
        yield from (
            "Series resistance : 1",
            f"Rs [Ohm.m2] : {format_number(device.series_resistance, -4)}",
        )
    if device.shunt_resistance:
        yield "Shunt conductance : 1"
        yield f"Gsh [S/m2] : {format_number(10_000 / exact(device.shunt_resistance))}"
    yield f"voltage V applied to : {-1 if p_side == 'front' else 1}"
    yield "cell reference system : 1"


def _number(part: pv.Frozen, name: scaps.Name) -> str:
    return f"{name.key} : {format_number(getattr(part, name.field), name.exponent)} [{name.unit}]"


def _no_tunnelling(key: str) -> list[str]:
    return [f"{key} 0", *(f"{mass} : 1.0e+00" for mass in _MASSES)]


def _columns(key: str, values: list[str], law: int, variable: int, unit: str) -> str:
    return "\t".join([f"{key} :", *values, str(law), str(variable), f"[{unit}]"])


def _row(name: scaps.Name, value: pv.Graded, composition: pv.Graded) -> str:
    is_density = name.key in ("Na", "Nd", "Nt")
    edges = [pv.value_at(value, depth, composition) for depth in (0, 1)]
    ends, law = edges, scaps.LINEAR_LAW
    if isinstance(value, pv.Mix):
        ends, variable = [value.a, value.b], scaps.IN_COMPOSITION
    elif isinstance(value, pv.Ramp):
        variable = scaps.IN_DEPTH
    elif name is scaps.COMPOSITION:
        law, variable = scaps.UNIFORM_LAW, scaps.IN_DEPTH
    else:
        law, variable = scaps.UNIFORM_LAW, scaps.IN_NOTHING if is_density else scaps.IN_COMPOSITION
    key = f"{name.key}({('y', 'x', 'uniform')[variable]})" if is_density else name.key
    ends, edges = (
        [format_number(number, name.exponent) for number in pair] for pair in (ends, edges)
    )
    return _columns(key, [*ends, *["1.0e+00"] * 3, *edges], law, variable, name.unit)


def _distribution(trap: pv.Defect | pv.InterfaceDefect, references: Mapping[str, str]) -> Lines:
    for key, names, ours in (
        ("energy distribution", scaps.DISTRIBUTIONS, trap.distribution),
        (scaps.REFERENCE_KEY, references, trap.reference),
    ):
        yield f"{key} : {next(name for name, meaning in names.items() if meaning == ours)}"


def _absorption(layer: pv.Layer, store: Store) -> Lines:
    gap_a, gap_b = (pv.value_at(layer.band_gap, 0, y) for y in (0.0, 1.0))
    law = scaps.UNIFORM_LAW if layer.absorption_b is None else scaps.ABSORPTION_LAW
    pivots = [scaps.ABSORPTION_PIVOT] * 2
    columns = [
        f"{number:.2f}" for number in (scaps.HC / gap_a, scaps.HC / gap_b, *pivots, 0, 1.2, 1.2)
    ]
    yield _columns("absorption grading", columns, law, scaps.IN_COMPOSITION, "nm")
    pure_a, pure_b = "pure A material (y=0)", "pure B material (y=1)"
    keys_a = (f"absorptionmodel {pure_a}", f"absorptionfile {pure_a}", "")
    keys_b = (f"absorption {pure_b}, model", f"absorption {pure_b}, file", f"{pure_b}, ")
    for letter, (source, file, prefix), absorption, gap in (
        ("A", keys_a, layer.absorption, gap_a),
        ("B", keys_b, layer.absorption_b or layer.absorption, gap_b),
    ):
        if isinstance(absorption, pv.SpectralTable):
            yield from (f"{source} : from file", f"{file} : {store(ABSORPTION, absorption)}")
            continue
        a, b = 100 * absorption.alpha0 / math.sqrt(gap), 100 * absorption.beta0 * math.sqrt(gap)
        yield f"{source} : coefficients A and B{_FOR_OLD_VERSIONS}"
        yield f"{prefix}A : {a:.6e} [/(m*sqrt(eV))]{_FOR_OLD_VERSIONS}"
        yield f"{prefix}B : {b:.6e} [sqrt(eV)/m]{_FOR_OLD_VERSIONS}"
        yield from (
            f"{source} : from model",
            f"absorption model {letter}, model : {scaps.SQRT_MODEL}",
        )
        for number, value in enumerate((absorption.alpha0, absorption.beta0), 1):
            yield f"absorption model {letter}, value of parameter {number} : {format_number(value)}"
