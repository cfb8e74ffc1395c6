"""Trees for measured gaps of any inorganic composition, of which half are metals at 0 eV.

A boosted classifier says whether it is a metal. If not, the gap is the mean of two regressors that
were trained on non-metals alone: boosted trees, and the median of extremely randomised trees.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_bandgap.models.stored import StoredArrays
from pvopt_core.caching import cached_jit

_BOOSTING = {"max_depth": 6, "max_features": 12, "min_samples_leaf": 4, "subsample": 0.7}
_LEAST_SPREAD = 0.15  # eV: about the scatter between measurements of one compound
_PARTS = ("inputs", "left", "right", "numbers", "roots")


class MetalThenGap(StoredArrays):
    """The surrogate of the `general` model. scikit-learn grows the trees; arrays hold them."""

    file_name = "trees.npz"

    def fit(self, x: pv.Floats, y: pv.Floats, seed: int = 0) -> None:
        """Learn gaps [eV], shape (rows, 1), in which metals are 0."""
        from sklearn import ensemble

        gap, has_gap = y[:, 0], y[:, 0] > 0
        if has_gap.sum() < 2:
            raise pv.PvoptError("the general model needs more rows with a gap above 0 eV.")
        boosting = _BOOSTING | {"init": "zero", "random_state": seed}
        # The square root keeps wide gaps, with their large errors, from taking over the fit.
        boosted = ensemble.GradientBoostingRegressor(
            n_estimators=600, learning_rate=0.035, **boosting
        )
        root = np.sqrt(gap[has_gap])
        boosted.fit(x[has_gap], root - root.mean())
        random = ensemble.ExtraTreesRegressor(64, max_features=0.25, random_state=seed)
        random.fit(x[has_gap], gap[has_gap])
        self.arrays = {
            "mean_root": root.mean(),
            "gains": (boosted.feature_importances_ + random.feature_importances_) / 2,
            **_flatten("boosted", boosted.estimators_.ravel(), boosted.learning_rate),
            **_flatten("random", random.estimators_, 1.0),
        }
        if not has_gap.all():
            gate = ensemble.GradientBoostingClassifier(
                n_estimators=250, learning_rate=0.06, **boosting
            )
            gate.fit(x, has_gap)
            self.arrays |= _flatten("gate", gate.estimators_.ravel(), gate.learning_rate)
            self.arrays["gains"] = (self.arrays["gains"] + gate.feature_importances_) / 2

    def estimate(self, x: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
        """The gaps and their expected errors [eV], which count the chance of the wrong class."""
        single = np.ascontiguousarray(x, np.float32)

        def leaves(name: str) -> pv.Floats:
            return _leaves(single, *(self.arrays[f"{name}_{part}"] for part in _PARTS))

        boosted = (self.arrays["mean_root"] + leaves("boosted").sum(axis=1)) ** 2
        votes = leaves("random")
        median = np.median(votes, axis=1)
        gap = (boosted + median) / 2
        variance = votes.var(axis=1) + (boosted - median) ** 2 + _LEAST_SPREAD**2
        log_odds = leaves("gate").sum(axis=1) if "gate_roots" in self.arrays else np.inf
        chance_of_gap = (1 + np.tanh(log_odds / 2)) / 2
        predicted = np.where(chance_of_gap > 0.5, gap, 0.0)
        if_gap, if_metal = variance + (gap - predicted) ** 2, predicted**2
        return predicted, np.sqrt(chance_of_gap * if_gap + (1 - chance_of_gap) * if_metal)

    def importances(self) -> pv.Floats:
        """Each input's share of the gain of all splits, shape (inputs, 1)."""
        return np.asarray(self.arrays["gains"])[:, None]


def _flatten(name: str, estimators: Iterable[Any], weight: float) -> dict[str, np.ndarray]:
    """Trees end to end. Children are offsets, zero in a leaf. Numbers are thresholds or values."""
    trees = [estimator.tree_ for estimator in estimators]
    feature, left, right, threshold, value = (
        np.concatenate([getattr(tree, field).ravel() for tree in trees])
        for field in ("feature", "children_left", "children_right", "threshold", "value")
    )
    position, is_split = np.concatenate([np.arange(it.node_count) for it in trees]), left >= 0
    # Rounded down, a threshold splits single-precision inputs exactly as before.
    single = threshold.astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
    parts: tuple[np.ndarray, ...] = (
        (feature * is_split).astype(np.uint16),
        ((left - position) * is_split).astype(np.uint32),
        ((right - position) * is_split).astype(np.uint32),
        np.where(is_split, single, value * weight).astype(np.float32),
        np.flatnonzero(position == 0),
    )
    return {f"{name}_{part}": array for part, array in zip(_PARTS, parts, strict=True)}


@cached_jit(nogil=True, boundscheck=True)
def _leaves(x: Any, inputs: Any, left: Any, right: Any, numbers: Any, roots: Any) -> pv.Floats:
    """The leaf that each row reaches in each tree, shape (rows, trees)."""
    reached = np.empty((len(x), len(roots)))
    for first in range(0, len(x), 64):  # so that a tree and its rows stay in the cache
        for tree in range(len(roots)):
            for row in range(first, min(first + 64, len(x))):
                node = roots[tree]
                while left[node]:
                    node += left[node] if x[row, inputs[node]] <= numbers[node] else right[node]
                reached[row, tree] = numbers[node]
    return reached
