from dataclasses import astuple
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_scaps import read_device, vocabulary
from pvopt_scaps.vocabulary import BULK_REFERENCES, DISTRIBUTIONS, INTERFACE_REFERENCES

CELL = "cs2tibr6-rbgei3"


def between(low, high):
    return st.floats(low, high)


def graded(low, high, mixed):
    number = between(low, high)
    shapes = [number, st.builds(pv.Ramp, front=number, back=number)]
    return st.one_of(*shapes, *[st.builds(pv.Mix, a=number, b=number)] * mixed)


def tables(model, axis, values, low, high, positions):
    rows = st.dictionaries(positions, between(low, high), min_size=2, max_size=4)
    return st.builds(
        lambda name, it: model(name=name, **{axis: sorted(it), values: list(it.values())}),
        st.sampled_from(["", "Si.abs", "si.ABS", "../µ\n.csv"]),
        rows,
    )


def spectral(high):
    return tables(pv.SpectralTable, "wavelength", "value", 0, high, between(200, 2000))


def traps(model, references, **fields):
    return st.builds(
        model,
        kind=st.sampled_from(["neutral", "donor", "acceptor"]),
        energy=between(0, 0.2),
        distribution=st.sampled_from(list(DISTRIBUTIONS.values())),
        width=between(0.01, 0.3),
        reference=st.sampled_from(list(references.values())),
        electron_cross_section=between(1e-16, 1e-13),
        hole_cross_section=between(1e-16, 1e-13),
        **fields,
    )


@st.composite
def layers(draw, name):
    mixed = draw(st.booleans())
    absorption = st.builds(pv.SqrtAbsorption, alpha0=between(0, 1e6), beta0=between(0, 1e4))
    absorption |= spectral(1e6)
    defects = traps(pv.Defect, BULK_REFERENCES, density=graded(0, 1e18, mixed))
    ranges = {
        "band_gap": (1.2, 3.5),
        "electron_affinity": (3.8, 4.4),
        "permittivity": (3, 30),
        **dict.fromkeys(["cb_dos", "vb_dos"], (1e17, 1e20)),
        **dict.fromkeys(["electron_mobility", "hole_mobility"], (1e-4, 1e3)),
        **dict.fromkeys(["donor_density", "acceptor_density"], (0, 1e19)),
        **dict.fromkeys(["electron_thermal_velocity", "hole_thermal_velocity"], (1e6, 1e8)),
        **dict.fromkeys(["electron_auger", "hole_auger"], (0, 1e-28)),
        "radiative": (0, 1e-9),
    }
    return pv.Layer(
        name=name,
        material_name=draw(st.sampled_from([None, "TiO₂ anatase", "Two\nlines"])),
        thickness=draw(between(0.001, 300)),
        composition=draw(graded(0.01, 1, False)) if mixed else 0,
        absorption=draw(absorption),
        absorption_b=draw(st.none() | absorption) if mixed else None,
        defects=draw(st.lists(defects, max_size=2)),
        **{field: draw(graded(*span, mixed)) for field, span in ranges.items()},
    )


@st.composite
def devices(draw):
    name = st.text(st.characters(codec="utf-8", exclude_characters="/"), min_size=1, max_size=4)
    name = name.filter(lambda it: it.lower() != "back")
    names = draw(st.lists(name, min_size=1, max_size=3, unique_by=str.lower))
    sheets = traps(
        pv.InterfaceDefect,
        INTERFACE_REFERENCES,
        density=st.just(0.0) | between(1, 1e14),
        back_electron_cross_section=st.none() | between(1e-20, 1e-17),
    )
    contacts = st.builds(
        pv.Contact,
        work_function=st.none() | between(3, 6),
        metal_name=st.sampled_from([None, "Au", "Ti\nlayer"]),
        flat_band_counts_defects=st.just(draw(st.booleans())),
        electron_velocity=between(0, 1e8),
        reflectance=between(0, 1) | spectral(1),
    )
    positions = st.integers(0, 9000).map(lambda nm: nm / 1000)
    light = st.builds(
        pv.Light,
        spectrum=st.none() | tables(pv.Spectrum, "wavelength", "power", 1, 99, between(200, 2000)),
        intensity=between(0, 10),
        total_power=st.none() | between(100, 200),
        neutral_density=between(0, 3),
        max_wavelength=st.none() | between(500, 900),
        side=st.sampled_from(["front", "back"]),
        internal_reflectance=between(0, 1),
        generation=st.none()
        | st.builds(pv.ExponentialGeneration, total=between(0, 1e18), alpha=between(1, 1e5))
        | st.builds(
            pv.RectangularGeneration, total=st.just(1e17), centre=positions, width=st.just(1)
        )
        | tables(pv.GenerationTable, "position", "rate", 0, 1e22, positions),
    )
    return pv.Device(
        name=draw(name),
        description=draw(st.text(max_size=200)),
        temperature=draw(between(200, 400)),
        series_resistance=draw(between(0, 10)),
        shunt_resistance=draw(st.none() | between(1, 1e9)),
        light=draw(light),
        front=draw(contacts),
        back=draw(contacts),
        layers=[draw(layers(it)) for it in names],
        interfaces={
            f"{a}/{b}": {"defects": draw(st.lists(sheets, max_size=3))} for a, b in pairwise(names)
        },
    )


def again(device, path="cell.def"):
    pv.save_device(device, path)
    return pv.load_device(path)


def changed(device=CELL, layer=None, **fields):
    data = pv.load_device(device).model_dump()
    data["layers"][0].update(layer or {})
    return pv.Device.parse(data | fields)


@given(devices())
def test_device_to_def_to_device_is_the_identity(tmp_path_factory, device):
    path = tmp_path_factory.mktemp("identity") / "cell.def"
    pv.save_device(device, path)
    assert read_device(path) == device
    assert path.read_bytes().isascii()


@pytest.mark.parametrize(
    "light",
    [
        {},
        {"intensity": 0, "side": "back"},
        {"total_power": 120},
        {"intensity": 0.123456, "min_wavelength": 400},
        {"spectrum": {"name": "Lamp", "wavelength": [500], "power": [10]}, "max_wavelength": 900},
        {"generation": {"shape": "rectangular", "total": 1e17, "centre": 0.3, "width": 0.1}},
        {"generation": {"shape": "table", "position": [0, 0.4], "rate": [1e21, 0]}, "intensity": 2},
    ],
)
def test_a_scaps_file_holds_temperature_and_light_where_scaps_reads_them(light):
    cell = changed(temperature=321.5, light=light)
    assert again(cell, "cell.scaps") == cell
    assert "\nTemperature : 3.215e+02 K\n" in pv.read_text("cell.scaps")


def test_the_user_is_told_what_scaps_will_not_see_in_a_def(told):
    pv.save_device(changed(temperature=320, light={"intensity": 0.5}), "cell.def")
    assert any("takes no intensity or temperature from a .def" in notice for notice in told)


def test_the_user_is_told_that_scaps_ignores_the_lamps_power(told):
    pv.save_device(changed(light={"total_power": 120}), "cell.scaps")
    assert any("not to light.total_power" in notice for notice in told)


@pytest.mark.parametrize("suffix", [".def", ".scaps"])
def test_a_distributions_levels_and_window_survive(suffix):
    defects = [
        {"density": 1e14, "distribution": shape, "levels": 11, "window": window}
        for shape, window in (("gaussian", 4), ("cb_tail", 3))
    ]
    cell = changed(layer={"defects": defects})
    assert again(cell, f"cell{suffix}") == cell


@pytest.mark.parametrize("suffix", [".def", ".scaps"])
def test_files_of_the_first_format_open_whole(samples, suffix):
    stored = pv.load_device(samples / f"written_1{suffix}")
    source = pv.load_device(samples / "by_hand.def")
    assert (stored.name, stored.description, stored.temperature) == ("Cell α", "Two\nlines", 320)
    assert stored.light.intensity == 0.5
    assert stored.layers == (
        source.layers[0].model_copy(update={"name": "In₂S₃"}),
        source.layers[1],
    )


@pytest.mark.parametrize("side", ["left", "right"])
def test_layer_numbers_survive_and_voltage_is_applied_to_the_p_side(edited, side):
    cell = edited(("from : right", f"from : {side}"))
    assert again(cell, "again.def").source.labels == cell.source.labels
    assert "voltage V applied to : -1\n" in pv.read_text("again.def")


def test_the_default_radiative_coefficient_is_written_out():
    cell = pv.load_device("mapbi3")
    stated = again(cell)
    assert stated.layer("MAPbI3").radiative > 0
    assert astuple(pv.simulate(stated)) == pytest.approx(astuple(pv.simulate(cell)), rel=1e-4)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"band_gap_slope": -3e-4}, "band_gap_slope"),
        ({"mobility_exponent": -1.5}, "mobility_exponent"),
        ({"donor_density": {"depth": [0, 1], "value": [1, 2]}}, "depth table of donor_density"),
        ({"defects": [{"density": 1}] * 8}, "8 defects"),
        (
            {"defects": [{"density": 1, "distribution": "uniform", "levels": n} for n in (3, 5)]},
            "levels",
        ),
    ],
)
def test_what_scaps_cannot_express_is_refused_and_nothing_is_written(layer, message):
    table = {"wavelength": [300, 400], "value": [1, 0]}
    with pytest.raises(pv.PvoptError, match=f"cell.def: SCAPS cannot express .*{message}"):
        pv.save_device(changed(layer=layer | {"absorption": table}), "cell.def")
    assert not list(Path().iterdir())


def test_more_than_seven_layers_are_refused():
    layers = [{"name": f"L{number}", "material": "ZnO"} for number in range(8)]
    with pytest.raises(pv.PvoptError, match="8 layers"):
        pv.save_device(pv.device_from_data({"layers": layers}), "cell.def")


def test_a_side_file_never_replaces_another():
    Path("Si.abs").write_text("300 1\n400 2\n")
    table = {"name": "Si.abs", "wavelength": [300, 400], "value": [5, 0]}
    cell = changed(layer={"absorption": table})
    assert again(cell) == cell
    pv.save_device(cell, "cell.def", overwrite=True)
    assert Path("Si.abs").read_text() == "300 1\n400 2\n"
    assert len(list(Path().glob("*.abs"))) == 2


def test_the_writer_knows_every_field():
    """A new field must be written, carried in the comments or refused. Then list it here."""
    rows = {name.field for name in (vocabulary.COMPOSITION, *vocabulary.LAYER_ROWS)}
    known = {
        pv.Device: "name description temperature series_resistance shunt_resistance light front "
        "back layers interfaces source",
        pv.Layer: f"name material_name shown_as thickness {' '.join(rows)} band_gap_slope "
        "mobility_exponent absorption absorption_b defects",
        pv.Contact: "metal_name work_function flat_band_counts_defects electron_velocity "
        "hole_velocity reflectance",
        pv.Light: "spectrum intensity neutral_density total_power min_wavelength max_wavelength "
        "side internal_reflectance generation",
        pv.SpectralTable: "name wavelength value band_gap",
    }
    for model, fields in known.items():
        assert set(model.model_fields) == set(fields.split())


@pytest.mark.parametrize("suffix", [".def", ".scaps"])
def test_a_swapped_material_and_metal_are_named_truly(suffix):
    layers = [{"material": name} for name in ("TiO2", "MAPbI3", "Spiro-OMeTAD")]
    cell = pv.device_from_data({"layers": layers, "back": {"metal": "Au"}})
    swapped = pv.load_device(cell, {"Spiro-OMeTAD.material": "Cu2O", "back.metal": "Ni"})
    back = again(swapped, f"cell{suffix}")
    text = pv.read_text(f"cell{suffix}")
    assert "\nname : Cu2O\n" in text
    assert "\n> back contact: Ni\n" in text
    assert "Spiro" not in text and "Au\n" not in text and '"Au"' not in text
    assert (back.layers[-1].name, back.back.metal_name) == ("Cu2O", "Ni")
    assert back.layers[-1].band_gap == swapped.layers[-1].band_gap


def test_a_layer_named_for_its_role_shows_its_material():
    layers = [{"name": "ETL", "material": "ZnO"}, {"material": "MAPbI3"}]
    back = again(pv.load_device(pv.device_from_data({"layers": layers}), {"ETL.material": "SnO2"}))
    assert "\nname : SnO2 (ETL)\n" in pv.read_text("cell.def")
    assert (back.layers[0].name, back.layers[0].material) == ("ETL", "SnO2")


def test_a_metal_is_forgotten_once_its_work_function_is_edited():
    pv.save_device(changed(back={"metal_name": "Au", "work_function": 5.1}), "cell.def")
    Path("edited.def").write_text(pv.read_text("cell.def").replace("Fi_m : 5.1", "Fi_m : 4.3"))
    assert pv.load_device("edited.def").back == pv.Contact(work_function=4.3)


@pytest.mark.parametrize(
    ("shape", "peak"), [("uniform", 5), ("gaussian", 2.8209479), ("vb_tail", 5)]
)
def test_an_interface_distribution_is_written_as_its_peak(shape, peak):
    defects = [{"density": 1e11, "distribution": shape, "width": 0.2}]
    pv.save_device(changed(interfaces={"ZnO/Cs2TiBr6": {"defects": defects}}), "cell.def")
    value, unit = pv.read_text("cell.def").partition("\nN : ")[2].split()[:2]
    assert (float(value), unit) == (pytest.approx(peak * 1e15), "[/m^2.eV]")


def test_interface_distributions_of_the_first_format_keep_their_totals(samples):
    (interface,) = pv.load_device(samples / "distributions_1.def").interfaces.values()
    assert [(it.distribution, it.density) for it in interface.defects] == [
        ("uniform", 1e10),
        ("gaussian", 2e10),
        ("cb_tail", 3e10),
    ]


def test_a_file_of_the_second_format_opens_whole(samples):
    cell = pv.load_device(samples / "written_2.def")
    window, absorber = cell.layers
    assert (window.name, window.material, cell.back.metal_name) == ("window", "In₂S₃", "Mo")
    assert (absorber.absorption.band_gap, cell.light.total_power) == (1.2, 120)
    assert cell.interfaces["window/absorber"].defects[0].density == 2e10
