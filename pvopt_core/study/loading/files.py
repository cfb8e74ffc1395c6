"""Read the tables that users bring: plain ones, spectra, absorption and materials."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.device.light import SpectralTable, Spectrum
from pvopt_core.device.materials import Material
from pvopt_core.device.sunlight import HC, bin_widths
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.headers import unit_in
from pvopt_core.hookspecs import Content
from pvopt_core.registry import load_target, plugins

if TYPE_CHECKING:
    from pvopt_core.files.tables import Table

_NANOMETRES = {"nm": 1.0, "um": 1e3, "ev": np.nan}
_WATTS_PER_M2 = {"w/m2": 1.0, "mw/m2": 1e-3, "mw/cm2": 10.0, "uw/cm2": 1e-2, "w/cm2": 1e4}
_PER_CM = {"1/cm": 1.0, "1/m": 1e-2, "1/um": 1e4, "1/nm": 1e7}


def plugin_reader(path: Path, content: Content, units: str | None = None) -> Any:
    """The function that a plugin offers for reading this file as `content`, or None."""
    found = plugins().get("format", path.suffix)
    if found is not None and found.content != content:
        raise PvoptError(f"{path}: is {found.summary}, but a {content} file is needed here.")
    if found is not None and units:
        raise PvoptError(f"{path}: this format has its own units, so none can be given.")
    return found and load_target(found.reader)


def read_table(source: Any) -> "Table":
    """A table from a file (CSV, Excel, Parquet or a plugin's format), a DataFrame or a dict."""
    from pvopt_core.files.reading import read_plain_table
    from pvopt_core.files.tables import Table

    if not isinstance(source, str | Path):
        return source if isinstance(source, Table) else Table.of(source)
    table: Table = (plugin_reader(Path(source), "table") or read_plain_table)(Path(source))
    return table


def _two_columns(
    path: Path, units: str | None, value_units: Mapping[str, float], example: str
) -> tuple[Floats, Floats, str]:
    """The wavelengths [nm], the values, and the values' unit."""
    table = read_table(path)
    names = [name for name in table.columns if table.is_numeric(name)]
    if len(names) != 2:
        raise PvoptError(f"{path}: needs two columns of numbers, but has {len(names)}.")
    if unit_in(names[1], _NANOMETRES) and unit_in(names[0], value_units):
        names.reverse()
    stated = units.partition(",")[::2] if units else names
    x_unit, unit = unit_in(stated[0], _NANOMETRES), unit_in(stated[1], value_units)
    for name, given, known in zip(names, (x_unit, unit), (_NANOMETRES, value_units), strict=True):
        if given and unit_in(name, known) not in (None, given):
            raise PvoptError(
                f'{path}: the header "{name}" does not agree with the units "{units}".'
            )
    if x_unit is None or unit is None:
        raise PvoptError(
            f"{path}: its units are not stated or not known. Put them in the header, or give them "
            f'as units (--spectrum-units), such as "{example}". The first is nm, µm or eV; '
            "a factor such as 10^4 is not read."
        )
    x, values = table.numbers(names[0]), table.numbers(names[1])
    for row in np.flatnonzero(~(x > 0) | ~(values >= 0))[:1]:
        raise PvoptError(f"{path}: row {table.lines[row]} has an empty cell or a negative number.")
    wavelength = HC / x if x_unit == "ev" else x * _NANOMETRES[x_unit]
    order = np.argsort(wavelength)
    if len(x) and not 50 < np.median(wavelength) < 2e4:
        raise PvoptError(f"{path}: {np.median(x):g} {x_unit} is not light. Check the first unit.")
    return wavelength[order], values[order] * value_units[unit], unit


def _as_lines(wavelength: Floats, density: Floats, per: str) -> tuple[Floats, Floats]:
    """Cut a density into lines no more than 2 nm apart, or a band edge would meet it in jumps."""
    widths = np.diff(wavelength)
    pieces = np.ceil(widths / max(2.0, widths.sum() / 1e4)).astype(int).clip(1)
    places = np.interp(np.arange(pieces.sum() + 1), np.r_[0, pieces.cumsum()], range(len(density)))
    fine, density = (np.interp(places, range(len(it)), it) for it in (wavelength, density))
    return fine, density * bin_widths({"nm": fine, "um": fine / 1e3, "ev": HC / fine}[per])


def load_spectrum(path: str | Path, units: str | None = None) -> Spectrum:
    """Read a spectrum. A plain table states its units in its header or in `units`.

    `units` is such as `"nm,W/m2/nm"`, `"eV,W/m2/eV"` or, for power per bin, `"nm,W/m2"`.
    """
    path = Path(path)
    if reader := plugin_reader(path, "spectrum", units):
        spectrum: Spectrum = reader(path)
        return spectrum
    known = {
        area + per: factor
        for area, factor in _WATTS_PER_M2.items()
        for per in ("", "/nm", "/um", "/ev")
    }
    wavelength, power, unit = _two_columns(path, units, known, "nm,W/m2/nm")
    if (per := unit.rpartition("/")[2]) in _NANOMETRES and len(wavelength) > 1:
        wavelength, power = _as_lines(wavelength, power, per)
    with located(path):
        return Spectrum.parse(
            {"name": path.name, "wavelength": wavelength.tolist(), "power": power.tolist()}
        )


def load_absorption(path: str | Path, units: str | None = None) -> SpectralTable:
    """Read an absorption coefficient. A plain table states its units, such as `"eV,1/cm"`."""
    path = Path(path)
    if reader := plugin_reader(path, "absorption", units):
        table: SpectralTable = reader(path)
        return table
    wavelength, alpha, _ = _two_columns(path, units, _PER_CM, "nm,1/cm")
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
