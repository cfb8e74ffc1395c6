"""Trees for measured gaps of any inorganic composition, of which half are metals at 0 eV.

A boosted classifier says whether it is a metal. If not, the gap is the mean of two regressors that
were trained on non-metals alone: boosted trees, and the median of extremely randomised trees.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_bandgap.models.stored import StoredArrays
from pvopt_core.decision_trees import Trees

_BOOSTING = {"max_depth": 6, "max_features": 12, "min_samples_leaf": 4, "subsample": 0.7}
_LEAST_SPREAD = 0.15  # eV: about the scatter between measurements of one compound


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
            classifier = ensemble.GradientBoostingClassifier(
                n_estimators=250, learning_rate=0.06, **boosting
            )
            classifier.fit(x, has_gap)
            self.arrays |= _flatten(
                "gate", classifier.estimators_.ravel(), classifier.learning_rate
            )
            self.arrays["gains"] = (self.arrays["gains"] + classifier.feature_importances_) / 2

    def estimate(self, x: pv.Floats) -> tuple[pv.Floats, pv.Floats]:
        """The gaps and their expected errors [eV], which count the chance of the wrong class."""

        def leaves(name: str) -> pv.Floats:
            return Trees(*(self.arrays[f"{name}_{part}"] for part in Trees._fields)).leaves(x)

        boosted = (self.arrays["mean_root"] + leaves("boosted").sum(axis=1)) ** 2
        tree_gaps = leaves("random")
        median = np.median(tree_gaps, axis=1)
        gap = (boosted + median) / 2
        variance = tree_gaps.var(axis=1) + (boosted - median) ** 2 + _LEAST_SPREAD**2
        log_odds = leaves("gate").sum(axis=1) if "gate_roots" in self.arrays else np.inf
        chance_of_gap = (1 + np.tanh(log_odds / 2)) / 2
        predicted = np.where(chance_of_gap > 0.5, gap, 0.0)
        if_gap, if_metal = variance + (gap - predicted) ** 2, predicted**2
        return predicted, np.sqrt(chance_of_gap * if_gap + (1 - chance_of_gap) * if_metal)

    def importances(self) -> pv.Floats:
        """Each input's share of the gain of all splits, shape (inputs, 1)."""
        return np.asarray(self.arrays["gains"])[:, None]


def _flatten(name: str, estimators: Iterable[Any], weight: float) -> dict[str, np.ndarray]:
    """Trees as named arrays of small types, since the model ships with the plugin."""
    trees = Trees.of(estimators, weight)
    # Rounded down, a threshold splits single-precision inputs exactly as before.
    single = trees.numbers.astype(np.float32)
    rounded_up = (trees.right > 0) & (single > trees.numbers)
    small = Trees(
        trees.inputs.astype(np.uint16),
        trees.left.astype(np.uint32),
        trees.right.astype(np.uint32),
        np.where(rounded_up, np.nextafter(single, np.float32(-np.inf)), single),
        trees.roots,
    )
    return {f"{name}_{part}": array for part, array in small._asdict().items()}
