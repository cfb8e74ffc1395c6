"""The base of the analyses that are computed at one bias."""

from typing import Any

import numpy as np
from pydantic import Field, field_validator

from pvopt_core.analysis import Analysis, Curves, Designs
from pvopt_core.errors import PvoptError
from pvopt_core.files.text import parse_number
from pvopt_core.protocols import Bias
from pvopt_core.registry import require

_NAMED = {
    "equilibrium": "at equilibrium in the dark",
    "sc": "at short circuit",
    "mpp": "at the maximum-power point",
    "oc": "at open circuit",
}


class AtBias(Analysis):
    """Calls the simulator's method `requires` for each design."""

    bias: Bias = Field("mpp", description="equilibrium, sc, mpp, oc or volts")

    @field_validator("bias", mode="before")
    @classmethod
    def _named_or_volts(cls, bias: Any) -> Any:
        if isinstance(bias, str):
            bias = bias.lower() if bias.isalpha() else parse_number(bias.rstrip("Vv"))
        if bias not in _NAMED and (isinstance(bias, str) or not np.isfinite(bias)):
            raise PvoptError(f'the bias "{bias}" is not a voltage or one of {", ".join(_NAMED)}.')
        return bias

    def compute(self, designs: Designs) -> Curves:
        method = require(designs.simulator, self.requires)
        return designs.one_by_one(lambda device: method(device, self.bias))

    def state(self) -> str:
        """The bias in words, with a leading space; nothing if it is not known."""
        if "bias" not in self.model_fields_set:  # as for a table that was saved without it
            return ""
        return f" {_NAMED[self.bias]}" if isinstance(self.bias, str) else f" at {self.bias:g} V"
