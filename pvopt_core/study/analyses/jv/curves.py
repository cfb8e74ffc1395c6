"""The J-V curve, under light and in the dark."""

import logging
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
    Points,
    ReadOptions,
)
from pvopt_core.analysis.measurements import CurveFigures
from pvopt_core.arrays import Columns, Floats
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.plots import Panel
from pvopt_core.study.analyses.jv.panel import jv_panel

if TYPE_CHECKING:
    from pvopt_core.files.tables import Table

VOLTAGE = Column("voltage", "V", "Voltage", option="voltages")
CURRENT = Column("current", "mA/cm²", "Current density")
VOLTAGE_STEP = 0.01  # V
_WORST_JSC_RATIO = 3.0
"""If the fitted photocurrent is off by a larger factor, an area, unit or intensity is wrong."""

log = logging.getLogger("pvopt")


class JV(Analysis):
    """Current density against voltage. Forward bias and photocurrent are positive."""

    axes: ClassVar = (VOLTAGE,)
    outputs: ClassVar = (CURRENT,)
    requires: ClassVar = "currents"

    voltages: Points | None = Field(
        None, description="In V, as MIN:MAX:STEP. By default from 0 to Voc"
    )

    def compute(self, designs: Designs) -> Curves:
        if self.voltages is not None:
            return self._at(designs, np.array(self.voltages))
        figures = _in_light(designs).figures()
        voc = figures["voc"]
        solved = np.flatnonzero(np.isfinite(voc))
        # Each curve ends just past its own Voc.
        counts = np.floor(np.where(voc[solved], voc[solved], 1.0) / VOLTAGE_STEP).astype(int) + 2
        parts = []
        for count in np.unique(counts):
            group = solved[counts == count]
            voltages = np.round(np.arange(count) * VOLTAGE_STEP, 9)
            parts.append((group, self._at(designs[group], voltages)))
        return Curves.gathered(len(designs), parts, figures.errors)

    def _at(self, designs: Designs, voltages: Floats) -> Curves:
        found = designs.call("currents", voltages)
        return Curves.on_grid({"voltage": voltages}, {"current": found.values}, found.errors)

    def charts(self, device: Device | None) -> list[Chart]:
        return [Chart("jv", "Current density against voltage", self.panels, shows_figures=True)]

    def panels(self, cases: Sequence[Case]) -> list[Panel]:
        return [jv_panel(VOLTAGE, CURRENT, cases)]

    def read(self, table: "Table", options: ReadOptions) -> Measurement:
        from pvopt_core.study.analyses.jv.reading import read_curve

        return read_curve(table, options).replaced(analysis=self)

    def for_fit(self, measured: Measurement, device: Device) -> Measurement:
        if measured.intensity == 0:
            return DarkJV().for_fit(measured, device)
        if measured.intensity is None and device.light.intensity == 0:
            raise PvoptError("give a dark curve the intensity 0, as in FILE@0.")
        # Far past Voc the current is so large that it would outweigh the rest of the curve.
        kept = measured.current >= -2 * measured.current.max()
        if not kept.all():
            log.info("%s: left out %d points far past Voc.", measured.name, (~kept).sum())
        columns = {name: column[kept] for name, column in measured.columns.items()}
        return super().for_fit(measured.replaced(columns=columns), device)

    def check_fit(self, measured: Measurement, fitted: Columns) -> None:
        nearest = np.abs(measured.voltage).argmin()
        model_current, measured_current = fitted["current"][nearest], measured.current[nearest]
        if measured.intensity != 0 and not (
            model_current / _WORST_JSC_RATIO < measured_current < model_current * _WORST_JSC_RATIO
        ):
            raise PvoptError(
                f"has {measured_current:.3g} mA/cm² at {measured.voltage[nearest]:.3g} V, but the "
                f"best fit gives {model_current:.3g}. Check its unit, its area, and its intensity "
                "(FILE@SUNS, or FILE@0 for a dark curve)."
            )

    def fitted_figures(
        self, best: Designs, measured: Measurement, fitted: Columns
    ) -> list[CurveFigures]:
        from pvopt_core.study.analyses.jv.figures import sweep_figures

        return [] if measured.intensity == 0 else sweep_figures(best, measured, fitted["current"])


class DarkJV(JV):
    """Current density against voltage in the dark. The forward current is negative."""

    outputs: ClassVar = (replace(CURRENT, log=True),)

    def _at(self, designs: Designs, voltages: Floats) -> Curves:
        if np.any(designs.batch.view.light.intensity):
            designs = designs.with_value("light.intensity", 0.0)
        return super()._at(designs, voltages)

    def charts(self, device: Device | None) -> list[Chart]:
        caption = "Current density against voltage in the dark"
        return [Chart("dark-jv", caption, self.panels, by_default=False)]

    def read(self, table: "Table", options: ReadOptions) -> Measurement:
        if options.intensity:
            raise PvoptError(f"{table.name}: a dark curve has no intensity.")
        return super().read(table, replace(options, intensity=0.0))

    def for_fit(self, measured: Measurement, device: Device) -> Measurement:
        return Analysis.for_fit(self, measured.replaced(intensity=0.0), device)


def _in_light(designs: Designs) -> Designs:
    """The designs with one sun on those that are dark, so that each has a Voc."""
    intensity = np.asarray(designs.batch.view.light.intensity)
    if intensity.all():
        return designs
    return designs.with_value("light.intensity", np.where(intensity, intensity, 1.0))
