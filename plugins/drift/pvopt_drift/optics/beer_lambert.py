"""The Beer-Lambert optics model: straight rays, a reflectance at each contact, no interference."""

import numpy as np

import pvopt_core as pv
from pvopt_drift.compiler.language import Lanes
from pvopt_drift.compiler.memory import Memory
from pvopt_drift.conventions import Conventions
from pvopt_drift.kernel.beer_lambert import Absorber, BeamData, Ray, trace_beer_lambert
from pvopt_drift.layout import NO_BEAM, NOWHERE, Beam
from pvopt_drift.optics import beams
from pvopt_drift.optics.absorption import TAIL
from pvopt_drift.optics.model import make_beam


class BeerLambert:
    """See `Optics`."""

    def __init__(self, device: pv.Device, conventions: Conventions, memory: Memory) -> None:
        self._device, self._conventions, self._memory = device, conventions, memory
        front, back = device.front.reflectance, device.back.reflectance
        self._mirrors = (front, back) if device.light.side == "front" else (back, front)
        self._tail = np.inf if conventions.absorbs_deep_in_gap else TAIL
        self._media = beams.media_of(device, conventions)

    def sunlight(self) -> tuple[Beam, Beam | None]:
        """One sun, and the same without what tables absorb deep in a gap."""
        sun = beams.sunlight(self._device.light, self._conventions, self._mirrors[0])
        arguments = self._conventions.hc, sun, self._tail, self._mirrors, *self._media
        rays = beams.cached(beams.solar_rays, *arguments)
        return self._describe(rays), self._without_deep_absorption(rays)

    def thermal(self) -> Beam:
        """Black-body radiation at the cell's temperature, from the half-space on its lit side."""
        hc, kt = self._conventions.hc, self._conventions.boltzmann * self._device.temperature
        return self._describe(beams.cached(beams.thermal_rays, hc, kt, self._mirrors, *self._media))

    def monochromatic(self, wavelengths: pv.Floats) -> Beam:
        """One photon at each wavelength [nm]."""
        hc = self._conventions.hc
        rays = beams.monochromatic_rays(hc, wavelengths, self._tail, self._mirrors, *self._media)
        return self._describe(rays)

    def _without_deep_absorption(self, rays: beams.Rays) -> Beam | None:
        if self._tail == TAIL:
            return None
        alphas = [
            np.where(rays.energy >= medium.gaps() - TAIL, alpha, 0.0) if medium.tables else alpha
            for medium, alpha in zip(self._media, rays.alphas, strict=True)
        ]
        same = all(a is b or np.array_equal(a, b) for a, b in zip(alphas, rays.alphas, strict=True))
        return None if same else self._describe(rays._replace(alphas=alphas))

    def _describe(self, rays: beams.Rays) -> Beam:
        return describe_rays(rays, self._device.light, self._memory)


def describe_rays(rays: beams.Rays, light: pv.Light, memory: Memory) -> Beam:
    """Pass rays to the Beer-Lambert tracer."""
    count = len(rays.flux)
    if not count:
        return NO_BEAM
    absorbers = []
    for depths, alphas in zip(rays.depths, rays.alphas, strict=True):
        table = alphas.reshape(-1, alphas.shape[-1])
        knots = memory.add(depths.tolist()) if len(depths) > 1 else NOWHERE
        absorbers.append(Absorber(len(depths), knots, memory.add_table(len(table), [table])))
    data = BeamData(
        from_back=light.side == "back",
        internal_reflectance=memory.add([light.internal_reflectance]),
        rays=memory.add_table(count, Ray(rays.flux, rays.far_reflectance)),
        absorbers=memory.place(absorbers),
        fluxes=memory.reserve(Lanes, count),
        local_alphas=memory.reserve(Lanes, count),
    )
    return make_beam(memory, trace_beer_lambert, data, count)
