import json

import pytest
from click.testing import CliRunner

import pvopt_core as pv
from pvopt_core.cli import main
from pvopt_core.testing import check_analysis


def pvopt(command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_conforms():
    check_analysis("revenue")


def test_a_year_at_one_sun_follows_from_the_efficiency():
    result = pv.analyze("revenue", insolations=[4380], price=0.2)
    assert result["revenue"][0] == pytest.approx(0.2 * 4380 * pv.simulate().pce / 100)


def test_users_can_sweep_and_plot_it():
    pvopt("sweep --vary RbGeI3.thickness=0.2,0.6 --revenue --price 0.2 --out sweep.csv --json")
    thin, thick = pv.read_table("sweep.csv").numbers("mean_revenue")
    cell = pv.load_device(changes={"RbGeI3.thickness": 0.6})
    assert thin < thick == pytest.approx(pv.analyze("revenue", cell, price=0.2)["mean_revenue"])
    for things in ("sweep.csv", "cdte mapbi3"):
        assert pvopt(f"plot {things} --only revenue --dpi 50 --json")["figures"] == ["revenue"]


def test_users_can_fit_it():
    pvopt("simulate --set shunt_resistance=900 --revenue --price 0.2 --out sites.csv --json")
    found = pvopt("fit --revenue sites.csv@price=0.2 --vary shunt_resistance=100:1e4:log --json")
    assert found["parameters"]["shunt_resistance"]["value"] == pytest.approx(900, rel=1e-3)
