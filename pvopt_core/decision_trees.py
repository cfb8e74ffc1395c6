"""scikit-learn's decision trees as plain arrays, which can be stored without a pickle."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.caching import cached_jit

_ROWS_AT_ONCE = 64  # so that a tree and its rows stay in the processor's cache


class Trees(NamedTuple):
    """The nodes of several trees, one tree after another."""

    inputs: Any
    """The input that each split tests."""
    left: Any
    """The distance from each split to its left child."""
    right: Any
    """The distance to its right child; zero in a leaf."""
    numbers: Any
    """A split's threshold, or a leaf's value."""
    roots: Any

    @classmethod
    def of(cls, estimators: Iterable[Any], weight: float = 1.0) -> "Trees":
        """Fitted trees of one output, with their leaf values multiplied by `weight`."""
        trees = [estimator.tree_ for estimator in estimators]
        feature, left, right, threshold, value = (
            np.concatenate([getattr(tree, field).ravel() for tree in trees])
            for field in ("feature", "children_left", "children_right", "threshold", "value")
        )
        position = np.concatenate([np.arange(tree.node_count) for tree in trees])
        is_split = left >= 0
        return cls(
            np.where(is_split, feature, 0),
            np.where(is_split, left - position, 0),
            np.where(is_split, right - position, 0),
            np.where(is_split, threshold, value * weight),
            np.flatnonzero(position == 0),
        )

    def leaves(self, x: Floats) -> Floats:
        """The value of the leaf that each row reaches in each tree, shape (rows, trees)."""
        # scikit-learn chooses its thresholds between single-precision values.
        reached: Floats = _leaves(np.ascontiguousarray(x, np.float32), *self)
        return reached


@cached_jit(nogil=True, boundscheck=True)
def _leaves(x: Any, inputs: Any, left: Any, right: Any, numbers: Any, roots: Any) -> Floats:
    reached = np.empty((len(x), len(roots)))
    for first in range(0, len(x), _ROWS_AT_ONCE):
        for tree in range(len(roots)):
            for row in range(first, min(first + _ROWS_AT_ONCE, len(x))):
                node = roots[tree]
                while right[node] > 0:
                    node += left[node] if x[row, inputs[node]] <= numbers[node] else right[node]
                reached[row, tree] = numbers[node]
    return reached
