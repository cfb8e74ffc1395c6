"""Infer from the shape of a measured curve its sweeps, its signs, and a meter's limit."""

from itertools import pairwise

import numpy as np

from pvopt_core.arrays import Floats

_CLAMP_TOLERANCE = 5e-3
"""Readings at a meter's limit agree to this share of it."""
_CLAMP_SLOPE = 0.05
"""Their slope is below this share of the slope just before. A real cell is less abrupt."""


def sweeps(voltage: Floats) -> list[slice]:
    """The parts in which the voltage only rises or only falls. Unordered points are one part."""
    steps, span = np.diff(voltage), np.ptp(voltage)
    # A return to the start is a jump between two sweeps, and noise at a turn is no step at all.
    moving = np.flatnonzero((abs(steps) > 0.2 * np.median(abs(steps))) & (abs(steps) < 0.6 * span))
    turns = moving[1:][np.diff(np.sign(steps[moving])) != 0]
    jumps = np.flatnonzero(abs(steps) >= 0.6 * span)
    # A voltage that is read twice at a turn ends one sweep and begins the next.
    starts = {*(turns + (abs(steps[turns - 1]) > 1e-9)), *(jumps + 1)}
    ends = [0, *sorted(start for start in starts if start - 1 not in starts), len(voltage)]
    found = [slice(*bounds) for bounds in pairwise(ends)]
    return found if min(np.diff(ends)) >= 3 else [slice(0, len(voltage))]


def direction(voltage: Floats) -> str:
    """`forward` for a sweep towards forward bias, and `reverse` for one from it."""
    return "forward" if voltage[-1] > voltage[0] else "reverse"


def by_voltage(voltage: Floats, current: Floats) -> tuple[Floats, Floats]:
    """The rising voltages, each with its mean current."""
    levels, level_of, counts = np.unique(voltage, return_inverse=True, return_counts=True)
    return levels, np.bincount(level_of, current) / counts


def photocurrent(voltage: Floats, current: Floats) -> float:
    """The current nearest to 0 V, or zero if it does not stand out from its neighbours."""
    voltage, current = by_voltage(voltage, current)
    nearest = current[np.argsort(abs(voltage))[:3]]
    return float(nearest[0]) if abs(nearest[0]) > 0.6 * np.ptp(nearest) else 0.0


def with_signs(voltage: Floats, current: Floats, is_absolute: bool) -> Floats:
    """Restore the sign past Voc of a lit curve that was saved as |J|. Others are unchanged."""
    if current.min() < 0 < current.max():
        return current
    signed = current.copy()
    for sweep in sweeps(voltage):
        volts, size = voltage[sweep], abs(current[sweep])
        # Voc lies near the least current, which shows the side of forward bias.
        order = np.argsort(volts * np.sign(volts[size.argmin()]))
        volts, size = volts[order], size[order]
        least = int(size.argmin())
        rebound = (size[least:].max() - size[least]) / (size[abs(volts).argmin()] or 1)
        nears_zero = size[least] < 0.5 * size[0]
        if least < 2 or not (rebound > 0.1 or (nears_zero and (is_absolute or rebound > 0))):
            continue
        # The least current itself gets its sign by interpolation from its neighbours.
        near = [index for index in (least - 2, least - 1, least + 1) if index < len(size)]
        around = size[near] * np.where(np.array(near) > least, -1, 1)
        degree = len(np.unique(volts[near])) - 1
        first = least + int(np.polyfit(volts[near] - volts[least], around, degree)[-1] > 0)
        signed[sweep][order[first:]] *= -1
    return signed


def oriented(voltage: Floats, current: Floats, dark: bool) -> tuple[Floats, Floats]:
    """Flip signs so that the current falls as forward bias rises."""
    if dark:
        strongest = np.argmax(np.abs(current))
        voltage = voltage * np.sign(voltage[strongest])
        current = -current * np.sign(current[strongest])
        if (current <= 0).all():  # saved as |J|, for a logarithmic plot
            current = current * np.sign(voltage)
    else:
        current = current * np.sign(current[np.argmin(np.abs(voltage))])
        voltage = -voltage if current[np.argmax(voltage)] > current[np.argmin(voltage)] else voltage
    return voltage + 0.0, current


def clamped(voltage: Floats, current: Floats) -> np.ndarray:
    """Which points of an oriented curve lie at the meter's limit (compliance), of either sign."""
    limit = -current.min()
    at_limit = abs(abs(current) - limit) <= _CLAMP_TOLERANCE * limit
    for sweep in sweeps(voltage) if limit > 0 else ():
        volts, amps = by_voltage(voltage[sweep], current[sweep])
        flat = np.flatnonzero(amps <= -limit * (1 - _CLAMP_TOLERANCE))
        if len(flat) < 2 or flat[0] < 2:
            continue
        slopes = abs(np.diff(amps) / np.diff(volts))
        before = slopes[flat[0] - 2 : flat[0]].max()
        if np.median(slopes[flat[0] : flat[0] + 3]) < _CLAMP_SLOPE * before:
            # A photocurrent that passes the limit shows that only one sign is limited.
            is_symmetric = current.max() <= limit * (1 + _CLAMP_TOLERANCE)
            return np.asarray(at_limit & ((current < 0) | is_symmetric))
    return np.zeros(len(current), bool)
