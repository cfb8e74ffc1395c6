from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_core.testing import diode


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"RbGeI3.thickness": -0.3}, 'layer "RbGeI3": thickness is -0.3 µm, but must be positive'),
        ({"RbGeI3.thickness": "nan"}, "must be a finite number"),
        ({"RbGeI3.thickness": "thick"}, '"thick" is not a number'),
        ({"RbGeI3.thickness": "1,500"}, "ambiguous"),
        ({"RbGeI3.thicknes": 1}, 'Did you mean "RbGeI3.thickness"'),
        ({"RbGeI3.defect1.energy": 1.4}, "outside the gap of 1.31 eV"),
        ({"RbGeI3.band_gap": 0.5}, "outside the gap of 0.5 eV"),
        ({"RbGeI3/CuI.defect1.energy": 4}, 'interface "RbGeI3/CuI": defect1 lies'),
        ({"RbGeI3.defect_density": 1, "RbGeI3.defect1.density": 2}, "cannot both be given"),
        ({"ZnO.material": "TiO3"}, 'Did you mean "TiO2"'),
        ({"back.metal": "Au", "back.work_function": 5}, "cannot both be given"),
    ],
)
def test_a_bad_change_names_its_cause(changes, message):
    with pytest.raises(pv.PvoptError, match=message):
        pv.load_device("cs2tibr6-rbgei3", changes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("band_gap = 1.4", "band_gp = 1.4", 'cell.toml: layer "n": unknown key "band_gp". Did you'),
        ("band_gap = 1.4", "", 'cell.toml: layer "n": band_gap is missing'),
        ("band_gap = 1.4", "band_gap = true", "must be a number"),
        ("band_gap = 1.4", "band_gap = 1,4", "not valid TOML.*line"),
        ('kind = "neutral"', 'kind = "amphoteric"', "defect 1: kind is 'amphoteric', but should"),
        ('name = "p"', 'name = "N"', "used twice"),
        ('"n/p"', '"p/n"', "does not join two neighbouring layers"),
        ("format = ", "format = 9", "newer pvopt"),
        ("format = ", "format = " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(9),
)
def test_a_bad_file_names_the_place(old, new, message):
    pv.save_device(diode(), "cell.toml")
    text = Path("cell.toml").read_text("utf-8")
    assert old in text
    Path("cell.toml").write_text(text.replace(old, new, 1), "utf-8")
    with pytest.raises(pv.PvoptError, match=message):
        pv.load_device("cell.toml")


@pytest.mark.parametrize("typed", ["500nm", "0.5 µm", "0,5", "5e-5cm", 0.5])
def test_a_thickness_may_carry_its_unit(typed):
    assert pv.load_device(diode(), {"P.Thickness": typed}).layer("p").thickness == 0.5


def test_the_shorthand_is_refused_where_there_are_several_defects():
    data = diode().model_dump()
    data["layers"][0]["defects"] *= 2
    with pytest.raises(pv.PvoptError, match="has 2 defects"):
        pv.load_device(pv.Device.parse(data), {"n.defect_density": 1e14})


def test_a_material_keeps_the_name_thickness_and_interface_defects():
    before = pv.load_device()
    after = pv.load_device(before, {"ZnO.material": "TiO2", "ZnO.donor_density": 1e17})
    layer = after.layer("ZnO")
    assert (layer.thickness, layer.donor_density) == (0.1, 1e17)
    assert layer.band_gap == pv.load_material("TiO2").fields["band_gap"]
    assert after.interfaces == before.interfaces


def test_every_path_changes_its_own_number_and_no_other():
    device = pv.load_device()
    before = {path: it.value for path, it in pv.parameters(device).items()}
    large = ("light.total_power", "light.max_wavelength")
    for path, value in before.items():
        wanted = value * 1.01 if value else 900.0 if path.startswith(large) else 1e-30
        after = pv.parameters(pv.load_device(device, {path: wanted}))
        assert {key: it.value for key, it in after.items()} == before | {path: wanted}


positive = st.floats(0.7, 4.0)
graded = st.one_of(
    positive,
    st.fixed_dictionaries({"a": positive, "b": positive}),
    st.fixed_dictionaries({"front": positive, "back": positive}),
    st.builds(lambda values: {"depth": [0, 0.3, 1], "value": values}, st.tuples(*[positive] * 3)),
)


@given(name=st.text(min_size=7, max_size=20), gap=graded, density=st.floats(1e6, 1e22))
def test_a_device_survives_its_file(tmp_path_factory, name, gap, density):
    data = diode().model_dump()
    data["layers"][0].update(name=name, band_gap=gap, donor_density=density)
    data["layers"][1]["absorption"] = {"wavelength": [300, 900], "value": [1e5, 0]}
    data["interfaces"] = {f"{name}/p": {"defects": [{"density": 1e12, "kind": "donor"}]}}
    data["light"]["generation"] = {"shape": "exponential", "total": 1e17, "alpha": 1e4}
    device, path = pv.Device.parse(data), tmp_path_factory.mktemp("device") / "cell.toml"
    pv.save_device(device, path)
    assert pv.load_device(path) == device


@given(st.lists(st.tuples(st.floats(-1, 2), st.floats(-0.5, 2)), min_size=1, max_size=6))
def test_a_batch_refuses_exactly_what_a_single_device_refuses(rows):
    columns = dict(zip(("p.band_gap", "p.defect1.energy"), np.array(rows).T, strict=True))
    faults = pv.Batch.of(diode(), columns).faults()
    for row, values in enumerate(rows):
        try:
            pv.load_device(diode(), dict(zip(columns, values, strict=True)))
        except pv.PvoptError as error:
            assert faults[row] in str(error)
        else:
            assert row not in faults


def test_a_file_is_not_overwritten_unasked():
    Path("cell.toml").write_text("mine")
    with pytest.raises(pv.PvoptError, match="already exists"):
        pv.save_device(diode(), "cell.toml")
    assert Path("cell.toml").read_text() == "mine"


def test_the_shockley_queisser_limit_matches_published_values():
    # The well-known maximum for one junction under AM1.5G at 25 °C.
    np.testing.assert_allclose(pv.shockley_queisser(1.34, 298.15), 33.7, atol=0.15)
    assert sum(pv.standard_spectrum().power) == pytest.approx(1000.4, abs=0.1)


def test_a_change_that_would_do_nothing_is_refused():
    data = diode().model_dump()
    data["light"]["generation"] = {"shape": "exponential", "total": 1e17, "alpha": 1e4}
    with pytest.raises(pv.PvoptError, match="replaces the optics"):
        pv.load_device(pv.Device.parse(data), {"front.reflectance": 0.5})
    pv.save_device(diode(), "cell.def")
    with pytest.raises(pv.PvoptError, match="pure A"):
        pv.load_device("cell.def", {"p.composition": 0.4})


def test_a_gaps_sensitivity_follows_the_trend_under_a_spectrum_of_lines():
    lines = pv.Spectrum(wavelength=range(305, 1200, 15), power=[15.0] * 60)
    slopes = [
        pv.sensitivity(
            pv.load_device("mapbi3", {"MAPbI3.band_gap": gap}, spectrum=lines), ["MAPbI3.band_gap"]
        ).d_jsc[0]
        for gap in np.linspace(1.53, 1.57, 5)
    ]
    np.testing.assert_allclose(slopes, np.mean(slopes), rtol=0.25)
