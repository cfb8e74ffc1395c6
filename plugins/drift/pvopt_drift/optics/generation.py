"""A given G(x), which takes the place of the optics model's sunlight."""

from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift.compiler.memory import Memory
from pvopt_drift.kernel.generation_table import GenerationRow, TableData, trace_generation_table
from pvopt_drift.layout import Beam
from pvopt_drift.optics.beams import Rays
from pvopt_drift.optics.beer_lambert import describe_rays
from pvopt_drift.optics.model import make_beam

CM = 1e-4
"""One µm."""

_DECAYS = -3 * np.log(np.linspace(1, 0.005, 100))[:, None]  # lengths, closer where G is large


def given_generation(device: pv.Device, memory: Memory) -> Beam:
    """Describe the device's `light.generation` to the kernel."""
    given, layers = device.light.generation, len(device.layers)
    if isinstance(given, pv.ExponentialGeneration):
        # G = total α exp(−α x) is one ray that every layer absorbs alike.
        zero, alphas = np.zeros((1, 1)), [np.reshape(given.alpha, (1, 1, -1))] * layers
        rays = Rays(zero, np.reshape(given.total, (1, -1)), zero, [np.zeros(1)] * layers, alphas)
        return describe_rays(rays, device.light, memory)
    positions, table = _table(given)
    count = len(positions)
    stored = memory.add_table(count, [positions]), memory.add_table(count, table)
    data = TableData(count, *stored, local_row=memory.reserve(GenerationRow))
    return make_beam(memory, trace_generation_table, data, ray_count=1)


def _table(given: Any) -> tuple[pv.Floats, GenerationRow]:
    """Positions [cm] and rows, each of shape (rows, designs), for a table or a rectangle."""
    if isinstance(given, pv.GenerationTable):
        position, rate = np.array(given.position)[:, None] * CM, np.array(given.rate)[:, None]
        integral = _integral(position, rate)
    else:
        away = given.width / 2 + given.decay * _DECAYS
        position = (given.centre + np.concatenate([-away[::-1], away])) * CM
        shape = np.exp(-np.concatenate([_DECAYS[::-1], _DECAYS]))
        integral = _integral(position, shape)
        peak = given.total / integral[-1]
        rate, integral = peak * shape, peak * integral
    return position, GenerationRow(integral - position * rate / 2, rate)


def _integral(position: pv.Floats, rate: pv.Floats) -> pv.Floats:
    strips = np.diff(position, axis=0) * (rate[1:] + rate[:-1]) / 2
    return np.cumsum(np.concatenate([0 * strips[:1], strips]), axis=0)
