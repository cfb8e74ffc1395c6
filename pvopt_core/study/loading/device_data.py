"""Turn the content of a device file into a device: look up materials, and read named files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pvopt_core.device.stack import Device
from pvopt_core.device.symbols import (
    CONTACT_SYMBOLS,
    DEFECT_SYMBOLS,
    DEVICE_SYMBOLS,
    LAYER_SYMBOLS,
    field_of,
)
from pvopt_core.device.typos import refuse_typos
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.upgrades import upgraded
from pvopt_core.registry import plugins
from pvopt_core.schema import plain_key
from pvopt_core.study.loading.files import (
    load_absorption,
    load_material,
    load_spectrum,
    plugin_reader,
)

_FILE_KEYS = ("file", "units", "sheet", "header_row")


def device_from_data(
    data: Mapping[str, Any], folder: Path = Path(), *, stored: bool = False
) -> Device:
    """A device from the content of a device file. Files that it names are relative to `folder`.

    A device that a study `stored` is not checked for typing errors.
    """
    data = upgraded("device", _spelt_out(data, DEVICE_SYMBOLS))
    if "vary" in data or "variables" in data:
        raise PvoptError("is a problem, but a device is needed here.")
    if isinstance(data.get("layers"), list):
        data["layers"] = [_expanded_layer(layer, folder) for layer in data["layers"]]
    if isinstance(interfaces := data.get("interfaces"), dict):
        data["interfaces"] = {
            name: _expanded_interface(interface) for name, interface in interfaces.items()
        }
    for side in ("front", "back"):
        if isinstance(data.get(side), dict):
            data[side] = _expanded_contact(data[side])
    if isinstance(light := data.get("light"), dict):
        readers = {"spectrum": load_spectrum, "generation": _load_generation}
        data["light"] = _with_files(_spelt_out(light, {}), readers, folder)
    device = Device.parse(data)
    if not stored:
        refuse_typos(device)
    return device


def _spelt_out(data: Mapping[str, Any], symbols: dict[str, str]) -> dict[str, Any]:
    """The table with its keys as the model spells them, so that one can override another."""
    plain: dict[str, Any] = {}
    for key, value in data.items():
        if (name := field_of(key, symbols) or plain_key(key)) in plain:
            raise PvoptError(f'"{name}" is given twice.')
        plain[name] = value
    return plain


def _load_generation(path: Path, units: str | None = None, **where: Any) -> Any:
    if units or where or not (reader := plugin_reader(path, "generation")):
        raise PvoptError(f"{path}: give G(x) as a .gen file, or as a table in the device file.")
    return reader(path)


def _with_files(data: dict[str, Any], readers: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Replace `"name.csv"` and `{file = "name.csv", units = "..."}` with the file's content."""
    data = dict(data)
    for key, reader in readers.items():
        value = {"file": data[key]} if isinstance(data.get(key), str) else data.get(key)
        if isinstance(value, dict) and "file" in value:
            if unknown := value.keys() - _FILE_KEYS:
                raise PvoptError(
                    f'{key}: unknown key "{min(unknown)}". Known: {", ".join(_FILE_KEYS)}.'
                )
            units = str(value["units"]) if "units" in value else None
            where = {name: value[name] for name in ("sheet", "header_row") if name in value}
            data[key] = reader(folder / str(value["file"]), units, **where)
    return data


def _expanded_contact(contact: Mapping[str, Any]) -> dict[str, Any]:
    contact = _spelt_out(contact, CONTACT_SYMBOLS)
    if "metal" in contact:
        metal = plugins().find("metal", str(contact.pop("metal")))
        if contact.get("metal_name", metal.name) != metal.name and "work_function" in contact:
            raise PvoptError(
                f"the contact has the work function of {contact['metal_name']}. To make it "
                f"{metal.name}, delete its work_function and metal_name."
            )
        return {"work_function": metal.work_function} | contact | {"metal_name": metal.name}
    named = plugins().get("metal", str(contact["metal_name"])) if "metal_name" in contact else None
    if named and named.work_function != contact.get("work_function"):
        del contact["metal_name"]  # the work function was edited, so the label no longer holds
    return contact


def _with_defects(owner: dict[str, Any]) -> dict[str, Any]:
    """A layer or interface with `defect_density` put into its only defect, or into a new one."""
    defects = owner.get("defects", [])
    if not isinstance(defects, list | tuple) or not all(
        isinstance(defect, dict) for defect in defects
    ):
        return owner
    defects = [_spelt_out(defect, DEFECT_SYMBOLS) for defect in defects]
    if "defect_density" in owner:
        if len(defects) > 1:
            raise PvoptError(f"has {len(defects)} defects, so give the density inside each.")
        defects = [(defects or [{}])[0] | {"density": owner.pop("defect_density")}]
    return owner | {"defects": defects}


def _given_once(owner: Mapping[str, Any]) -> dict[str, Any]:
    owner = _spelt_out(owner, LAYER_SYMBOLS)
    if "defect_density" in owner and "defects" in owner:
        raise PvoptError("give defect_density or defects, not both.")
    return owner


def _expanded_interface(interface: Any) -> Any:
    return _with_defects(_given_once(interface)) if isinstance(interface, dict) else interface


def _expanded_layer(layer: Any, folder: Path) -> Any:
    if not isinstance(layer, dict):
        return layer
    with located(f'layer "{layer.get("name", layer.get("material", "?"))}"'):
        layer = _given_once(layer)
        if "material" in layer:
            layer = _made_of(str(layer.pop("material")), layer, folder)
        readers = {"absorption": load_absorption, "absorption_b": load_absorption}
        return _with_files(_with_defects(layer), readers, folder)


def _made_of(name: str, own: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The material's fields, overridden by the layer's own, with labels that name it."""
    material = load_material(name, folder)
    layer = {"name": material.name, **material.fields, **own}
    if own.get("material_name", material.name) != material.name:
        raise PvoptError(
            f"holds the values of {own['material_name']}, which would override those of "
            f"{material.name}. Delete them, or use --set {layer['name']}.material={material.name}."
        )
    if str(layer["name"]).lower() == material.name.lower():
        return layer
    misnamed = plugins().get("material", str(layer["name"])) is not None
    return {"material_name": material.name, "shown_as": material.name if misnamed else None} | layer
