"""SciPy's SLSQP, in units that suit devices."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

import pvopt_core as pv
from pvopt_classic.auto.archive import Mask

Linearised = tuple[pv.Floats, pv.Floats]
"""The loss and the violations at a point, and their derivatives along the free axes."""

_FIRST_STEP = 0.5
"""As a share of the trust region's radius."""
_FLAT = 0.01
"""Axes with less than this share of the steepest slope take a shorter first step."""


def slsqp(
    linearise: Callable[[pv.Floats], Linearised],
    start: pv.Floats,
    free: Mask,
    radius: float,
    iterations: int,
) -> pv.Floats:
    """Minimise along the `free` axes of the unit cube, within `radius` of `start`."""
    first, slopes = linearise(start)
    steepness = np.abs(slopes[0]) + 1e-12
    # SLSQP's first step is the gradient itself. These units make it equally long on steep axes
    # and on flat ones, such as a doping that is too low to matter.
    units = np.sqrt(_FIRST_STEP * radius / np.maximum(steepness, _FLAT * steepness.max()))
    low, high = (np.clip([start - radius, start + radius], 0, 1) - start)[:, free] / units
    origin = np.zeros(len(units))
    known = {origin.tobytes(): (first, slopes * units)}

    def moved(shift: pv.Floats) -> pv.Floats:
        point = start.copy()
        point[free] += units * np.fmin(np.fmax(shift, low), high)  # this also removes NaN
        return point

    def at(shift: pv.Floats) -> Linearised:
        if shift.tobytes() not in known:
            values, slopes = linearise(moved(shift))
            known[shift.tobytes()] = values, slopes * units
        return known[shift.tobytes()]

    inside = {"type": "ineq", "fun": lambda x: -at(x)[0][1:], "jac": lambda x: -at(x)[1][1:]}
    result = optimize.minimize(
        lambda x: at(x)[0][0] - first[0],
        origin,
        jac=lambda x: at(x)[1][0].copy(),
        method="SLSQP",
        bounds=optimize.Bounds(low, high),
        constraints=[inside] if len(first) > 1 else [],
        options={"maxiter": iterations, "ftol": 1e-8},
    )
    return moved(result.x)
