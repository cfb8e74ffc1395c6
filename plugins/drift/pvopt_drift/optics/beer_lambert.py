"""The Beer-Lambert optics model: straight rays, a reflectance at each contact, no interference."""

from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift.compiler.language import Lanes
from pvopt_drift.compiler.memory import Inputs, Memory
from pvopt_drift.conventions import Conventions
from pvopt_drift.kernel.beer_lambert import Absorber, BeamData, Ray, trace_beer_lambert
from pvopt_drift.optics import beams
from pvopt_drift.optics.absorption import TAIL
from pvopt_drift.optics.model import DARKNESS, Illumination


class BeerLambert:
    """See `Optics`."""

    def __init__(self, device: pv.Device, conventions: Conventions, inputs: Inputs) -> None:
        self._device, self._conventions, self._inputs = device, conventions, inputs
        front, back = device.front.reflectance, device.back.reflectance
        self._mirrors = (front, back) if device.light.side == "front" else (back, front)
        self._tail = np.inf if conventions.absorbs_deep_in_gap else TAIL
        self._media = beams.media_of(device, conventions)

    def sunlight(self) -> tuple[Illumination, Illumination]:
        """One sun, and the same without what tables absorb deep in a gap."""
        sun = beams.sunlight(self._device.light, self._conventions, self._mirrors[0])
        arguments = self._conventions.hc, sun, self._tail, self._mirrors, *self._media
        rays = beams.cached(beams.solar_rays, *arguments)
        return self._describe(rays), self._without_deep_absorption(rays)

    def thermal(self) -> Illumination:
        """Black-body radiation at the cell's temperature, from the half-space on its lit side."""
        hc, kt = self._conventions.hc, self._conventions.boltzmann * self._device.temperature
        return self._describe(beams.cached(beams.thermal_rays, hc, kt, self._mirrors, *self._media))

    def monochromatic(self, wavelengths: pv.Floats) -> Illumination:
        """One photon at each wavelength [nm]."""
        hc = self._conventions.hc
        rays = beams.monochromatic_rays(hc, wavelengths, self._tail, self._mirrors, *self._media)
        return self._describe(rays)

    def _without_deep_absorption(self, rays: beams.Rays) -> Illumination:
        if self._tail == TAIL:
            return DARKNESS
        alphas = [
            np.where(rays.energy >= medium.gaps() - TAIL, alpha, 0.0) if medium.tables else alpha
            for medium, alpha in zip(self._media, rays.alphas, strict=True)
        ]
        same = all(a is b or np.array_equal(a, b) for a, b in zip(alphas, rays.alphas, strict=True))
        return DARKNESS if same else self._describe(rays._replace(alphas=alphas))

    def _describe(self, rays: beams.Rays) -> Illumination:
        return describe_rays(rays, self._device.light, self._inputs)


def describe_rays(rays: beams.Rays, light: pv.Light, inputs: Inputs) -> Illumination:
    """Pass rays to the Beer-Lambert tracer."""
    count = len(rays.flux)
    if not count:
        return DARKNESS
    absorbers = []
    for depths, alphas in zip(rays.depths, rays.alphas, strict=True):
        table = alphas.reshape(-1, alphas.shape[-1])
        stored = inputs.add(depths.tolist()), inputs.add_table(len(table), [table])
        absorbers.append(Absorber(len(depths), *stored))
    internal_reflectance = inputs.add([light.internal_reflectance])
    stored_rays = inputs.add_table(count, Ray(rays.flux, rays.far_reflectance))

    def lay_out(memory: Memory) -> Any:
        data = BeamData(
            from_back=light.side == "back",
            internal_reflectance=internal_reflectance,
            rays=stored_rays,
            absorbers=memory.place(absorbers),
            fluxes=memory.reserve(Lanes, count),
            local_alphas=memory.reserve(Lanes, count),
        )
        return memory.place([data])

    return Illumination(trace_beer_lambert, count, lay_out)
