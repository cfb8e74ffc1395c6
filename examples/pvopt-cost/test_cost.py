import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from pvopt_core.cli import main
from pvopt_core.testing import check_simulator

PROBLEM = """
device = "cdte"
constraints = ["cost <= 12"]

[vary]
"CdTe.thickness" = { min = 0.1, max = 4 }
"""


def pvopt(command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_it_conforms():
    check_simulator("costed")


def test_users_can_constrain_the_cost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("problem.toml").write_text(PROBLEM)
    run = pvopt("run problem.toml --simulator costed -S layer_cost=2 --budget 30 --out run --json")
    # 12 $ buy 2 µm, of which the window layers take 0.45, and a thicker absorber is better.
    assert run["best"]["design"]["CdTe.thickness"] == pytest.approx(1.55, abs=0.01)
    assert run["best"]["cost"] <= 12 + 1e-6 and run["gradient_evaluations"]
    assert CliRunner().invoke(main, ["report", "run"]).exit_code == 0
    assert "$/m²" in Path("run/report.html").read_text("utf-8")
