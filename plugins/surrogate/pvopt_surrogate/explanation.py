"""SHAP values: how much each input moves each prediction away from the average."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

import pvopt_core as pv
from pvopt_surrogate.model import ModelLike, load_model
from pvopt_surrogate.tables.columns import Input, Output, encode

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_ROWS = 200
BACKGROUND_ROWS = 50


@dataclass(frozen=True, repr=False)
class Explanation:
    """SHAP values of some training designs, in the units of the outputs."""

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    designs: pv.Floats
    values: pv.Floats
    """Shape (designs, inputs, outputs). With `base`, a design's values sum to its prediction."""
    base: pv.Floats
    """The mean prediction of each output over the background designs."""

    def summary(self) -> dict[str, dict[str, float]]:
        """For each output, the mean |SHAP| of each input, the largest first."""
        return {
            output.name: {
                self.inputs[index].name: float(means[index]) for index in np.argsort(-means)
            }
            for output, means in zip(self.outputs, np.abs(self.values).mean(axis=0).T, strict=True)
        }

    @property
    def importances(self) -> "pd.DataFrame":
        """Mean |SHAP|: a row for each input, and a column for each output."""
        import pandas as pd

        return pd.DataFrame(self.summary())

    def columns(self) -> pv.Columns:
        """Each design, then its values under names such as `shap(pce, RbGeI3.thickness)`."""
        inputs = list(enumerate(self.inputs))
        return {
            variable.name: variable.cells(self.designs[:, place]) for place, variable in inputs
        } | {
            f"shap({output.name}, {variable.name})": self.values[:, place, which]
            for which, output in enumerate(self.outputs)
            for place, variable in inputs
        }

    def __repr__(self) -> str:
        return repr(self.importances)


def shapley_values(
    function: Callable[[pv.Floats], pv.Floats],
    designs: pv.Floats,
    background: pv.Floats,
    rng: np.random.Generator,
) -> pv.Floats:
    """Interventional Shapley values, shape (designs, inputs, outputs).

    A walk from each background row to the design changes one input at a time, in a random order
    and in its reverse. That is exact for interactions of two inputs, and unbiased for the rest.
    """
    count = designs.shape[1]
    starts = np.tile(background, (2, 1))
    first, values = function(starts)[:, None], []
    for design, last in zip(designs, function(designs), strict=True):
        turns = rng.permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
        turns = np.concatenate([turns, count - 1 - turns])
        changed = turns[:, None] < np.arange(1, count)[:, None]
        stops = np.where(changed, design, starts[:, None]).reshape(-1, count)
        between = function(stops).reshape(len(starts), count - 1, len(last))
        gains = np.diff(between, axis=1, prepend=first, append=np.broadcast_to(last, first.shape))
        values.append(np.take_along_axis(gains, turns[..., None], axis=1).mean(axis=0))
    return np.array(values)


def explain(model: ModelLike, rows: int = DEFAULT_ROWS, *, seed: int = 0) -> Explanation:
    """SHAP values of up to `rows` training designs (at most 1,000), by the table's own columns."""
    model = load_model(model)
    if rows < 1:
        raise pv.PvoptError(f"rows is {rows}, but must be positive.")
    inputs, sample = model.card.inputs, model.rows.sample
    designs, background = sample[:rows], _representative(inputs, sample)
    values = shapley_values(model.evaluate, designs, background, np.random.default_rng(seed))
    base = model.evaluate(background).mean(axis=0)
    return Explanation(inputs, model.card.outputs, designs, values, base)


def _representative(inputs: tuple[Input, ...], sample: pv.Floats) -> pv.Floats:
    """Of many small draws from `sample`, the one whose inputs have the most typical means."""
    columns = encode(inputs, sample)
    standard = (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-300)
    rng = np.random.default_rng(0)
    draws = (rng.permutation(len(sample))[:BACKGROUND_ROWS] for _ in range(1000))
    return sample[min(draws, key=lambda rows: np.square(standard[rows].mean(axis=0)).sum())]
