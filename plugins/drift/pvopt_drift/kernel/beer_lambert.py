"""The tracer for Beer-Lambert absorption, integrated exactly over each node's width."""

from typing import NamedTuple

from pvopt_drift.compiler.language import (
    Lanes,
    Pointer,
    anywhere,
    cast_to,
    lanes,
    larger,
    routine,
)
from pvopt_drift.kernel.functions import expm1, interpolate
from pvopt_drift.kernel.light import clear_absorption
from pvopt_drift.layout import Beam, Cell


class Ray(NamedTuple):
    """Light of one energy."""

    flux: Lanes
    """What enters the cell [cm⁻²s⁻¹]."""
    far_reflectance: Lanes


class Absorber(NamedTuple):
    """A layer's absorption coefficients [1/cm], by depth and then by ray."""

    knots: int
    depths: Pointer[Lanes]
    alphas: Pointer[Lanes]


class BeamData(NamedTuple):
    """What the tracer reads, and its work space."""

    from_back: int
    internal_reflectance: Pointer[Lanes]
    rays: Pointer[Ray]
    absorbers: Pointer[Absorber]
    fluxes: Pointer[Lanes]
    """For each ray, at the depth that the light has reached."""
    local_alphas: Pointer[Lanes]
    """For each ray, at one node of a graded layer."""


_as_data = cast_to(BeamData)


@routine
def _pass_through(cell: Pointer[Cell], beam: Pointer[Beam], backwards: bool) -> None:
    """Send the present fluxes through the stack once."""
    data, count, collected = _as_data(beam.data), beam.ray_count, beam.collected
    fluxes = data.fluxes
    for step in range(cell.layer_count):
        j = cell.layer_count - 1 - step if backwards else step
        layer, absorber = cell.layers[j], data.absorbers[j]
        alphas, first_ray = absorber.alphas, 0
        if absorber.knots > 1:
            alphas = data.local_alphas
        else:
            while first_ray < count and not anywhere(alphas[first_ray] > 0.0):
                first_ray += 1
        for k in range(layer.last - layer.first + 1):
            i = layer.last - k if backwards else layer.first + k
            details, width, total = cell.details[i], cell.nodes[i].width, lanes(0.0)
            if absorber.knots > 1:
                before = details[-1] if i > layer.first else details
                after = details[1] if i < layer.last else details
                centre = 0.5 * details.depth + 0.25 * (before.depth + after.depth)
                interpolate(alphas, count, absorber.alphas, absorber.depths, absorber.knots, centre)
            collection = details.collection
            for ray in range(first_ray, count):
                absorbed = -fluxes[ray] * expm1(-alphas[ray] * width)
                fluxes[ray] -= absorbed
                collected[ray] += absorbed * collection
                total += absorbed
            details.absorbed += total


@routine
def trace_beer_lambert(cell: Pointer[Cell], beam: Pointer[Beam]) -> None:
    """Each width h absorbs 1 − exp(−α h) of the flux that reaches it, from either direction.

    With the transmittance T of the stack, all round trips multiply the entering flux by
    1 / (1 − R_internal R_far T²).
    """
    data = _as_data(beam.data)
    fluxes, rays, backwards = data.fluxes, data.rays, data.from_back > 0
    internal, has_mirror = data.internal_reflectance[0], False
    for ray in range(beam.ray_count):
        fluxes[ray] = 1.0
        has_mirror |= anywhere(rays[ray].far_reflectance > 0.0)
    if has_mirror and anywhere(internal > 0.0):
        _pass_through(cell, beam, backwards)  # which turns the fluxes into T
        clear_absorption(cell, beam)
    for ray in range(beam.ray_count):
        returning = internal * rays[ray].far_reflectance * fluxes[ray] * fluxes[ray]
        fluxes[ray] = rays[ray].flux / larger(1e-12, 1.0 - returning)
    _pass_through(cell, beam, backwards)
    if has_mirror:
        for ray in range(beam.ray_count):
            fluxes[ray] *= rays[ray].far_reflectance
        _pass_through(cell, beam, not backwards)
