"""What a device takes for granted, in words."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from pvopt_core.device.grading import knots, value_at
from pvopt_core.device.junctions import junctions
from pvopt_core.device.layers import Layer
from pvopt_core.device.levels import BOLTZMANN, bands_at, interface_level
from pvopt_core.device.light import SpectralTable, SqrtAbsorption
from pvopt_core.device.stack import Device
from pvopt_core.device.sunlight import lamp_power


def _through(layer: Layer, value: Any) -> Any:
    depths = np.array(knots(value, layer.composition))
    return np.broadcast_to(value_at(value, depths, layer.composition), depths.shape)


def _middle(layer: Layer, value: Any) -> float:
    return float(value_at(value, 0.5, layer.composition))


def _is_degenerate(layer: Layer) -> bool:
    pairs = ((layer.donor_density, layer.cb_dos), (layer.acceptor_density, layer.vb_dos))
    return any(_through(layer, doping).max() > _through(layer, dos).min() for doping, dos in pairs)


def _capture(density_by_section: list[tuple[float, float]], layer: Layer) -> tuple[float, float]:
    """Σ N σ v for electrons and holes: a rate [1/s] in a layer, a velocity [cm/s] at a sheet."""
    electrons, holes = np.sum(density_by_section, axis=0)
    return (
        electrons * _middle(layer, layer.electron_thermal_velocity),
        holes * _middle(layer, layer.hole_thermal_velocity),
    )


def _pair(electrons: float, holes: float) -> str:
    return "/".join(f"{float(f'{value:.3g}'):g}" for value in (electrons, holes))


def _lifetimes(device: Device) -> Iterator[str]:
    for layer in device.layers:
        traps = [(_middle(layer, it.density), it) for it in layer.defects]
        if any(density for density, _ in traps):
            sections = [
                (n * it.electron_cross_section, n * it.hole_cross_section) for n, it in traps
            ]
            electrons, holes = _capture(sections, layer)
            yield f"{layer.label} {_pair(1e9 / electrons, 1e9 / holes)}"


def _velocities(device: Device) -> Iterator[str]:
    for layer, (name, interface) in zip(device.layers, device.interfaces.items(), strict=False):
        if traps := interface.defects:
            sections = [
                (it.density * it.electron_cross_section, it.density * it.hole_cross_section)
                for it in traps
            ]
            yield f"{device.labels[name]} {_pair(*_capture(sections, layer))}"


def _traps_in_a_band(device: Device) -> Iterator[str]:
    temperature, kt = device.temperature, BOLTZMANN * device.temperature
    for layers, (name, interface) in zip(
        pairwise(device.layers), device.interfaces.items(), strict=True
    ):
        sides = [
            bands_at(layer, depth, temperature, kt)
            for layer, depth in zip(layers, (1, 0), strict=True)
        ]
        levels = [interface_level(trap, *sides) for trap in interface.defects]
        if any(not side.ev <= level <= side.ec for level in levels for side in sides):
            yield device.labels[name]


def assumptions(device: Device) -> Iterator[str]:
    """A sentence for each kind of default or simplification that applies."""
    layers, light = device.layers, device.light
    optical = light.generation is None
    contacts = {"front": device.front, "back": device.back}
    found = junctions(device)
    reversed_junctions = found[1::2] if len(found) % 2 else []
    lists = {
        "Radiative recombination is zero in": [
            it.label
            for it in layers
            if it.radiative is not None and not _through(it, it.radiative).any()
        ],
        "The radiative coefficient is the least that detailed balance allows in": [
            it.label for it in layers if it.radiative is None
        ],
        "Absorption follows the default square-root law (1e5 cm⁻¹) in": [
            it.label for it in layers if optical and it.absorption == SqrtAbsorption()
        ],
        "Absorption is a table in": [
            it.label for it in layers if optical and isinstance(it.absorption, SpectralTable)
        ],
        "Electron/hole lifetimes [ns]:": list(_lifetimes(device)),
        "No defects in": [it.label for it in layers if not it.defects],
        "Electron/hole interface velocities [cm/s]:": list(_velocities(device)),
        "No recombination at": [
            device.labels[name] for name, it in device.interfaces.items() if not it.defects
        ],
        "A trap lies outside the gap of one of the two layers at": list(_traps_in_a_band(device)),
        "With no tunnelling, current passes only by recombination at the reversed junction": [
            f"{layers[front].label}/{layers[back].label}" for front, back in reversed_junctions
        ],
        "Flat-band contact at the": [
            side for side, it in contacts.items() if it.work_function is None
        ],
        "Doping is degenerate, but treated with Boltzmann statistics, in": [
            it.label for it in layers if _is_degenerate(it)
        ],
    }
    yield from (f"{lead} {', '.join(items)}." for lead, items in lists.items() if items)
    if not optical:
        yield f"G(x) is given, and counts as {lamp_power(light):.4g} mW/cm². No filter acts."
    elif contacts[light.side].reflectance == 0:
        yield "No light is reflected at the lit face, and there is no interference."
    if not device.series_resistance and device.shunt_resistance is None:
        yield "No series or shunt resistance."
