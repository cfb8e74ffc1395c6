"""The example of docs/kernel.md, applied to a copy of the package."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import pvopt_core as pv
import pvopt_drift

HERE = Path(__file__).parent
SCRIPT = """
import pickle, runpy, sys
import numpy as np
with open("device.pickle", "rb") as file:
    device = pickle.load(file)
np.savez("found.npz", **runpy.run_path(sys.argv[1])["results"](device))
"""


def results(device):
    drift, batch = pv.create("simulator", "drift"), pv.Batch.of(device, {"L1.thickness": [0.5, 2]})
    losses = drift.losses(device, "mpp")
    return {
        "figures and gradients": drift.gradients(batch).values,
        "QE": drift.quantum_efficiency(batch, np.array([400.0, 850.0])).values,
        "losses": losses["current"][losses["mechanism"] == "SRH"],
    }


def apply_diffs(page, package):
    diffs = "".join(re.findall(r"^```diff\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    for hunk in re.split(r"^--- ", diffs, flags=re.MULTILINE)[1:]:
        name, *lines = hunk.splitlines(keepends=True)
        before, after = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        source = (package / name.strip()).read_text("utf-8")
        assert source.count(before) == 1, f"docs/kernel.md does not fit {name}"
        (package / name.strip()).write_text(source.replace(before, after), "utf-8")


def test_the_documented_term_equals_a_defect_at_mid_gap(cell, tmp_path):
    package = shutil.copytree(Path(pvopt_drift.__file__).parent, tmp_path / "copy" / "pvopt_drift")
    apply_diffs((HERE.parents[1] / "docs" / "kernel.md").read_text("utf-8"), package)
    path = os.pathsep.join([str(package.parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(tmp_path)}

    def diode(defects):
        layer = {"electron_thermal_velocity": 1e7, "hole_thermal_velocity": 1e7, "defects": defects}
        return cell(
            layer | {"thickness": 0.1, "donor_density": 1e18}, layer | {"acceptor_density": 1e16}
        )

    Path("device.pickle").write_bytes(pickle.dumps(diode([])))
    subprocess.run([sys.executable, "-c", SCRIPT, __file__], env=environment, check=True)
    trap = {"density": 1e15, "energy": 0.7}
    trap |= {"electron_cross_section": 1e-15, "hole_cross_section": 1e-15}
    with np.load("found.npz") as found:
        for name, expected in results(diode([trap])).items():
            np.testing.assert_allclose(found[name], expected, rtol=1e-4, err_msg=name)
    jacobians = [sys.executable, "-m", "pytest", HERE / "test_jacobians.py", "-k", "local"]
    subprocess.run(jacobians, env=environment, check=True)
