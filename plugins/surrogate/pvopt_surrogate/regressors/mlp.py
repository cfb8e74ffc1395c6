"""The default model: a few small networks, with their mean as the prediction."""

from itertools import pairwise
from typing import ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

import pvopt_core as pv
from pvopt_core.stored_models import Arrays
from pvopt_surrogate.regressors.base import Layers, Network, calibration, in_blocks

_VALIDATION_SHARE = 0.2
_MOST_VALIDATION_ROWS = 2000


class Ensemble(Network):
    """An ensemble of small SiLU networks with a one-cycle schedule, and calibrated intervals.

    A fifth of the rows first chooses how long to train and how wide the intervals are. A last
    cycle then learns from all rows.
    """

    members: int = Field(6, ge=2, le=64, description="Networks in the ensemble.")
    width: int = Field(48, ge=2, le=2048, description="Neurons in a hidden layer.")
    depth: int = Field(5, ge=1, le=16, description="Hidden layers.")
    steps: int = Field(6000, ge=16, description="The most steps of the longest training cycle.")

    file_name: ClassVar[str] = "mlp.npz"
    _layers: Layers = PrivateAttr(default_factory=list)

    def spread(self, x: pv.Floats) -> pv.Floats:
        """The standard deviation of each prediction, shape (rows, outputs)."""
        disagreement = _member_predictions(self._layers, self._scaled(x)).std(axis=1)
        state = self._state
        return np.hypot(disagreement, state["floor"]) * state["calibration"] * state["y_unit"]

    def _mean(self, x: pv.Floats) -> pv.Floats:
        return _member_predictions(self._layers, x).mean(axis=1)

    def _prepare(self) -> None:
        self._layers = _layers_in(self._state)

    def _learn(self, x: pv.Floats, y: pv.Floats, seed: int) -> Arrays:
        from pvopt_surrogate.regressors.mlp_training import FINE_TUNING, FROM_SCRATCH, train

        sizes = (x.shape[1], *[self.width] * self.depth, y.shape[1])
        shapes = [(self.members, before + 1, after) for before, after in pairwise(sizes)]
        start = _layers_in(self._pretrained)
        if start and [weights.shape for weights in start] != shapes:
            raise pv.PvoptError("fine-tuning cannot change members, width or depth.")
        schedule, rng = FINE_TUNING if start else FROM_SCRATCH, np.random.default_rng(seed)
        start = start or [rng.uniform(-1, 1, shape) / np.sqrt(shape[1]) for shape in shapes]
        count = min(round(_VALIDATION_SHARE * len(x)), _MOST_VALIDATION_ROWS)
        held = rng.permutation(len(x)) < count
        validated, final, history = train(start, x, y, held, schedule, self.steps, seed)
        predictions = _member_predictions(validated, x[held])
        errors = predictions.mean(axis=1) - y[held]
        # Members can agree and still be wrong, for example on noisy data.
        floor = np.maximum(np.median(np.abs(errors), axis=0), 1e-9)
        factors = calibration(errors, np.hypot(predictions.std(axis=1), floor))
        weights = {
            f"layer{depth}": weights.astype(np.float32) for depth, weights in enumerate(final)
        }
        return weights | {"floor": floor, "calibration": factors, "history": history}


def _layers_in(state: Arrays) -> Layers:
    count = sum(name.startswith("layer") for name in state)
    return [state[f"layer{depth}"].astype(float) for depth in range(count)]


def _member_predictions(layers: Layers, x: pv.Floats) -> pv.Floats:
    """Shape (rows, members, outputs)."""

    def forward(blocks: pv.Floats) -> pv.Floats:
        signal = blocks[:, None]
        for depth, layer in enumerate(layers):
            if depth:
                signal /= 1 + np.exp(-signal)
            signal = signal @ layer[:, :-1]
            signal += layer[:, -1:]
        return signal.swapaxes(1, 2)

    with np.errstate(over="ignore"):  # far below zero, SiLU is x/∞ = 0
        return in_blocks(forward, x)
