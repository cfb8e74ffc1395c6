"""Read `.def`, `.scaps` and `.material` files."""

import logging
import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_scaps import blocks
from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.actions import read_actions, standard_spectrum
from pvopt_scaps.aliases import script_source
from pvopt_scaps.carried import FORMAT, Carried
from pvopt_scaps.mirror import mirrored
from pvopt_scaps.remarks import read_remarks
from pvopt_scaps.sections import Fields, SectionReader
from pvopt_scaps.settings import read_settings
from pvopt_scaps.side_files import GENERATION, SPECTRUM
from pvopt_scaps.syntax import Section, leading_numbers, split_sections
from pvopt_scaps.units import material_units

MAX_BYTES = 2 * 2**20

Part = tuple[Section, list[Section]]
"""A section, with those of its defects."""

_DEFECTS_OF = {"layer": "srhrecombination", "interface properties": "interface recombination"}
_MAY_FOLLOW = {
    "start": ("convergence", "back contact"),
    "convergence": ("back contact",),
    "back contact": ("layer",),
    "layer": ("interface properties", "layer", "front contact"),
    "interface properties": ("layer",),
    "front contact": ("working point",),
    "working point": (),
}
_TITLES = {*_MAY_FOLLOW, *_DEFECTS_OF.values(), "next"} - {"start"}


def read_device(path: str | Path) -> pv.Device:
    """Read a `.def` or `.scaps` file. The device also accepts SCAPS's script names."""
    path = Path(path)
    text = pv.read_text(path, MAX_BYTES)
    with pv.located(path):
        lines = list(enumerate(text.split("\n"), 1))
        carried = Carried.parse(read_remarks(text, FORMAT))
        found = blocks.split_blocks(lines)
        parts = _parts(split_sections(found.get(blocks.DEFINITION, lines), _TITLES, "start"))
        # Recent versions end with this line, so it shows that the file is complete.
        is_recent = "SCAPS 3.3" in text[:200] and not found
        _check_order(parts, "voltage V applied to" if is_recent else "illuminated from")
        once = {section.title: section for section, _ in parts}
        reader = SectionReader(path.parent)
        # Later settings override earlier ones.
        for section in (_numerical(once), _block_section(found, blocks.GENERAL)):
            read_settings(section, reader)

        data = {"name": carried.name or path.stem, "description": carried.description}
        fields: Fields = data | _stack(parts, reader, carried)
        for side, title in (("front", "back contact"), ("back", "front contact")):
            fields[side] = carried.onto_contact(title, reader.contact(once[title]))
        if found:
            actions = _block_section(found, blocks.ACTIONS)
            fields["temperature"], light = read_actions(actions, reader)
            if total_power := carried.light.get("total_power"):
                light["total_power"] = total_power
                reader.notes.append(
                    'PCE refers to the total_power in its "> pvopt" comments, which SCAPS ignores.'
                )
        else:
            fields["temperature"], light = carried.temperature, _carried_light(carried, reader)
        if _block_section(found, blocks.BATCH).matching(r"Batch parameter \d+"):
            reader.notes.append("The file's batch is not run. `pvopt sweep` varies parameters.")
        fields |= _working_point(once["working point"], light, reader)

        device = pv.Device.parse(fields)
        left_is_front = (device.light.side == "back") == carried.lit_from_back
        device = device if left_is_front else mirrored(device)
        source = script_source(device, "front" if left_is_front else "back", reader.notes)
        return device.model_copy(update={"source": source})


def read_material(path: str | Path) -> pv.Material:
    """Read a `.material` file. Its role is taken from a name such as "TiO2 (ETL)"."""
    path = Path(path)
    lines = list(enumerate(pv.read_text(path, MAX_BYTES).split("\n"), 1))
    with pv.located(path):
        (section, defects), *others = _parts(split_sections(lines, _TITLES, "layer"))
        if others:
            raise pv.PvoptError(f"line {others[0][0].line}: a material file holds one material.")
        entry = section.get("material name")
        name = entry.value if entry and entry.value else path.stem
        reader = SectionReader(
            path.parent, material_units(section, lines[0][1]), any_composition=True
        )
        fields = reader.layer(section, defects)
        layer = pv.Layer.parse({"name": name, "thickness": 1.0} | fields)
    for note in dict.fromkeys(reader.notes):
        logging.getLogger("pvopt").warning("%s: %s", path, note)
    roles: dict[str, Any] = {"abs": "absorber", "etl": "ETL", "htl": "HTL", "tco": "TCO"}
    role: Any = next((role for hint, role in roles.items() if f"({hint}" in name.lower()), "other")
    stated = layer.model_dump(include=set(fields), exclude_defaults=True)
    return pv.Material(name, role, path.name, stated)


def _block_section(found: dict[str, blocks.Lines], name: str) -> Section:
    return split_sections(found.get(name, []), (), name.removesuffix(" file"))[0]


def _numerical(once: dict[str, Section]) -> Section:
    """The convergence section, with any numbers above its title. Other lines there are titles."""
    above = [entry for entry in once["start"].entries if leading_numbers(entry.value.split())]
    section = once.get("convergence", Section("convergence", 1))
    return Section(section.title, section.line, above + section.entries)


def _parts(sections: list[Section]) -> list[Part]:
    """Put each defect's section with its layer or interface."""
    parts: list[Part] = [(sections[0], [])]
    for section in sections[1:]:
        owner, defects = parts[-1]
        if section.title in _MAY_FOLLOW:
            parts.append((section, []))
        elif section.title != _DEFECTS_OF.get(owner.title) and not (
            section.title == "next" and owner.title in _DEFECTS_OF
        ):
            raise pv.PvoptError(f'line {section.line}: "{section.title}" is out of place.')
        elif section.entries:
            section.title = _DEFECTS_OF[owner.title]
            defects.append(section)
    return parts


def _check_order(parts: list[Part], final_key: str) -> None:
    if len(parts) == 1:
        raise pv.PvoptError('is cut short, or is no SCAPS definition: it has no "back contact".')
    for (before, _), (after, _) in pairwise(parts):
        if after.title not in _MAY_FOLLOW[before.title]:
            wanted = (
                " or ".join(f'"{title}"' for title in _MAY_FOLLOW[before.title]) or "the file's end"
            )
            raise pv.PvoptError(f'line {after.line}: expected {wanted}, but found "{after.title}".')
    last = parts[-1][0]
    if last.title != "working point" or not last.get(final_key):
        raise pv.PvoptError(
            f'is cut short: it ends in the "{last.title}" section that starts on line {last.line}, '
            f'before the working point\'s "{final_key}".'
        )


def _stack(parts: list[Part], reader: SectionReader, carried: Carried) -> Fields:
    layers: list[Fields] = []
    interface_defects: dict[int, list[Fields]] = {}
    taken = {"front", "back", "light"}
    for section, defects in parts:
        if section.title == "interface properties":
            reader.finish(section)
            interface_defects[len(layers)] = [reader.interface_defect(defect) for defect in defects]
        elif section.title == "layer":
            if len(layers) == 64:
                raise pv.PvoptError("has more than the limit of 64 layers.")
            entry = section.get("name")
            written = entry.value if entry and entry.value else f"layer{len(layers) + 1}"
            name = given = carried.layer_names.get(written, written)
            copy = 1
            while name.lower() in taken:
                copy += 1
                name = f"{given}-{copy}"
            taken.add(name.lower())
            with pv.located(f'layer "{name[:200]}"'):
                section.need(scaps.THICKNESS.key)
                layer = carried.onto_layer(written, reader.layer(section, defects))
                layers.append({"name": name} | layer)
    interfaces = {
        f"{layers[count - 1]['name']}/{layers[count]['name']}": {"defects": defects}
        for count, defects in interface_defects.items()
    }
    return {"layers": layers, "interfaces": interfaces}


def _carried_light(carried: Carried, reader: SectionReader) -> Fields:
    """A definition has no light of its own, unless pvopt wrote one into its comments."""
    light = dict(carried.light)
    for key, kind in (("spectrum", SPECTRUM), ("generation", GENERATION)):
        if isinstance(light.get(key), str):
            light[key] = kind.load(light[key], reader.folder)
    if light or carried.temperature != 300:
        reader.notes.append(
            'The temperature and light come from its "> pvopt" comments, which SCAPS ignores.'
        )
    if not light.keys() & {"spectrum", "generation"}:
        light["spectrum"] = standard_spectrum(reader)
    return light


def _working_point(section: Section, light: Fields, reader: SectionReader) -> Fields:
    side = section.need("illuminated from").choice({"left": "front", "right": "back"})
    reflected = section.number("internal Rfront", 0.0)
    # SCAPS saves 1 − Rfront, or 0 for a cell that a script built, whose light is not dimmed.
    passed = section.number("internal Tfront", 1.0)
    if passed not in (0, 1) and not math.isclose(passed + reflected, 1, abs_tol=1e-3):
        reader.notes.append(
            f"{section.need('internal Tfront').place}: is not 1 − Rfront, and is not used. "
            "To dim the light, give the contact an optical filter."
        )
    fields: Fields = {"light": light | {"side": side, "internal_reflectance": reflected}}
    resistance, conductance = section.get("Rs [Ohm.m2]"), section.get("Gsh [S/m2]")
    if section.switch("Series resistance", default=resistance is not None):
        fields["series_resistance"] = float(section.need("Rs [Ohm.m2]").numbers()[0].scaleb(4))
    if section.switch("Shunt conductance", default=conductance is not None):
        siemens = section.need("Gsh [S/m2]").numbers()[0]
        fields["shunt_resistance"] = float(10_000 / siemens) if siemens else None
    reader.finish(section, "voltage V applied to|cell reference system")
    return fields
