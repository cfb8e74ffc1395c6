"""The lines that apply to a whole cell: each is modelled, has no effect, or is refused."""

from pathlib import Path

import pytest

import pvopt_core as pv

LIT = "Temperature : 300 K\ndark : 0"


def with_setting(edited, line):
    return edited(("convergence\n", f"convergence\n{line}\n"))


def said(cell, words):
    return any(words in note for note in cell.source.notes)


@pytest.mark.parametrize("value", ["1", "2 (0: never; 1: if necessary; 2: always)"])
def test_the_shockley_queisser_switch_is_refused_wherever_it_stands(edited, value):
    line = f"Shockley-Queisser limit : {value}"
    for load in (
        lambda: with_setting(edited, line),
        lambda: edited(("convergence", line)),
        lambda: edited(actions=LIT, general=line),
    ):
        with pytest.raises(pv.PvoptError, match="does not model SCAPS's Shockley-Queisser limit"):
            load()


@pytest.mark.parametrize(
    "line",
    [
        "Shockley-Queisser limit : 0 (0: never; 1: if necessary; 2: always)",
        "maxiter : *0000",
        "TunnelMassChoice : 1",
        "Tunnelintraband_allowed : 0",
        "Mott-Schottky analysis constant epsilon : 10.0",
    ],
)
def test_settings_that_leave_the_cell_alone_pass(edited, line):
    cell = with_setting(edited, line)
    assert (cell, len(cell.source.notes)) == (edited(), len(edited().source.notes))


@pytest.mark.parametrize("key", ["TunnelBtoB_allowed", "Tunnelcontact_allowed"])
def test_a_permit_for_tunnelling_is_named(edited, key):
    assert said(with_setting(edited, f"{key} : 1"), key)


def test_an_unknown_setting_never_passes_silently(edited):
    line = "Fermi-Dirac statistics : "
    for load in (
        lambda value: with_setting(edited, line + value),
        lambda value: edited(actions=LIT, general=line + value),
        lambda value: edited(actions=f"{LIT}\n{line}{value}"),
    ):
        assert said(load("0"), "Fermi-Dirac")
        with pytest.raises(pv.PvoptError, match="Fermi-Dirac statistics: is misspelt"):
            load("1")


@pytest.mark.parametrize(
    "key",
    [
        "width of tail-like energy distribution (multiple of Echar)",
        "width of energy distribution with a tail (a multiple of Echar)",
    ],
)
def test_a_tails_window_is_read_in_each_versions_words(edited, key):
    cell = edited((": gauss", ": VB tail"), actions=LIT, general=f"{key} : 3.0 (a remark)")
    assert cell.layer("absorber").defects[1].window == 3


def test_a_gaussians_window_in_recent_words(edited):
    general = "width of gaussian energy distribution (a multiple of Echar) : 4"
    assert edited(actions=LIT, general=general).layer("absorber").defects[1].window == 4


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (">> begin of ion settings file\nions : 1\n>> end of ion settings file", "ion settings"),
        ("Temperature : 350 K", "in no block"),
        (">> begin of batch settings file", "has no end"),
        (">> begin of action list file\n>> end of action list file", "appears twice"),
    ],
)
def test_nothing_hides_between_blocks(edited, tail, message):
    edited(actions=LIT)
    Path("more.scaps").write_text(f"{pv.read_text('cell.scaps')}{tail}\n")
    with pytest.raises(pv.PvoptError, match=message):
        pv.load_device("more.scaps")


def test_a_settings_file_needs_no_last_line_to_show_that_it_is_whole(edited):
    trimmed = ("> A made-up", "> SCAPS 3.3.12"), ("voltage V applied to : -1", "")
    assert edited(*trimmed, actions=LIT) == edited(actions=LIT)


def test_what_only_scaps_would_use_is_named(edited):
    assert said(edited(actions=f"{LIT}\nVoltage : 0.5 V"), "bias of 0.5 V")
    assert said(edited(("flatband : 1", "flatband : 1\nrecalculate : 0")), "recalculate")


@pytest.mark.parametrize(("reflected", "passed"), [(0, 0), (0, 0.9), (0.5, 0), (0.25, 0.75)])
def test_the_internal_transmission_has_no_effect(edited, reflected, passed):
    lines = f"working point\ninternal Rfront : {reflected}"
    cell = edited(("working point", f"{lines}\ninternal Tfront : {passed}"))
    assert cell == edited(("working point", lines))
    assert said(cell, "is not 1 − Rfront") == (passed == 0.9)


def test_models_that_pvopt_lacks_are_refused_by_name(edited):
    tail = "absorption model A, model : sub bandgap tail\nK_rad"
    with pytest.raises(pv.PvoptError, match='absorption sub-model "sub bandgap tail"'):
        edited(("K_rad", tail))
    with pytest.raises(pv.PvoptError, match="grading law 11"):
        edited(("0.5 0.1 0 0 0 0.5 0.1 1 1", "0.5 0.5 0 0 0 0.5 0.5 11 1"))
    generation = "generation G(x) specified\ngeneration G(x) from model\ngeneration model :"
    with pytest.raises(pv.PvoptError, match='generation model "constant generation"'):
        edited(actions=f"{LIT}\n{generation}constant generation")
