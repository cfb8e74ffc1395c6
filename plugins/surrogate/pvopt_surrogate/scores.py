"""How well predictions agree with rows that a model has not seen: the paper's equations 8-11."""

import numpy as np

import pvopt_core as pv
from pvopt_core.regression import error_scores


class Scores(pv.Frozen):
    """One output's errors. `r2` and `nrmse` are None if its test rows all have one value."""

    r2: float | None
    rmse: float
    """In the output's unit, as `mae` is."""
    mae: float
    nrmse: float | None
    """RMSE as a share of the range of the true values [%]."""
    coverage: float | None = None
    """How many of the true values lie in their 90 % intervals [%]."""


def score(true: pv.Floats, predicted: pv.Floats, margin: pv.Floats | None = None) -> Scores:
    """The scores of one output. `margin` is the half-width of each prediction's interval."""
    errors, span = error_scores(true, predicted), np.ptp(true)
    return Scores(
        r2=errors["r2"] if span else None,
        rmse=errors["rmse"],
        mae=errors["mae"],
        nrmse=100 * errors["rmse"] / span if span else None,
        coverage=None if margin is None else 100 * np.mean(np.abs(predicted - true) <= margin),
    )
