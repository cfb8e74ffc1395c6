"""Defects as the discrete levels that the kernel works with."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift.records import Trap

_WINDOWS = {"uniform": 1.0, "gaussian": 6.0, "cb_tail": 7.0, "vb_tail": 7.0}


def bulk_traps(layer: pv.Layer, depth: Any, bands: pv.Bands) -> list[Trap]:
    """The levels of all a layer's defects, at `depth`."""
    found: list[Trap] = []
    for defect in layer.defects:
        below_ec = bands.ec - pv.bulk_level(defect, bands)
        density = pv.value_at(defect.density, depth, layer.composition)
        sections = defect.electron_cross_section, defect.hole_cross_section
        found += _levels(defect, below_ec, density, sections)
    return found


def interface_traps(interface: pv.Interface, front: pv.Bands, back: pv.Bands) -> list[Trap]:
    """The levels of all an interface's defects: each relative to the front layer, then the back."""
    found = []
    for defect in interface.defects:
        level = pv.interface_level(defect, front, back)
        sections = defect.electron_cross_section, defect.hole_cross_section
        given = defect.back_electron_cross_section, defect.back_hole_cross_section
        behind = [same if own is None else own for own, same in zip(given, sections, strict=True)]
        from_front = _levels(defect, front.ec - level, defect.density, sections)
        from_back = _levels(defect, back.ec - level, defect.density, behind)
        found += [trap for pair in zip(from_front, from_back, strict=True) for trap in pair]
    return found


def _levels(defect: pv.Trap, below_ec: Any, density: Any, sections: Any) -> Iterator[Trap]:
    rest = sections[0], sections[1], float(defect.kind == "donor"), float(defect.kind == "acceptor")
    if defect.distribution == "single":
        yield Trap(below_ec, density, *rest)
        return
    window = _WINDOWS[defect.distribution]
    if defect.window is not None and defect.distribution != "uniform":
        window = defect.window
    spread = _spread if isinstance(window, np.ndarray) else _usual_spread
    for offset, share in zip(*spread(defect.distribution, defect.levels, window), strict=True):
        yield Trap(below_ec - offset * defect.width, density * share, *rest)


def _spread(distribution: str, levels: int, window: Any) -> tuple[pv.Floats, pv.Floats]:
    """The centres of equal slices of the window [widths from the peak], and their shares."""
    start = {"cb_tail": -1.0, "vb_tail": 0.0}.get(distribution, -0.5)
    offsets = np.multiply.outer(start + (np.arange(levels) + 0.5) / levels, window)
    exponent = {"uniform": 0 * offsets, "gaussian": offsets * offsets}.get(
        distribution, abs(offsets)
    )
    weights = np.exp(exponent.min(axis=0) - exponent)
    return offsets, weights / sum(weights)


_usual_spread = cache(_spread)
