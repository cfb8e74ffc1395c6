"""The two-column files that a definition names: spectra, absorption, filters and G(x)."""

import hashlib
import math
import os
import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Generic, TypeVar

import pvopt_core as pv
from pvopt_scaps.remarks import read_remarks, remark_lines
from pvopt_scaps.syntax import format_number
from pvopt_scaps.two_columns import read_two_columns
from pvopt_scaps.vocabulary import HOME_VARIABLE

MAX_BYTES = 8 * 2**20
FORMAT = 1
_NOISE = Decimal("0.02")  # of the peak: smaller negative values count as zero
_MIN_LAST_WAVELENGTH, _LONGEST = 50, 1e5  # nm, and nm or µm
_MAX_LAST_WAVELENGTH = 2e6  # nm: a column that goes further holds α in 1/m
_MOST_PER_CM = 5e6
_PER_NM = r"/ ?nm|nm ?\^?[-⁻]|m\^?[2²][ .*]nm"
_SHORTEST = 1e-3  # nm: replaces 0, at which a photon's energy would be infinite

T = TypeVar("T", pv.Spectrum, pv.SpectralTable, pv.GenerationTable)


@dataclass(frozen=True)
class Kind(Generic[T]):
    """A kind of side file. Its second column is 10^`exponent` times the model's."""

    suffix: str
    folder: str
    model: type[T]
    fields: tuple[str, str]
    exponent: int
    units: str
    other_units: str
    """Matches a header that states units other than `units`."""

    def read(self, path: str | Path) -> T:
        """The model that a file holds."""
        path = Path(path)
        text = pv.read_text(path, MAX_BYTES)
        with pv.located(path):
            if re.search(r"^Simulation of ", text[:500], re.MULTILINE):
                raise pv.PvoptError("is a result that SCAPS saved, not a two-column input.")
            columns = dict(zip(self.fields, self._columns(text), strict=True))
            name = read_remarks(text, FORMAT).get("name", path.name)
            return self.model.parse({"name": name, **columns})

    def _columns(self, text: str) -> tuple[list[float], list[float]]:
        axis, values, header = read_two_columns(text)
        is_spectral = self.fields[0] == "wavelength"
        # On a 1 nm grid, a power per nm is also the power in each bin.
        if self is SPECTRUM and all(math.isclose(b - a, 1) for a, b in pairwise(axis)):
            header = re.sub(_PER_NM, "", header)
        # One of SCAPS's own files says 1/cm above values that can only be per metre.
        if self is ABSORPTION and max(values) > _MOST_PER_CM:
            header = ""
        if re.search(self.other_units, header):
            raise pv.PvoptError(
                f'its header is "{" ".join(header.split())[:80]}", but SCAPS reads such a file in '
                f"{self.units}. Convert the numbers, or mend the header."
            )
        if axis[0] > _LONGEST or (
            is_spectral and not _MIN_LAST_WAVELENGTH <= axis[-1] < _MAX_LAST_WAVELENGTH
        ):
            raise pv.PvoptError(
                f"its first column runs from {axis[0]:g} to {axis[-1]:g}, but SCAPS reads such a "
                f"file in {self.units}."
            )
        if is_spectral and axis[0] == 0:  # as in SCAPS's own mirrors
            axis[0] = _SHORTEST
        noise = -_NOISE * max(values)
        return axis, [
            0.0 if noise <= value < 0 else float(value.scaleb(-self.exponent)) for value in values
        ]

    def find(self, name: str, folder: Path) -> Path | None:
        """Look beside a definition and in SCAPS's folders, ignoring letter case as Windows does."""
        wanted = PureWindowsPath(name).name
        folder = folder.absolute()
        places = [folder, folder / self.folder, folder.resolve().parent / self.folder]
        if home := os.environ.get(HOME_VARIABLE):
            places.append(Path(home, self.folder))
        for place in filter(Path.is_dir, places):
            found = [path for path in place.iterdir() if path.name.lower() == wanted.lower()]
            if found:
                return min(found, key=lambda path: path.name != wanted)
        return None

    def load(self, name: str, folder: Path) -> T:
        """Read the file that a definition in `folder` names."""
        if path := self.find(name, folder):
            return self.read(path)
        raise pv.PvoptError(
            f'the file "{PureWindowsPath(name).name}" is missing. Copy it from SCAPS\'s '
            f'"{self.folder}" folder to the folder of this file.'
        )

    def text(self, table: T) -> str:
        """The ASCII text of a table's file."""
        axis, values = (getattr(table, field) for field in self.fields)
        lines: list[str] = [*remark_lines({"name": table.name}, FORMAT), f"> {self.units}"]
        lines += [
            f"{x!r}\t{format_number(y, self.exponent)}" for x, y in zip(axis, values, strict=True)
        ]
        return "\r\n".join([*lines, ""])

    def place(self, table: T, folder: Path, planned: dict[str, str]) -> str:
        """Choose a table's file name in `folder`, and add its text to `planned` if it is needed.

        A file that holds other numbers is never replaced: the name then gets a checksum.
        """
        text = self.text(table)
        stem = re.sub(r"[^\w =%+.-]", "_", PureWindowsPath(table.name).stem, flags=re.ASCII)
        stem = stem[:60].strip(" .") or self.folder
        checksum = hashlib.sha256(text.encode()).hexdigest()[:12]
        for name in (stem + self.suffix, f"{stem}-{checksum}{self.suffix}"):
            planned_texts = {
                value for other, value in planned.items() if other.lower() == name.lower()
            }
            existing = self.find(name, folder) if folder.is_dir() else None
            if planned_texts <= {text} and (existing is None or self._holds(existing, table)):
                if not (folder / name).exists():
                    planned[name] = text
                return name
        raise pv.PvoptError(f"{folder / name} is in the way. Move it, or write to another folder.")

    def _holds(self, path: Path, table: T) -> bool:
        try:
            return self.text(self.read(path)) == self.text(table)
        except pv.PvoptError:
            return False


_SPECTRAL = ("wavelength", "value")
SPECTRUM: Kind[pv.Spectrum] = Kind(
    ".spe",
    "spectrum",
    pv.Spectrum,
    ("wavelength", "power"),
    0,
    "nm, W/m2 in the bin",
    f"cm|{_PER_NM}",
)
ABSORPTION: Kind[pv.SpectralTable] = Kind(
    ".abs", "absorption", pv.SpectralTable, _SPECTRAL, 2, "nm, 1/m", r"cm|/ ?[nuµμ]m|[nuµμ]m\^?[-⁻]"
)
FILTER = Kind(".ftr", "filter", pv.SpectralTable, _SPECTRAL, 2, "nm, %", "fraction")
GENERATION = Kind(
    ".gen",
    "generation",
    pv.GenerationTable,
    ("position", "rate"),
    6,
    "um, 1/m3/s",
    r"[cn]m|[\[(]m[\])]",
)


def read_spectrum(path: str | Path) -> pv.Spectrum:
    """Read a `.spe` file: nm, and W/m² in each bin."""
    return SPECTRUM.read(path)


def read_absorption(path: str | Path) -> pv.SpectralTable:
    """Read an `.abs` file (nm, 1/m) as an absorption coefficient [1/cm]."""
    return ABSORPTION.read(path)


def read_filter(path: str | Path) -> pv.SpectralTable:
    """Read a `.ftr` file (nm, %) as fractions, of either transmitted or reflected light."""
    return FILTER.read(path)


def read_generation(path: str | Path) -> pv.GenerationTable:
    """Read a `.gen` file (µm, 1/m³/s) as a generation rate [cm⁻³s⁻¹]."""
    return GENERATION.read(path)
