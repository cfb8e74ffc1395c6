"""Recognise the unit of a figure in a user's table whose header gives none."""

from collections.abc import Mapping

import numpy as np

from pvopt_core.arrays import Floats

_HIGHEST_VOC = 20.0  # V


def unstated_factor(figure: str, values: Floats) -> float:
    """The factor that converts a Voc in mV, an FF as a fraction or a negative Jsc; otherwise 1."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 1.0
    if figure == "voc" and np.median(known) > _HIGHEST_VOC:
        return 1e-3
    if figure == "ff" and known.max() <= 1:
        return 100.0
    return -1.0 if figure == "jsc" and np.median(known) < 0 else 1.0


def is_pce_a_fraction(figures: Mapping[str, Floats]) -> bool:
    """Whether Voc × Jsc × FF under one sun shows PCE to be a fraction, and not a low percentage."""
    if not {"pce", "voc", "jsc", "ff"} <= figures.keys() or (figures["pce"] > 1).any():
        return False
    product = figures["voc"] * figures["jsc"] * figures["ff"] / 100
    known = ~np.isnan(product + figures["pce"])
    matches = np.allclose(100 * figures["pce"][known], product[known], rtol=0.05, atol=0.1)
    return bool(matches and (product[known] > 1).any())
