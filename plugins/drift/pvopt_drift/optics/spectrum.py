"""The light that reaches the cell, and Gaussian quadrature over it.

The last axis of every array is the design, and has length 1 where designs do not differ.
"""

from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift.conventions import Conventions

_LINE_WIDTH = 1.0  # nm either way: joins a fine table's lines, so that figures are smooth in a gap
_CENTRE = 2.0  # eV: moments are taken about it, which reduces rounding errors


def _bin_edges(wavelength: pv.Floats) -> pv.Floats:
    """Halfway between lines."""
    if len(wavelength) == 1:
        return wavelength + np.array([-1e-3, 1e-3])
    first, last = 2 * wavelength[0] - wavelength[1], 2 * wavelength[-1] - wavelength[-2]
    padded = np.concatenate([[max(first, 0.0)], wavelength, [last]])
    return (padded[1:] + padded[:-1]) / 2


def reflectance_at(reflectance: Any, wavelength: pv.Floats) -> pv.Floats:
    """A contact's reflectance at wavelengths [nm]."""
    if isinstance(reflectance, pv.SpectralTable):
        return np.interp(wavelength, reflectance.wavelength, reflectance.value)
    return reflectance + np.zeros_like(wavelength)


class Sunlight:
    """One sun of a spectrum, between cut-offs [nm], and behind any tabulated filter."""

    def __init__(
        self,
        conventions: Conventions,
        spectrum: pv.Spectrum,
        shortest: Any,
        longest: Any,
        mirror: pv.SpectralTable | None,
    ) -> None:
        wavelength, power = np.array(spectrum.wavelength)[:, None], np.array(spectrum.power)
        edges = _bin_edges(wavelength[:, 0])[:, None]
        passed = np.diff(np.clip(edges, shortest, longest), axis=0) / np.diff(edges, axis=0)
        power = power[:, None] * passed
        self.power = np.cumsum(power, axis=0)[-1] / 10
        """[mW/cm²]"""
        flux = power * 1e-4 * wavelength / (conventions.hc * conventions.charge)
        if mirror:
            flux = flux * (1 - reflectance_at(mirror, wavelength))
        # From here on, lines are boxes in order of rising energy.
        self._low = conventions.hc / np.minimum(edges[1:], wavelength + _LINE_WIDTH)[::-1, 0]
        self._high = conventions.hc / np.maximum(edges[:-1], wavelength - _LINE_WIDTH)[::-1, 0]
        self._flux = flux[::-1]
        whole = self._partial_moments(np.arange(len(flux))[:, None], self._high[:, None])
        self._before = np.cumsum(whole, axis=1) - whole

    def _partial_moments(self, line: Any, energy: pv.Floats) -> pv.Floats:
        """Moments 0 to 3 of the part of each line below `energy`."""
        low, high = self._low[line], self._high[line]
        a, b = low - _CENTRE, np.clip(energy, low, high) - _CENTRE
        flux = np.take_along_axis(self._flux, line, axis=0) * (b - a) / (high - low)
        squares = a * a + b * b
        means = np.ones_like(a), (a + b) / 2, (squares + a * b) / 3, (a + b) * squares / 4
        return flux * np.array(means)

    def moments_below(self, energy: pv.Floats) -> pv.Floats:
        """Moments 0 to 3 of the photons below energies [eV]. The first is a flux [cm⁻²s⁻¹]."""
        line = np.maximum(np.searchsorted(self._low, energy, side="right") - 1, 0)
        return np.take_along_axis(self._before, line[None], 1) + self._partial_moments(line, energy)

    def rays(self, bounds: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
        """Energies [eV] and fluxes of two rays between each pair of rising `bounds`.

        They keep the first four moments of the light there, however irregular the spectrum is.
        """
        moments = self.moments_below(bounds)
        flux, *sums = np.diff(moments, axis=1)
        flux = np.where(flux > 1e-12 * moments[0, -1], flux, 0.0)
        mean, square, cube = sums / np.maximum(flux, 1.0)
        variance = np.maximum(square - mean * mean, 1e-10)
        skew = (cube - mean * (3 * square - 2 * mean * mean)) / (2 * variance)
        half_distance = np.sqrt(skew * skew + variance)
        centre, low, high = _CENTRE + mean + skew, bounds[:-1], bounds[1:]
        energy = np.clip([centre - half_distance, centre + half_distance], low, high)
        fluxes = flux * np.array([half_distance + skew, half_distance - skew]) / (2 * half_distance)
        return interleave(energy), interleave(fluxes)


def interleave(sets: pv.Floats) -> pv.Floats:
    """From (rays in an interval, intervals, designs) to (rays, designs), in order of energy."""
    return sets.transpose(1, 0, 2).reshape(-1, sets.shape[2])
