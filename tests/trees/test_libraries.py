"""XGBoost and LightGBM as they behave on macOS."""

import subprocess
import sys

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_trees import libraries

APART = """
import pathlib, sys, numpy as np, pvopt_core as pv
from pvopt_trees import libraries

x = np.random.default_rng(0).random((40, 2))

def results(name):
    model, loaded = (pv.create("surrogate", name, {"n_estimators": 5}) for _ in range(2))
    model.fit(x, x**2)
    model.save(pathlib.Path())
    loaded.load(pathlib.Path())
    return loaded.predict(x).tolist(), loaded.importances().tolist()

libraries.NEEDS_OWN_PROCESS = True
apart = [results(name) for name in ("xgboost", "lightgbm")]
assert not {"xgboost", "lightgbm"} & sys.modules.keys()
libraries.NEEDS_OWN_PROCESS = False
assert apart == [results(name) for name in ("xgboost", "lightgbm")]
"""


def test_their_own_process_gives_the_same_and_keeps_them_out_of_this_one():
    subprocess.run([sys.executable, "-c", APART], check=True, timeout=300)


@pytest.mark.parametrize(("name", "error"), [("xgboost", "ValueError"), ("lightgbm", "OSError")])
def test_a_missing_openmp_is_named_and_the_model_is_not_blamed(name, error, tmp_path, monkeypatch):
    monkeypatch.setattr(libraries, "NEEDS_OWN_PROCESS", False)
    model, rows = pv.create("surrogate", name, {"n_estimators": 2}), np.eye(9)
    model.fit(rows, rows[:, :1])
    model.save(tmp_path)
    (tmp_path / f"{name}.py").write_text(f"raise {error}('Library not loaded: libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, name)
    for use in (lambda: model.load(tmp_path), lambda: model.fit(rows, rows)):
        with pytest.raises(pv.PvoptError, match=f"^{name} cannot be loaded .*brew install libomp"):
            use()
