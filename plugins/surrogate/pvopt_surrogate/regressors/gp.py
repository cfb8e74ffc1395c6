"""A Gaussian process, for tables too small for a network."""

import warnings
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

import pvopt_core as pv
from pvopt_core.stored_models import Arrays
from pvopt_surrogate.regressors.base import Regressor, calibration

MAX_ROWS = 3000
MAX_INPUTS = 100
_CHUNK = 1024


class GaussianProcess(Regressor):
    """A Matérn 5/2 process for each output, with a length scale for each input (scikit-learn).

    Its intervals are calibrated on leave-one-out errors.
    """

    tuning_rows: int = Field(
        300, ge=5, le=MAX_ROWS, description="The most rows that the length scales are fitted on."
    )

    file_name: ClassVar[str] = "gp.npz"
    _processes: list[Any] = PrivateAttr(default_factory=list)

    def spread(self, x: pv.Floats) -> pv.Floats:
        """The standard deviation of each prediction, shape (rows, outputs)."""
        spreads = self._each(
            self._scaled(x), lambda process, rows: process.predict(rows, return_std=True)[1]
        )
        return spreads * self._state["calibration"] * self._state["y_unit"]

    def _mean(self, x: pv.Floats) -> pv.Floats:
        # einsum, unlike a matrix product, sums each row alike whatever the batch.
        return self._each(
            x,
            lambda process, rows: np.einsum(
                "ij,j", process.kernel_.k1(rows, process.X_train_), process.alpha_
            ),
        )

    def _each(self, x: pv.Floats, function: Any) -> pv.Floats:
        values = np.empty((len(x), len(self._processes)))
        for start in range(0, len(x), _CHUNK):
            rows = slice(start, start + _CHUNK)
            values[rows] = np.column_stack(
                [function(process, x[rows]) for process in self._processes]
            )
        return values

    def _learn(self, x: pv.Floats, y: pv.Floats, seed: int) -> Arrays:
        if len(x) > MAX_ROWS or x.shape[1] > MAX_INPUTS:
            raise pv.PvoptError(
                f"gp takes up to {MAX_ROWS:,} rows and {MAX_INPUTS} inputs, but has {len(x):,} "
                f"and {x.shape[1]}. Use mlp."
            )
        some = np.random.default_rng(seed).permutation(len(x))[: self.tuning_rows]
        kernels, factors = [], []
        for column in y.T:
            kernel = _process(x[some], column[some]).kernel_
            precision = np.linalg.inv(kernel(x))
            left_out_variance = 1 / np.diag(precision)
            left_out_error = precision @ column * left_out_variance
            kernels.append(kernel.theta)
            factors.append(calibration(left_out_error, np.sqrt(left_out_variance)))
        return {"x": x, "y": y, "kernels": np.array(kernels), "calibration": np.array(factors)}

    def _prepare(self) -> None:
        x, y, kernels = (self._state[name] for name in ("x", "y", "kernels"))
        self._processes = [_process(x, *pair) for pair in zip(y.T, kernels, strict=True)]


def _process(x: pv.Floats, y: pv.Floats, log_parameters: pv.Floats | None = None) -> Any:
    """A fitted process. Without its kernel's parameters, the likeliest are sought."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

    lengths = np.full(x.shape[1], np.sqrt(x.shape[1]))
    signal = ConstantKernel(1.0, (1e-2, 1e3)) * Matern(lengths, (0.1, 1e3), nu=2.5)
    kernel = signal + WhiteKernel(1e-2, (1e-7, 2.0))
    if log_parameters is not None:
        fixed = kernel.clone_with_theta(log_parameters)
        return GaussianProcessRegressor(fixed, optimizer=None).fit(x, y)
    # The noise of a simulated table ends on a bound, as does the length of an unused input.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianProcessRegressor(kernel).fit(x, y)
