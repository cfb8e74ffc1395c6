"""Straight lines through the points of many designs."""

import numpy as np

from pvopt_core.arrays import Floats


def fit_lines(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The least-squares slope and intercept of each row of y against x. One point gives NaN."""
    offsets = x - x.mean()
    slope = (y * offsets).sum(axis=1) / ((offsets**2).sum() or np.nan)
    return slope, y.mean(axis=1) - slope * x.mean()
