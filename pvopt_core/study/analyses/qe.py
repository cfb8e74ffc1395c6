"""External quantum efficiency."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from pvopt_core.analysis import (
    Analysis,
    Case,
    Chart,
    Column,
    Curves,
    Designs,
    Measurement,
    PositivePoints,
    ReadOptions,
    line_panel,
    reading,
)
from pvopt_core.analysis.points import reaching
from pvopt_core.arrays import Columns, Floats
from pvopt_core.device.junctions import narrowest_gap
from pvopt_core.device.stack import Device
from pvopt_core.device.sunlight import HC
from pvopt_core.errors import PvoptError
from pvopt_core.files.units import first_fitting
from pvopt_core.plots import Panel

if TYPE_CHECKING:
    from pvopt_core.files.tables import Table

WAVELENGTH = Column(
    "wavelength",
    "nm",
    "Wavelength",
    option="wavelengths",
    aliases="wavelengths|wave|wl|lambda|λ|wellenlänge|nm",
    usual=(150, 3000),
)
QE = Column("qe", "%", "EQE", aliases="ipce|(?<!internal )quantum efficiency")
_PHOTON_ENERGY = replace(WAVELENGTH, aliases=f"{WAVELENGTH.aliases}|energy|ev")
_LARGEST_FRACTION = 1.5
"""A QE without a unit is a fraction if it stays below this, and otherwise in per cent."""
_LARGEST_QE = 200.0  # %
_WORST_PEAK_RATIO = 3.0

log = logging.getLogger("pvopt")


class QuantumEfficiency(Analysis):
    """External quantum efficiency at short circuit, under the device's light."""

    axes: ClassVar = (WAVELENGTH,)
    outputs: ClassVar = (QE,)
    requires: ClassVar = "quantum_efficiency"

    wavelengths: Annotated[PositivePoints, reaching(100, "nm")] | None = Field(
        None, description="In nm, as MIN:MAX:STEP. By default from 300 to the gap"
    )

    def prepared(self, devices: Iterable[Device]) -> Self:
        if self.wavelengths is not None:
            return self
        edge = max(HC / min(map(narrowest_gap, devices)), 400.0)
        return self.parse({"wavelengths": np.arange(300.0, edge + 60.0, 10.0)})

    def compute(self, designs: Designs) -> Curves:
        wavelengths = np.array(self.wavelengths)
        found = designs.call("quantum_efficiency", wavelengths)
        return Curves.on_grid({"wavelength": wavelengths}, {"qe": found.values}, found.errors)

    def charts(self, device: Device | None) -> list[Chart]:
        has_optics = device is None or device.light.generation is None
        return [Chart("qe", "External quantum efficiency", self.panels)] if has_optics else []

    def panels(self, cases: Sequence[Case]) -> list[Panel]:
        x, y = (
            np.concatenate([case.columns[name] for case in cases]) for name in ("wavelength", "qe")
        )
        panel = line_panel(WAVELENGTH, QE, cases)
        ends = (np.nanmin(x), np.nanmax(x))
        x_axis = WAVELENGTH.axis(limits=ends if ends[0] < ends[1] else None)
        y_axis = QE.axis(limits=(0, 1.04 * np.fmax.reduce(y, initial=100)))
        return [replace(panel, x=x_axis, y=y_axis)]

    def read(self, table: "Table", options: ReadOptions) -> Measurement:
        try:
            found = reading.find_columns(table, self.axes, self.outputs, options)
        except PvoptError:
            found = reading.find_columns(table, [_PHOTON_ENERGY], self.outputs, options)
        x_header, value = found.values()
        columns = {"wavelength": _wavelengths(table, x_header), "qe": _per_cent(table, value)}
        columns = reading.complete_rows(table, columns)
        if not 0 < (peak := columns["qe"].max()) <= _LARGEST_QE:
            raise PvoptError(f'{table.name}: "{value}" peaks at {peak:.4g} %, so it is no EQE.')
        return Measurement(table.name, intensity=options.intensity, analysis=self, columns=columns)

    def check_fit(self, measured: Measurement, fitted: Columns) -> None:
        fitted_peak, measured_peak = fitted["qe"].max(), measured.qe.max()
        if not fitted_peak / _WORST_PEAK_RATIO < measured_peak < fitted_peak * _WORST_PEAK_RATIO:
            raise PvoptError(
                f"its EQE peaks at {measured_peak:.3g} %, but that of the best fit at "
                f"{fitted_peak:.3g} %. "
                'Check its unit: head per cent as "EQE (%)", and a fraction as "EQE".'
            )


def _wavelengths(table: "Table", header: str) -> Floats:
    """Wavelengths [nm], from a column of them or of photon energies."""
    if table.unit(header) and first_fitting(table.unit(header), ("nm", "eV")) == "eV":
        with np.errstate(divide="ignore"):
            return HC / table.numbers(header, "eV")
    return np.asarray(reading.values_of(table, header, WAVELENGTH))


def _per_cent(table: "Table", header: str) -> Floats:
    """A column of QE [%], which may have been saved as a fraction."""
    values = table.numbers(header, "%")
    if table.unit(header):
        return values
    is_fraction = values[np.isfinite(values)].max(initial=0) <= _LARGEST_FRACTION
    reading_as = "a fraction" if is_fraction else "per cent"
    log.info('%s: "%s" has no unit, and is read as %s.', table.name, header, reading_as)
    return 100 * values if is_fraction else values
