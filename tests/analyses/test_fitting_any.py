"""Measurements of analyses other than J-V: how they are read, and fits of several at once."""

from pathlib import Path

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_core.testing import diode

WAVELENGTH, EQE = np.array([400.0, 500, 600, 700, 800]), np.array([61.5, 80.25, 85, 72.5, 20])


def saved(header, *columns, separator=",", cell="{:.10g}"):
    rows = [separator.join(map(cell.format, row)) for row in zip(*columns, strict=True)]
    Path("data.csv").write_text("\n".join([header, *rows]).strip(), "utf-8")
    return "data.csv"


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Wavelength (nm),EQE (%)", (WAVELENGTH, EQE)),
        ("wavelength,eqe", (WAVELENGTH, EQE / 100)),
        ("Lambda [µm],IPCE", (WAVELENGTH / 1e3, EQE)),
        ("EQE (-),λ (nm)", (EQE / 100, WAVELENGTH)),
        ("Wavelength (nm),IQE (%),EQE (%),R (%)", (WAVELENGTH, EQE + 9, EQE, EQE / 9)),
        ("lambda(nm),QE(%),energy(eV)", (WAVELENGTH, EQE, 1239.84 / WAVELENGTH)),
        ("Photon energy (eV),External quantum efficiency", (1239.842 / WAVELENGTH, EQE / 100)),
        ("Sample B7\n\nWL/nm,EQE/%", (WAVELENGTH, EQE)),
        ("nm,EQE", (np.r_[WAVELENGTH, 900], np.r_[EQE / 100, np.inf])),
        ("", (WAVELENGTH, EQE / 100)),
    ],
)
def test_an_eqe_reads_the_same_however_it_was_saved(header, columns):
    measured = pv.load_measurement(saved(header, *columns), analysis="qe")
    np.testing.assert_allclose([measured.wavelength, measured.qe], [WAVELENGTH, EQE], rtol=1e-6)


@pytest.mark.parametrize(
    ("analysis", "header", "columns", "cause"),
    [
        ("qe", "nm,EQE 1,EQE 2", (WAVELENGTH, EQE, EQE + 1), "--column WAVELENGTH,QE"),
        ("qe", "nm,IQE", (WAVELENGTH, EQE), 'which column is "qe"'),
        ("qe", "nm,Internal quantum efficiency", (WAVELENGTH, EQE), 'which column is "qe"'),
        ("qe", "nm,EQE (a.u.)", (WAVELENGTH, EQE), "is not read"),
        ("qe", "nm,EQE", (WAVELENGTH, EQE * 100), "is no EQE"),
        ("qe", "Wavelength,EQE", (WAVELENGTH / 1e3, EQE), "does not state a unit"),
        ("temperature-coefficients", "T,Voc (V)", ([25, 45, 65], [1, 0.9, 0.8]), "temperature .K."),
        ("suns-voc", "Suns,Voc", ([0.1, 0.5, 1], [700, 740, 760]), "does not state a unit"),
        ("suns-voc", "Intensity (lux),Voc (V)", ([10, 50, 100], [0.7, 0.8, 0.9]), "to suns"),
        ("losses", "a,b", ([1, 2], [3, 4]), "cannot be fitted"),
    ],
)
def test_what_is_in_doubt_is_refused(analysis, header, columns, cause):
    with pytest.raises(pv.PvoptError, match=cause):
        pv.load_measurement(saved(header, *columns), analysis=analysis)


def test_units_are_converted_and_a_column_can_be_chosen():
    file = saved("T (°C),Voc A (mV),Voc B (mV)", [25, 45], [900, 860], [910, 870])
    measured = pv.load_measurement(file, analysis="temperature-coefficients", column="Voc B")
    np.testing.assert_allclose(
        [measured.temperature, measured.voc], [[298.15, 318.15], [0.91, 0.87]]
    )


def test_eqe_beside_a_jv_curve_narrows_the_intervals():
    truth = {"p.thickness": 0.5, "front.reflectance": 0.15, "series_resistance": 2}
    cell, rng = pv.load_device(diode(), truth), np.random.default_rng(0)
    jv, qe = pv.jv_curve(cell)[::4], pv.quantum_efficiency(cell)[::-3]
    curve = pv.Measurement("jv", jv.voltage, jv.current + rng.normal(0, 0.1, len(jv)))
    fractions = {"nm": qe.wavelength, "EQE": qe.qe / 100 + rng.normal(0, 0.003, len(qe))}
    vary = {"p.thickness": "0.1:2", "front.reflectance": "0:0.5", "series_resistance": "0:10"}
    alone = pv.fit(diode(), curve, vary, save=False).parameters
    both = pv.fit(diode(), [curve, pv.load_measurement(fractions, analysis="qe")], vary, out="fit")
    for name, found in both.parameters.items():
        assert abs(found.value - truth[name]) < found.high - found.low
    for name in ("p.thickness", "front.reflectance"):
        found = both.parameters[name]
        assert found.high - found.low < alone[name].high - alone[name].low
    loaded = pv.load_fit("fit")
    assert [(it.output, it.unit) for it in loaded.misfits] == [("current", "mA/cm²"), ("qe", "%")]
    assert [it.rmse for it in loaded.misfits] == pytest.approx([0.1, 0.3], rel=0.35)


def test_a_fraction_that_is_headed_as_per_cent_is_refused():
    qe = pv.quantum_efficiency(diode())[::5]
    measured = pv.load_measurement({"nm": qe.wavelength, "EQE (%)": qe.qe / 100}, analysis="qe")
    with pytest.raises(pv.PvoptError, match="Check its unit"):
        pv.fit(diode(), measured, {"p.thickness": "0.1:1"}, save=False)


def test_suns_voc_in_watts_refers_to_the_devices_own_lamp():
    lamp = pv.load_device("cdte", {"light.total_power": 200})
    suns = np.array([0.1, 0.2, 0.5, 0.8, 1])
    truth = pv.load_device(lamp, {"CdTe.defect_density": 1e15})
    voc = pv.analyze("suns-voc", truth, intensities=suns)["voc"]
    table = {"Irradiance (W/m2)": 2000 * suns, "Voc (V)": voc}
    measured = pv.load_measurement(table, analysis="suns-voc")
    found = pv.fit(lamp, measured, {"CdTe.defect_density": "1e13:1e16:log"}, save=False)
    assert found.parameters["CdTe.defect_density"].value == pytest.approx(1e15, rel=0.01)
