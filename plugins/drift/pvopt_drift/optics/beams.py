"""The rays of the sun, of black-body radiation, and of a monochromator."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

import pvopt_core as pv
from pvopt_drift.conventions import Conventions
from pvopt_drift.optics.absorption import TAIL, Medium
from pvopt_drift.optics.spectrum import Sunlight, interleave, reflectance_at

_SPEED_OF_LIGHT = 2.99792458e10  # cm/s
_ABOVE_EDGE = np.array([0, 0.012, 0.06, 0.2, 0.5, 1.1])  # eV: intervals that follow a square root
_ACROSS_SPECTRUM = np.geomspace(0.5, 4.0, 52)  # eV: intervals for tables
_NEGLIGIBLE = 0.004  # of the useful photons: fewer get no interval of their own
_HIGHEST_ENERGY = 1e4  # eV
_THERMAL_RANGE = 13.0  # kT above an edge
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(7)

T = TypeVar("T")
_cache: dict[Any, tuple[Any, Any]] = {}


class Rays(NamedTuple):
    """A beam. The last axis is the design."""

    energy: pv.Floats
    flux: pv.Floats
    far_reflectance: pv.Floats
    depths: list[pv.Floats]
    alphas: list[pv.Floats]
    """For each layer, shape (depths, rays, designs)."""


def cached(function: Callable[..., T], *arguments: Any) -> T:
    """Call a function, unless it was recently called with the same numbers and frozen objects."""
    flat = [x for given in arguments for x in (given if isinstance(given, tuple) else (given,))]
    if np.ndarray in map(type, flat):
        return function(*arguments)
    key = (function, *[x if isinstance(x, (float, int)) else (id(x),) for x in flat])
    if (found := _cache.get(key)) is None:
        if len(_cache) > 32:
            _cache.clear()
        found = _cache[key] = function(*arguments), arguments  # which keeps the ids in use
    return found[0]


def sunlight(light: pv.Light, conventions: Conventions, mirror: Any = None) -> Sunlight:
    """One sun of a device's light."""
    shortest = 0.0 if light.min_wavelength is None else light.min_wavelength
    longest = np.inf if light.max_wavelength is None else light.max_wavelength
    table = mirror if isinstance(mirror, pv.SpectralTable) else None
    spectrum = light.spectrum or pv.standard_spectrum()
    return cached(Sunlight, conventions, spectrum, shortest, longest, table)


def media_of(device: pv.Device, conventions: Conventions) -> list[Medium]:
    """What decides how each layer absorbs."""
    temperature_rise = device.temperature - 300
    return [
        Medium(
            layer.band_gap,
            layer.band_gap_slope * temperature_rise
            if np.count_nonzero(layer.band_gap_slope)
            else 0.0,
            layer.composition,
            layer.absorption,
            layer.absorption_b,
            conventions.tables_follow_gap,
        )
        for layer in device.layers
    ]


def monochromatic_rays(
    hc: float, wavelengths: pv.Floats, tail: float, mirrors: Any, *media: Medium
) -> Rays:
    """One photon at each wavelength [nm]. `mirrors` are the near and the far reflectance."""
    near, far = mirrors
    flux = 1 - reflectance_at(near, wavelengths[:, None])
    return _rays(hc, hc / wavelengths[:, None], flux, far, tail, media)


def _rays(hc: float, energy: pv.Floats, flux: pv.Floats, far: Any, tail: float, media: Any) -> Rays:
    depths = [medium.depths() for medium in media]
    alphas = [medium.alphas(energy, hc, tail) for medium in media]
    return Rays(energy, flux, reflectance_at(far, hc / energy), depths, alphas)


def _sorted(energies: list[Any]) -> pv.Floats:
    return np.sort(np.broadcast_arrays(*map(np.atleast_1d, energies)), axis=0)


def _gap_range(medium: Medium, points: int) -> list[pv.Floats]:
    """A layer's gap, or `points` gaps from its least to its greatest if it is graded."""
    gaps = medium.gaps()[:, 0]
    if len(gaps) == 1:
        return [gaps[0]]
    low, high = gaps.min(axis=0), gaps.max(axis=0)
    return [low + share * (high - low) for share in np.linspace(0, 1, points)]


def solar_rays(hc: float, sun: Sunlight, tail: float, mirrors: Any, *media: Medium) -> Rays:
    """Two rays for each interval of energy. The intervals are short where α changes quickly."""
    near, far = mirrors
    edges = _sorted([gap for medium in media for gap in _gap_range(medium, 6)])
    ends = np.concatenate([edges[1:], np.full_like(edges[:1], _HIGHEST_ENERGY)])
    bounds = np.minimum(edges + _ABOVE_EDGE[:, None, None], ends)
    below = sun.moments_below(interleave(bounds))[0].reshape(len(edges), len(_ABOVE_EDGE), -1)
    useful = sun.moments_below(ends[-1:])[0] - below[0, 0]
    few = (below - below[:, :1] < _NEGLIGIBLE * useful).transpose(1, 0, 2)
    bounds = list(interleave(np.where(few, edges, bounds)))
    if isinstance(far, pv.SpectralTable) or any(medium.tables for medium in media):
        bounds += [*_ACROSS_SPECTRUM, *(onset for medium in media for onset in medium.onsets(hc))]
        for medium in (medium for medium in media if medium.tables):
            bounds += [
                *medium.sample_energies(hc),
                np.maximum(_gap_range(medium, 1)[0] - TAIL, 0.01),
            ]
    energy, flux = sun.rays(_sorted([*bounds, _HIGHEST_ENERGY]))
    lit = flux.any(axis=1)
    energy, flux = energy[lit], flux[lit]
    if not isinstance(near, pv.SpectralTable):
        flux = flux * (1 - near)
    return _rays(hc, energy, flux, far, tail, media)


def thermal_rays(hc: float, kt: Any, mirrors: Any, *media: Medium) -> Rays:
    """Gauss-Legendre rays above each absorption edge, for the flux 2π E² exp(−E/kT) / (h³ c²)."""
    near, far = mirrors
    found = []
    for medium in media:
        gaps = _gap_range(medium, 4)
        found += gaps
        if medium.tables:
            found += [np.maximum(gaps[0] - TAIL * share, 0.01) for share in (1, 2 / 3, 1 / 3)]
            found += [np.maximum(onset, gaps[0] - TAIL) for onset in medium.onsets(hc)[::3]]
    edges = _sorted(found)
    span = np.minimum(np.diff(edges, axis=0, append=_HIGHEST_ENERGY), _THERMAL_RANGE * kt)
    # In the square root of the energy above an edge, the integrand is smooth.
    root = (_NODES[:, None, None] + 1) / 2
    energy = interleave(edges + span * root * root)
    width = interleave(span * root * _WEIGHTS[:, None, None])
    per_cm = energy / (hc * 1e-7)
    flux = (
        2 * np.pi * _SPEED_OF_LIGHT * per_cm * per_cm / (hc * 1e-7) * np.exp(-energy / kt) * width
    )
    lit = flux.any(axis=1)
    flux = flux[lit] * (1 - reflectance_at(near, hc / energy[lit]))
    return _rays(hc, energy[lit], flux, far, TAIL, media)
