"""What the solver assumes of a device, in words."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

import pvopt_core as pv


def _through(layer: pv.Layer, value: Any) -> Any:
    depths = np.array(pv.knots(value, layer.composition))
    return np.broadcast_to(pv.value_at(value, depths, layer.composition), depths.shape)


def _middle(layer: pv.Layer, value: Any) -> float:
    return float(pv.value_at(value, 0.5, layer.composition))


def _is_degenerate(layer: pv.Layer) -> bool:
    pairs = ((layer.donor_density, layer.cb_dos), (layer.acceptor_density, layer.vb_dos))
    return any(_through(layer, doping).max() > _through(layer, dos).min() for doping, dos in pairs)


def _capture(density_by_section: list[tuple[float, float]], layer: pv.Layer) -> tuple[float, float]:
    """Σ N σ v for electrons and holes: a rate [1/s] in a layer, a velocity [cm/s] at a sheet."""
    electrons, holes = np.sum(density_by_section, axis=0)
    return (
        electrons * _middle(layer, layer.electron_thermal_velocity),
        holes * _middle(layer, layer.hole_thermal_velocity),
    )


def _pair(electrons: float, holes: float) -> str:
    return "/".join(f"{float(f'{value:.3g}'):g}" for value in (electrons, holes))


def _lifetimes(device: pv.Device) -> Iterator[str]:
    for layer in device.layers:
        traps = [(_middle(layer, defect.density), defect) for defect in layer.defects]
        if any(density for density, _ in traps):
            sections = [
                (n * item.electron_cross_section, n * item.hole_cross_section) for n, item in traps
            ]
            electrons, holes = _capture(sections, layer)
            yield f"{layer.label} {_pair(1e9 / electrons, 1e9 / holes)}"


def _velocities(device: pv.Device) -> Iterator[str]:
    for layer, (name, interface) in zip(device.layers, device.interfaces.items(), strict=False):
        if traps := interface.defects:
            sections = [
                (trap.density * trap.electron_cross_section, trap.density * trap.hole_cross_section)
                for trap in traps
            ]
            yield f"{device.labels[name]} {_pair(*_capture(sections, layer))}"


def _traps_in_a_band(device: pv.Device) -> Iterator[str]:
    temperature, kt = device.temperature, pv.BOLTZMANN * device.temperature
    for layers, (name, interface) in zip(
        pairwise(device.layers), device.interfaces.items(), strict=True
    ):
        sides = [
            pv.bands_at(layer, depth, temperature, kt)
            for layer, depth in zip(layers, (1, 0), strict=True)
        ]
        levels = [pv.interface_level(trap, *sides) for trap in interface.defects]
        if any(not side.ev <= level <= side.ec for level in levels for side in sides):
            yield device.labels[name]


def assumptions(device: pv.Device) -> Iterator[str]:
    """A sentence for each kind of default or simplification that applies."""
    layers, light = device.layers, device.light
    optical = light.generation is None
    contacts = {"front": device.front, "back": device.back}
    found = pv.toolkit.junctions(device)
    reversed_junctions = found[1::2] if len(found) % 2 else []
    lists = {
        "Radiative recombination is zero in": [
            layer.label
            for layer in layers
            if layer.radiative is not None and not _through(layer, layer.radiative).any()
        ],
        "The radiative coefficient is the least that detailed balance allows in": [
            layer.label for layer in layers if layer.radiative is None
        ],
        "Absorption follows the default square-root law (1e5 cm⁻¹) in": [
            layer.label for layer in layers if optical and layer.absorption == pv.SqrtAbsorption()
        ],
        "Absorption is a table in": [
            layer.label
            for layer in layers
            if optical and isinstance(layer.absorption, pv.SpectralTable)
        ],
        "Electron/hole lifetimes [ns]:": list(_lifetimes(device)),
        "No defects in": [layer.label for layer in layers if not layer.defects],
        "Electron/hole interface velocities [cm/s]:": list(_velocities(device)),
        "No recombination at": [
            device.labels[name]
            for name, interface in device.interfaces.items()
            if not interface.defects
        ],
        "A trap lies outside the gap of one of the two layers at": list(_traps_in_a_band(device)),
        "With no tunnelling, current passes only by recombination at the reversed junction": [
            f"{layers[front].label}/{layers[back].label}" for front, back in reversed_junctions
        ],
        "Flat-band contact at the": [
            side for side, contact in contacts.items() if contact.work_function is None
        ],
        "Doping is degenerate, but treated with Boltzmann statistics, in": [
            layer.label for layer in layers if _is_degenerate(layer)
        ],
    }
    yield from (f"{lead} {', '.join(items)}." for lead, items in lists.items() if items)
    if not optical:
        power = pv.toolkit.lamp_power(light)
        yield f"G(x) is given, and counts as {power:.4g} mW/cm². No filter acts."
    elif contacts[light.side].reflectance == 0:
        yield "No light is reflected at the lit face, and there is no interference."
    if not device.series_resistance and device.shunt_resistance is None:
        yield "No series or shunt resistance."
