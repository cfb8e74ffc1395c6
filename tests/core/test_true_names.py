"""A result names the materials and the light that were simulated."""

import logging
from pathlib import Path

import numpy as np
import pytest

import pvopt_core as pv


def stack(*layers, **keys):
    layers = [{"material": it} if isinstance(it, str) else it for it in layers]
    return pv.device_from_data({"name": "cell", "layers": layers, **keys}, Path())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("CuSCN.material", "CuSCN", "NiO"),
        ("TiO2.material", "TiO2", "ZnO"),
        ("back.metal", "Au", "Pt"),
    ],
)
def test_every_output_names_the_material_that_won(pvopt, path, old, new):
    cell = stack("TiO2", "MAPbI3", "CuSCN", back={"metal": "Au"})
    run = pv.optimize({"device": cell, "vary": {path: {"choices": [new]}}}, budget=1, out="run")
    pvopt("convert", "run", "best.def")
    names = [it for it in Path("best.def").read_text("latin-1").splitlines() if it[:4] == "name"]
    stack_line = next(it for it in pvopt("simulate", "run").splitlines() if "from the front" in it)
    shown = [
        *names,
        stack_line,
        *pv.profile(run.best_device).layer,
        *pv.loss_breakdown("run").place,
    ]
    assert new in stack_line and not [it for it in shown if old in it]


def test_choosing_a_layers_own_material_changes_nothing(caplog):
    cell = stack({"name": "ETL", "material": "SnO2", "ND": 3e16}, "MAPbI3", "NiO")
    assert pv.load_device(cell, {"ETL.material": "sno2"}) == cell
    with caplog.at_level(logging.INFO, "pvopt"):
        swapped = pv.load_device(cell, {"ETL.material": "ZnO"})
    assert "donor_density = 3e+16" in caplog.text and swapped.layers[0].donor_density != 3e16


@pytest.mark.parametrize(
    ("symbol", "path", "value"),
    [
        ("CdTe.Eg", "CdTe.band_gap", 1.4),
        ("CdTe.chi", "CdTe.electron_affinity", 4.0),
        ("CdTe.Nt", "CdTe.defect_density", 1e13),
        ("CdTe.NA", "CdTe.acceptor_density", 1e15),
        ("CdS.ND", "CdS.donor_density", 1e17),
        ("Rs", "series_resistance", 3),
        ("Rsh", "shunt_resistance", 300),
        ("T", "temperature", 330),
    ],
)
def test_the_fields_symbols_are_paths(symbol, path, value):
    assert pv.load_device("cdte", {symbol: value}) == pv.load_device("cdte", {path: value})


@pytest.mark.parametrize(
    "cut",
    [{"light.max_wavelength": 950}, {"light.max_wavelength": 600}, {"light.min_wavelength": 500}],
)
def test_cutting_the_light_never_raises_pce(cut):
    whole, less = pv.simulate("cdte"), pv.simulate("cdte", cut)
    assert less.pce <= whole.pce * (1 + 1e-6) and less.incident_power == whole.incident_power
    scaps = pv.simulate("cdte", cut, simulator="scaps")
    assert scaps.unusual_power < 90
    assert scaps.pce == pytest.approx(scaps.voc * scaps.jsc * scaps.ff / scaps.unusual_power)


def test_scaps_rule_for_cut_light_cannot_be_searched():
    vary = {"light.max_wavelength": {"min": 800, "max": 2000}}
    with pytest.raises(pv.PvoptError, match="cutting the light raises PCE"):
        pv.optimize({"device": "cdte", "vary": vary}, simulator="scaps")


def test_pce_comes_with_its_power_which_the_user_can_state(pvopt):
    sun = pv.standard_spectrum()
    nm, power = np.array(sun.wavelength), np.array(sun.power)
    part = pv.Spectrum(wavelength=tuple(nm[nm < 1000]), power=tuple(power[nm < 1000]))
    pv.save_device(pv.load_device("cdte", spectrum=part), "part.toml")
    measured = pv.simulate("part.toml").unusual_power
    assert 70 < measured < 78 and f"{measured:.4g}" in pvopt("simulate", "part.toml")
    swept = pvopt("sweep", "part.toml", "--vary", "CdTe.thickness=1,2", "--out", "sweep.csv")
    assert f"% of {measured:.4g} mW/cm²" in swept
    assert pv.read_table("sweep.csv").numbers("incident_power") == pytest.approx(measured)
    stated = pv.simulate("part.toml", {"light.total_power": 100.04})
    assert stated.pce == pytest.approx(pv.simulate("cdte").pce, rel=1e-3)


def test_pce_against_temperature_comes_with_its_power():
    dim = pv.load_device("cdte", {"light.intensity": 0.2})
    result = pv.analyze("temperature-coefficients", dim, temperatures=[290, 310])
    assert result["incident_power"] == pytest.approx(20, rel=1e-3)
