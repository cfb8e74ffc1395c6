"""Cross-validate a model, and train one for use."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pvopt_core as pv
from pvopt_bandgap.learning.datasets import Dataset, load_dataset
from pvopt_bandgap.learning.evaluation import Evaluation, scores
from pvopt_bandgap.learning.splits import PAPER_SEED, Split, grouped, splits
from pvopt_bandgap.models.domain import Domain
from pvopt_bandgap.models.predictor import Manifest, Predictor, Regressor, calibrate, interval
from pvopt_bandgap.models.recipes import Recipe

CALIBRATION_ROWS = 200
CURVE_SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
IMPORTANCES_KEPT = 50

Progress = Callable[[int, int], None]


def evaluate(
    dataset: Any = "double-perovskites",
    model: str = "default",
    *,
    featurizer: str | None = None,
    options: Mapping[str, Any] | None = None,
    split: str | None = None,
    repeats: int = 3,
    seed: int | None = None,
    coverage: bool = False,
    learning_curve: bool = False,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Train `model` afresh on each split of a data set, and score it on the rows held out.

    `dataset` is what `load_dataset` takes or returns. `model` is `default`, `oxide`, `general` or
    any surrogate, with its `options`. `split` is `grouped` (`repeats` shuffles of five folds by
    composition), `paper` (80/20), `ten-fold`, or `given` for a data set with its own folds. The
    seed is 24 for the paper's two splits, and otherwise 0.
    """
    data = load_dataset(dataset)
    split = split or ("grouped" if data.folds is None else "given")
    if repeats < 1:
        raise pv.PvoptError(f"repeats is {repeats}, but must be at least 1.")
    if data.folds is not None and split != "given":
        raise pv.PvoptError("give a fold column or a split, not both.")
    if seed is None:
        seed = PAPER_SEED if split in ("paper", "ten-fold") else 0
    trainer = Trainer(data, Recipe.choose(model, featurizer, options, data), seed)
    folder = pv.new_folder(out, "bandgap") if out else None
    evaluation = trainer.cross_validate(split, repeats, progress, coverage, learning_curve)
    if folder:
        evaluation.save(folder)
    return evaluation


def train(
    dataset: Any = "double-perovskites",
    model: str = "default",
    *,
    featurizer: str | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> tuple[Predictor, Evaluation]:
    """Train a predictor on all rows. Five grouped folds first score it and set its intervals."""
    data = load_dataset(dataset)
    formulas = list(data.formulas)
    trainer = Trainer(data, Recipe.choose(model, featurizer, options, data), seed)
    folder = pv.new_folder(out, "bandgap") if out else None
    evaluation = trainer.cross_validate("grouped", 1, progress)
    regressor = trainer.fit(np.arange(len(formulas)))
    manifest = Manifest(
        kind=data.kind,
        recipe=trainer.recipe,
        width=_width(evaluation.predictions),
        domain=Domain.of(formulas, trainer.recipe.by_site),
        features=regressor.featurizer.feature_names(),
        formulas=None if pv.toolkit.supports(regressor.featurizer, "select") else formulas,
    )
    predictor = Predictor(
        str(folder or f"{trainer.recipe.model} on {data.name}"), manifest, regressor
    )
    if folder:
        evaluation.save(folder)
        predictor.save(folder)
    return predictor, evaluation


@dataclass(frozen=True)
class Trainer:
    """Fits one recipe to parts of one data set."""

    data: Dataset
    recipe: Recipe
    seed: int

    def fit(self, rows: np.ndarray) -> Regressor:
        """A regressor that has seen these rows alone."""
        formulas, gaps = list(self.data.formulas[rows]), self.data.gaps[rows]
        return Regressor(self.recipe).fit(formulas, gaps, self.seed)

    def apply(self, regressor: Regressor, rows: np.ndarray, shuffle: int = 0) -> pd.DataFrame:
        """Its predictions for these rows, beside the true gaps."""
        formulas = list(self.data.formulas[rows])
        predicted, spread = regressor.estimate(formulas)
        columns = {"true": self.data.gaps[rows], "predicted": predicted, "spread": spread}
        return pd.DataFrame({"shuffle": shuffle, "formula": formulas, **columns})

    def cross_validate(
        self,
        name: str,
        repeats: int,
        progress: Progress | None,
        coverage: bool = False,
        learning_curve: bool = False,
    ) -> Evaluation:
        """Score the splits called `name`. Nothing in a split is chosen on its test rows."""
        parts = splits(self.data, name, repeats, self.seed)
        seen, held = [], []
        importances: Counter[str] = Counter()
        for done, part in enumerate(parts):
            if progress:
                progress(done, len(parts))
            regressor = self.fit(part.train)
            importances.update(regressor.importances())
            seen.append(self.apply(regressor, part.train, part.shuffle))
            held.append(rows := self.apply(regressor, part.test, part.shuffle))
            if coverage:
                width = self._width_within(part.train)
                rows["low"], rows["high"] = interval(rows["predicted"], rows["spread"], width)
        rows = pd.concat(held, ignore_index=True)
        non_metals = rows[rows["true"] > 0]
        inside = rows["true"].between(rows["low"], rows["high"]) if coverage else None
        test: dict[str, Any] = scores(rows)
        ranked = importances.most_common(IMPORTANCES_KEPT)
        return Evaluation(
            dataset=self.data.name,
            kind=self.data.kind,
            **self.recipe.model_dump(),
            split=name,
            seed=self.seed,
            rows=len(self.data.gaps),
            **test,
            train=scores(pd.concat(seen)),
            non_metal_mae=scores(non_metals)["mae"] if 0 < len(non_metals) < len(rows) else None,
            coverage=None if inside is None else float(inside.mean()),
            importances={feature: share / len(parts) for feature, share in ranked},
            learning_curve=self._learning_curve(parts[0]) if learning_curve else [],
            predictions=rows,
        )

    def _width_within(self, rows: np.ndarray) -> float:
        """The intervals' width, from as many inner folds of `rows` as give enough errors."""
        held: list[pd.DataFrame] = []
        for inner in grouped(rows, self.data, self.seed):
            if sum(map(len, held)) < CALIBRATION_ROWS:
                held.append(self.apply(self.fit(inner.train), inner.test))
        return _width(pd.concat(held))

    def _learning_curve(self, part: Split) -> list[dict[str, float]]:
        order = np.random.default_rng(self.seed).permutation(part.train)
        curve = []
        for size in sorted(
            {
                min(max(round(curve_share * len(order)), 10), len(order))
                for curve_share in CURVE_SHARES
            }
        ):
            regressor = self.fit(order[:size])
            train, test = (
                scores(self.apply(regressor, rows)) for rows in (order[:size], part.test)
            )
            curve.append({"rows": size, "train_mae": train["mae"], "test_mae": test["mae"]})
        return curve


def _width(held: pd.DataFrame) -> float:
    return calibrate(*(held[name].to_numpy() for name in ("true", "predicted", "spread")))
