import itertools
import math

import numpy as np
import pytest

import pvopt_bandgap as bandgap
import pvopt_core as pv
from pvopt_bandgap.screening import mean_limit

ANY_SIZE = (0.0, 9.0)


def test_finds_every_balanced_composition_once():
    cations = {"Na": [1], "Ag": [1], "Mg": [2], "Sn": [2, 4], "Bi": [3], "Sb": [3, 5], "Ti": [3, 4]}
    others = {"Cs": 1, "Ba": 2}, {"Cl": -1, "O": -2}
    expected = {
        f"{a}2{b}{c}{x}6"
        for (a, on_a), (x, on_x) in itertools.product(*(it.items() for it in others))
        for b, c in itertools.combinations(cations, 2)
        if any(2 * on_a + i + j + 6 * on_x == 0 for i in cations[b] for j in cations[c])
    }
    found = bandgap.screen("A2BB'X6", {"A": "Cs,Ba", "B": cations, "X": "cl O"}, tolerance=ANY_SIZE)
    assert sorted(found["formula"]) == sorted(expected)
    assert found["limit"].is_monotonic_decreasing


def test_tolerance_factor_from_shannon_radii():
    (row,) = bandgap.screen("Cs2AgBiBr6").itertuples()
    assert row.tolerance_factor == pytest.approx((1.88 + 1.96) / (math.sqrt(2) * (1.09 + 1.96)))
    assert row.charges == "Cs+1 Ag+1 Bi+3 Br-1"
    assert row.band_gap == bandgap.predict("Cs2AgBiBr6")["band_gap"][0]


def test_filters_and_rows_without_a_gap(run):
    lists = ["--site", "A=FA,Li,Cs", "--site", "B=Pb,Sn,Ti", "--site", "X=I", "--exclude", "Pb"]
    rows = run("screen", "ABX3", *lists, "--json").json
    assert [row["formula"] for row in rows] == ["CsSnI3", "FASnI3"]
    assert rows[1]["band_gap"] is rows[1]["limit"] is None
    assert run("screen", "ABX3", *lists, "--tolerance", 2, 3, "--json").json == []
    assert run("screen", "ABX3", "--site", "A=La", "--site", "X=F", "--json").json == []


def test_the_oxide_model_is_told_the_sites():
    found = bandgap.screen("SrA'NbB'O6", {"A'": "Sn", "B'": "Ga"}, tolerance=ANY_SIZE)
    assert found[["sites", "model"]].to_numpy().tolist() == [["SrSn/GaNb/O6", "oxide"]]


def test_the_limit_is_averaged_over_the_interval():
    low, high = np.array([1.34, 1.0, 6.0]), np.array([1.34, 2.0, 7.0])
    wide = pv.shockley_queisser(np.linspace(1, 2, 2000)).mean()
    assert mean_limit(low, high) == pytest.approx([33.7, wide, 0], abs=0.1)


def test_each_gap_is_simulated_in_the_cell(run):
    lists = ["--site", "A=Cs,MA", "--site", "B=Ge,Sn", "--site", "X=I"]
    cell = ["--device", "cs2tibr6-rbgei3", "--layer", "RbGeI3", "--set", "RbGeI3.thickness=0.3"]
    result = run("screen", "ABX3", *lists, *cell, "--json")
    assert "Only the band gap of RbGeI3 was changed" in result.stderr
    for row in result.json[:2]:
        changes = {"RbGeI3.thickness": 0.3, "RbGeI3.band_gap": row["band_gap"]}
        alone = pv.simulate(pv.load_device("cs2tibr6-rbgei3", changes))
        assert (row["pce"], row["error"]) == (pytest.approx(alone.pce, abs=0.01), "")
    assert [(row["pce"], row["error"]) for row in result.json[2:]] == [(None, "has no gap")] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pattern": "X3BA"}, "must list A, B and X"),
        ({"pattern": "ABX3", "sites": {"B'": "Bi"}}, "no use for a list"),
        ({"sites": {"A": "Cz"}}, '"Cz" is not an element'),
        ({"sites": {"X": "Na"}}, "Na has no usual ion"),
        ({"sites": {"A": "Cs"}, "exclude": "Cs"}, "no element is left"),
        ({"pattern": "ABB'B''B'''B''''X9"}, "over the limit"),
        ({"layer": "RbGeI3"}, "together"),
        ({"device": "cs2tibr6-rbgei3", "layer": "RbGeI4"}, "RbGeI4"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(pv.PvoptError, match=message):
        bandgap.screen(**arguments)


def test_gaps_that_the_light_cannot_follow_are_not_screened():
    given = {"generation": {"shape": "exponential", "total": 1e17, "alpha": 4e4}}
    cell = pv.Device.parse(dict(pv.load_device("cdte")) | {"light": given})
    with pytest.raises(pv.PvoptError, match="would not follow the gap"):
        bandgap.screen("ABX3", {"A": "Cs", "B": "Pb", "X": "I"}, device=cell, layer="CdTe")
