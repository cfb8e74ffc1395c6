"""The analysis."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from pvopt_core.analysis import Analysis, Column, Curves, Designs, PositivePoints

DAYLIGHT_HOURS = 4380  # in a year


class Revenue(Analysis):
    """What a square metre yields in a year, if a site's sunlight came evenly in daylight hours."""

    axes: ClassVar = (Column("insolation", "kWh/m²", option="insolations"),)
    outputs: ClassVar = (Column("energy", "kWh/m²"), Column("revenue", "$/m²"))
    scalars: ClassVar = (Column("mean_revenue", "$/m²"),)

    insolations: PositivePoints = Field(
        "800:2400:200", validate_default=True, description="A year's sunlight in kWh/m²"
    )
    price: float = Field(0.1, gt=0, description="Of electricity, in $/kWh")

    def compute(self, designs: Designs) -> Curves:
        insolation = np.array(self.insolations)
        suns = insolation / DAYLIGHT_HOURS  # one sun is 1 kW/m²
        figures, errors = designs.figures_over("light.intensity", suns)
        energy = insolation * figures["pce"] / 100
        revenue = self.price * energy
        return Curves.on_grid(
            {"insolation": insolation},
            {"energy": energy, "revenue": revenue},
            errors,
            {"mean_revenue": revenue.mean(axis=1)},
        )
