"""Reverse a device. SCAPS lists layers from the left, and pvopt from the lit side."""

from decimal import Decimal
from itertools import pairwise
from typing import Any, TypeVar

import pvopt_core as pv
from pvopt_scaps.syntax import exact
from pvopt_scaps.vocabulary import CROSS_SECTIONS

Part = TypeVar("Part", pv.Layer, pv.Defect, pv.SpectralTable)


def mirrored(device: pv.Device) -> pv.Device:
    """The same cell, listed from its other contact, with the light on the same physical face."""
    layers = tuple(_mirrored_part(layer) for layer in reversed(device.layers))
    pairs = zip(pairwise(layers), reversed(device.interfaces.values()), strict=True)
    interfaces = {
        f"{front.name}/{back.name}": pv.Interface(
            defects=tuple(map(_mirrored_interface_defect, interface.defects))
        )
        for (front, back), interface in pairs
    }
    thickness = sum((exact(layer.thickness) for layer in layers), Decimal())
    light = {
        "side": "back" if device.light.side == "front" else "front",
        "generation": _mirrored_generation(device.light.generation, thickness),
    }
    return device.model_copy(
        update={
            "layers": layers,
            "interfaces": interfaces,
            "front": device.back,
            "back": device.front,
            "light": device.light.model_copy(update=light),
        }
    )


def _mirrored_part(part: Part) -> Part:
    changes: dict[str, Any] = {}
    for name, value in part:
        if isinstance(value, pv.Ramp):
            changes[name] = pv.Ramp(front=value.back, back=value.front)
        elif isinstance(value, pv.DepthTable):
            depth = tuple(float(1 - exact(depth)) for depth in reversed(value.depth))
            changes[name] = pv.DepthTable(depth=depth, value=value.value[::-1])
        elif isinstance(value, pv.SpectralTable):
            changes[name] = _mirrored_part(value)
    if isinstance(part, pv.Layer):
        changes["defects"] = tuple(map(_mirrored_part, part.defects))
    return part.model_copy(update=changes)


def _mirrored_interface_defect(defect: pv.InterfaceDefect) -> pv.InterfaceDefect:
    sides = ("front", "back") if "front" in defect.reference else ("back", "front")
    changes: dict[str, Any] = {"reference": defect.reference.replace(*sides)}
    for name in CROSS_SECTIONS:
        behind = getattr(defect, f"back_{name.field}")
        if behind is not None:
            changes |= {name.field: behind, f"back_{name.field}": getattr(defect, name.field)}
    return defect.model_copy(update=changes)


def _mirrored_generation(generation: Any, thickness: Decimal) -> Any:
    def opposite(position: float) -> float:
        return float(thickness - exact(position))

    if isinstance(generation, pv.RectangularGeneration):
        return generation.model_copy(update={"centre": opposite(generation.centre)})
    if isinstance(generation, pv.GenerationTable):
        position = tuple(map(opposite, reversed(generation.position)))
        return generation.model_copy(update={"position": position, "rate": generation.rate[::-1]})
    return generation
