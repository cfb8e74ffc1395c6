"""Which featurizer and surrogate a model's name stands for."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pvopt_core as pv
from pvopt_bandgap.chemistry.perovskites import site_assignments

if TYPE_CHECKING:
    from pvopt_bandgap.learning.datasets import Dataset

OWN_MODELS = {
    "oxide": ("sites", "pvopt_bandgap.models.oxide:SiteProcess"),
    "general": ("bonding", "pvopt_bandgap.models.general:MetalThenGap"),
}
"""The default models, the narrower first, with the featurizer and surrogate of each."""

# The paper's Table 2, but for its forest of 11,990 trees, which takes a quarter of an hour a fit.
# XGBoost has no `max_features`. Without a `subsample_freq`, which the table does not give,
# LightGBM ignores `subsample`. What the table omits has the library's own default.
PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "rf": {"n_estimators": 300, "max_features": 255, "max_depth": 100},
    "xgboost": {
        "n_estimators": 123,
        "max_depth": 34,
        "gamma": 1.0,
        "learning_rate": 0.33,
        "subsample": 1.0,
    },
    "lightgbm": {
        "n_estimators": 5933,
        "learning_rate": 0.09,
        "min_child_samples": 59,
        "num_leaves": 91,
        "reg_alpha": 2.0,
        "reg_lambda": 4.0,
        "subsample": 0.66,
        "subsample_freq": 0,
    },
}


class Recipe(pv.Frozen):
    """A featurizer and a surrogate, by name."""

    model: str
    featurizer: str
    options: dict[str, Any] = {}  # noqa: RUF012

    @classmethod
    def choose(
        cls,
        model: str,
        featurizer: str | None,
        options: Mapping[str, Any] | None,
        data: "Dataset",
    ) -> "Recipe":
        """Fill in the defaults for training on `data`, and refuse what cannot work."""
        model, featurizer = model.strip().lower(), featurizer and featurizer.strip().lower()
        given = {
            key.strip().lower().replace("-", "_"): value for key, value in (options or {}).items()
        }
        if model == "default":
            suits_oxide = featurizer in (None, "sites") and all(map(_is_oxide, data.formulas))
            model = "oxide" if suits_oxide else "general"
        if model in OWN_MODELS:
            own = OWN_MODELS[model][0]
            if given:
                raise pv.PvoptError(f"the {model} model has no options, and tunes nothing.")
            if model == "oxide" and featurizer not in (None, own):
                raise pv.PvoptError(f'the oxide model needs the featurizer "{own}".')
            return cls(model=model, featurizer=featurizer or own)
        pv.plugins().find("surrogate", model, also=["default", *OWN_MODELS])
        # On a small table, the paper's LightGBM settings would allow no split at all.
        if model in PAPER_SETTINGS and data.name == "double-perovskites":
            if model == "rf" and "n_estimators" not in given:
                message = "Growing 300 trees. For the paper's forest, add -M n_estimators=11990."
                logging.getLogger("pvopt").info(message)
            given = PAPER_SETTINGS[model] | {"scale_outputs": False} | given
        return cls(model=model, featurizer=featurizer or "union", options=given)

    @property
    def by_site(self) -> bool:
        """Whether the features depend on which element is on which site."""
        return self.featurizer == "sites"

    def create(self) -> tuple[Any, Any]:
        """A new featurizer and a new surrogate."""
        featurizer = pv.create("featurizer", self.featurizer)
        if self.model in OWN_MODELS:
            return featurizer, pv.load_target(OWN_MODELS[self.model][1])()
        return featurizer, pv.create("surrogate", self.model, self.options)


def _is_oxide(formula: str) -> bool:
    return any(sites.x == ("O",) for sites in site_assignments(formula))
