"""The values along an axis, as an option of an analysis."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from pvopt_core.arrays import Floats
from pvopt_core.files.text import parse_number

MAX_POINTS = 100_000


def _linear(typed: str, low: float, high: float, step: float) -> Floats:
    if not step > 0 or not 0 <= (count := (high - low) / step) < MAX_POINTS:
        raise ValueError(
            f'"{typed}" must be MIN:MAX:STEP, rising, with up to {MAX_POINTS:,} points'
        )
    # 0:1:101 and 300:900:61 are how --vary counts values.
    if 0 < count < 1 - 1e-9 or (step > 1 and step % 10 == 1 and count % 1 > 1e-9):
        advice = ""
        if step > 1:
            advice = f" For {step:g} points, write {low:g}:{high:g}:{(high - low) / (step - 1):g}."
        raise ValueError(
            f'in "{typed}" the third number is a step, not a count as in --vary.{advice}'
        )
    return np.round(np.arange(low, high + step * 1e-6, step), 9) + 0.0


def _logarithmic(typed: str, low: float, high: float, count: float) -> Floats:
    if not (0 < low < high and 2 <= count <= MAX_POINTS and count.is_integer()):
        raise ValueError(
            f'"{typed}" must be MIN:MAX:COUNT:log, positive and rising, with from 2 to '
            f"{MAX_POINTS:,} points"
        )
    return np.array([float(f"{value:.12g}") for value in np.geomspace(low, high, int(count))])


def _parsed(typed: str) -> Any:
    parts = typed.split(":")
    if len(parts) == 1:
        return [parse_number(part) for part in typed.split(",")]
    if len(parts) == 3:
        return _linear(typed, *map(parse_number, parts))
    if len(parts) == 4 and parts[3].strip().lower() == "log":
        return _logarithmic(typed, *map(parse_number, parts[:3]))
    raise ValueError(f'"{typed}" must be MIN:MAX:STEP, MIN:MAX:COUNT:log or A,B,C')


def rising(given: Any) -> tuple[float, ...]:
    """Numbers, or text that stands for them, in rising order without repeats."""
    try:
        values = np.unique(np.asarray(_parsed(given) if isinstance(given, str) else given, float))
    except TypeError:
        raise ValueError("must be numbers") from None
    if not 0 < len(values) <= MAX_POINTS or not np.isfinite(values).all():
        raise ValueError(f"must be from 1 to {MAX_POINTS:,} finite numbers")
    return tuple(values.tolist())


def _positive(values: tuple[float, ...]) -> tuple[float, ...]:
    if values[0] <= 0:
        raise ValueError("must be positive")
    return values


def reaching(least: float, unit: str) -> AfterValidator:
    """Refuse points that are all below `least`, as they are when typed in another unit."""

    def check(values: tuple[float, ...]) -> tuple[float, ...]:
        if values[-1] < least:
            raise ValueError(f"their unit is {unit}, but all are below {least:g} {unit}")
        return values

    return AfterValidator(check)


Points = Annotated[tuple[float, ...], BeforeValidator(rising)]
"""Rising numbers, given as a sequence, `"MIN:MAX:STEP"`, `"MIN:MAX:COUNT:log"` or `"A,B,C"`."""
PositivePoints = Annotated[Points, AfterValidator(_positive)]
