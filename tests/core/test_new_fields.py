"""A field that is added to the device model is safe with no further code."""

import json
import shutil
import tomllib
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import pytest

import pvopt_core as pv
from pvopt_core.device.markers import Feature, Label
from pvopt_core.device.quantities import Number, Quantity
from pvopt_core.device.toml import device_toml
from pvopt_core.files import upgrades
from pvopt_core.study.record import check_same
from pvopt_core.testing import diode

SAMPLES = Path(__file__).parent / "samples" / "format-1"


class Ion(pv.Frozen):
    density: Annotated[Number, Quantity("cm⁻³", 0)]
    mobility: Annotated[Number, Quantity("cm²/Vs", 0), Feature("layers.ions")] = 1e-9


class Coating(pv.Frozen):
    name: str
    thickness: Annotated[Number, Quantity("µm", 0)]


class Texture(pv.Frozen):
    haze: Annotated[Number, Quantity("", 0, 1)] = 0.0


class NewLayer(pv.Layer):
    ions: tuple[Ion, ...] = ()
    strain: Annotated[Number, Quantity("", -1, 1)] = 0.0
    supplier: Annotated[str | None, Label()] = None


class NewContact(pv.Contact):
    coatings: tuple[Coating, ...] = ()
    texture: Texture = Texture()


class NewLight(pv.Light):
    optics: Literal["beer-lambert", "transfer-matrix"] = "beer-lambert"
    side: Literal["front", "back", "both"] = "front"


class NewDevice(pv.Device):
    layers: tuple[NewLayer, ...]
    front: NewContact = NewContact()
    light: NewLight = NewLight()


class Plain(pv.Backend):
    """A third party's simulator that knows nothing of features."""

    def engine(self, device):
        return pv.Engine("plain")

    def simulate(self, batch):
        return pv.Results(np.tile([10.0, 1.0, 12.5, 80.0], (len(batch), 1)))


def new_device(layer=(), **fields):
    data = diode().model_dump(exclude={"source"})
    data["layers"][0].update(layer)
    return NewDevice.parse(data | fields)


FIRST = diode().layers[0].name
IONS = {"ions": [{"density": 1e17, "mobility": 1e-8}]}
GLASS = {"coatings": [{"name": "glass", "thickness": "1mm"}]}
USES = {
    "layers.ions": {"layer": IONS},
    "layers.strain": {"layer": {"strain": 0.1}},
    "front.coatings": {"front": GLASS},
    "front.texture": {"front": {"texture": {"haze": 0.5}}},
    "light.optics": {"light": {"optics": "transfer-matrix"}},
    "light.side=both": {"light": {"side": "both"}},
}


def test_new_fields_get_paths_views_range_checks_and_toml():
    device = new_device(IONS, front=GLASS)
    batch = pv.Batch.of(
        device, {f"{FIRST}.ion1.density": [1e15, -1], "front.glass.thickness": [1, 2]}
    )
    assert batch.view.layers[0].ions[0].density.tolist() == [1e15, -1]
    assert batch.design(1).front.coatings[0].thickness == 2
    assert list(batch.faults()) == [1]
    stored = tomllib.loads(device_toml(device))
    assert NewDevice.parse(upgrades.upgraded("device", stored)) == device


def test_two_parts_cannot_share_a_path():
    with pytest.raises(pv.PvoptError, match="same name"):
        new_device(front={"coatings": GLASS["coatings"] * 2})


def test_defaults_and_labels_are_no_features():
    assert pv.simulate(new_device({"supplier": "x"}), simulator=Plain()).pce == 10


@pytest.mark.parametrize("feature", USES)
def test_simulators_and_writers_refuse_a_new_field_by_name(feature, tmp_path):
    device = new_device(**USES[feature])
    attempts = [
        lambda: pv.simulate(device, simulator=Plain()),
        lambda: pv.simulate(device),
        lambda: pv.profile(device),
        lambda: pv.simulate(device, simulator=pv.Wrapper()),
        lambda: pv.save_device(device, tmp_path / "cell.def"),
    ]
    for attempt in attempts:
        with pytest.raises(pv.PvoptError, match=f'does not support the feature "{feature}"'):
            attempt()
    assert not (tmp_path / "cell.def").exists()


def test_a_declared_feature_is_simulated_and_no_stand_in_answers_for_it():
    class Ionic(Plain):
        features: ClassVar = ("layers.ions",)

    assert pv.summarize(new_device(), simulator=Ionic()).limit is not None
    summary = pv.summarize(new_device(IONS), simulator=Ionic())
    assert summary.figures.pce == 10 and summary.limit is None


@pytest.mark.parametrize("path", [f"{FIRST}.strain", "front.texture.haze"])
def test_varying_a_new_field_uses_its_feature(path):
    with pytest.raises(pv.PvoptError, match="does not support the feature"):
        pv.sweep(new_device(), {path: [0, 0.1]}, simulator=Plain())


def test_a_wrapper_has_the_features_of_its_inner_simulator():
    lit = pv.load_device(diode(), {"light.total_power": 200})
    assert pv.simulate(lit, simulator=pv.Wrapper()).pce == pv.simulate(lit).pce
    with pytest.raises(pv.PvoptError, match=r"light\.total_power"):
        pv.simulate(lit, simulator=Plain())


def test_the_gap_of_a_table_is_a_feature_only_once_the_layer_has_left_it():
    device = pv.load_problem(SAMPLES / "problem.toml").device
    gap = device.layer("CdS").band_gap
    assert pv.toolkit.features_of(pv.load_device(device, {"CdS.band_gap": gap})) == {}
    moved = pv.load_device(device, {"CdS.band_gap": gap + 0.1})
    assert list(pv.toolkit.features_of(moved)) == ["layers.absorption.band_gap"]


def test_a_record_without_a_new_field_resumes_even_in_its_catalog():
    layer = diode().layers[0].model_dump(mode="json")
    older = {key: it for key, it in layer.items() if key != "hole_auger"} | {"shown_as": "x"}
    records = [
        {"format": 2, "engine": {}, "catalog": {"a.material": {"b": it}}} for it in (older, layer)
    ]
    check_same(*records)
    older["thickness"] *= 2
    with pytest.raises(pv.PvoptError, match="thickness"):
        check_same(*records)


def test_upgrade_steps_run_in_order_on_the_layers_in_a_record(tmp_path, monkeypatch):
    def renamed(old, new):
        return lambda data: {new if key == old else key: it for key, it in data.items()}

    folder = shutil.copytree(SAMPLES / "run", tmp_path / "run", copy_function=shutil.copy)
    expected = pv.load_run(folder).problem
    record = json.loads((folder / "run.json").read_text("utf-8"))
    device = record["problem"]["device"]
    device["layers"] = [renamed("thickness", "d")(it) for it in device["layers"]]
    (folder / "run.json").write_text(json.dumps(record), "utf-8")
    steps = [upgrades.Step(layer=renamed(*it)) for it in (("d", "depth"), ("depth", "thickness"))]
    monkeypatch.setattr(upgrades, "STEPS", [*upgrades.STEPS, *steps])
    assert pv.load_run(folder).problem == expected
