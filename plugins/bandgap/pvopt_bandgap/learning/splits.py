"""Ways to hold rows out of training."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, train_test_split

import pvopt_core as pv
from pvopt_bandgap.learning.datasets import Dataset

PAPER_SEED = 24
FOLDS = 5
MAX_GIVEN_FOLDS = 100


class Split(NamedTuple):
    """Row numbers. The splits of one `shuffle` are scored together."""

    shuffle: int
    train: np.ndarray
    test: np.ndarray


def grouped(rows: np.ndarray, data: Dataset, seed: int) -> Iterator[Split]:
    """Five folds of `rows` that keep all rows of a composition together."""
    if len(set(data.groups[rows])) < FOLDS:
        raise pv.PvoptError(f"{data.name}: a training set has fewer than {FOLDS} compositions.")
    folds = GroupKFold(FOLDS, shuffle=True, random_state=seed)
    for train, test in folds.split(rows, groups=data.groups[rows]):
        yield Split(seed, rows[train], rows[test])


def splits(data: Dataset, name: str, repeats: int, seed: int) -> list[Split]:
    """The splits called `grouped`, `paper`, `ten-fold` or `given`."""
    rows = np.arange(len(data.gaps))
    if name == "grouped":
        return [
            split
            for shuffle in range(seed, seed + repeats)
            for split in grouped(rows, data, shuffle)
        ]
    if name == "paper":
        return [Split(seed, *train_test_split(rows, test_size=0.2, random_state=seed))]
    if name == "ten-fold":
        return [
            Split(seed, *item) for item in KFold(10, shuffle=True, random_state=seed).split(rows)
        ]
    if name != "given":
        raise pv.PvoptError(f'no split "{name}". Give grouped, paper, ten-fold or given.')
    labels = [] if data.folds is None else sorted(set(data.folds))
    if not 2 <= len(labels) <= MAX_GIVEN_FOLDS or "" in labels:
        raise pv.PvoptError(
            f"{data.name}: --fold-column must put each row in one of 2-{MAX_GIVEN_FOLDS} folds."
        )
    return [Split(seed, rows[data.folds != label], rows[data.folds == label]) for label in labels]
