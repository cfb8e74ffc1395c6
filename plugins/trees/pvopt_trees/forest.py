"""A random forest. scikit-learn grows it; it is kept as arrays, as its only format is pickle."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import pvopt_core as pv
from pvopt_core.caching import cached_jit
from pvopt_trees.ensemble import Ranges, TreeEnsemble, as_npz, from_npz

# `number` is a split's threshold or a leaf's value. A split's left child is the next node.
NODE = np.dtype([("input", "<i4"), ("to_right", "<i4"), ("number", "<f8")])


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
        trees = [_nodes(estimator.tree_) for estimator in grown.estimators_]
        return {
            "nodes": np.concatenate(trees),
            "roots": np.cumsum([0, *map(len, trees[:-1])]),
            "gains": grown.feature_importances_,
        }

    def _apply(self, ensemble: Any, x: pv.Floats) -> pv.Floats:
        return _moments(ensemble, x)[0]

    def _gains(self, ensemble: Any) -> pv.Floats:
        return np.asarray(ensemble["gains"])

    def _encode(self, ensemble: Any) -> bytes:
        return as_npz(ensemble)

    def _decode(self, content: bytes) -> Any:
        return from_npz(content)


def _nodes(tree: Any) -> NDArray[np.void]:
    """A tree that was grown depth first. `to_right` is zero in a leaf."""
    is_split = tree.children_right >= 0
    nodes = np.zeros(tree.node_count, NODE)
    nodes["input"] = np.where(is_split, tree.feature, 0)
    nodes["to_right"] = np.where(is_split, tree.children_right - np.arange(tree.node_count), 0)
    nodes["number"] = np.where(is_split, tree.threshold, tree.value.ravel())
    return nodes


def _moments(forest: Mapping[str, Any], x: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
    """The mean and standard deviation over the trees."""
    # The thresholds were chosen between single-precision values.
    single, nodes = np.ascontiguousarray(x, np.float32), forest["nodes"]
    sums = _sum_leaves(nodes["input"], nodes["to_right"], nodes["number"], forest["roots"], single)
    mean, mean_square = sums / len(forest["roots"])
    return mean, np.sqrt(np.maximum(mean_square - mean**2, 0))


@cached_jit(nogil=True, boundscheck=True)
def _sum_leaves(inputs: Any, to_right: Any, numbers: Any, roots: Any, x: Any) -> pv.Floats:
    sums = np.zeros((2, len(x)))
    for root in roots:
        for row in range(len(x)):
            at = root
            while to_right[at] > 0:
                at += 1 if x[row, inputs[at]] <= numbers[at] else to_right[at]
            sums[0, row] += numbers[at]
            sums[1, row] += numbers[at] ** 2
    return sums
