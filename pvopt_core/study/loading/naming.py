"""Keep a device's names correct when its materials or metals change."""

import re

from pvopt_core.device.layers import Layer
from pvopt_core.device.paths import whole_word
from pvopt_core.device.stack import Device

_ROLE = re.compile(
    r"(?i)((etl|htl|etm|htm|tco|absorber|perovskite|active|buffer|window|emitter|base|bsf|layer|"
    r"top|bottom|front|back|[a-z]\+*)(?![a-z])[-_ \d]*)+"
)
"""Names that say what a layer does, and so hold for any material."""


def names_a_role(name: str) -> bool:
    """Whether a layer's name, such as ETL, stays correct for any material."""
    return bool(_ROLE.fullmatch(name))


def with_material(old: Layer, material: Layer) -> Layer:
    """`material` in the place of `old`, whose name and thickness it keeps."""
    renamed = material.material.lower() != old.name.lower()
    return material.model_copy(
        update={
            "name": old.name,
            "thickness": old.thickness,
            "material_name": material.material if renamed else None,
            "shown_as": material.material if renamed and not names_a_role(old.name) else None,
        }
    )


def relabelled(before: Device, after: Device) -> Device:
    """`after`, with distinct labels, and without the old materials in its name and description."""
    replaced = {
        old.material: new.material
        for old, new in zip(before.layers, after.layers, strict=True)
        if old.material != new.material and not names_a_role(old.material)
    }
    for old, new in ((before.front, after.front), (before.back, after.back)):
        if old.metal_name and old.metal_name != new.metal_name:
            replaced[old.metal_name] = new.metal_name or "metal"
    name, description = after.name, after.description
    if replaced:
        by_lower = {old.lower(): new for old, new in replaced.items()}
        mention = re.compile("|".join(map(whole_word, replaced)), re.IGNORECASE)
        name = mention.sub(lambda match: by_lower[match[0].lower()], name)
        if mention.search(description):
            description = "Derived from another cell by a change of materials."
    taken, layers = {layer.name for layer in after.layers if not layer.shown_as}, []
    for number, layer in enumerate(after.layers, 1):
        if layer.shown_as in taken:
            layer = layer.model_copy(update={"shown_as": f"{layer.material} (layer {number})"})
        taken.add(layer.label)
        layers.append(layer)
    return after.model_copy(
        update={"name": name, "description": description, "layers": tuple(layers)}
    )
