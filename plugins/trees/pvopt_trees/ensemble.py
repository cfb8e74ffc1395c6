"""What the three tree models share: scaling, one ensemble per output, tuning and storage."""

import hashlib
import json
import logging
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

import pvopt_core as pv
from pvopt_core import regression, stored_models

FORMAT = 1
MANIFEST = "trees.json"
SCALING = "scaling.npz"
TUNING_FOLDS = 3

Ranges = Mapping[str, tuple[float, float]]


class TreeEnsemble(pv.Backend):
    """A surrogate with one ensemble of trees for each output."""

    tune: int = Field(
        0, ge=0, le=10_000, description="Trials of Bayesian tuning (Optuna) on the training rows."
    )
    scale_outputs: bool = Field(
        True, description="Standardise the outputs, so that penalties mean the same in any unit."
    )
    threads: int = Field(1, ge=1, le=256, description="Threads for training.")

    suffix: ClassVar[str]
    """The ending of one ensemble's file."""
    search_space: ClassVar[Ranges]
    """The options that `tune` varies, on a log scale. Integer bounds mean an integer option."""

    _ensembles: list[Any] = PrivateAttr(default_factory=list)
    _scaling: dict[str, pv.Floats] = PrivateAttr(default_factory=dict)
    _settings: dict[str, Any] = PrivateAttr(default_factory=dict)
    _checked_rows: Any = PrivateAttr(None)

    @abstractmethod
    def _grow(self, x: pv.Floats, y: pv.Floats, settings: dict[str, Any], seed: int) -> Any:
        """The ensemble for one output."""

    @abstractmethod
    def _apply(self, ensemble: Any, x: pv.Floats) -> pv.Floats:
        """Its predictions, shape (rows,)."""

    @abstractmethod
    def _gains(self, ensemble: Any) -> pv.Floats:
        """The fall in loss that each input's splits gave."""

    @abstractmethod
    def _encode(self, ensemble: Any) -> bytes:
        """The content of its file."""

    @abstractmethod
    def _decode(self, content: bytes) -> Any:
        """The inverse of `_encode`."""

    @property
    def settings(self) -> dict[str, Any]:
        """The options that the trees were grown with, after any tuning."""
        return dict(self._settings)

    def fit(self, x: pv.Floats, y: pv.Floats, seed: int = 0) -> None:
        """Learn y (rows, outputs) from x (rows, inputs). Trees always start afresh."""
        x, y = regression.training_rows(x, y, least=2)
        self._checked_rows = stored_models.few_rows(x)
        mean, deviation = regression.mean_and_deviation(y)
        unit = deviation if self.scale_outputs else np.ones(y.shape[1])
        self._scaling = _input_scaling(x) | {"y_mean": mean, "y_unit": unit}
        x, y = self._scaled(x), (y - self._scaling["y_mean"]) / self._scaling["y_unit"]
        self._settings = self.model_dump(exclude=set(TreeEnsemble.model_fields))
        if self.tune:
            self._settings |= self._tuned(x, y, seed)
        self._ensembles = [self._grow(x, column, self.settings, seed) for column in y.T]

    def predict(self, x: pv.Floats) -> pv.Floats:
        """Shape (rows, outputs)."""
        x = self._scaled(x)
        scaled = np.column_stack([self._apply(ensemble, x) for ensemble in self._ensembles])
        return scaled * self._scaling["y_unit"] + self._scaling["y_mean"]

    def importances(self) -> pv.Floats:
        """Each input's share of the gain of all splits, shape (inputs, outputs)."""
        gains = np.column_stack([self._gains(ensemble) for ensemble in self._ensembles])
        return gains / np.maximum(gains.sum(axis=0), np.finfo(float).tiny)

    def save(self, folder: Path) -> None:
        """Write a file per output, the scaling, some predictions, and a manifest of checksums."""
        files = {SCALING: stored_models.pack_arrays(self._scaling)}
        for output, ensemble in enumerate(self._ensembles):
            files[self._file_name(output)] = self._encode(ensemble)
        for name, content in files.items():
            with pv.replacing(folder / name) as scratch:
                scratch.write_bytes(content)
        stored_models.store_predictions(folder / MANIFEST, self.predict, self._checked_rows)
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        manifest = {"format": FORMAT, "settings": self._settings, "sha256": checksums}
        pv.write_text(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n", overwrite=True)

    def load(self, folder: Path) -> None:
        """Take on the trees that `save` wrote."""

        def verified(name: str) -> bytes:
            # The libraries' parsers can abort the process on a damaged file.
            content = (folder / name).read_bytes()
            if hashlib.sha256(content).hexdigest() != manifest["sha256"][name]:
                raise ValueError(f"{name} has changed since it was saved")
            return content

        try:
            manifest = json.loads(pv.read_text(folder / MANIFEST))
            stored_models.refuse_newer(folder, manifest["format"], FORMAT)
            self._settings, self._scaling = (
                manifest["settings"],
                stored_models.unpack_arrays(verified(SCALING)),
            )
            names = map(self._file_name, range(len(self._scaling["y_mean"])))
            self._ensembles = [self._decode(verified(name)) for name in names]
            origin = self._scaling["x_origin"][None]
            self.predict(origin)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise pv.PvoptError(f"{folder}: the model is damaged: {error}.") from None
        checked = stored_models.check_predictions(folder / MANIFEST, self.predict)
        self._checked_rows = origin if checked is None else checked

    def _file_name(self, output: int) -> str:
        return f"output{output + 1}{self.suffix}"

    def _scaled(self, x: pv.Floats) -> pv.Floats:
        regression.require_fitted(self._scaling)
        scaled = regression.scaled_inputs(x, self._scaling["x_origin"], self._scaling["x_unit"])
        return np.clip(scaled, -1e35, 1e35)

    def _tuned(self, x: pv.Floats, y: pv.Floats, seed: int) -> dict[str, Any]:
        """The changes to the options that cross-validate best; none if no trial beats them."""
        import optuna

        if len(x) < 2 * TUNING_FOLDS:
            raise pv.PvoptError(f"tuning needs at least {2 * TUNING_FOLDS} rows.")
        folds = np.random.default_rng(seed).permutation(len(x)) % TUNING_FOLDS

        def squared_error(changes: dict[str, Any]) -> float:
            total = 0.0
            for held in (folds == fold for fold in range(TUNING_FOLDS)):
                for column in y.T:
                    ensemble = self._grow(x[~held], column[~held], self.settings | changes, seed)
                    total += np.square(self._apply(ensemble, x[held]) - column[held]).sum()
            return total

        def attempt(trial: optuna.Trial) -> float:
            for name, (low, high) in self.search_space.items():
                if isinstance(low, int):
                    trial.suggest_int(name, low, int(high), log=True)
                else:
                    trial.suggest_float(name, low, high, log=True)
            return squared_error(trial.params)

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
            study.optimize(attempt, n_trials=self.tune)
        finally:
            optuna.logging.set_verbosity(verbosity)
        best = study.best_params if study.best_value < squared_error({}) else {}
        chosen = ", ".join(f"{name}={value:.3g}" for name, value in best.items())
        logging.getLogger("pvopt").info("Tuning chose %s.", chosen or "the settings as given")
        return best


def _input_scaling(x: pv.Floats) -> dict[str, pv.Floats]:
    """An origin and unit per input that keep distinct values apart in single precision.

    Standardising would merge the low decades of a density, and scikit-learn takes a raw
    cross-section of 1e-15 cm² for a constant.
    """
    steps = np.diff(np.sort(x, axis=0), axis=0)
    smallest = np.where(steps > 0, steps, np.inf).min(axis=0)
    return {
        "x_origin": x[np.abs(x).argmin(axis=0), np.arange(x.shape[1])],
        "x_unit": np.where(smallest < np.inf, np.maximum(smallest, 1e-30 * np.ptp(x, axis=0)), 1),
    }
