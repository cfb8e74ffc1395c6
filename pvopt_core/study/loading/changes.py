"""Change a device: numbers by their paths, and materials or metals by their names."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pvopt_core.device.batch import dependent_changes
from pvopt_core.device.defects import Trap
from pvopt_core.device.grading import Mix
from pvopt_core.device.layers import Contact, Layer
from pvopt_core.device.light import Light, SpectralTable
from pvopt_core.device.paths import Location, Parameter, Paths, substituted, walk
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError, located
from pvopt_core.files.text import parse_number
from pvopt_core.files.units import has_unit, parse_quantity, split_quantity
from pvopt_core.registry import plugins
from pvopt_core.study.loading.files import load_material
from pvopt_core.study.loading.naming import relabelled, with_material

Catalog = dict[str, dict[str, Layer | int | float | str | None]]
"""What each name stands for, by path. A study stores it, since files and libraries can change."""

_OPTICAL = ("reflectance", "internal_reflectance", "min_wavelength", "max_wavelength")
_DEFAULT_RULE = ("none", "flatband", "flat-band")

log = logging.getLogger("pvopt")


def structure_location(device: Device, path: str) -> Location | None:
    """The place of a change that a whole batch must share, such as `ETL.material`; else None."""
    path = path.strip().lower()
    if not path.endswith((".metal", ".side", ".material", ".levels")):
        return None
    places: dict[str, Location] = {
        "front.metal": ("front", "work_function"),
        "back.metal": ("back", "work_function"),
        "light.side": ("light", "side"),
    }
    for index, layer in enumerate(device.layers):
        for name in (device.source.labels.get(layer.name, layer.name), layer.name):
            places[f"{name.lower()}.material"] = ("layers", index)
    owners: dict[Location, Any] = {("layers", i): layer for i, layer in enumerate(device.layers)}
    owners |= {("interfaces", name): interface for name, interface in device.interfaces.items()}
    for at, owner in owners.items():
        for index in range(len(owner.defects)):
            label = f"{getattr(owner, 'name', at[1])}.defect{index + 1}.levels"
            places[label.lower()] = (*at, "defects", index, "levels")
    return places.get(path)


def look_up(device: Device, path: str, name: str, folder: Path = Path()) -> Any:
    """What `name` stands for at a path that has a `structure_location`."""
    location, name = structure_location(device, path), name.strip()
    assert location is not None
    if location[-1] == "side":
        return Light.parse({"side": name.lower()}).side
    if location[-1] == "levels":
        return Trap.parse({"levels": parse_number(name)}).levels
    # Choosing what a layer or contact has already must not undo the user's own values.
    if location[-1] == "work_function":
        contact: Contact = getattr(device, str(location[0]))
        if name.lower() == (contact.metal_name or "").lower():
            return contact.work_function
        return (
            None if name.lower() in _DEFAULT_RULE else plugins().find("metal", name).work_function
        )
    layer = device.layers[int(location[1])]
    if name.lower() == layer.material.lower():
        return layer
    material = load_material(name, folder)
    return Layer.parse({"thickness": 1.0, **material.fields, "name": material.name})


def dropped_values(device: Device, path: str) -> list[str]:
    """The user's own values that a change of material at `path` replaces, as `field = value`.

    They are those that differ from the library's, or all if the library lacks the material.
    """
    location = structure_location(device, path)
    if location is None or len(location) != 2 or location[0] != "layers":
        return []
    layer = device.layers[int(location[1])]
    if (material := plugins().get("material", layer.material)) is None:
        return ["all of them"]
    library_layer = Layer.parse(
        {**material.fields, "name": layer.name, "thickness": layer.thickness}
    )
    usual = {parameter.path: parameter.value for parameter in walk(library_layer)}
    dropped = [
        f"{parameter.path} = {parameter.value:g}"
        if isinstance(parameter.value, float)
        else parameter.path
        for parameter in walk(layer)
        if parameter.value != usual.get(parameter.path)
    ]
    tabulated = (
        isinstance(layer.absorption, SpectralTable) and layer.absorption != library_layer.absorption
    )
    return [*dropped, "its absorption table"] if tabulated else dropped


def warn_of_dropped_values(device: Device, path: str, names: Iterable[Any]) -> None:
    """Tell the user which of their values are not kept when `path` takes these names."""
    if dropped := dropped_values(device, path):
        own = device.layers[int((structure_location(device, path) or ())[1])].material
        if any(str(name).strip().lower() != own.lower() for name in names):
            log.warning(
                "%s: a material other than %s brings its own values, and drops yours: %s.",
                *(path, own, ", ".join(dropped)),
            )


def restructured(
    device: Device, names: Mapping[str, Any], catalog: Catalog | None = None
) -> Device:
    """The device with other materials or metals. It is not validated."""
    places = {path: structure_location(device, path) or () for path in names}
    for path, location in places.items():
        for other in places:
            if other != path and places[other][: len(location)] == location:
                raise PvoptError(f'"{path}" and "{other}" cannot both be given.')
    values: dict[Location, Any] = {}
    for path, location in places.items():
        name, known = str(names[path]), (catalog or {}).get(path, {})
        value = known[name] if name in known else look_up(device, path, name)
        if isinstance(value, Layer):
            old = device.layers[int(location[1])]
            value = old if value == old else with_material(old, value)
        elif location[-1] == "work_function":
            metal = plugins().get("metal", name)
            values[location[0], "metal_name"] = metal.name if metal else value and name
        values[location] = value
    return relabelled(device, substituted(device, values))


def undone_by_material(device: Device, changes: Iterable[str], varied: Iterable[str]) -> list[str]:
    """The paths among `changes` that a varying material would undo."""
    swapped, paths = {structure_location(device, path) for path in varied}, Paths(device)
    locations = {path: paths[path].location for path in changes if path in paths}
    return [
        path for path, at in locations.items() if at[:2] in swapped and at[2:] != ("thickness",)
    ]


def typed_number(parameter: Parameter, text: str) -> float:
    """A number for `parameter`, converted from any unit that it carries."""
    return parse_quantity(text, parameter.unit)


def typed_numbers(parameter: Parameter, given: Sequence[Any], strict: bool = True) -> list[float]:
    """Read a list or the ends of a range. In `100,200nm`, the 100 could be in either unit.

    Unless `strict`, a bare number is accepted where only the default unit is likely, as in `300nm`
    to `3`.
    """
    texts = [str(item) for item in given]
    values = [typed_number(parameter, text) for text in texts]
    bare = [text for text, value in zip(texts, values, strict=True) if value and not has_unit(text)]
    converted = [text for text in texts if has_unit(text) and not _is_in_own_unit(parameter, text)]
    if converted and not strict:
        bare = [text for text in bare if not _is_nearer_as_given(parameter, text, converted[0])]
    if bare and converted:
        raise PvoptError(
            f'"{bare[0]}" has no unit, but "{converted[0]}" has. Give every value its unit, '
            f"or write them all as bare numbers in {parameter.unit or 'fractions'}."
        )
    return values


def _is_nearer_as_given(parameter: Parameter, bare: str, other: str) -> bool:
    """Whether a bare number is nearer to `other` in the default unit than in `other`'s unit."""
    texts = (bare, f"{bare} {split_quantity(other)[1]}", other)
    sizes = [abs(typed_number(parameter, text)) for text in texts]
    if not all(sizes):
        return False
    as_given, converted, reference = map(math.log, sizes)
    return abs(as_given - reference) < abs(converted - reference)


def _is_in_own_unit(parameter: Parameter, text: str) -> bool:
    return typed_number(parameter, text) == parse_number(split_quantity(text)[0])


def typed_value(parameter: Parameter, value: Any) -> float | None:
    """As `typed_number`, or None for a default rule such as a flat-band contact."""
    if value is None or str(value).strip().lower() in _DEFAULT_RULE:
        return None
    with located(parameter.path):
        return typed_number(parameter, str(value))


def why_no_effect(device: Device, parameter: Parameter) -> str:
    """Why a parameter does not have the effect that a user would expect of it; empty if it does."""
    if device.light.generation and parameter.location[-1] in _OPTICAL:
        return "the device gives G(x), which replaces the optics"
    if device.source.labels and parameter.location[2:3] == ("composition",):
        layer = device.layers[int(parameter.location[1])]
        if layer.absorption_b is None and not any(isinstance(value, Mix) for _, value in layer):
            return "the file's layer is pure A, so no values for pure B were read"
    return ""


def resolve(device: Device, names: list[str], named: Iterable[str] = ()) -> list[Parameter]:
    """The parameters with these names, which must be able to change together and with `named`."""
    if not names:
        return []
    paths = Paths(device)
    found = [paths[name] for name in names]
    for index, (name, parameter) in enumerate(zip(names, found, strict=True)):
        if reason := why_no_effect(device, parameter):
            raise PvoptError(f'"{name}" would change nothing: {reason}.')
        for other_name, other in zip(names[:index], found, strict=False):
            clash = other.path in parameter.conflicts or parameter.path in other.conflicts
            if other.location == parameter.location or clash:
                raise PvoptError(f'"{other_name}" and "{name}" cannot both be given.')
        for other_name in named:
            if structure_location(device, other_name) == parameter.location:
                raise PvoptError(f'"{other_name}" and "{name}" cannot both be given.')
    return found


def changed(device: Device, changes: Mapping[str, Any], catalog: Catalog | None = None) -> Device:
    """A validated copy of the device. Materials change first, and then numbers."""
    named = {path: change for path, change in changes.items() if structure_location(device, path)}
    numbers = {path: change for path, change in changes.items() if path not in named}
    with located(device.name):
        device = restructured(device, named, catalog)
        values: dict[Location, Any] = {}
        found = resolve(device, list(numbers), named)
        for parameter, given in zip(found, numbers.values(), strict=True):
            value = typed_value(parameter, given)
            values[parameter.location] = None if value is None else float(parameter.native(value))
        values |= dependent_changes(device, list(values))
        after = relabelled(device, substituted(device, values))
        data = after.model_dump(warnings=False, exclude={"source"})
        touched = {parameter.path for parameter in found}
        aliases = {
            name: replace(alias, lapsed=True) if touched.intersection(alias.conflicts) else alias
            for name, alias in device.source.aliases.items()
        }
        return Device.parse(data | {"source": replace(device.source, aliases=aliases)})
