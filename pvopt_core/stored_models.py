"""What the plugins' stored models share: writing them, and checking them when they load.

A library can read the file of another version without an error, and yet wrongly. So each model is
stored with a few of its predictions, which it must give again.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.errors import PvoptError
from pvopt_core.files.stored import read_json, write_json
from pvopt_core.files.writing import discard, replacing, writing

FORMAT = 1
CHECKED_ROWS = 8

Predict = Callable[[Any], Floats]
"""From an array of rows of numbers, or of formulas, to shape (rows, outputs)."""

# Far above the rounding of another processor, and far below any model's own error.
_SHARE_OF_RANGE = 1e-3
_SHARE_OF_VALUE = 1e-7


def few_rows(rows: Any) -> Any:
    """Some rows from all over an array, to check a model on."""
    places = np.linspace(0, len(rows) - 1, min(len(rows), CHECKED_ROWS))
    return np.asarray(rows)[places.astype(int)]


def probe_points(dim: int) -> Floats:
    """Points of the unit cube, for a model that keeps no rows of its own."""
    return np.random.default_rng(0).random((CHECKED_ROWS, dim))


def store_predictions(model_file: Path, predict: Predict, inputs: Any) -> None:
    """Write the predictions for `inputs` beside a model's main file."""
    content = {"format": FORMAT, "inputs": inputs.tolist(), "outputs": predict(inputs).tolist()}
    write_json(_checks_file(model_file), content)


def check_predictions(model_file: Path, predict: Predict) -> Any:
    """Refuse a model that no longer predicts what it did, and return the inputs it was checked on.

    The result is None for a model that was stored without predictions.
    """
    path = _checks_file(model_file)
    if not path.exists():
        return None
    content = read_json(path, FORMAT)
    try:
        inputs, stored = np.array(content["inputs"]), np.array(content["outputs"], float)
        compare_predictions(path, stored, predict(inputs))
    except (LookupError, ValueError, TypeError):
        raise PvoptError(f"{path}: is damaged, or belongs to another model.") from None
    return inputs


def compare_predictions(source: Path, stored: Floats, predicted: Floats) -> None:
    """Raise unless a model gives again the predictions (rows, outputs) in the file `source`."""
    if stored.shape != predicted.shape:
        raise ValueError("the predictions have another shape")
    allowed = _SHARE_OF_RANGE * np.ptp(stored, axis=0) + _SHARE_OF_VALUE * np.abs(stored)
    wrong = ~(np.abs(predicted - stored) <= allowed)
    if wrong.any():
        raise PvoptError(
            f"{source}: the model predicted {stored[wrong][0]:.7g} when it was saved, and now "
            f"predicts {predicted[wrong][0]:.7g}. Its files have changed, or a library reads them "
            "differently. Install the versions that it was trained with, or train it again."
        )


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write an `.npz` file in one step."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)


@contextmanager
def whole_or_absent(folder: Path) -> Iterator[None]:
    """Take back what was added to a model's folder if writing fails, so that it is free again."""
    before = set(folder.glob("*"))
    try:
        with writing(folder):
            yield
    except BaseException:
        for path in set(folder.glob("*")) - before:
            discard(path)
        raise


def _checks_file(model_file: Path) -> Path:
    return model_file.with_suffix(".checks.json")
