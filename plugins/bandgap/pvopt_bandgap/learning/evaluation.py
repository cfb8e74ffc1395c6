"""How well a model did on held-out rows, and the folder that records it."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pvopt_core as pv
from pvopt_bandgap.models.predictor import FORMAT, read_stored
from pvopt_core.regression import error_scores

RECORD = "evaluation.json"
PREDICTIONS = "predictions.csv"


@dataclass(frozen=True)
class Evaluation:
    """Errors are in eV, on held-out rows, as the mean over the shuffles."""

    dataset: str
    kind: str
    model: str
    featurizer: str
    options: dict[str, Any]
    split: str
    seed: int
    rows: int
    mae: float
    rmse: float
    r2: float
    train: dict[str, float]
    """`mae`, `rmse` and `r2` on the training rows."""
    non_metal_mae: float | None
    """On rows whose true gap is above 0 eV; None if there is no metal."""
    coverage: float | None
    """The share of held-out gaps inside their 90 % intervals, if it was asked for."""
    importances: dict[str, float]
    """The largest shares, by feature name."""
    learning_curve: list[dict[str, float]]
    """`rows`, `train_mae` and `test_mae`, if it was asked for."""
    predictions: pd.DataFrame
    """Each held-out row's `shuffle`, `formula`, `true` and `predicted` gap."""

    def summary(self) -> dict[str, Any]:
        """Everything but the predictions, as plain data."""
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name != "predictions"
        }

    def save(self, folder: Path) -> None:
        """Write the record and the predictions into an existing folder."""
        record = json.dumps({"format": FORMAT, **self.summary()}, indent=1, default=str)
        pv.write_table(folder / PREDICTIONS, self.predictions)
        pv.write_text(folder / RECORD, record + "\n")


def load_evaluation(folder: str | Path) -> Evaluation:
    """The evaluation in a folder that `evaluate` or `train` wrote."""
    record, table = read_stored(Path(folder, RECORD)), pv.read_table(Path(folder, PREDICTIONS))
    try:
        return Evaluation(**record, predictions=table.to_pandas())
    except TypeError:
        raise pv.PvoptError(f"{Path(folder, RECORD)}: is damaged.") from None


def scores(predictions: pd.DataFrame) -> dict[str, float]:
    """`mae`, `rmse` and `r2`, each the mean over the shuffles."""
    shuffles = [
        error_scores(rows["true"].to_numpy(), rows["predicted"].to_numpy())
        for _, rows in predictions.groupby("shuffle")
    ]
    return {name: float(np.mean([shuffle[name] for shuffle in shuffles])) for name in shuffles[0]}
