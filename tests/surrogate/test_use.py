import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pvopt_core as pv
from pvopt_core.testing import bowl_problem, diode
from pvopt_surrogate import explain, load_model, predict, train
from pvopt_surrogate.explanation import shapley_values
from pvopt_surrogate.figures import model_figures

SAMPLES = Path(__file__).parent / "samples"
ON_MODEL = "--simulator surrogate -S model=model"


@pytest.fixture
def bowl():
    pv.sample(bowl_problem(), 100, simulator="bowl", out="bowl.csv")
    return train("bowl.csv", "quadratic", out="model")


def test_a_sample_brings_its_device_ranges_and_simulator(bowl, command):
    domain = bowl.simulator().domain()
    assert domain.device == diode() and domain.simulator == "bowl"
    assert domain.vary["n.thickness"] == {"min": 0.1, "max": 1.1, "log": False}
    assert bowl.card.rows["failed"] == 15
    result = command(f"run {ON_MODEL} --optimizer gwo --json")
    assert result["best"]["pce"] == pytest.approx(30, abs=0.05)
    assert result["verified"]["pce"] == pytest.approx(result["best"]["pce"])
    assert "paraboloid" in result["verified_with"] and "learned" in result["engine"]["name"]


def test_a_sweep_brings_its_device_too():
    grid = {"n.thickness": "0.2:0.9:6", "p.band_gap": "1.2:1.9:6", "n.band_gap": "1.25"}
    simulator = train(
        pv.sweep(diode(), grid, simulator="bowl"), "quadratic", save=False
    ).simulator()
    run = pv.optimize(simulator=simulator, optimizer="gwo", save=False)
    assert run.outcome.verified.pce == pytest.approx(30 - 8 * 0.55**2, abs=0.01)


def test_other_ranges_and_devices_are_refused(bowl):
    simulator = bowl.simulator()
    with pytest.raises(pv.PvoptError, match="outside the model's training range"):
        pv.make_objective(bowl_problem(vary={"n.thickness": {"min": 0.1, "max": 2}}), simulator)
    with pytest.raises(pv.PvoptError, match="this device differs"):
        pv.make_objective(bowl_problem(set={"temperature": 350}), simulator)


def test_a_table_that_was_cut_holds_only_over_its_rows(bowl):
    table = pd.read_csv("bowl.csv")
    table[table["p.thickness"] < 0.6].to_csv("bowl.csv", index=False)
    assert train("bowl.csv", "quadratic", save=False).card.inputs[1].max < 0.6


def test_a_table_that_gained_a_parameter_loses_its_device(bowl):
    table = pd.read_csv("bowl.csv").assign(temperature=[300, 350] * 50)
    table.to_csv("bowl.csv", index=False)
    card = train("bowl.csv", "quadratic", save=False).card
    assert card.origin is None and card.inputs[-1].name == "temperature"


def test_tied_columns_are_no_inputs():
    problem = bowl_problem(tie={"n.permittivity": "10 * n.band_gap"})
    card = train(pv.sample(problem, 40, simulator="bowl"), "quadratic", save=False).card
    assert list(card.origin.tie) == ["n.permittivity"] and len(card.inputs) == 4


def test_a_run_does_not_resume_on_another_model(bowl, command):
    command(f"run {ON_MODEL} --optimizer random --budget 5 --out run")
    shutil.rmtree("model")
    train("bowl.csv", "quadratic", seed=1, out="model")
    assert "cannot resume" in command("run --resume --out run", fails=True)


@pytest.mark.parametrize("optimizer", ["auto", "gwo", "nm", "ppo -O steps=8000"])
def test_a_bare_table_is_optimised_in_its_own_names(bare, command, optimizer):
    train(bare, "quadratic", out="model")
    result = command(f"run {ON_MODEL} --optimizer {optimizer} --json")
    best = result["best"]
    assert best["design"]["HTL"] == "CuI" and best["pce"] == pytest.approx(21, abs=0.05)
    assert best["voc"] == pytest.approx(1.05, abs=0.02)
    assert best["jsc"] is None and result["verified"] is None


def test_a_bare_table_with_one_input_set(bare, command):
    train(bare, "quadratic", out="model")
    best = command(f"run {ON_MODEL} --optimizer gwo --set HTL=Spiro --json")["best"]
    assert best["pce"] == pytest.approx(18, abs=0.05)
    assert "outside" in command(f"run {ON_MODEL} --set HTL=Gold", fails=True)


def test_a_model_without_figures_is_no_simulator(bare):
    model = train(bare.rename(columns={"PCE (%)": "y"}), "quadratic", outputs="y", save=False)
    with pytest.raises(pv.PvoptError, match="predicts y, but a simulator needs"):
        model.simulator()


def test_predicting_one_design_of_a_device(bowl, command):
    expected = pv.simulate(diode(), {"n.thickness": 0.5}, simulator="bowl").pce
    row = command("surrogate predict model --set n.thickness=500nm --json")
    assert row["pce"] == pytest.approx(expected)
    for arguments in ({"changes": {"temperature": 350}}, {"designs": {"temperature": [350]}}):
        with pytest.raises(pv.PvoptError, match='not trained on "temperature"'):
            predict(bowl, **arguments)


def test_predicting_a_table(bare, command):
    train(bare, "gp", out="model")
    bare.loc[0, "Nt"], bare.loc[1, "HTL"], bare.loc[2, "HTL"] = 1e19, "Gold", bare.HTL[2].upper()
    bare.to_csv("designs.csv", index=False)
    command("surrogate predict model designs.csv --out out.csv")
    table = pd.read_csv("out.csv")
    assert "Nt = 1e+19 is outside" in table.error[0] and "HTL = Gold" in table.error[1]
    assert table["PCE (%)"][:2].isna().all() and table.error[2:].isna().all()
    np.testing.assert_allclose(table["PCE (%)"][2:], table["given_PCE (%)"][2:], atol=0.2)
    assert (table["PCE (%)_low"] < table["PCE (%)_high"])[2:].all()
    assert list(predict("model", bare, extrapolate=True).error[:2] == "") == [True, False]
    again = command("surrogate predict model designs.csv --out out.csv", fails=True)
    assert "already exists" in again
    with pytest.raises(pv.PvoptError, match='no column "Nt", but the model needs it'):
        predict("model", bare.drop(columns="Nt"))


def test_shapley_values_match_closed_forms():
    rng = np.random.default_rng(0)
    designs, background = rng.normal(size=(5, 4)), np.zeros((400, 4))

    def function(x):
        return np.column_stack([3 * x[:, 0] + x[:, 1] * x[:, 2], x[:, :3].prod(axis=1)])

    values = shapley_values(function, designs, background, rng)
    half = designs[:, 1] * designs[:, 2] / 2
    np.testing.assert_allclose(values[..., 0].T, [3 * designs[:, 0], half, half, 0 * half])
    np.testing.assert_allclose(values[:, :3, 1] / function(designs)[:, 1:], 1 / 3, atol=0.05)


def test_explanations_add_up_in_the_tables_own_names(bare, command):
    model = train(bare, "quadratic", out="model")
    found = explain(model, 20)
    np.testing.assert_allclose(found.values.sum(axis=1) + found.base, model.evaluate(found.designs))
    ranked = command("surrogate explain model --json --out shap.csv")["importances"]
    assert [next(iter(it)) for it in ranked.values()] == ["HTL", "Nt"]
    assert ranked["Voc (mV)"]["Nt"] == pytest.approx(50, rel=0.15)  # 50 mV a decade, ±2 decades
    assert "shap(PCE (%), HTL)" in pd.read_csv("shap.csv")


def test_figures():
    assert model_figures(Path()) == {}
    figures = model_figures(SAMPLES / "mlp")
    assert list(figures) == ["parity", "learning-curve", "importance", "shap"]
    assert figures["parity"].axes[0].get_ylabel() == "PCE (%), predicted"
    for name, figure in figures.items():
        figure.savefig(f"{name}.svg")


def test_stored_models_predict_as_they_did_and_without_torch():
    script = (
        "import sys, pvopt_surrogate as s\n"
        "for folder in sys.argv[1:]:\n"
        "    rows = s.predict(folder, folder + '/test.csv')\n"
        "    assert abs(rows.pce - rows.predicted_pce.astype(float)).max() < 1e-6, folder\n"
        "assert 'torch' not in sys.modules"
    )
    folders = [str(SAMPLES / name) for name in ("mlp", "mlp-paper", "gp")]
    subprocess.run([sys.executable, "-c", script, *folders], check=True)


def edit_card(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | changes))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("state/mlp.npz", lambda it: it.write_bytes(it.read_bytes()[:900]), "mlp.npz: is damaged"),
        ("state/mlp.npz", lambda it: it.write_bytes(b""), "mlp.npz: is damaged"),
        ("state/mlp.npz", lambda it: np.savez(it, format=np.array([{}])), "mlp.npz: is damaged"),
        ("state/mlp.npz", Path.unlink, "mlp.npz: is missing"),
        ("rows.npz", lambda it: np.savez(it, other=1), "rows.npz: is damaged"),
        ("model.json", lambda it: it.write_text("{"), "model.json: is damaged"),
        ("model.json", lambda it: edit_card(it, format=2), "newer pvopt"),
        ("model.json", lambda it: edit_card(it, test={}), "model.json: is damaged"),
        ("model.json", lambda it: edit_card(it, model="os:system"), "no surrogate"),
        ("model.json", Path.unlink, "holds no model"),
    ],
)
def test_a_damaged_folder_gets_a_clear_message(name, damage, message):
    shutil.copytree(SAMPLES / "mlp", "model")
    damage(Path("model", name))
    with pytest.raises(pv.PvoptError, match=message):
        load_model("model")


def test_a_folder_is_never_overwritten(bowl):
    with pytest.raises(pv.PvoptError, match="already holds other work"):
        train("bowl.csv", out="model")
