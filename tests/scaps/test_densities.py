"""Which of a row's columns holds a density, and whether it is a total or a peak."""

import math

import pytest

import pvopt_core as pv

TRAPS = "Nt(uniform) : 1e20 1e26 1 1 1 1e20 1e20 0 2"


def test_a_uniform_row_against_depth_is_read_at_its_edge(edited):
    assert edited((TRAPS, "Nt(x) : 1e19 1e19 1 1 1 1e20 1e20 0 1")) == edited()


def test_a_linear_row_against_depth_runs_between_its_edges(edited):
    assert edited(("Na(x) : 1e23 1e22", "Na(x) : 1e7 1e25")) == edited()
    assert edited(("grading : 0.5 0.1", "grading : 0 1")) == edited()


def test_a_row_against_composition_ignores_stale_edges(edited):
    assert edited(("1.35 1.15 1 0", "1.2 1.2 1 0")) == edited()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1e22 1 1 [", "1e22 12 1 10 steps.grd [", r"\.grd file"),
        ("2.25 1.2 1 1 1 2.25 2.25 1 0", "2.25 1.2 1 1 1 1.2 1.2 10 0", "grading law 10"),
        ("type : donor ( 1 level(s) )", "leveltype : +/0", 'no "type" line'),
        ("Et : 0.5 [eV]", "optical capture of holes, data from model : 1", "optical capture by"),
        ("sigma_nleft : 1e-20 [m^2]", "sigma_nleft : 1e-16 [cm^2]", "in SI"),
        ("1e24 1e24 0 2 [/m^3]", "1e24 1e24 0 2 [1/cm3]", "in SI"),
    ],
)
def test_rows_that_cannot_be_read_are_refused_by_name(edited, old, new, message):
    with pytest.raises(pv.PvoptError, match=message):
        edited((old, new))


@pytest.mark.parametrize(
    ("shape", "label", "total"),
    [
        ("gauss", "[/m^2.eV]", 2e10 * math.sqrt(math.pi)),
        ("gauss", "", 2e10 * math.sqrt(math.pi)),
        ("gauss", "[/m^2]", 1e11),
        ("CB tail", "[/m^2.eV]", 2e10),
        ("VB tail", "[/m^2 eV]", 2e10),
        ("uniform", "[/m^2.eV]", 2e10),
        ("single", "[/m^2]", 1e11),
    ],
)
def test_an_interface_density_per_ev_is_a_peak(edited, shape, label, total):
    cell = edited((": uniform", f": {shape}"), ("1e15 [/m^2]", f"1e15 {label}"))
    assert cell.interfaces["window/absorber"].defects[0].density == pytest.approx(total)


def test_a_bulk_density_per_ev_is_a_peak(edited):
    cell = edited(("1e19 1e19 0 2 [/m^3]", "1e19 1e19 0 2 [/m^3 eV]"))
    total = 1e13 * 0.05 * math.sqrt(math.pi)
    assert cell.layer("absorber").defects[1].density == pytest.approx(total)


def test_a_single_level_has_no_density_per_ev(edited):
    with pytest.raises(pv.PvoptError, match="per eV, but the defect is a single level"):
        edited((": uniform", ": single"), ("[/m^2]", "[/m^2.eV]"))


def test_other_pivots_of_graded_absorption_are_named(edited):
    row = "absorption grading : 1127 775 470 380 0 0 0 7 0 [nm]\nK_rad"
    assert any("470 and 380 nm" in note for note in edited(("K_rad", row)).source.notes)
