import csv
from pathlib import Path

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_scaps import read_calculations

DEFINITIONS = ["cigs-graded/CIGS_graded_v2.def", "cspbi3/csPbI3-CBTS-r7.def", "rbgei3/rbgei3.def"]
LACKING = {"Dual Top .scaps": "Cs3Bi2I9.abs", "FeSample.scaps": "Si.abs"}


@pytest.fixture
def files(shared):
    return shared / "scaps/files"


@pytest.fixture
def pairs(shared):
    return shared / "scaps/pairs"


def test_every_file_is_read_or_refused_for_a_true_reason(files):
    readers = {
        **dict.fromkeys([".def", ".scaps"], pv.load_device),
        **dict.fromkeys([".iv", ".qe"], pv.read_table),
        ".material": pv.load_material,
        ".abs": pv.load_absorption,
    }
    for path in files.iterdir():
        if path.name in LACKING:
            assert not (files / LACKING[path.name]).exists()
            with pytest.raises(pv.PvoptError, match=f'"{LACKING[path.name]}" is missing'):
                pv.load_device(path)
        elif path.suffix != ".log":  # the scaps_exe tests read the logs
            assert readers[path.suffix](path)


def test_those_that_lack_a_table_open_once_it_is_there(files):
    for name in ("Cs3Bi2I9", "MASnI3", "FTO", "Si"):
        Path(f"{name}.abs").write_text("300 1e7\n900 1e5\n")
    for name in LACKING:
        Path(name).write_bytes((files / name).read_bytes())
    top, silicon = map(pv.load_device, LACKING)
    assert (top.series_resistance, top.shunt_resistance, top.layers[0].name) == (1, 1e4, "FTO")
    assert (silicon.light.intensity, silicon.layer("p_Si").acceptor_density) == (0, 1e15)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_every_column_of_the_cases_is_a_parameter(pairs, name):
    paths = pv.Paths(pv.load_device(pairs / name))
    columns = [
        it for it in pv.read_table((pairs / name).with_name("cases.csv")).columns if "." in it
    ]
    assert columns
    assert all(column in paths for column in columns)


def test_real_definitions_survive_every_format(files, pairs):
    paths = [*files.glob("*.def"), *pairs.glob("*/*.def"), *pairs.glob("pin/*test[1r]*.scaps")]
    for number, path in enumerate(paths):
        device = pv.load_device(path)
        for suffix in (".def", ".scaps", ".toml"):
            pv.save_device(device, f"{number}{suffix}")
            assert pv.load_device(f"{number}{suffix}") == device
        written = pv.read_text(f"{number}.def")
        assert "Users" not in written
        # The author applied the voltage to the contact that pvopt takes for the p side.
        side = pv.read_text(path).partition("voltage V applied to :")[2].split()[0]
        assert f"voltage V applied to : {side}\n" in written


def test_written_keys_are_ones_that_scaps_wrote(files, pairs):
    def keys(path):
        lines = pv.read_text(path).splitlines()
        return {line.partition(":")[0].strip() for line in lines if not line.startswith(">")}

    known = set().union(*map(keys, [*files.glob("*.scaps"), *(pairs / it for it in DEFINITIONS)]))
    for number, name in enumerate(DEFINITIONS):
        pv.save_device(pairs / name, f"{number}.scaps")
        assert keys(f"{number}.scaps") <= known


def test_a_material_is_in_centimetres(files):
    material = pv.load_material(files / "Cs2TiBr6 (Abs).material")
    layer = pv.Layer(name="x", **material.fields)
    assert material.role == "absorber"
    assert (layer.thickness, layer.cb_dos, layer.electron_mobility) == (1, 6e19, 4.4)
    assert layer.defects == (pv.Defect(density=1e13),)


def test_the_figures_of_every_pin_case(pairs):
    for case in csv.DictReader((pairs / "pin/cases.csv").read_text().splitlines()):
        (result,) = read_calculations((pairs / "pin" / case["file"]).with_suffix(".iv"))
        expected = [float(case[f"scaps_{name}"]) for name in ("voc", "jsc", "ff")]
        assert [result.figures.voc, result.figures.jsc, result.figures.ff] == expected
        voltage, current = result.curve.to_numpy().T
        assert np.max(voltage * current) == pytest.approx(result.figures.pce, rel=1e-3)


def test_a_series_of_single_shots_shows_what_changed(files):
    table = pv.read_table(files / "ETL_sweep_HTL_0.1.iv")
    assert table.numbers("temperature").tolist() == [300, 300, 320, 340, 360, 380, 400]
    assert table.numbers("pce")[-1] == 18.4255


def test_qe_and_band_diagrams(files, pairs):
    qe = pv.read_table(files / "QE_optimized.qe")
    assert (len(qe), qe.numbers("wavelength (nm)")[0], qe.numbers("qe (%)")[0]) == (
        61,
        300,
        90.69865,
    )
    bands = pv.read_table(pairs / "pin/iftest1.eb")
    gaps = bands.numbers("Ec(eV)") - bands.numbers("Ev(eV)")
    assert set(gaps.round(6)) == {1.6, 1.8}
    (result,) = read_calculations(pairs / "pin/iftest1.eb")
    assert result.interfaces["x(um)"].tolist() == [0.02, 0.32]


def test_the_examples_that_come_with_scaps_open_or_name_what_they_need(shared):
    opened = 0
    for path in (shared / "scaps/stock/def").iterdir():
        try:
            opened += bool(pv.load_device(path))
        except pv.PvoptError as error:
            assert "pvopt does not model" in str(error)
    assert opened >= 13
    assert all(map(pv.load_absorption, (shared / "scaps/stock/absorption").iterdir()))


def test_the_symmetric_example_is_symmetric(shared):
    p_side, n_side = pv.load_device(shared / "scaps/stock/def/linear two layers.def").layers
    donors, acceptors = n_side.donor_density, p_side.acceptor_density
    assert (donors.front, donors.back) == (acceptors.back, acceptors.front) == (1e13, 1e17)


def test_a_cell_that_a_script_built_gives_scapss_current(shared):
    spectrum = shared / "scaps/AM1_5G 1 sun.spe"
    cell = pv.load_device(shared / "dynamics/scaps_cv/pn/synthetic.def", spectrum=spectrum)
    assert pv.simulate(cell, simulator="scaps").jsc == pytest.approx(37.108, rel=5e-3)
