"""Train a model on a table, and test it on rows that it has not seen."""

import logging
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_surrogate import transfer
from pvopt_surrogate.model import Card, Model, ModelLike, Rows, load_model, margins
from pvopt_surrogate.scores import Scores, score
from pvopt_surrogate.tables.dataset import Dataset, read_dataset, read_test_rows
from pvopt_surrogate.tables.selection import Names

DEFAULT_MODEL = "mlp"
_TEST_FOLDS = 5
_FEW_TEST_ROWS = 10
_KEPT_DESIGNS = 1000

log = logging.getLogger("pvopt")


def train(
    table: Any,
    model: str | pv.Surrogate | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    inputs: Names = None,
    outputs: Names = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    test: Any = None,
    source: ModelLike | None = None,
    mapping: Mapping[str, str] | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    save: bool = True,
) -> Model:
    """Train a model, by default `mlp`, on a table: a file, a DataFrame or a dict of columns.

    The `outputs` are by default the columns for PCE, Voc, Jsc and FF, and for any outputs that the
    table's simulator added, such as a cost. The `inputs` are all that describe a design.
    The scores come from the table `test`, or else from a held-out fifth.
    With `source`, that model is fine-tuned; `mapping` gives this table's name for any of its
    inputs. The model is written to `out`, by default a new folder under `runs/`, if `save` is true.
    `sheet` and `header_row` say where `table` is in its file, as in `pv.read_table`.
    """
    pretrained = None if source is None else load_model(source)
    if pretrained:
        model, options = transfer.model_and_options(pretrained, model, options)
        outputs = outputs or [output.figure or output.name for output in pretrained.card.outputs]
    elif mapping:
        raise pv.PvoptError("a mapping of inputs needs a model to start from: give --from.")
    surrogate = pv.create("surrogate", model or DEFAULT_MODEL, options)
    backend = pv.describe("surrogate", surrogate)
    data = read_dataset(table, inputs, outputs, sheet=sheet, header_row=header_row)
    if pretrained:
        mapping = transfer.match_inputs(pretrained.card, data, mapping or {})
        data = transfer.aligned(pretrained.card, data, mapping)
    known = pretrained.rows.trained if pretrained else np.empty(0, np.uint64)
    training, testing = _split(data, test, known, seed)
    # A folder that is taken is refused now, but a numbered one is made only for a finished model.
    folder = pv.new_folder(out, "") if save and out is not None else None
    log.info("Training %s on %s rows.", backend["name"], f"{len(training):,}")
    comparison = None
    if pretrained and mapping:
        surrogate, comparison = transfer.fine_tune(pretrained, backend, training, mapping, seed)
    else:
        surrogate.fit(training.features, training.results, seed)
    libraries = [sys.modules[name] for name in ("numpy", "torch", "sklearn") if name in sys.modules]
    card = Card(
        model=backend["name"],
        options=backend["options"],
        seed=seed,
        table=Path(data.name).name,
        rows={"training": len(training), "test": len(testing), "failed": data.failed},
        inputs=data.inputs,
        outputs=data.outputs,
        test=_scores(surrogate, testing),
        transfer=comparison,
        origin=data.origin,
        incident_power=data.incident_power,
        versions={"pvopt": pv.__version__}
        | {library.__name__: library.__version__ for library in libraries},
    )
    sample = np.random.default_rng(seed).permutation(training.designs)[:_KEPT_DESIGNS]
    rows = Rows(
        sample, testing.designs, testing.results, np.union1d(known, training.fingerprints())
    )
    trained = Model(card, surrogate, rows)
    if not save:
        return trained
    folder = folder or pv.new_folder(None, card.model)
    trained.write(folder)
    return replace(trained, folder=folder)


def _split(data: Dataset, test: Any, known: np.ndarray, seed: int) -> tuple[Dataset, Dataset]:
    if test is None:
        held = data.folds(_TEST_FOLDS, seed, known) == _TEST_FOLDS - 1
        training, testing = data[~held], data[held]
    else:
        testing = read_test_rows(test, data)
        training = data.without(testing)
        if (seen := np.isin(testing.fingerprints(), known)).any():
            log.warning("%d test rows trained the source, and are not scored.", seen.sum())
            testing = testing[~seen]
    if len(testing) < 2:
        raise pv.PvoptError(
            f"{testing.name}: has too few rows to test on. A row cannot serve if it is the only "
            "one of its category, or if it trained the source."
        )
    if len(testing) < _FEW_TEST_ROWS:
        log.warning("The scores rest on %d test rows only, and say little.", len(testing))
    return training, testing


def _scores(surrogate: pv.Surrogate, testing: Dataset) -> dict[str, Scores]:
    predicted, widths = surrogate.predict(testing.features), margins(surrogate, testing.features)
    if not np.isfinite(predicted).all():
        raise pv.PvoptError("the training diverged: the model predicts no numbers.")
    return {
        output.name: score(
            testing.results[:, place],
            predicted[:, place],
            None if widths is None else widths[:, place],
        )
        for place, output in enumerate(testing.outputs)
    }
