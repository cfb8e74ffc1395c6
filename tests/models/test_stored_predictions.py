"""A stored model of any kind is refused if it no longer predicts what it did."""

import errno
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_bandgap.models.predictor import SHIPPED, load_predictor
from pvopt_core import stored_models
from pvopt_ppo.storage import load_agent
from pvopt_surrogate.model import load_model
from pvopt_surrogate.training import train
from pvopt_trees.boosting import XGBoost

TESTS = Path(__file__).parents[1]
DIFFERS = "when it was saved, and now predicts"


def table():
    x = np.random.default_rng(0).random((60, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "pce": 10 + 5 * x[:, 0] + x[:, 1] ** 2})


def shift(path, array):
    """Change a model in a way that leaves its files valid."""
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {array: arrays[array] + 0.1})


def copy(sample):
    return Path(shutil.copytree(TESTS / sample, "old"))


def empty(name="new"):
    Path(name).mkdir()
    return Path(name)


def misread(monkeypatch, kind, method):
    """As a library that loses a model's offset."""
    right = getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda *arguments: right(*arguments) + 0.5)


@pytest.mark.parametrize("name", ["rf", "xgboost", "lightgbm", "gp"])
def test_a_surrogate_that_a_library_misreads(name, monkeypatch):
    model = train(table(), name, options={} if name == "gp" else {"n_estimators": 5}, out="new")
    load_model("new")
    misread(monkeypatch, type(model.surrogate), "_mean" if name == "gp" else "_apply")
    with pytest.raises(pv.PvoptError, match=DIFFERS):
        pv.create("surrogate", name).load(Path("new/state"))
    next(Path("new/state").glob("*.checks.json")).unlink()  # as with another author's surrogate
    with pytest.raises(pv.PvoptError, match=DIFFERS):
        load_model("new")


@pytest.mark.parametrize("name", ["gp", "mlp", "mlp-paper"])
def test_an_older_surrogate_is_checked_against_its_test_rows(name):
    folder = copy(f"surrogate/samples/{name}")
    load_model(folder).write(empty())
    load_model("new")
    for changed in (folder, Path("new")):
        shift(changed / f"state/{name}.npz", "y_mean")
        with pytest.raises(pv.PvoptError, match=DIFFERS):
            load_model(changed)


@pytest.mark.parametrize("rework", [lambda it: it[::-1], lambda it: it.round(1), lambda it: it[:0]])
def test_reworking_the_test_rows_does_not_spoil_a_model(rework):
    path = copy("surrogate/samples/gp") / "test.csv"
    rework(pd.read_csv(path)).to_csv(path, index=False)
    assert load_model("old").card.model == "gp"


def test_an_agent():
    load_agent(TESTS / "ppo/samples/agent").write(empty())
    load_agent("new")
    shift(Path("new/policy.npz"), "bias2")
    with pytest.raises(pv.PvoptError, match=DIFFERS):
        load_agent("new")


@pytest.mark.parametrize("name", ["oxide", "general"])
def test_a_band_gap_predictor(name, monkeypatch):
    predictor = load_predictor(name)
    predictor.save(empty())
    load_predictor(Path("new"))
    misread(monkeypatch, type(predictor.regressor.featurizer), "transform")
    for folder in (SHIPPED / name, Path("new")):
        with pytest.raises(pv.PvoptError, match=DIFFERS):
            load_predictor(folder)


def test_the_first_format_of_checks_still_opens(monkeypatch):
    sample = Path(__file__).with_name("samples") / "checks-1"
    assert load_model(sample).card.model == "xgboost"
    misread(monkeypatch, XGBoost, "_apply")
    with pytest.raises(pv.PvoptError, match=DIFFERS):
        load_model(sample)


@pytest.mark.parametrize("content", ["{", "{}", '{"inputs": [[1, 2]], "outputs": [[1, 2, 3]]}'])
def test_damaged_checks_are_named(content):
    (copy("models/samples/checks-1") / "model.checks.json").write_text(content)
    with pytest.raises(pv.PvoptError, match=r"model\.checks\.json: is damaged"):
        load_model("old")


@given(st.integers(-30, 30), st.integers(0, 100))
def test_rounding_passes_and_an_offset_does_not_at_any_scale(exponent, seed):
    stored = 10.0**exponent * (1 + np.random.default_rng(seed).random((8, 2)))
    stored_models.compare_predictions(Path(), stored, stored.astype(np.float32).astype(float))
    with pytest.raises(pv.PvoptError):
        stored_models.compare_predictions(Path(), stored, stored + 10.0**exponent / 100)


def test_a_model_that_cannot_be_written_leaves_its_folder_free(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez_compressed", full)
        with pytest.raises(pv.PvoptError, match=r"gp\.npz: cannot be written: No space"):
            train(table(), "gp", out="new")
    assert train(table(), "gp", out="new").folder == Path("new")
