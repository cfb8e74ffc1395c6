from pathlib import Path

import pytest

import pvopt_core as pv

VALUES = {
    "v_th_n": (2e7, "cm/s"),
    "eps": (11, "-"),
    "chi": (4.2, "eV"),
    "Eg": (1.3, "eV"),
    "Nc": (5e18, "/cm^3"),
    "Nv": (8e18, "/cm^3"),
    "mu_n": (60, "cm^2/Vs"),
    "mu_p": (20, "cm^2/Vs"),
    "K_rad": (1e-10, "cm^3/s"),
    "c_p_auger": (3e-31, "cm^6/s"),
    "Na(uniform)": (2e16, "/cm^3"),
}
DEFECT = "srhrecombination\nNt(uniform) : 1e14 [/cm^3]\nsigma_n : 1e-14 [cm^2]"


def material(*replacements, heading="> SCAPS 3.3.12", **rows):
    rows = {
        key: f"{value} {value} 1 1 1 {value} {value} 0 0 [{unit}]"
        for key, (value, unit) in VALUES.items()
    } | rows
    text = "\n".join([heading, *(f"{key} : {row}" for key, row in rows.items()), DEFECT])
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    Path("film.material").write_text(text, "cp1252")
    return pv.Layer.parse(
        {"name": "film", "thickness": 1} | pv.load_material("film.material").fields
    )


def test_values_are_in_centimetres():
    film = material()
    assert (film.cb_dos, film.electron_mobility, film.radiative) == (5e18, 60, 1e-10)
    assert film.defects == (pv.Defect(density=1e14, electron_cross_section=1e-14),)


@pytest.mark.parametrize("heading", ["> SCAPS 3.2.00 ELIS-UGent", "> SCAPS 3.3.12", ""])
def test_labels_in_metres_on_values_in_centimetres(heading):
    assert material(("cm", "m"), heading=heading) == material()


def test_one_label_in_metres():
    assert material(("cm^6", "m^6")) == material()
    assert material(("cm^2/Vs", "m^2/Vs"), heading="> SCAPS 3.2.00") == material()
    with pytest.raises(
        pv.PvoptError, match=r"mu_n: is labelled .*, but SCAPS reads a material in cm"
    ):
        material(("cm^2/Vs", "m^2/Vs"), heading="> SCAPS 3.3.12\n> SCAPS 3.2.00")


def test_a_material_typed_wholly_in_si():
    film = material(
        ("cm", "m"), ("e+18", "e+24"), mu_n="6e-3 [m^2/Vs]", K_rad="1e-16", c_p_auger="0"
    )
    assert (film.cb_dos, film.electron_mobility, film.radiative) == (5e18, 60, 1e-10)


@pytest.mark.parametrize("thickness", ["0.45 [µm]", "0.45", "0.45 [m]", "4.5e-7 [m]"])
def test_thickness(thickness):
    assert material(d=thickness).thickness == 0.45


def test_a_thickness_in_other_units_is_refused():
    with pytest.raises(pv.PvoptError, match="its thickness in µm"):
        material(d="450 [nm]")


def test_an_alloy_keeps_pure_b():
    rows = {
        "absorption grading": "1240 775 250 250 0 0 0 7 0 [nm]",
        "absorption model B, value of parameter 1": "2e4",
    }
    film = material(Eg="1.0 1.6 0.5 1 1 1.0 1.6 1 0 [eV]", chi="4 4 1 1 1 4 4 1 0 [eV]", **rows)
    assert (film.band_gap, film.electron_affinity) == (pv.Mix(a=1, b=1.6), 4)
    assert film.absorption_b == pv.SqrtAbsorption(alpha0=2e4)
    cell = pv.load_device("cdte", {"CdTe.material": "film.material", "CdTe.composition": 0.5})
    alloy = cell.layer("CdTe")
    assert pv.value_at(alloy.band_gap, 0, alloy.composition) == pytest.approx(1.3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"Eg": "1.0 1.6 0.2 1 1 1.0 1.6 2 0 [eV]"}, "Eg.*parabolic"),
        ({"chi": "4 4 0.2 1 1 4 4 2 0 [eV]"}, "chi.*parabolic"),
        ({"mu_n": "10 100 1 1 1 10 100 3 0"}, "mu_n.*logarithmic"),
        ({"Tunneling in layer": "1"}, "tunnelling"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(rows, message):
    with pytest.raises(pv.PvoptError, match=message):
        material(**rows)
