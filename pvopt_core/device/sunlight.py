"""The standard solar spectrum, and what an ideal absorber makes of it."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.device.levels import BOLTZMANN
from pvopt_core.device.light import Light, Spectrum

HC = 1239.841984  # eV nm
ONE_SUN = 100.0  # mW/cm²
_CHARGE = 1.602176634e-19  # C
_LIGHT_SPEED = 2.99792458e8  # m/s


def bin_widths(axis: Floats) -> Floats:
    """Trapezoid weights: each bin reaches half-way to its neighbours."""
    return np.abs(np.diff(np.concatenate([axis[:1], (axis[1:] + axis[:-1]) / 2, axis[-1:]])))


@cache
def standard_spectrum() -> Spectrum:
    """ASTM G173 global (AM1.5G)."""
    wavelength, irradiance = np.loadtxt(Path(__file__).parents[1] / "data" / "astm_g173.txt").T
    power = irradiance * bin_widths(wavelength)
    return Spectrum(name="ASTM G173 global", wavelength=wavelength.tolist(), power=power.tolist())


def spectrum_power(spectrum: Spectrum) -> float:
    """The sum of a spectrum's lines [mW/cm²]."""
    return math.fsum(spectrum.power) / 10


def suns(light: Light) -> Any:
    """What multiplies the spectrum or the given G(x)."""
    return light.intensity * np.exp(-np.log(10) * light.neutral_density)


def lamp_power(light: Light) -> Any:
    """The power [mW/cm²] of the whole lamp, before any cut-off or reflection."""
    if light.total_power is not None:
        return suns(light) * light.total_power
    if light.generation is not None:
        return suns(light) * ONE_SUN
    return suns(light) * spectrum_power(light.spectrum or standard_spectrum())


def is_one_sun(power: Any) -> Any:
    """Whether a power [mW/cm²] is the standard 100, as nearly as tables of AM1.5G give it."""
    return np.abs(power - ONE_SUN) < 0.1


def radiative_optimum(photocurrent: Any, dark_current: Any, kt: Any) -> tuple[Any, Any]:
    """Voc [V] and the greatest power [V × the currents' unit] of an ideal diode at `kt` [eV]."""
    open_circuit = peak = np.log1p(photocurrent / dark_current)
    for _ in range(6):  # Newton on v + ln(1 + v) = voc, in units of kT
        peak = peak - (peak + np.log1p(peak) - open_circuit) / (1 + 1 / (1 + peak))
    return kt * open_circuit, kt * peak * (photocurrent + dark_current) * peak / (1 + peak)


def shockley_queisser(band_gap: Any, temperature: float = 300.0) -> Floats:
    """The detailed-balance PCE [%] of a step absorber with this gap [eV], under AM1.5G."""
    spectrum, kt = standard_spectrum(), BOLTZMANN * temperature
    wavelength, power = np.array(spectrum.wavelength), np.array(spectrum.power)
    gap = np.clip(np.asarray(band_gap, float), 1e-6, 10.0)
    lines = power * wavelength / HC  # A/m²
    photocurrent = np.interp(HC / gap, wavelength, np.cumsum(lines) - lines / 2, left=0.0)
    emission = 2 * np.pi * _CHARGE * _LIGHT_SPEED / (HC * 1e-9) ** 3
    dark_current = emission * kt * np.exp(-gap / kt) * (gap**2 + 2 * gap * kt + 2 * kt**2)
    return 100 * radiative_optimum(photocurrent, dark_current, kt)[1] / power.sum()
