"""A random forest. scikit-learn grows it; it is kept as arrays, as its only format is pickle."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_core.decision_trees import Trees
from pvopt_core.stored_models import pack_arrays, unpack_arrays
from pvopt_trees.ensemble import Ranges, TreeEnsemble

# `number` is a split's threshold or a leaf's value. A split's left child is the next node.
NODE = np.dtype([("input", "<i4"), ("to_right", "<i4"), ("number", "<f8")])
_CHUNK = 4096


class RandomForest(TreeEnsemble):
    """The mean of deep trees, each grown on a bootstrap sample."""

    n_estimators: int = Field(300, ge=1, le=100_000, description="Trees for each output.")
    max_features: Annotated[float, Field(gt=0, allow_inf_nan=False)] = Field(
        1.0, description="Inputs tried at each split: a share up to 1, and a count above 1."
    )
    max_depth: int = Field(100, ge=1, le=10_000, description="The most levels in a tree.")
    min_samples_leaf: int = Field(1, ge=1, description="The fewest rows in a leaf.")
    min_samples_split: int = Field(2, ge=2, description="The fewest rows that are split.")

    suffix = ".npz"
    search_space: ClassVar[Ranges] = {
        "max_features": (0.05, 1.0),
        "max_depth": (4, 100),
        "min_samples_leaf": (1, 10),
    }

    def spread(self, x: pv.Floats) -> pv.Floats:
        """The standard deviation over the trees, shape (rows, outputs)."""
        x = self._scaled(x)
        spreads = [_moments(forest, x)[1] for forest in self._ensembles]
        return np.column_stack(spreads) * self._scaling["y_unit"]

    def _grow(self, x: pv.Floats, y: pv.Floats, settings: dict[str, Any], seed: int) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        if settings["max_features"] > 1:
            settings["max_features"] = min(int(settings["max_features"]), x.shape[1])
        grown = RandomForestRegressor(**settings, random_state=seed, n_jobs=self.threads).fit(x, y)
        trees = Trees.of(grown.estimators_)
        nodes = np.zeros(len(trees.numbers), NODE)
        nodes["input"], nodes["to_right"], nodes["number"] = (
            trees.inputs,
            trees.right,
            trees.numbers,
        )
        return {"nodes": nodes, "roots": trees.roots, "gains": grown.feature_importances_}

    def _apply(self, ensemble: Any, x: pv.Floats) -> pv.Floats:
        return _moments(ensemble, x)[0]

    def _gains(self, ensemble: Any) -> pv.Floats:
        return np.asarray(ensemble["gains"])

    def _encode(self, ensemble: Any) -> bytes:
        return pack_arrays(ensemble)

    def _decode(self, content: bytes) -> Any:
        return unpack_arrays(content)


def _moments(forest: Mapping[str, Any], x: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
    """The mean and standard deviation over the trees."""
    nodes = forest["nodes"]
    left = np.broadcast_to(1, len(nodes))
    trees = Trees(nodes["input"], left, nodes["to_right"], nodes["number"], forest["roots"])
    mean, deviation = np.empty((2, len(x)))
    for start in range(0, len(x), _CHUNK):
        rows = slice(start, start + _CHUNK)
        leaves = trees.leaves(x[rows])
        mean[rows], deviation[rows] = leaves.mean(axis=1), leaves.std(axis=1)
    return mean, deviation
