"""What pvopt keeps in a definition's comments, since SCAPS has no place for it."""

from typing import Any

import pvopt_core as pv

FORMAT = 2
"""Format 1 named no materials or metals, and gave every interface distribution's label as /m²."""


class TableGap(pv.Frozen):
    """The gap at which an absorption table holds, with SCAPS's left side as the front."""

    table: str
    band_gap: pv.Graded


class Metal(pv.Frozen):
    """A contact's metal, with the work function [eV] for which its name holds."""

    name: str
    work_function: float | None


class Carried(pv.Frozen):
    """Layers are keyed by their names in the file, and contacts by their sections' titles."""

    name: str | None = None
    description: str = ""
    layer_names: dict[str, str] = {}  # noqa: RUF012
    materials: dict[str, str] = {}  # noqa: RUF012
    table_gaps: dict[str, dict[str, TableGap]] = {}  # noqa: RUF012
    metals: dict[str, Metal] = {}  # noqa: RUF012
    lit_from_back: bool = False
    temperature: float = 300.0
    light: dict[str, Any] = {}  # noqa: RUF012

    def onto_layer(self, name: str, fields: dict[str, Any]) -> dict[str, Any]:
        """A layer's fields, with its material and the gaps of the tables that it still has."""
        fields = fields | {"material_name": self.materials.get(name)}
        for field, gap in self.table_gaps.get(name, {}).items():
            table = fields.get(field)
            if isinstance(table, pv.SpectralTable) and table.name == gap.table:
                fields[field] = table.model_copy(update={"band_gap": gap.band_gap})
        return fields

    def onto_contact(self, title: str, fields: dict[str, Any]) -> dict[str, Any]:
        """A contact's fields, with its metal unless the work function has since been edited."""
        metal = self.metals.get(title)
        if metal and metal.work_function == fields["work_function"]:
            return fields | {"metal_name": metal.name}
        return fields


def labels_of(device: pv.Device, names: dict[str, str]) -> dict[str, Any]:
    """The names, metals and table gaps of a device whose front is SCAPS's left side.

    A layer whose material was changed is named by its label, since its old name would mislead.
    """
    layers = {names[layer.name]: layer for layer in device.layers}
    contacts = {"back contact": device.front, "front contact": device.back}
    return {
        "layer_names": {name: layer.label for name, layer in layers.items() if name != layer.label},
        "materials": {
            name: layer.material for name, layer in layers.items() if layer.material != layer.label
        },
        "table_gaps": {
            name: gaps for name, layer in layers.items() if (gaps := _table_gaps(layer))
        },
        "metals": {
            title: Metal(name=contact.metal_name, work_function=contact.work_function)
            for title, contact in contacts.items()
            if contact.metal_name
        },
    }


def _table_gaps(layer: pv.Layer) -> dict[str, TableGap]:
    return {
        field: TableGap(table=table.name, band_gap=table.band_gap)
        for field, table in layer
        if isinstance(table, pv.SpectralTable) and table.band_gap is not None
    }
