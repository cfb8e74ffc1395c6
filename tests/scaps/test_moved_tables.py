"""A written definition holds an absorption table where `drift` had it."""

from dataclasses import astuple

import pytest

import pvopt_core as pv

HC = 1239.841984  # eV nm
TABLE = {"name": "film.abs", "wavelength": [300, 600, 800, 827], "value": [5e5, 6e4, 1e4, 0]}


def cell(changes=None, **absorber):
    data = pv.load_device("cdte").model_dump()
    layer = next(it for it in data["layers"] if it["name"] == "CdTe")
    layer |= {"band_gap": 1.5, "absorption": TABLE} | absorber
    return pv.load_device(pv.Device.parse(data), changes)


def again(device):
    pv.save_device(device, "best.def")
    return pv.load_device("best.def")


@pytest.mark.parametrize("gap", [1.2, 1.75])
def test_a_table_is_written_where_it_was_simulated(told, gap):
    best = cell({"CdTe.band_gap": gap})
    back = again(best)
    table = back.layer("CdTe").absorption
    assert (HC / table.wavelength[-1], table.value[-1]) == (pytest.approx(HC / 827 + gap - 1.5), 0)
    assert table.band_gap is None
    figures = astuple(pv.simulate(best))
    assert astuple(pv.simulate(back)) == pytest.approx(figures, rel=5e-4)
    assert pv.simulate(back, simulator="scaps").jsc == pytest.approx(figures[2], rel=2e-3)
    assert any("moved with the band gap" in notice for notice in told)


def test_only_the_pure_material_whose_gap_changed_is_moved():
    alloy = {"band_gap": {"a": 1.5, "b": 1.5}, "composition": {"front": 0.2, "back": 0.8}}
    best = cell({"CdTe.band_gap.b": 1.7}, absorption_b=TABLE, **alloy)
    back = again(best)
    assert back.layer("CdTe").absorption.wavelength[-1] == 827
    assert HC / back.layer("CdTe").absorption_b.wavelength[-1] == pytest.approx(HC / 827 + 0.2)
    assert pv.simulate(back).jsc == pytest.approx(pv.simulate(best).jsc, rel=5e-4)


def test_rows_that_move_below_zero_energy_are_left_out():
    grey = {"wavelength": [200, 10_000], "value": [1e4, 1e4]}
    table = again(cell({"CdTe.band_gap": 1.0}, absorption=grey)).layer("CdTe").absorption
    assert table.wavelength[-1] > 10_000
    assert table.value == pytest.approx([1e4] * len(table.value))


def test_a_table_at_its_own_gap_comes_back_as_it_is(told):
    device = cell(absorption=TABLE | {"band_gap": 1.5})
    assert again(device).layer("CdTe").absorption == device.layer("CdTe").absorption
    assert not any("absorption table" in notice for notice in told)


def test_a_shift_that_varies_with_depth_is_named_and_read_back(told):
    best = cell({"CdTe.band_gap.back": 1.8}, band_gap={"front": 1.5, "back": 1.6})
    table = again(best).layer("CdTe").absorption
    assert (table.wavelength[-1], table.band_gap) == (827, 1.5)
    assert any("SCAPS will use it unmoved" in notice for notice in told)
