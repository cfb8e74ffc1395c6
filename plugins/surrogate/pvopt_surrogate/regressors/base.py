"""What the regression models share: scaling, checks, storage and the width of intervals."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from statistics import NormalDist
from typing import ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

import pvopt_core as pv
from pvopt_core import regression, stored_models
from pvopt_core.stored_models import Arrays, read_arrays, reading

FORMAT = 1
MIN_ROWS = 5
COVERAGE = 0.9
INTERVAL = NormalDist().inv_cdf((1 + COVERAGE) / 2)
"""The half-width of an interval, in standard deviations."""

Layers = list[pv.Floats]
"""Each of shape (members, inputs + 1, outputs): the last row is the bias."""

_BLOCK = 16
_CHUNK = 256


class Regressor(pv.Backend):
    """A surrogate that learns on standardised data, and whose whole state is named arrays."""

    file_name: ClassVar[str]
    _state: Arrays = PrivateAttr(default_factory=dict)

    @abstractmethod
    def _learn(self, x: pv.Floats, y: pv.Floats, seed: int) -> Arrays:
        """The state that fits standardised data."""

    @abstractmethod
    def _prepare(self) -> None:
        """Derive from a new state whatever `_mean` needs."""

    @abstractmethod
    def _mean(self, x: pv.Floats) -> pv.Floats:
        """Standardised predictions."""

    def fit(self, x: pv.Floats, y: pv.Floats, seed: int = 0) -> None:
        """Learn y (rows, outputs) from x (rows, inputs)."""
        x, y = regression.training_rows(x, y, MIN_ROWS)
        scaling = self._scaling(x, y)
        x, y = (
            (values - scaling[f"{name}_mean"]) / scaling[f"{name}_unit"]
            for name, values in (("x", x), ("y", y))
        )
        self._state = self._learn(x, y, seed) | scaling
        self._prepare()

    def predict(self, x: pv.Floats) -> pv.Floats:
        """Shape (rows, outputs)."""
        return self._mean(self._scaled(x)) * self._state["y_unit"] + self._state["y_mean"]

    def save(self, folder: Path) -> None:
        """Write the state as one `.npz` file, with a few predictions to check it by."""
        path, state = folder / self.file_name, self._fitted()
        stored_models.save_arrays(path, state, FORMAT)
        deviations = 2 * stored_models.probe_points(len(state["x_mean"])) - 1
        rows = state["x_mean"] + state["x_unit"] * deviations
        stored_models.store_predictions(path, self.predict, rows)

    def load(self, folder: Path) -> None:
        """Take on the state that `save` wrote."""
        path = folder / self.file_name
        self._state = read_arrays(path, FORMAT)
        with reading(path):
            self._prepare()
            np.asarray_chkfinite(self.predict(self._state["x_mean"][None]))
        stored_models.check_predictions(path, self.predict)

    def _scaling(self, x: pv.Floats, y: pv.Floats) -> Arrays:
        scaling = {}
        for name, values in (("x", x), ("y", y)):
            scaling[f"{name}_mean"], scaling[f"{name}_unit"] = regression.mean_and_deviation(values)
        return scaling

    def _fitted(self) -> Arrays:
        regression.require_fitted(self._state)
        return self._state

    def _scaled(self, x: pv.Floats) -> pv.Floats:
        return regression.scaled_inputs(x, self._fitted()["x_mean"], self._state["x_unit"])


class Network(Regressor):
    """A neural network. After `load`, every `fit` fine-tunes the loaded weights."""

    frozen_scalers: bool = Field(
        False,
        description="In transfer, keep the source's output scaling, as the paper does. "
        "Otherwise the outputs are standardised afresh.",
    )

    _pretrained: Arrays = PrivateAttr(default_factory=dict)

    def load(self, folder: Path) -> None:
        """Take on the state that `save` wrote, also as the start of any later `fit`."""
        super().load(folder)
        self._pretrained = self._state

    def learning_curve(self) -> pv.Floats:
        """Rows of epoch, training loss and validation loss (standardised mean squared errors)."""
        return np.asarray(self._fitted()["history"])

    def _scaling(self, x: pv.Floats, y: pv.Floats) -> Arrays:
        scaling = super()._scaling(x, y)
        if not self._pretrained:
            return scaling
        if any(value.shape != self._pretrained[name].shape for name, value in scaling.items()):
            raise pv.PvoptError("fine-tuning needs as many inputs and outputs as the model has.")
        kept = [name for name in scaling if self.frozen_scalers or name.startswith("x")]
        return scaling | {name: self._pretrained[name] for name in kept}


def in_blocks(function: Callable[[pv.Floats], pv.Floats], x: pv.Floats) -> pv.Floats:
    """Apply `function`, which maps (blocks, rows, inputs) to (blocks, rows, ...), to rows.

    Matrix products of one fixed shape round alike, so a row's result never depends on its batch.
    """
    parts = []
    for start in range(0, max(len(x), 1), _CHUNK):
        rows = x[start : start + _CHUNK]
        padded = np.zeros((len(rows) + -len(rows) % _BLOCK, x.shape[1]))
        padded[: len(rows)] = rows
        result = function(padded.reshape(-1, _BLOCK, x.shape[1]))
        parts.append(result.reshape(-1, *result.shape[2:])[: len(rows)])
    return np.concatenate(parts)


def calibration(errors: pv.Floats, spreads: pv.Floats) -> pv.Floats:
    """For each output, the factor on `spreads` that makes intervals cover unseen `errors`."""
    bound = regression.conformal_quantile(np.abs(errors) / spreads, COVERAGE)
    return np.maximum(bound / INTERVAL, 1e-6)
