"""Units and allowed ranges, declared once on each field of the device model."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, GetCoreSchemaHandler
from pydantic_core import CoreSchema

from pvopt_core.errors import PvoptError
from pvopt_core.files.text import parse_number
from pvopt_core.files.units import parse_quantity


@dataclass(frozen=True)
class Quantity:
    """The unit of a field, and the values that make sense for it."""

    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    positive: bool = False

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        """Text such as `500nm` or `25 °C` is converted to the field's unit."""
        read = _text_validator(partial(parse_quantity, unit=self.unit))
        return read.__get_pydantic_core_schema__(source, handler)

    def allows(self, value: Any) -> Any:
        """Whether a number, or each number of an array, is allowed."""
        inside = np.isfinite(value) & (value >= self.low) & (value <= self.high)
        return inside & (value > 0) if self.positive else inside

    def show(self, value: float) -> str:
        """A value with its unit."""
        return f"{value:.6g} {self.unit}".rstrip()

    def complaint(self, value: float) -> str:
        """Why `value` is not allowed. In a message, this text follows the field's name."""
        if not math.isfinite(value):
            rule = "a finite number"
        elif self.positive and value <= 0:
            rule = "positive"
        elif value < self.low:
            rule = "zero or more" if self.low == 0 else f"at least {self.show(self.low)}"
        else:
            rule = f"at most {self.show(self.high)}"
        return f"is {self.show(value)}, but must be {rule}"


def _text_validator(parse: Any) -> BeforeValidator:
    def validate(value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("must be a number")
        try:
            return parse(value) if isinstance(value, str) else value
        except PvoptError as error:
            raise ValueError(str(error)) from None

    return BeforeValidator(validate)


Number = Annotated[float, _text_validator(parse_number)]

DENSITY = Quantity("cm⁻³", 0, 1e24)
CROSS_SECTION = Quantity("cm²", high=1e-6, positive=True)
VELOCITY = Quantity("cm/s", positive=True)
FRACTION = Quantity("", 0, 1)
