"""SCAPS's script names, such as `layer2.defect1.Ntotal`, for the parameters of a device."""

from collections.abc import Iterator
from typing import Any

import pvopt_core as pv
from pvopt_scaps import vocabulary as scaps

Aliases = Iterator[tuple[str, pv.Alias]]


def script_source(device: pv.Device, left: str, notes: list[str]) -> pv.Source:
    """The aliases and layer numbers of a device whose `left` contact is "front" or "back"."""
    right, step = ("back", 1) if left == "front" else ("front", -1)
    edges = {"left": left, "right": right}
    aliases = dict(_working_point(device))
    for edge, side in edges.items():
        for name in (scaps.WORK_FUNCTION, *scaps.CONTACT_VELOCITIES):
            aliases[f"contact{edge}.{name.script}"] = pv.Alias(f"{side}.{name.field}")
    labels = {layer.name: f"layer{n}" for n, layer in enumerate(device.layers[::step], 1)}
    for layer in device.layers:
        label = labels[layer.name]
        aliases[f"{label}.thickness"] = pv.Alias(f"{layer.name}.thickness")
        for name in (scaps.COMPOSITION, *scaps.LAYER_ROWS):
            path, value = f"{layer.name}.{name.field}", getattr(layer, name.field)
            aliases.update(_graded(f"{label}.{name.script}", path, value, edges))
        aliases.update(_defects(f"{label}.defect", layer.name, layer, edges))
    for number, (owner, interface) in enumerate(list(device.interfaces.items())[::step], 1):
        aliases.update(_defects(f"interface{number}.IFdefect", owner, interface, edges))
    return pv.Source(aliases, labels, tuple(dict.fromkeys(notes)))


def _working_point(device: pv.Device) -> Aliases:
    yield "workingpoint.temperature", pv.Alias("temperature")
    yield "external.Rs", pv.Alias("series_resistance")
    yield "external.Rsh", pv.Alias("shunt_resistance")
    yield "external.Gsh", pv.Alias("shunt_resistance", reciprocal=True)
    # T and ND are one filter in SCAPS: setting either replaces the other.
    if device.light.neutral_density == 0:
        yield "intensity.T", pv.Alias("light.intensity", 0.01, conflicts=("light.neutral_density",))
    if device.light.intensity == 1:
        yield "intensity.ND", pv.Alias("light.neutral_density", conflicts=("light.intensity",))


def _graded(script: str, path: str, value: Any, edges: dict[str, str], **how: Any) -> Aliases:
    if isinstance(value, pv.Mix):
        ends = {".pureA": ".a", ".pureB": ".b"}
    elif isinstance(value, pv.Ramp):
        ends = {f".{edge}": f".{side}" for edge, side in edges.items()}
    else:
        ends = {"": "", ".pureA": ""}
    for script_end, end in ends.items():
        yield script + script_end, pv.Alias(path + end, **how)


def _defects(
    stem: str, owner: str, part: pv.Layer | pv.Interface, edges: dict[str, str]
) -> Aliases:
    defects: tuple[pv.Defect | pv.InterfaceDefect, ...] = part.defects
    for number, defect in enumerate(defects, 1):
        script, path = f"{stem}{number}", f"{owner}.defect{number}"
        for name in (*scaps.TRAP_ENERGIES, *scaps.CROSS_SECTIONS):
            yield f"{script}.{name.script}", pv.Alias(f"{path}.{name.field}")
        peak: dict[str, Any] = {}
        if spread := scaps.SPREAD.get(defect.distribution):
            peak = {"scale": spread * defect.width, "conflicts": (f"{path}.width",)}
        yield from _graded(f"{script}.Ntotal", f"{path}.density", defect.density, edges)
        yield from _graded(f"{script}.Npeak", f"{path}.density", defect.density, edges, **peak)
