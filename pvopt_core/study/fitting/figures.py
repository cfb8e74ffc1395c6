"""The four figures of a measured curve, beside those of the fitted cell."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from pvopt_core.arrays import Floats
from pvopt_core.results import FIGURES, Figures
from pvopt_core.study.fitting import shapes

_NEAR_ZERO = 0.1
"""[V] A sweep that starts this near to 0 V still gives Jsc."""


@dataclass(frozen=True)
class CurveFigures:
    """A lit sweep's figures, measured and fitted. One that the sweep does not reach is NaN."""

    curve: str
    incident_power: float
    """[mW/cm²] What both PCEs refer to."""
    measured: Figures
    fitted: Figures

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """The inverse of `asdict`, after JSON has turned NaN into null."""
        measured, fitted = (
            Figures(*np.array([data[side][it] for it in FIGURES], float).tolist())
            for side in ("measured", "fitted")
        )
        return cls(data["curve"], data["incident_power"], measured, fitted)


def figures_of(voltage: Floats, current: Floats, power: float) -> Figures:
    """The figures of points [V, mA/cm²] under `power` [mW/cm²], interpolated but not extended."""
    voltage, current = shapes.by_voltage(voltage, current)
    if len(voltage) < 2 or voltage[-1] <= 0:
        return Figures(*[math.nan] * len(FIGURES))
    curve = PchipInterpolator(voltage, current)
    jsc = float(np.interp(0, voltage, current)) if voltage[0] <= _NEAR_ZERO else math.nan
    voc = next((float(it) for it in curve.roots(extrapolate=False) if it > 0), math.nan)
    fine = np.linspace(max(voltage[0], 0), voltage[-1], 4001)
    powers = fine * curve(fine)
    peak = float(powers.max()) if 0 < powers.argmax() < len(fine) - 1 else math.nan
    return Figures(100 * peak / power, voc, jsc, 100 * peak / (voc * jsc) if jsc else math.nan)
