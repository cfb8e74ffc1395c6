"""Write a device as a `.def` or `.scaps` file, with its tables in side files."""

import logging
import re
import unicodedata
from pathlib import Path
from typing import Any

import pvopt_core as pv
import pvopt_drift
from pvopt_scaps import blocks, limits
from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.actions import action_lines
from pvopt_scaps.carried import FORMAT, Carried, labels_of
from pvopt_scaps.lines import (
    Lines,
    Store,
    contact_lines,
    interface_lines,
    layer_lines,
    title,
    working_point_lines,
)
from pvopt_scaps.mirror import mirrored
from pvopt_scaps.moved_tables import as_in_drift, shifted_layers
from pvopt_scaps.remarks import remark_lines
from pvopt_scaps.side_files import GENERATION, SPECTRUM, Kind
from pvopt_scaps.syntax import format_number

_HEADING = "> SCAPS 3.3.10 Problem definition file, written by pvopt"


def write_device(device: pv.Device, path: str | Path, overwrite: bool = False) -> None:
    """Write a `.def` or `.scaps` file. What SCAPS cannot express is refused, and nothing written.

    SCAPS takes no temperature or light from a `.def`: they go into comments that pvopt reads back.
    Tables go into side files, which never replace other files. An absorption table is written where
    `drift` has it after a change of gap.
    """
    path = Path(path)
    pv.refuse_overwrite(path, overwrite)
    side_files: dict[str, str] = {}

    def store(kind: Kind, table: Any) -> str:
        return kind.place(table, path.parent, side_files)

    with pv.located(path):
        is_settings = path.suffix.lower() == ".scaps"
        limits.check_expressible(device)
        written = as_in_drift(device)
        text = definition_text(written, store, with_actions=is_settings)
    for name, content in side_files.items():
        pv.write_text(path.with_name(name), content)
    pv.write_text(path, text, overwrite=overwrite)
    for notice in (
        *_notices(written, is_settings, list(side_files)),
        *_shift_notices(device, written),
    ):
        logging.getLogger("pvopt").warning("%s: %s", path, notice)


def definition_text(device: pv.Device, store: Store, *, with_actions: bool = False) -> str:
    """The ASCII text of a `.def` file, or `with_actions`, of a `.scaps` file."""
    limits.check_expressible(device)
    names = _plain_names(device)
    fields: dict[str, Any] = {"name": device.name, "description": device.description}
    fields["lit_from_back"] = device.light.side == "back"
    device = _left_to_right(_with_radiative(device))
    if not with_actions:
        fields |= {"temperature": device.temperature, "light": _light_data(device.light, store)}
    elif device.light.total_power is not None:
        fields["light"] = {"total_power": device.light.total_power}
    carried = Carried(**fields, **labels_of(device, names))
    lines = [
        _HEADING,
        *(f"> {side}: {_plain(metal.name)}" for side, metal in carried.metals.items()),
        *remark_lines(carried.model_dump(exclude_defaults=True), FORMAT),
        *_definition(device, names, store),
    ]
    if with_actions:
        lines = [
            _HEADING,
            *_block(blocks.DEFINITION, lines),
            *_block(blocks.ACTIONS, list(action_lines(device, store))),
            *_block(blocks.GENERAL, list(_discretisation(device, general=True))),
        ]
    return "\r\n".join([*lines, ""])


def _with_radiative(device: pv.Device) -> pv.Device:
    if all(layer.radiative is not None for layer in device.layers):
        return device
    stated = zip(device.layers, pvopt_drift.default_radiative(device), strict=True)
    layers = tuple(layer.model_copy(update={"radiative": value}) for layer, value in stated)
    return device.model_copy(update={"layers": layers})


def _left_to_right(device: pv.Device) -> pv.Device:
    """A device from SCAPS keeps its layer numbers. Others start at the back, as is usual there."""
    if left := device.source.aliases.get("contactleft.Sn"):
        return device if left.path.startswith("front") else mirrored(device)
    # SCAPS measures G(x) from the left, so this way its positions stay as they are.
    return device if device.light.generation else mirrored(device)


def _plain_names(device: pv.Device) -> dict[str, str]:
    """For each layer, a unique name that says what it is made of."""
    names: dict[str, str] = {}
    for layer in device.layers:
        is_named = layer.label.lower().startswith(layer.material.lower())
        plain = _plain(layer.label if is_named else f"{layer.material} ({layer.label})")
        while not plain or plain.lower() in map(str.lower, names.values()):
            plain += "_"
        names[layer.name] = plain
    return names


def _plain(name: str) -> str:
    """A short form of a name that is safe on a line of a Windows file."""
    return re.sub(r"[^ -~]", "_", unicodedata.normalize("NFKC", name))[:40].strip()


def _light_data(light: pv.Light, store: Store) -> dict[str, Any]:
    data = light.model_dump(exclude_defaults=True, exclude={"side", "internal_reflectance"})
    if light.spectrum:
        data["spectrum"] = store(SPECTRUM, light.spectrum)
    if isinstance(light.generation, pv.GenerationTable):
        data["generation"] = store(GENERATION, light.generation)
    elif light.generation:
        data["generation"]["shape"] = light.generation.shape
    return data


def _definition(device: pv.Device, names: dict[str, str], store: Store) -> Lines:
    yield from (*title("convergence"), *_discretisation(device, general=False))
    yield "recalculate mesh : 1"
    rules = limits.flat_band_rules(device) or {device.front.flat_band_counts_defects}
    yield f"{scaps.FLAT_BAND_KEY} : {rules.pop():d}"
    yield from (*title("back contact"), *contact_lines(device.front, store))
    for layer, interface in zip(device.layers, [*device.interfaces.values(), None], strict=True):
        yield from layer_lines(layer, names[layer.name], store)
        if interface is not None:
            yield from interface_lines(interface)
    yield from (*title("front contact"), *contact_lines(device.back, store))
    yield from (*title("working point"), *working_point_lines(device, pvopt_drift.p_side(device)))


def _discretisation(device: pv.Device, *, general: bool) -> Lines:
    if traps := limits.distributions(device):
        yield f"{scaps.LEVELS_KEY if general else 'defectdiscretisations'} : {traps[0].levels}"
    for keys, window in sorted(limits.windows(device)):
        yield f"{keys[general]} : {format_number(window)}"


def _block(name: str, lines: list[str]) -> list[str]:
    return ["", f">> begin of {name}", "", *lines, "", f">> end of {name}"]


def _notices(device: pv.Device, is_settings: bool, side_files: list[str]) -> Lines:
    light = device.light
    if side_files:
        yield f"also wrote {', '.join(side_files)}. Copy each into SCAPS's folder for its kind."
    if any(layer.radiative is None for layer in device.layers):
        yield "layers with no radiative coefficient were given the detailed-balance one."
    if light.total_power is not None:
        yield "SCAPS will refer PCE to the power of its spectrum, not to light.total_power."
    stated = light.model_dump(exclude_defaults=True).keys()
    ignored = sorted(stated - {"side", "internal_reflectance", "total_power"})
    ignored += ["temperature"] * (device.temperature != 300)
    if ignored and not is_settings:
        yield (
            f"SCAPS takes no {' or '.join(ignored)} from a .def, although pvopt reads them back. "
            "Set them in SCAPS, or write a .scaps file."
        )
    if light.spectrum is None and light.generation is None:
        yield "SCAPS will use its own AM1.5G table, which changes Jsc from ASTM G173 by up to 2 %."


def _shift_notices(device: pv.Device, written: pv.Device) -> Lines:
    unmoved = shifted_layers(written)
    if moved := [label for label in shifted_layers(device) if label not in unmoved]:
        yield (
            f"the absorption table of {', '.join(moved)} is written as `drift` uses it: moved with "
            "the band gap. `--simulator scaps` uses the original unmoved."
        )
    if unmoved:
        yield (
            f"`drift` moves the absorption table of {', '.join(unmoved)} by a different amount at "
            "each depth, which one table cannot hold. SCAPS will use it unmoved."
        )
