"""Properties of a stack that depend only on its band gaps and doping."""

from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from pvopt_core.device.grading import knots, value_at
from pvopt_core.device.layers import Layer
from pvopt_core.device.stack import Device

DOPED = 1e15
"""[cm⁻³] A layer with less net doping takes its type from its neighbours."""


def narrowest_gap(device: Device) -> Any:
    """The least band gap [eV] in the stack, at the cell's temperature; an array for a batch."""
    gaps = (
        value_at(layer.band_gap, depth, layer.composition)
        + layer.band_gap_slope * (device.temperature - 300)
        for layer in device.layers
        for depth in knots(layer.band_gap, layer.composition)
    )
    return reduce(np.minimum, gaps)


def net_doping(layer: Layer) -> float:
    """Donor minus acceptor density [cm⁻³], in the middle of a layer."""
    donors = value_at(layer.donor_density, 0.5, layer.composition)
    return float(donors - value_at(layer.acceptor_density, 0.5, layer.composition))


def junctions(device: Device) -> list[tuple[int, int]]:
    """Each pair of successive doped layers of opposite type, as indices from the front."""
    doping = [net_doping(layer) for layer in device.layers]
    doped = [index for index, density in enumerate(doping) if abs(density) >= DOPED]
    return [(front, back) for front, back in pairwise(doped) if doping[front] * doping[back] < 0]
