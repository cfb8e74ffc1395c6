"""The figures against temperature: their coefficients, and the activation energy."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from pvopt_core.analysis import Analysis, Chart, Column, Curves, Designs, PositivePoints
from pvopt_core.analysis.points import reaching
from pvopt_core.device.stack import Device
from pvopt_core.study.analyses.lines import fit_lines
from pvopt_core.study.analyses.suns_voc import JSC, VOC

REFERENCE_TEMPERATURE = 298.15  # K: the 25 °C of standard test conditions
_RELATIVE = {"pce": "PCE", "jsc": "Jsc", "ff": "FF"}


class TemperatureCoefficients(Analysis):
    """PCE, Voc, Jsc and FF against temperature, with a least-squares line through each.

    Voc's coefficient is the slope of its line. The others are relative to their line's value at
    25 °C. For a diode, qVoc = Ea − n kT ln(J00/Jsc), so Voc's line meets 0 K at the activation
    energy Ea of the main recombination path.
    """

    axes: ClassVar = (
        Column("temperature", "K", option="temperatures", aliases="temp|t", usual=(150, 1000)),
    )
    outputs: ClassVar = (
        Column("pce", "%", "PCE", aliases="eta|efficiency", usual=(1, 100)),
        VOC,
        Column("jsc", "mA/cm²", "Jsc", aliases=JSC.aliases),
        Column("ff", "%", "FF", aliases="fill factor", usual=(1, 100)),
        Column("incident_power", "mW/cm²", "Incident power", optional=True),
    )
    scalars: ClassVar = (
        Column("activation_energy", "eV"),
        Column("voc_coefficient", "mV/K", "Voc coefficient"),
        *(
            Column(f"{name}_coefficient", "%/K", f"{label} coefficient")
            for name, label in _RELATIVE.items()
        ),
    )

    temperatures: Annotated[PositivePoints, reaching(125, "K")] = Field(
        "280:340:10", validate_default=True, description="In K, as MIN:MAX:STEP or A,B,C"
    )

    def compute(self, designs: Designs) -> Curves:
        temperatures = np.array(self.temperatures)
        figures, errors = designs.figures_over("temperature", temperatures)
        for index in np.flatnonzero((figures["voc"] <= 0).any(axis=1)).tolist():
            errors[index] = "the cell has no Voc at some of these temperatures"
        slope, intercept = fit_lines(temperatures, figures["voc"])
        scalars = {"activation_energy": intercept, "voc_coefficient": 1e3 * slope}
        for name in _RELATIVE:
            slope, reference = fit_lines(temperatures - REFERENCE_TEMPERATURE, figures[name])
            with np.errstate(divide="ignore", invalid="ignore"):
                scalars[f"{name}_coefficient"] = 100 * slope / reference
        unknown = np.full_like(figures["pce"], np.nan)
        outputs = {output.name: figures.get(output.name, unknown) for output in self.outputs}
        return Curves.on_grid({"temperature": temperatures}, outputs, errors, scalars)

    def charts(self, device: Device | None) -> list[Chart]:
        is_lit = device is None or bool(device.light.intensity)
        caption = "The figures of merit against temperature"
        return [Chart("temperature-coefficients", caption, self.panels, by_default=is_lit)]
