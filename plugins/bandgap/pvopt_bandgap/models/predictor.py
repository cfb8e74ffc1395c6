"""A trained band-gap model: a featurizer, a surrogate, a domain and calibrated intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_bandgap.models.domain import Domain
from pvopt_bandgap.models.recipes import OWN_MODELS, Recipe
from pvopt_bandgap.models.stored import StoredArrays
from pvopt_core import stored_models
from pvopt_core.regression import conformal_quantile

FORMAT = 1
MANIFEST = "predictor.json"
SHIPPED = Path(__file__).parents[1] / "data" / "predictors"
LEVEL = 0.9
"""The share of true gaps that the intervals hold."""

_LEAST_SPREAD = 0.01  # eV


class Regressor:
    """A featurizer and a surrogate that work as one."""

    def __init__(self, recipe: Recipe) -> None:
        self.featurizer, self.surrogate = recipe.create()
        self.checked_formulas: np.ndarray | None = None

    def fit(self, formulas: Sequence[str], gaps: pv.Floats, seed: int) -> "Regressor":
        """Choose the features and learn the gaps [eV], both from these rows alone."""
        self.surrogate.fit(self.featurizer.fit(formulas).transform(formulas), gaps[:, None], seed)
        # From the narrowest gap to the widest: any few might all be metals.
        self.checked_formulas = stored_models.few_rows(np.asarray(formulas)[np.argsort(gaps)])
        return self

    def estimate(self, formulas: Sequence[str]) -> tuple[pv.Floats, pv.Floats]:
        """The gaps [eV], and spreads that are proportional to their expected errors."""
        x, surrogate = self.featurizer.transform(formulas), self.surrogate
        if isinstance(surrogate, StoredArrays):
            gaps, spreads = surrogate.estimate(x)
        else:
            gaps = surrogate.predict(x)[:, 0]
            is_uncertain = pv.toolkit.supports(surrogate, "spread")
            spreads = surrogate.spread(x)[:, 0] if is_uncertain else np.ones(len(x))
        return np.maximum(gaps, 0), np.maximum(spreads, _LEAST_SPREAD)

    def importances(self) -> dict[str, float]:
        """Each feature's share, if the surrogate can say."""
        if not pv.toolkit.supports(self.surrogate, "importances"):
            return {}
        shares = self.surrogate.importances()[:, 0].tolist()
        return dict(zip(self.featurizer.feature_names(), shares, strict=True))


def calibrate(true: pv.Floats, predicted: pv.Floats, spreads: pv.Floats) -> float:
    """The half-width, in spreads, of intervals that hold `LEVEL` of held-out rows like these.

    Predicted metals are left out. Most are exactly right, and would narrow all intervals.
    """
    scores = np.abs(true - predicted) / spreads
    return float(conformal_quantile(scores[predicted > 0] if predicted.any() else scores, LEVEL))


def interval(gaps: pv.Floats, spreads: pv.Floats, width: float) -> tuple[pv.Floats, pv.Floats]:
    """The low and high ends [eV]."""
    return np.maximum(gaps - width * spreads, 0), gaps + width * spreads


class Manifest(pv.Frozen):
    """The content of `predictor.json`."""

    format: int = FORMAT
    kind: str
    recipe: Recipe
    width: float = Field(ge=0, allow_inf_nan=False)
    domain: Domain
    features: list[str]
    formulas: list[str] | None = None
    """The training rows, only for a featurizer that has no `select` to restore it."""


@dataclass(frozen=True)
class Predictor:
    """A trained model. Pass it to `predict` or `screen` as their `model`."""

    name: str
    manifest: Manifest
    regressor: Regressor

    def estimate(self, formulas: Sequence[str]) -> tuple[pv.Floats, pv.Floats, pv.Floats]:
        """The gap and the ends of its 90 % interval [eV]. This does not check the domain."""
        gaps, spreads = self.regressor.estimate(formulas)
        return gaps, *interval(gaps, spreads, self.manifest.width)

    def save(self, folder: Path) -> None:
        """Write the model into an existing folder."""
        with stored_models.whole_or_absent(folder):
            self.regressor.surrogate.save(folder)
            if (formulas := self.regressor.checked_formulas) is not None:
                stored_models.store_predictions(folder / MANIFEST, self.checked_values, formulas)
            pv.write_text(folder / MANIFEST, self.manifest.model_dump_json(indent=1) + "\n")

    def checked_values(self, formulas: np.ndarray) -> pv.Floats:
        """`estimate` as one array, which a stored model must give again."""
        return np.column_stack(self.estimate(formulas.tolist()))


def read_stored(path: Path) -> dict[str, Any]:
    """The content of one of this plugin's JSON files, without its format version."""
    return {key: value for key, value in pv.read_json(path, FORMAT).items() if key != "format"}


def load_predictor(model: str | Path) -> Predictor:
    """The shipped model `oxide` or `general`, or the one in a folder that `train` wrote."""
    if isinstance(model, str) and model.lower() in OWN_MODELS:
        return _shipped(model.lower())
    if not Path(model, MANIFEST).is_file():
        raise pv.PvoptError(
            f'no band-gap model "{model}". Give default, {", ".join(OWN_MODELS)}, or a folder '
            "that `pvopt bandgap train` wrote."
        )
    return _load(Path(model), str(model))


@cache
def _shipped(name: str) -> Predictor:
    return _load(SHIPPED / name, name)


def _load(folder: Path, name: str) -> Predictor:
    content = read_stored(folder / MANIFEST)
    with pv.located(folder / MANIFEST):
        manifest = Manifest.parse(content)
        regressor = Regressor(manifest.recipe)
    try:
        if manifest.formulas is None:
            regressor.featurizer.select(manifest.features)
        else:
            regressor.featurizer.fit(manifest.formulas)
        regressor.surrogate.load(folder)
    except (OSError, ValueError, KeyError, EOFError) as error:
        raise pv.PvoptError(f"{folder}: the model is damaged: {error}.") from None
    if regressor.featurizer.feature_names() != manifest.features:
        raise pv.PvoptError(f"{folder}: its featurizer now gives other features. Train it again.")
    predictor = Predictor(name, manifest, regressor)
    regressor.checked_formulas = stored_models.check_predictions(
        folder / MANIFEST, predictor.checked_values
    )
    return predictor
