"""The simulator."""

from pydantic import Field

import pvopt_core as pv


class Costed(pv.Wrapper):
    """Adds what a square metre costs to the results of another simulator."""

    fixed_cost: float = Field(8.0, ge=0, description="Of the glass and the contacts, in $/m²")
    layer_cost: float = Field(4.0, ge=0, description="Of a micrometre of any layer, in $/m²")

    def added_outputs(self, device: pv.Device) -> dict[str, str]:
        return {"cost": "$/m²"}

    def derive(self, batch: pv.Batch, results: pv.Results) -> dict[str, pv.Floats | float]:
        thickness = sum(layer.thickness for layer in batch.view.layers)
        return {"cost": self.fixed_cost + self.layer_cost * thickness}
