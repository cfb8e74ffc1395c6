"""The network of the device-optimisation paper, section 2.2. Only training needs torch."""

from typing import ClassVar

import numpy as np
from pydantic import PrivateAttr

import pvopt_core as pv
from pvopt_core.stored_models import Arrays
from pvopt_surrogate.regressors.base import in_blocks
from pvopt_surrogate.regressors.paper_options import NORM_EPSILON, WIDTHS, PaperOptions


class PaperNetwork(PaperOptions):
    """Layers of 256, 256 and 128 with ReLU, batch norm and dropout; the best of five folds."""

    file_name: ClassVar[str] = "mlp-paper.npz"
    _layers: list[tuple[pv.Floats, pv.Floats]] = PrivateAttr(default_factory=list)

    def _learn(self, x: pv.Floats, y: pv.Floats, seed: int) -> Arrays:
        from pvopt_surrogate.regressors.paper_training import best_fold

        return best_fold(self, x, y, self._pretrained, seed)

    def _prepare(self) -> None:
        """In prediction a batch norm is a scale and a shift, and merges into the next layer."""
        state = {name: np.asarray(value, float) for name, value in self._state.items()}
        self._layers = [(state["linear0.weight"].T.copy(), state["linear0.bias"])]
        for depth in range(len(WIDTHS)):
            norm, linear = f"norm{depth}.", f"linear{depth + 1}."
            scale = state[norm + "weight"] / np.sqrt(state[norm + "running_var"] + NORM_EPSILON)
            shift = state[norm + "bias"] - scale * state[norm + "running_mean"]
            weight = state[linear + "weight"].T.copy()
            self._layers.append((scale[:, None] * weight, state[linear + "bias"] + shift @ weight))

    def _mean(self, x: pv.Floats) -> pv.Floats:
        def forward(signal: pv.Floats) -> pv.Floats:
            for depth, (weight, bias) in enumerate(self._layers):
                signal = (np.maximum(signal, 0) if depth else signal) @ weight + bias
            return signal

        return in_blocks(forward, x)
