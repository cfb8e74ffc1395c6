"""A trained model of a table, and the folder that holds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_core import stored_models
from pvopt_core.stored_models import read_arrays, reading
from pvopt_surrogate.regressors.base import INTERVAL
from pvopt_surrogate.scores import Scores
from pvopt_surrogate.tables.columns import Input, Output, encode, possible
from pvopt_surrogate.tables.origin import Origin

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
CARD_FILE = "model.json"
ROWS_FILE = "rows.npz"
TEST_FILE = "test.csv"
STATE_FOLDER = "state"


class TransferScores(pv.Frozen):
    """One output's cross-validated scores, with and without transfer."""

    transfer: Scores
    scratch: Scores
    helped: bool


class Transfer(pv.Frozen):
    """How a model was fine-tuned from another, and whether that helped."""

    source: str
    mapping: dict[str, str]
    """The new name of each of the source's inputs."""
    folds: int
    cross_validation: dict[str, TransferScores]


class Card(pv.Frozen):
    """All that is known of a model but its weights: the content of `model.json`."""

    format: int = FORMAT
    device_format: int = pv.toolkit.FORMAT
    model: str
    options: dict[str, Any]
    seed: int
    table: str
    rows: dict[str, int]
    """How many were for `training`, for the `test`, and `failed`."""
    inputs: tuple[Input, ...] = Field(min_length=1)
    outputs: tuple[Output, ...] = Field(min_length=1)
    test: dict[str, Scores]
    transfer: Transfer | None = None
    origin: Origin | None = None
    incident_power: tuple[float, float] | None = None
    """The least and most power [mW/cm²] that its PCE refers to, if that is not one sun."""
    versions: dict[str, str]

    @property
    def power_note(self) -> str:
        """A sentence on the power that PCE refers to; empty for one sun."""
        if self.incident_power is None:
            return ""
        span = " to ".join(dict.fromkeys(f"{power:.4g}" for power in self.incident_power))
        return f"PCE refers to an incident power of {span} mW/cm², not to one sun."


@dataclass(frozen=True)
class Rows:
    """What a model keeps of its table, for explanations, plots and transfer."""

    sample: pv.Floats
    """Training designs, in random order."""
    test_designs: pv.Floats
    test_results: pv.Floats
    trained: np.ndarray
    """The fingerprints of the rows that it, or any source of it, was trained on."""


def margins(surrogate: Any, features: pv.Floats) -> pv.Floats | None:
    """The half-widths of 90 % intervals, if the surrogate estimates its uncertainty."""
    if pv.toolkit.supports(surrogate, "spread"):
        return INTERVAL * surrogate.spread(features)
    return None


@dataclass(frozen=True, repr=False)
class Model:
    """A surrogate with its table's column names, scales and ranges, and its test scores."""

    card: Card
    surrogate: pv.Surrogate
    rows: Rows
    folder: Path | None = None

    @property
    def scores(self) -> "pd.DataFrame":
        """A row for each output: R², RMSE, MAE, NRMSE [%] and interval coverage [%]."""
        import pandas as pd

        return pd.DataFrame(
            {name: dict(value) for name, value in self.card.test.items()}, dtype=float
        ).T

    def evaluate(self, designs: pv.Floats) -> pv.Floats:
        """The outputs of designs (rows, inputs), with no check of their ranges."""
        return possible(
            self.card.outputs, self.surrogate.predict(encode(self.card.inputs, designs))
        )

    def predicted_columns(self, designs: pv.Floats) -> pv.Columns:
        """Each output by name, followed by the ends of its 90 % interval if there is one."""
        features, columns = encode(self.card.inputs, designs), dict[str, pv.Floats]()
        means, widths = self.surrogate.predict(features), margins(self.surrogate, features)
        ends = {} if widths is None else {"_low": means - widths, "_high": means + widths}
        found = {
            end: possible(self.card.outputs, value) for end, value in ({"": means} | ends).items()
        }
        for place, output in enumerate(self.card.outputs):
            columns |= {output.name + end: value[:, place] for end, value in found.items()}
        return columns

    def simulator(self) -> Any:
        """This model as the `simulator` of any study."""
        simulator = pv.create("simulator", "surrogate", {"model": self.folder or Path()})
        simulator.use(self)
        return simulator

    def summary(self) -> dict[str, Any]:
        """The card without its device, as plain data."""
        return self.card.model_dump(mode="json", exclude={"origin"})

    def write(self, folder: Path) -> None:
        """Write the model into an empty folder. The card comes last, and marks it as whole."""
        # Moved off any grid, on whose values a tree may split, so that rounding cannot matter.
        offset = [1 if variable.categories else 1 + 1e-6 for variable in self.card.inputs]
        designs = stored_models.few_rows(self.rows.sample) * offset
        with stored_models.whole_or_absent(folder):
            (folder / STATE_FOLDER).mkdir()
            self.surrogate.save(folder / STATE_FOLDER)
            stored_models.save_arrays(folder / ROWS_FILE, vars(self.rows))
            stored_models.store_predictions(folder / CARD_FILE, self.evaluate, designs)
            pv.write_table(folder / TEST_FILE, self._test_table())
            pv.write_text(folder / CARD_FILE, self.card.model_dump_json(indent=1) + "\n")

    def _test_table(self) -> pv.Columns:
        designs, card = self.rows.test_designs, self.card
        table = {
            variable.name: variable.cells(row)
            for variable, row in zip(card.inputs, designs.T, strict=True)
        }
        table |= dict(zip(card.test, self.rows.test_results.T, strict=True))
        table |= {
            f"predicted_{name}": predicted_column
            for name, predicted_column in self.predicted_columns(designs).items()
        }
        return table

    def __repr__(self) -> str:
        card = self.card
        return f"<{card.model} model of {', '.join(card.test)} from {len(card.inputs)} inputs>"


ModelLike = Model | str | Path


def load_model(source: ModelLike) -> Model:
    """Open a model's folder. A `Model` is returned as it is."""
    if isinstance(source, Model):
        return source
    folder = Path(source)
    path = folder / CARD_FILE
    if not path.is_file():
        fault = f"holds no model: it has no {CARD_FILE}" if folder.is_dir() else "no such folder"
        raise pv.PvoptError(f"{folder}: {fault}. `pvopt surrogate train` makes a model.")
    content = pv.read_json(path, FORMAT)
    with pv.located(path):
        version, origin = content.pop("device_format", 1), content.get("origin")
        if isinstance(origin, dict) and isinstance(origin.get("device"), dict):
            origin["device"] = pv.toolkit.upgraded("device", origin["device"], version)
        card = Card.parse(content)
        surrogate = pv.create("surrogate", card.model, card.options)
    surrogate.load(folder / STATE_FOLDER)
    with reading(folder / ROWS_FILE):
        model = Model(card, surrogate, Rows(**read_arrays(folder / ROWS_FILE)), folder)
    with reading(path):
        names = [output.name for output in card.outputs]
        if names != list(card.test) or model.evaluate(model.rows.sample[:1]).shape[1] != len(names):
            raise ValueError("the card does not fit the weights")
    if stored_models.check_predictions(path, model.evaluate) is None:
        _check_test_rows(model, folder / TEST_FILE)
    return model


def _check_test_rows(model: Model, path: Path) -> None:
    """A model that was stored without checks has predictions in its table of test rows."""
    names, rows = list(model.card.test), model.rows
    try:
        table = pv.read_table(path)
        true, stored = (
            np.column_stack([table.numbers(prefix + name) for name in names])
            for prefix in ("", "predicted_")
        )
    except pv.PvoptError:  # the table is the user's to move or rework
        return
    if true.shape == rows.test_results.shape and np.allclose(true, rows.test_results, 1e-12, 0):
        designs = stored_models.few_rows(rows.test_designs)
        stored_models.compare_predictions(
            path, stored_models.few_rows(stored), model.evaluate(designs)
        )
