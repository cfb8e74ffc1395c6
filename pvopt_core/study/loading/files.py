"""Read the tables that users bring: plain ones, spectra, absorption and materials."""

import logging
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.device.light import SpectralTable, Spectrum
from pvopt_core.device.materials import Material
from pvopt_core.device.sunlight import HC, bin_widths
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.headers import is_rescaled
from pvopt_core.files.units import convert, first_fitting, same_unit
from pvopt_core.hookspecs import Content
from pvopt_core.registry import load_target, plugins

if TYPE_CHECKING:
    from pvopt_core.files.grids import Grid
    from pvopt_core.files.tables import Table

_AXES = ("nm", "eV")
_PER_BIN = "W/m2"
_IRRADIANCES = ("W/m2/nm", "W/m2/eV", _PER_BIN)
_MARKED_ROWS = 20
_NOISE = 0.02
"""A negative value is noise if it is within this share of the column's largest."""

log = logging.getLogger("pvopt")


def plugin_reader(path: Path, content: Content, units: str | None = None) -> Any:
    """The function that a plugin offers for reading this file as `content`, or None."""
    found = plugins().get("format", path.suffix)
    if found is not None and found.content != content:
        raise PvoptError(f"{path}: is {found.summary}, but a {content} file is needed here.")
    if found is not None and units:
        raise PvoptError(f"{path}: this format has its own units, so none can be given.")
    return found and load_target(found.reader)


def read_table(
    source: Any, *, sheet: str | int | None = None, header_row: int | None = None
) -> "Table":
    """A table from a file (CSV, Excel, Parquet or a plugin's format), a DataFrame or a dict.

    `sheet` is a workbook's sheet, by its name or its number from 1. `header_row` is the line or
    row of the column names, from 1, or 0 if there are none. Both are detected if not given.
    """
    return open_table(source, sheet, header_row)


def open_table(
    source: Any, sheet: str | int | None, header_row: int | None, *, instrument: bool = False
) -> "Table":
    """`read_table`, but an `instrument`'s file may repeat names or leave some out."""
    from pvopt_core.files.reading import read_cells, table_in
    from pvopt_core.files.tables import Table

    if isinstance(source, str | Path):
        reader = plugin_reader(Path(source), "table")
        found = reader(Path(source)) if reader else None
    else:
        found = source if isinstance(source, Table) else Table.of(source)
    if found is None:
        found = read_cells(Path(source), sheet, header_row)
    if isinstance(found, Table):
        if sheet is not None or header_row is not None:
            raise PvoptError(f"{found.name}: has no sheet or header row to choose.")
        return found
    table = _in_plugin_format(found) if header_row is None else None
    return table_in(found, header_row, instrument=instrument) if table is None else table


def _in_plugin_format(grid: "Grid") -> "Table | None":
    """The table of a plugin's file that a spreadsheet has saved again; None for any other."""
    start = grid.text(_MARKED_ROWS)
    for record in plugins().records("format"):
        if record.content == "table" and record.marker and record.marker in start:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"cells{record.name}")
                path.write_text(grid.text(), "utf-8")
                try:
                    table = load_target(record.reader)(path)
                except PvoptError as error:
                    raise PvoptError(str(error).replace(str(path), grid.name)) from None
            return None if table is None else replace(table, name=grid.name)
    return None


def _unit_of(table: "Table", name: str, given: str, known: tuple[str, ...]) -> tuple[str, str]:
    """The unit of a column, by its header or as `given`, and which of `known` it converts to."""
    stated = table.unit(name)
    label = table.label(name) if table.label(name) != name else ""
    unit = given or stated
    # Densities are often headed W/m², so the units that are given may add "per nm".
    settled = known == _IRRADIANCES and any(
        same_unit(given, f"{stated}/{per}") for per in ("nm", "um", "eV")
    )
    if given and stated and not same_unit(given, stated) and not settled:
        raise PvoptError(f'the header "{name}" does not agree with the units "{given}".')
    if is_rescaled(name) or re.search(r"(?i)absorbance|decadic|(²|\^2)$", label):
        raise PvoptError(
            f'the column "{name}" holds a logarithm, a power or a multiple, which is not read. '
            "Give the quantity itself, with its units."
        )
    if not unit or not (fitting := first_fitting(unit, known)):
        raise PvoptError(
            f'the units of "{name}" are not stated, or are not like {" or ".join(known)}. Put '
            "them in the header, or give those of both columns as units (--spectrum-units), such "
            f'as "nm,{"1/cm" if "1/cm" in known else _IRRADIANCES[0]}".'
        )
    return unit, fitting


def _two_columns(
    table: "Table", units: str | None, value_units: tuple[str, ...]
) -> tuple[Floats, Floats, str]:
    """The rising wavelengths [nm], the values, and which of `value_units` those are in."""
    table = table.without_summaries()
    names = [
        column
        for column in table.columns
        if table.is_numeric(column) and (table.text(column) != "").any()
    ]
    if len(names) != 2:
        listed = ", ".join(names[:20]) or "none"
        raise PvoptError(f"{table.name}: needs two columns of numbers, but has these: {listed}.")
    first = table.unit(names[0])
    if first and first_fitting(first, (*_AXES, *value_units)) in value_units:
        names.reverse()
    given = [part.strip() for part in (units or "").partition(",")[::2]]
    with located(table.name):
        x_unit, axis = _unit_of(table, names[0], given[0], _AXES)
        unit, fitting = _unit_of(table, names[1], given[1], value_units)
        if fitting == _PER_BIN and not (units or len(table) == 1 or _says_per_bin(names[1])):
            raise PvoptError(
                f'"{names[1]}" is ambiguous. Give the units (--spectrum-units) as '
                f'"{x_unit},{unit}/{axis}" for a density, or as "{x_unit},{unit}" for the power '
                "of each line."
            )
    x = convert(table.numbers(names[0]), x_unit, axis)
    values = convert(table.numbers(names[1]), unit, fitting)
    noise = _NOISE * values[np.isfinite(values)].max(initial=0)
    for name, numbers, allowed in zip(names, (x, values), (x > 0, values >= -noise), strict=True):
        if not (valid := allowed & np.isfinite(numbers)).all():
            raise PvoptError(f"{table.place(name, valid.argmin())}: must be a positive number.")
    if count := np.count_nonzero(values < 0):
        log.info("%s: took %d slightly negative values for zero.", table.name, count)
    wavelength = HC / x if axis == "eV" else x
    if not 50 < np.median(wavelength) < 2e4:
        median = f"{np.median(table.numbers(names[0])):g} {x_unit}"
        raise PvoptError(f"{table.name}: {median} is not light. Check the first unit.")
    order = np.argsort(wavelength)
    return wavelength[order], values[order].clip(0), fitting


def _says_per_bin(header: str) -> bool:
    return bool(re.search(r"(?i)(?<![a-z])(bin|line)(?![a-z])", header))


def _as_lines(wavelength: Floats, density: Floats, per: str) -> tuple[Floats, Floats]:
    """Split a spectral density into lines at most 2 nm apart, so that Jsc is smooth in the gap."""
    widths = np.diff(wavelength)
    pieces = np.ceil(widths / max(2.0, widths.sum() / 1e4)).astype(int).clip(1)
    places = np.interp(np.arange(pieces.sum() + 1), np.r_[0, pieces.cumsum()], range(len(density)))
    fine, density = (
        np.interp(places, range(len(column)), column) for column in (wavelength, density)
    )
    return fine, density * bin_widths(fine if per == "nm" else HC / fine)


def load_spectrum(
    path: str | Path,
    units: str | None = None,
    *,
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> Spectrum:
    """Read a spectrum. A plain table states its units in its header or in `units`.

    `units` is such as `"nm,W/m2/nm"`, `"eV,W/m2/eV"` or, for power per bin, `"nm,W/m2"`.
    `sheet` and `header_row` are as in `read_table`.
    """
    path = Path(path)
    if reader := plugin_reader(path, "spectrum", units):
        spectrum: Spectrum = reader(path)
        return spectrum
    wavelength, power, unit = _two_columns(open_table(path, sheet, header_row), units, _IRRADIANCES)
    if unit != _PER_BIN and len(wavelength) > 1:
        wavelength, power = _as_lines(wavelength, power, unit.rpartition("/")[2])
    with located(path):
        return Spectrum.parse(
            {"name": path.name, "wavelength": wavelength.tolist(), "power": power.tolist()}
        )


def load_absorption(
    path: str | Path,
    units: str | None = None,
    *,
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> SpectralTable:
    """Read an absorption coefficient. A plain table states its units, such as `"eV,1/cm"`.

    `sheet` and `header_row` are as in `read_table`.
    """
    path = Path(path)
    if reader := plugin_reader(path, "absorption", units):
        table: SpectralTable = reader(path)
        return table
    wavelength, alpha, _ = _two_columns(open_table(path, sheet, header_row), units, ("1/cm",))
    with located(path):
        return SpectralTable.parse(
            {"name": path.name, "wavelength": wavelength.tolist(), "value": alpha.tolist()}
        )


def load_material(name: str | Path, folder: Path = Path()) -> Material:
    """A material from a library, or from a file such as SCAPS's `.material`."""
    path = folder / name
    if plugins().get("material", str(name)) is None and (reader := plugin_reader(path, "material")):
        material: Material = reader(path)
        return material
    material = plugins().find("material", str(name))
    return material
