"""What the plugins' stored models share: writing them, and checking them when they load.

A library can read the file of another version without an error, and yet wrongly. So each model is
stored with a few of its predictions, which it must give again.
"""

import io
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from pvopt_core.arrays import Floats
from pvopt_core.errors import PvoptError
from pvopt_core.files.stored import read_json, write_json
from pvopt_core.files.writing import discard, replacing, writing

FORMAT = 1
CHECKED_ROWS = 8

Arrays = dict[str, Any]
Predict = Callable[[Any], Floats]
"""From an array of rows of numbers, or of formulas, to shape (rows, outputs)."""

# Far above the rounding of another processor, and far below any model's own error.
_SHARE_OF_RANGE = 1e-3
_SHARE_OF_VALUE = 1e-7
_DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, RuntimeError)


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


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    """Arrays as the content of an `.npz` file."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> Arrays:
    """The inverse of `pack_arrays`. It verifies the checksums, and refuses a pickle."""
    return dict(np.load(io.BytesIO(content), allow_pickle=False))


def save_arrays(path: Path, arrays: Mapping[str, Any], version: int | None = None) -> None:
    """Write an `.npz` file in one step, with its format's `version` if it has one of its own."""
    stamp = {} if version is None else {"format": version}
    with replacing(path) as scratch:
        scratch.write_bytes(pack_arrays({**stamp, **arrays}))


def read_arrays(path: Path, newest: int | None = None) -> Arrays:
    """The arrays that `save_arrays` wrote, whose version is at most `newest`."""
    with reading(path):
        arrays = unpack_arrays(path.read_bytes())
        if newest is not None:
            refuse_newer(path, arrays.pop("format"), newest)
    return arrays


def refuse_newer(path: Path, version: int, newest: int) -> None:
    """Refuse a file from a later release."""
    if version > newest:
        raise PvoptError(f"{path}: was saved by a newer pvopt. Upgrade to open it.")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report any fault inside as damage to the file `path`."""
    try:
        yield
    except (*_DAMAGE, BadZipFile, zlib.error):
        fault = "is damaged" if path.exists() else "is missing"
        raise PvoptError(f"{path}: {fault}. Restore it, or train the model again.") from None


@contextmanager
def whole_or_absent(folder: Path) -> Iterator[None]:
    """If writing fails, delete what was added to a model's folder, so that it can be reused."""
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
