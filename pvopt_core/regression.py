"""What the plugins' regression models share: checks of rows, scaling, scores and intervals."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.errors import PvoptError


def training_rows(x: Any, y: Any, least: int) -> tuple[Floats, Floats]:
    """Inputs (rows, inputs) and outputs (rows, outputs) as arrays of finite numbers."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    if x.ndim != 2 or y.ndim != 2 or len(x) != len(y) or len(x) < least:
        raise PvoptError(f"a model needs at least {least} rows of inputs and outputs.")
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise PvoptError("the training rows hold a missing or infinite number.")
    return x, y


def mean_and_deviation(values: Floats) -> tuple[Floats, Floats]:
    """The origin and unit that standardise each column. A constant column has the unit 1."""
    return values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)


def require_fitted(state: Mapping[str, Any]) -> None:
    """Refuse a model whose state is still empty."""
    if not state:
        raise PvoptError("the model must be fitted or loaded first.")


def scaled_inputs(x: Any, origin: Floats, unit: Floats) -> Floats:
    """(x − origin) / unit, for rows that have a finite number for each input."""
    x = np.asarray(x, float)
    if x.shape[1:] != origin.shape or not np.isfinite(x).all():
        raise PvoptError(f"the model needs {len(origin)} finite inputs in each row.")
    scaled: Floats = (x - origin) / unit
    return scaled


def error_scores(true: Floats, predicted: Floats) -> dict[str, float]:
    """`mae`, `rmse` and `r2`. R² is NaN if the true values are all equal."""
    errors = np.abs(predicted - true)
    mean_square = float(np.mean(errors**2))
    r2 = 1 - mean_square / float(true.var()) if np.ptp(true) else math.nan
    return {"mae": float(errors.mean()), "rmse": math.sqrt(mean_square), "r2": r2}


def conformal_quantile(scores: Floats, coverage: float) -> Any:
    """The bound on a new score that holds with probability `coverage`, from held-out scores.

    This is split conformal prediction: the ⌈coverage (n + 1)⌉-th smallest of n rows.
    """
    rank = min(math.ceil(coverage * (len(scores) + 1)), len(scores))
    return np.sort(scores, axis=0)[rank - 1]
