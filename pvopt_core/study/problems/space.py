"""What a parameter may be, and how the unit cube maps onto that."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from pvopt_core.arrays import Floats
from pvopt_core.device.paths import Parameter
from pvopt_core.device.quantities import Number
from pvopt_core.errors import PvoptError
from pvopt_core.files.units import split_quantity
from pvopt_core.schema import Frozen
from pvopt_core.study.loading.changes import typed_number, typed_numbers


class Range(Frozen):
    """Any number from `min` to `max`, spread evenly or, with `log`, evenly over the decades."""

    min: Number = Field(allow_inf_nan=False)
    max: Number = Field(allow_inf_nan=False)
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if not self.min < self.max:
            raise ValueError(f"min is {self.min:g}, but must be below max, which is {self.max:g}")
        if self.log and self.min <= 0:
            raise ValueError(f"min is {self.min:g}, but must be positive on a log scale")
        return self

    @property
    def extremes(self) -> tuple[float, float]:
        """The values that bound all others."""
        return self.min, self.max

    def values(self, unit: Floats) -> Floats:
        """The values at coordinates from 0 to 1. The ends are exact."""
        if self.log:
            inner = self.min * np.exp(unit * np.log(self.max / self.min))
        else:
            inner = self.min + unit * (self.max - self.min)
        return np.where(unit >= 1, self.max, np.minimum(inner, self.max))

    def slope(self, values: Floats) -> Floats:
        """d(value)/d(coordinate)."""
        if self.log:
            return values * float(np.log(self.max / self.min))
        return np.full_like(values, self.max - self.min)

    def coordinate(self, value: float | None) -> float:
        """The coordinate nearest to `value`; the middle if there is no value."""
        if value is None:
            return 0.5
        scale = np.log if self.log else np.asarray
        low, here, high = scale([self.min, min(max(value, self.min), self.max), self.max])
        return float((here - low) / (high - low))


class Choice(Frozen):
    """One of a list of materials, metals or numbers."""

    choices: tuple[float, ...] | tuple[str, ...] = Field(min_length=1, max_length=1000)

    @property
    def extremes(self) -> tuple[Any, ...]:
        """The values that bound all others."""
        return self.choices

    def values(self, unit: Floats) -> Any:
        """The choice whose bin holds each coordinate."""
        count = len(self.choices)
        return np.array(self.choices)[np.minimum((unit * count).astype(int), count - 1)]

    def slope(self, values: Floats) -> Floats:
        """Zero: a choice does not change smoothly."""
        return np.zeros(len(values))

    def coordinate(self, value: Any) -> float:
        """The middle of the bin of `value`, or else of the first."""
        index = self.choices.index(value) if value in self.choices else 0
        return (index + 0.5) / len(self.choices)


def _kind(value: Any) -> str:
    listed = isinstance(value, Mapping) and "choices" in (str(key).lower() for key in value)
    return "<choice>" if listed or isinstance(value, Choice) else "<range>"


Dimension = Annotated[
    Annotated[Range, Tag("<range>")] | Annotated[Choice, Tag("<choice>")], Discriminator(_kind)
]


def split_range(text: str, counted: bool = False) -> tuple[dict[str, Any], int]:
    """The keys of a range typed `MIN:MAX[:log]`, or `MIN:MAX:COUNT[:log]`, and its count."""
    count = r":\s*(\d{1,12})\s*" if counted else "()"
    if not (match := re.fullmatch(rf"([^:]+):([^:]+){count}(:\s*log\s*)?", text, re.IGNORECASE)):
        form = "MIN:MAX:COUNT" if counted else "MIN:MAX"
        note = " The third number is a count of values, not a step." if counted else ""
        raise PvoptError(f'"{text}" is not {form} or {form}:log.{note}')
    return {"min": match[1], "max": match[2], "log": bool(match[4])}, int(match[3] or 0)


def typed_bounds(parameter: Parameter, keys: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a range, choice or tolerance, with text such as `500nm` read as numbers."""

    read, ends = dict(keys), [key for key in keys if str(key).lower() in ("min", "max")]
    numbers = typed_numbers(parameter, [keys[key] for key in ends], strict=False)
    read |= zip(ends, numbers, strict=True)
    for key, value in keys.items():
        if str(key).lower() == "choices" and isinstance(value, list | tuple):
            read[key] = typed_numbers(parameter, value, strict=False)
        elif str(key).lower() == "absolute" and isinstance(value, str):
            # A spread is a difference, so 5 °C is 5 K.
            zero = typed_number(parameter, f"0 {split_quantity(value)[1]}")
            read[key] = typed_number(parameter, value) - zero
    return read
