import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import pvopt_bandgap as bandgap
import pvopt_core as pv
from pvopt_bandgap.figures import figures
from pvopt_bandgap.learning import datasets
from pvopt_bandgap.learning.splits import splits
from pvopt_bandgap.learning.training import Trainer
from pvopt_bandgap.models import oxide
from pvopt_bandgap.models.general import _flatten
from pvopt_bandgap.models.predictor import calibrate
from pvopt_bandgap.models.recipes import Recipe
from pvopt_core.decision_trees import Trees

needs_trees = pytest.mark.skipif(not pv.plugins().get("surrogate", "rf"), reason="needs trees")


def test_the_oxide_model_halves_the_papers_error(official_data, run):
    scores = run("evaluate", "--model", "default", "--json").json
    assert (scores["model"], scores["split"]) == ("oxide", "grouped")
    assert scores["mae"] <= 0.150 and scores["r2"] >= 0.98
    assert scores["train"]["mae"] < scores["mae"]


def test_the_general_model_learns_from_a_fifth_of_matbench(official_data):
    """A quick guard. `benchmarks/bandgap_accuracy.py` scores the official folds."""
    data = bandgap.load_dataset(
        official_data / "matbench_expt_gap.csv", fold_column="matbench_fold"
    )
    part = splits(data, "given", 1, 0)[1]
    trainer = Trainer(data, Recipe(model="general", featurizer="bonding"), seed=0)
    held = trainer.apply(trainer.fit(part.test), part.train)
    assert len(held) == 3683 and (held["true"] - held["predicted"]).abs().mean() < 0.42


@needs_trees
def test_the_papers_xgboost_is_as_good_as_published(official_data):
    scores = bandgap.evaluate(model="xgboost", split="paper")
    assert (scores.seed, len(scores.predictions), scores.options["max_depth"]) == (24, 262, 34)
    assert scores.r2 > 0.911 and scores.mae < 0.350


def test_grouped_folds_keep_a_composition_together(official_data):
    data = bandgap.load_dataset("double-perovskites")
    parts = splits(data, "grouped", 3, 0)
    assert np.bincount(np.concatenate([it.test for it in parts])).tolist() == [3] * 1306
    assert not any(set(data.groups[it.train]) & set(data.groups[it.test]) for it in parts)


def test_the_measured_set_has_a_row_per_composition(official_data):
    data = bandgap.load_dataset("experimental")
    assert len(data.formulas) == len(set(data.groups)) > 4900


def test_the_gradient_of_the_likelihood_matches_finite_differences():
    rng = np.random.default_rng(0)
    sites = [oxide.Site(rng.normal(size=(5, 10))[rng.integers(0, 5, (30, 2))]) for _ in "AB"]
    y, prior = rng.normal(size=30), oxide.Parameters.prior().flat()
    point = prior + rng.normal(0, 0.3, prior.size)
    numeric = approx_fprime(point, lambda it: oxide.negative_log_posterior(it, sites, y)[0], 1e-6)
    assert oxide.negative_log_posterior(point, sites, y)[1] == pytest.approx(numeric, 1e-3, 1e-2)


def test_flattened_trees_predict_as_scikit_learn_does():
    from sklearn.ensemble import ExtraTreesRegressor

    x = np.random.default_rng(0).random((300, 4), np.float32)
    forest = ExtraTreesRegressor(5, random_state=0).fit(x[:150], x[:150].sum(axis=1))
    leaves = Trees(*_flatten("any", forest.estimators_, 1.0).values()).leaves(x)
    assert leaves.mean(axis=1) == pytest.approx(forest.predict(x), abs=1e-6)


def test_calibration_finds_the_normal_quantile_whatever_the_metals_do():
    rng = np.random.default_rng(0)
    spreads, predicted = rng.uniform(0.1, 0.5, 20_000), np.tile([0.0, 3.0], 10_000)
    true = predicted + (predicted > 0) * spreads * rng.normal(size=20_000)
    assert calibrate(true, predicted, spreads) == pytest.approx(1.645, abs=0.04)


def test_training_on_a_users_table(halides, run):
    halides[:-1].to_csv("gaps.csv", sep=";", decimal=",", index=False)
    scores = run("train", "gaps.csv", "--kind", "HSE06", "--out", "mine", "--json").json
    assert scores["model"] == "general" and scores["r2"] > 0.9
    unseen, outside = run("predict", "CsCaI3", "GaAs", "--model", "mine", "--json").json
    assert (unseen["model"], unseen["kind"]) == ("mine", "HSE06")
    assert unseen["low"] < 3.8 < unseen["high"] and outside["band_gap"] is None
    assert "already holds" in run("train", "gaps.csv", "--out", "mine").stderr


@needs_trees
def test_a_table_of_hybrids_brings_them_into_the_domain(official_data):
    table = pv.read_table(official_data / "hoip_hse.csv").to_pandas()
    cations = {"methylammonium": "MA", "formamidinium": "FA", "ammonium": "NH4"}
    table = table[table["organic"].isin(cations)]
    table["formula"] = table["organic"].map(cations) + table["cation"] + table["anion"] + "3"
    options = {"n_estimators": 30}
    predictor, _ = bandgap.train(table, "rf", featurizer="magpie", options=options, out="hybrids")
    fresh, stored = (bandgap.predict(["MAPbI3", "MAPbCl3"], it) for it in (predictor, "hybrids"))
    assert fresh.equals(stored) and 1.5 < stored["band_gap"][0] < stored["band_gap"][1] - 0.5


@needs_trees
def test_evaluation_gives_curves_importances_and_figures(halides, run):
    halides.to_csv("gaps.csv", index=False)
    model = [
        "--model",
        "xgboost",
        "--featurizer",
        "magpie",
        "-M",
        "gamma=0",
        "-M",
        "n-estimators=20",
    ]
    wanted = ["--split", "paper", "--learning-curve", "--coverage", "--tune", 1]
    result = run("evaluate", "--dataset", "gaps.csv", *model, *wanted, "--out", "scores")
    assert "Tuning chose" in result.stderr and "(magpie)" in result.stdout
    evaluation = bandgap.load_evaluation("scores")
    error = evaluation.predictions["true"] - evaluation.predictions["predicted"]
    assert evaluation.mae == pytest.approx(error.abs().mean())
    assert evaluation.learning_curve[0]["test_mae"] > evaluation.learning_curve[-1]["test_mae"]
    drawn = figures(Path("scores"))
    assert set(drawn) == {"parity", "learning_curve", "importances"}
    drawn["parity"].savefig(io.BytesIO())
    assert figures(Path("gaps.csv")) == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it[:10], "has 10 compositions"),
        (lambda it: it.replace("KGeI3", "KGeJ3"), 'row 4, column "Formula".*"J"'),
        (lambda it: it.replace(4.1, np.nan), "row 1.*is empty"),
        (lambda it: it.replace(4.1, 4100), "row 1.*must be 0 to 25 eV"),
        (lambda it: it.assign(**{"Eg (eV)": 1.0}), "is constant"),
        (lambda it: it.rename(columns={"Eg (eV)": "gap (Ry)"}), "must be in eV"),
        (lambda it: it.assign(pbe_gap=1, hse_gap=2), "--gap-column"),
    ],
)
def test_a_bad_table_is_refused(halides, change, message):
    with pytest.raises(pv.PvoptError, match=message):
        bandgap.load_dataset(change(halides))


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A source on loopback with an empty cache, and the list of its requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path == "/gaps" else 404)
            self.end_headers()
            self.wfile.write(b"gaps")

    monkeypatch.delenv("PVOPT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{http.server_port}/gaps"
        yield datasets.Source("gaps.gz", url, hashlib.sha256(b"gaps").hexdigest(), ""), requests
        http.shutdown()


def test_a_download_happens_once(server):
    source, requests = server
    assert datasets.fetch(source).read_bytes() == datasets.fetch(source).read_bytes() == b"gaps"
    assert requests == ["/gaps"]


def test_a_failed_download_says_what_to_do_and_keeps_nothing(server):
    source, _ = server
    with pytest.raises(pv.PvoptError, match=r"SHA-256 is wrong.*PVOPT_DATA"):
        datasets.fetch(source._replace(sha256="0" * 64))
    with pytest.raises(pv.PvoptError, match=r"cannot download.*PVOPT_DATA"):
        datasets.fetch(source._replace(url=source.url + "-gone"))
    assert not list(Path("cache").iterdir())


def test_a_data_folder_is_checked_and_never_written_to(server, monkeypatch):
    source, requests = server
    monkeypatch.setenv("PVOPT_DATA", ".")
    with pytest.raises(pv.PvoptError, match="no such file in PVOPT_DATA"):
        datasets.fetch(source)
    Path("gaps.gz").write_bytes(b"other")
    with pytest.raises(pv.PvoptError, match="SHA-256"):
        datasets.fetch(source)
    assert Path("gaps.gz").read_bytes() == b"other" and not requests
