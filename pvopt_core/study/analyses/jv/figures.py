"""The four figures of a measured curve, beside those of the fitted cell."""

import math

import numpy as np
from scipy.interpolate import PchipInterpolator

from pvopt_core.analysis import Designs, Measurement
from pvopt_core.analysis.measurements import CurveFigures
from pvopt_core.arrays import Floats
from pvopt_core.capabilities import supports
from pvopt_core.device.sunlight import lamp_power
from pvopt_core.results import FIGURES, Figures
from pvopt_core.study.analyses.jv import shapes

_NEAR_ZERO = 0.1
"""[V] A sweep that starts this near to 0 V still gives Jsc."""


def figures_of(voltage: Floats, current: Floats, power: float) -> Figures:
    """The figures of points [V, mA/cm²] under `power` [mW/cm²], interpolated not extrapolated."""
    voltage, current = shapes.by_voltage(voltage, current)
    if len(voltage) < 2 or voltage[-1] <= 0:
        return Figures(*[math.nan] * len(FIGURES))
    curve = PchipInterpolator(voltage, current)
    jsc = float(np.interp(0, voltage, current)) if voltage[0] <= _NEAR_ZERO else math.nan
    voc = next((float(root) for root in curve.roots(extrapolate=False) if root > 0), math.nan)
    fine = np.linspace(max(voltage[0], 0), voltage[-1], 4001)
    powers = fine * curve(fine)
    peak = float(powers.max()) if 0 < powers.argmax() < len(fine) - 1 else math.nan
    return Figures(100 * peak / power, voc, jsc, 100 * peak / (voc * jsc) if jsc else math.nan)


def sweep_figures(best: Designs, measured: Measurement, fitted: Floats) -> list[CurveFigures]:
    """The figures of each sweep of a lit curve, beside those of the fitted cell."""
    cell = best.batch.design(0)
    power = best.simulator.engine(cell).incident_power or float(lamp_power(cell.light))
    if supports(best.simulator, "simulate"):
        model_figures = Figures(*best.figures().values[0].tolist())
    else:
        model_figures = figures_of(measured.voltage, fitted, power)
    sweeps, found = shapes.sweeps(measured.voltage), []
    for sweep in sweeps:
        voltage = measured.voltage[sweep]
        name = f"{measured.name}, {shapes.direction(voltage)}" if len(sweeps) > 1 else measured.name
        measured_figures = figures_of(voltage, measured.current[sweep], power)
        found.append(CurveFigures(name, power, measured_figures, model_figures))
    return found
