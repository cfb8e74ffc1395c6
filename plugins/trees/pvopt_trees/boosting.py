"""Gradient-boosted trees, stored in each library's own format."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_trees.ensemble import Ranges, TreeEnsemble
from pvopt_trees.libraries import call_isolated, library

Share = Annotated[float, Field(gt=0, le=1)]


@dataclass
class Booster:
    """The content of one ensemble's file, which is parsed in the process that uses it."""

    content: bytes
    parsed: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.content,)


@lru_cache(maxsize=8)
def _received(content: bytes) -> Booster:
    """Another process gets the ensemble with every task, and need not parse it every time."""
    return Booster(content)


class Boosted(TreeEnsemble):
    """The options that both libraries have, under their common names."""

    n_estimators: int = Field(600, ge=1, le=100_000, description="Trees for each output.")
    learning_rate: Share = Field(0.05, description="The share of each tree's step that is taken.")
    subsample: Share = Field(0.7, description="The share of rows that each tree sees.")
    colsample_bytree: Share = Field(1.0, description="The share of inputs that each tree sees.")
    reg_alpha: float = Field(0.0, ge=0, description="L1 penalty on leaf values.")
    reg_lambda: float = Field(1.0, ge=0, description="L2 penalty on leaf values.")

    search_space: ClassVar[Ranges] = {
        "learning_rate": (0.01, 0.4),
        "subsample": (0.4, 1.0),
        "colsample_bytree": (0.1, 1.0),
        "reg_alpha": (1e-3, 3.0),
        "reg_lambda": (1e-2, 30.0),
    }

    def _encode(self, ensemble: Any) -> bytes:
        return bytes(ensemble.content)

    def _decode(self, content: bytes) -> Any:
        return Booster(content)


class XGBoost(Boosted):
    """Boosted trees, grown level by level."""

    max_depth: int = Field(4, ge=1, le=1000, description="The most levels in a tree.")
    gamma: float = Field(0.0, ge=0, description="The least fall in loss that a split must give.")
    tree_method: Literal["hist", "exact"] = Field(
        "hist", description="Search for splits among binned values, or among all."
    )

    suffix = ".ubj"
    search_space: ClassVar[Ranges] = {
        **Boosted.search_space,
        "max_depth": (2, 12),
        "gamma": (1e-4, 1.0),
    }

    def _grow(self, x: pv.Floats, y: pv.Floats, settings: dict[str, Any], seed: int) -> Any:
        settings |= {"seed": seed, "nthread": self.threads}
        return Booster(call_isolated(_grow_xgboost, x, y, settings))

    def _apply(self, ensemble: Any, x: pv.Floats) -> pv.Floats:
        return call_isolated(_apply_xgboost, ensemble, x, self.threads)

    def _gains(self, ensemble: Any) -> pv.Floats:
        return call_isolated(_gains_xgboost, ensemble, self.threads)


def _grow_xgboost(x: pv.Floats, y: pv.Floats, settings: dict[str, Any]) -> bytes:
    xgboost, rounds = library("xgboost"), settings.pop("n_estimators")
    rows = xgboost.DMatrix(x, y, nthread=settings["nthread"])
    return bytes(xgboost.train(settings, rows, rounds).save_raw("ubj"))


def _parsed_xgboost(booster: Booster, threads: int) -> Any:
    if booster.parsed is None:
        content = bytearray(booster.content)
        booster.parsed = library("xgboost").Booster({"nthread": threads}, model_file=content)
    return booster.parsed


def _apply_xgboost(booster: Booster, x: pv.Floats, threads: int) -> pv.Floats:
    return np.asarray(_parsed_xgboost(booster, threads).inplace_predict(x), float).reshape(len(x))


def _gains_xgboost(booster: Booster, threads: int) -> pv.Floats:
    parsed = _parsed_xgboost(booster, threads)
    gains = parsed.get_score(importance_type="total_gain")
    return np.array([gains.get(f"f{i}", 0.0) for i in range(parsed.num_features())])


class LightGBM(Boosted):
    """Boosted trees, grown leaf by leaf."""

    num_leaves: int = Field(15, ge=2, le=131_072, description="The most leaves in a tree.")
    min_child_samples: int = Field(5, ge=1, description="The fewest rows in a leaf.")
    subsample_freq: int = Field(
        1, ge=0, description="Trees between new draws of `subsample` rows; 0 uses every row."
    )

    suffix = ".txt"
    search_space: ClassVar[Ranges] = {
        **Boosted.search_space,
        "num_leaves": (4, 128),
        "min_child_samples": (2, 64),
    }

    def _grow(self, x: pv.Floats, y: pv.Floats, settings: dict[str, Any], seed: int) -> Any:
        settings |= {"seed": seed, "num_threads": self.threads, "verbosity": -1}
        # Left alone, LightGBM picks a layout by timing, and results then vary from run to run.
        settings |= {"deterministic": True, "force_col_wise": True}
        return Booster(call_isolated(_grow_lightgbm, x, y, settings))

    def _apply(self, ensemble: Any, x: pv.Floats) -> pv.Floats:
        return call_isolated(_apply_lightgbm, ensemble, x, self.threads) if len(x) else np.empty(0)

    def _gains(self, ensemble: Any) -> pv.Floats:
        return call_isolated(_gains_lightgbm, ensemble)


def _grow_lightgbm(x: pv.Floats, y: pv.Floats, settings: dict[str, Any]) -> bytes:
    lightgbm, rounds = library("lightgbm"), settings.pop("n_estimators")
    booster = lightgbm.train(settings, lightgbm.Dataset(x, np.ascontiguousarray(y)), rounds)
    return str(booster.model_to_string()).encode()


def _parsed_lightgbm(booster: Booster) -> Any:
    if booster.parsed is None:
        booster.parsed = library("lightgbm").Booster(model_str=booster.content.decode())
    return booster.parsed


def _apply_lightgbm(booster: Booster, x: pv.Floats, threads: int) -> pv.Floats:
    return np.asarray(_parsed_lightgbm(booster).predict(x, num_threads=threads))


def _gains_lightgbm(booster: Booster) -> pv.Floats:
    return np.asarray(_parsed_lightgbm(booster).feature_importance("gain"), float)
