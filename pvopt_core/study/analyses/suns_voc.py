"""Voc against light intensity, and the ideality factor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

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
from pvopt_core.device.levels import BOLTZMANN
from pvopt_core.device.paths import substituted
from pvopt_core.device.stack import Device
from pvopt_core.device.sunlight import ONE_SUN, lamp_power
from pvopt_core.files.units import first_fitting
from pvopt_core.plots import Panel
from pvopt_core.study.analyses.lines import fit_lines

if TYPE_CHECKING:
    from pvopt_core.files.tables import Table

INTENSITY = Column(
    "intensity",
    "suns",
    "Light intensity",
    option="intensities",
    log=True,
    aliases="suns?|illumination|irradiance",
    usual=(0, 5),
)
_IRRADIANCE = replace(INTENSITY, name="irradiance", unit="mW/cm²")
VOC = Column("voc", "V", "Voc", aliases="v_oc|uoc|open.circuit voltage", usual=(0, 5))
JSC = Column("jsc", "mA/cm²", "Jsc", log=True, aliases="j_sc")


class SunsVoc(Analysis):
    """Voc and Jsc against `light.intensity`.

    For a diode, Voc = (n kT/q) ln(Jsc/J0). The ideality factor n = (q/kT) dVoc/d(ln I) comes from
    the least-squares line through all the intensities I. A shunt raises it in dim light.
    """

    axes: ClassVar = (INTENSITY,)
    outputs: ClassVar = (VOC, JSC)
    scalars: ClassVar = (Column("ideality_factor"),)

    intensities: PositivePoints = Field(
        "0.1:1:7:log", validate_default=True, description="In suns, as MIN:MAX:COUNT:log or A,B,C"
    )

    def compute(self, designs: Designs) -> Curves:
        intensities = np.array(self.intensities)
        figures, errors = designs.figures_over("light.intensity", intensities)
        for index in np.flatnonzero((figures["voc"] <= 0).any(axis=1)).tolist():
            errors[index] = "the cell has no Voc at some of these intensities"
        slope, _ = fit_lines(np.log(intensities), figures["voc"])
        ideality = slope / (BOLTZMANN * designs.batch.view.temperature)
        outputs = {name: figures[name] for name in ("voc", "jsc")}
        scalars = {"ideality_factor": ideality}
        return Curves.on_grid({"intensity": intensities}, outputs, errors, scalars)

    def read(self, table: "Table", options: ReadOptions) -> Measurement:
        """The intensity may be a power density, which is then kept as `irradiance` too."""
        found = reading.find_columns(table, self.axes, self.outputs, options)
        if first_fitting(table.unit(found[INTENSITY]) or "", [_IRRADIANCE.unit]):
            found[_IRRADIANCE] = found.pop(INTENSITY)
        columns = {
            column.name: reading.values_of(table, header, column)
            for column, header in found.items()
        }
        if "irradiance" in columns:
            columns["intensity"] = columns["irradiance"] / ONE_SUN
        columns = reading.complete_rows(table, columns)
        return Measurement(table.name, intensity=options.intensity, analysis=self, columns=columns)

    def for_fit(self, measured: Measurement, device: Device) -> Measurement:
        """An irradiance becomes a multiple of the device's own lamp, which need not be the sun."""
        columns = dict(measured.columns)
        if "irradiance" in columns:
            lamp = lamp_power(substituted(device, {("light", "intensity"): 1.0}).light)
            columns["intensity"] = columns.pop("irradiance") / lamp
        return super().for_fit(measured.replaced(columns=columns), device)

    def charts(self, device: Device | None) -> list[Chart]:
        is_lit = device is None or bool(device.light.intensity)
        caption = "Open-circuit voltage against light intensity"
        return [Chart("suns-voc", caption, self.panels, by_default=is_lit)]

    def panels(self, cases: Sequence[Case]) -> list[Panel]:
        return [line_panel(INTENSITY, VOC, cases)]
