"""The standard solar spectrum, and the efficiency of an ideal absorber."""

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
    return sum(spectrum.power) / 10


def lamp_power(light: Light) -> Any:
    """The power [mW/cm²] of the whole lamp, before any cut-off or reflection."""
    if light.total_power is not None:
        return light.suns * light.total_power
    if light.generation is not None:
        return light.suns * ONE_SUN
    return light.suns * spectrum_power(light.spectrum or standard_spectrum())


def radiative_optimum(photocurrent: Any, dark_current: Any, kt: Any) -> tuple[Any, Any]:
    """Voc [V] and the greatest power [V × the currents' unit] of an ideal diode at `kt` [eV]."""
    open_circuit = np.log1p(photocurrent / dark_current)
    peak = open_circuit - np.log1p(open_circuit)
    for _ in range(3):  # Newton on v + ln(1 + v) = voc, in units of kT
        peak = peak - (peak + np.log1p(peak) - open_circuit) / (1 + 1 / (1 + peak))
    return kt * open_circuit, kt * peak * (photocurrent + dark_current) * peak / (1 + peak)


def step_absorber(gap: Any, spectrum: Spectrum, suns: Any, temperature: Any) -> tuple[Any, Any]:
    """Jsc [mA/cm²] and the greatest power [mW/cm²] of an ideal cell with this gap [eV].

    It absorbs every photon above its gap, and loses only what it radiates from one face.
    Shockley and Queisser, J. Appl. Phys. 32, 510 (1961).
    """
    kt, wavelength = BOLTZMANN * temperature, np.array(spectrum.wavelength)
    lines = np.array(spectrum.power) * wavelength / HC  # A/m²
    photocurrent = suns * np.interp(HC / gap, wavelength, np.cumsum(lines) - lines / 2, left=0.0)
    emission = 2 * np.pi * _CHARGE * _LIGHT_SPEED / (HC * 1e-9) ** 3
    dark_current = emission * kt * np.exp(-gap / kt) * (gap**2 + 2 * gap * kt + 2 * kt**2)
    power = radiative_optimum(photocurrent, np.maximum(dark_current, 1e-290), kt)[1]
    return photocurrent / 10, power / 10


def shockley_queisser(band_gap: Any, temperature: float = 300.0) -> Floats:
    """The detailed-balance PCE [%] of a step absorber with this gap [eV], under AM1.5G."""
    gap, spectrum = np.clip(np.asarray(band_gap, float), 1e-6, 10.0), standard_spectrum()
    return 100 * step_absorber(gap, spectrum, 1.0, temperature)[1] / spectrum_power(spectrum)
