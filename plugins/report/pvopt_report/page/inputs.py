"""A device's input parameters as a manuscript's tables: on the page, and as CSV."""

import codecs
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_report import wording

_DEFAULT_RULES = {
    "radiative": "detailed balance",
    "work_function": "flat band",
    "shunt_resistance": "none",
}
_SAID_ELSEWHERE = {
    "name",
    "description",
    "source",
    "front",
    "back",
    "layers",
    "interfaces",
    "shape",
    "shown_as",
}
_SHOWN_WHEN_ZERO = {"radiative", "series_resistance", "reflectance", "intensity", "energy"}
_FIRST = ("kind", "density", "energy", "reference")
_ROWS = {
    "alpha0": "absorption prefactor α₀",
    "beta0": "absorption prefactor β₀",
    "absorption_b": "absorption at y = 1",
    "composition": "composition y",
    "reference": "energy reference",
    "kind": "type",
    "material_name": "material",
    "metal_name": "metal",
}
_CHOICES = {"ev": "EV", "ec": "EC", "ei": "Ei", "cb": "CB", "vb": "VB", "gaussian": "Gaussian"}


@dataclass(frozen=True)
class InputTable:
    """A column for each layer, interface or contact. A cell is a value as the device holds it."""

    caption: str
    header: list[str]
    rows: list[tuple[str, list[Any]]]

    def as_text(self, number: Callable[[float], str]) -> list[list[str]]:
        """The rows, with their labels, and with numbers written by `number`."""
        return [[label, *(_cell(cell, number) for cell in cells)] for label, cells in self.rows]


def printed(value: float) -> str:
    """A typed value in full, and a computed one to four digits."""
    return wording.number(value, 6 if float(f"{value:.6g}") == value else 4)


def _cell(value: Any, number: Callable[[float], str]) -> str:
    if isinstance(value, pv.Ramp | pv.Mix) and len(ends := set(dict(value).values())) == 1:
        return number(*ends)
    if isinstance(value, pv.Ramp):
        return f"{number(value.front)} (front) to {number(value.back)} (back)"
    if isinstance(value, pv.Mix):
        return f"{number(value.a)} (y = 0) to {number(value.b)} (y = 1)"
    if isinstance(value, pv.DepthTable):
        return f"graded, {number(min(value.value))} to {number(max(value.value))}"
    return "" if value is None else value if isinstance(value, str) else number(value)


def _entries(model: pv.Model, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each row's label and value, None where it does not apply."""
    fields = type(model).model_fields
    for name in (
        *(key for key in _FIRST if key in fields),
        *(field for field in fields if field not in _FIRST),
    ):
        field = fields[name]
        value = getattr(model, name)
        unit = next(
            (annotation.unit for annotation in field.metadata if hasattr(annotation, "unit")), ""
        )
        words = f"{prefix}{_ROWS.get(name) or wording.field_words(name)}"
        is_single = getattr(model, "distribution", None) == "single"
        if name in _SAID_ELSEWHERE or (
            is_single and name in ("distribution", "width", "window", "levels")
        ):
            continue
        if name in ("material_name", "metal_name"):
            yield words, value
        elif name == "defects":
            for index, defect in enumerate(value):
                yield from _entries(defect, f"defect {index + 1} " if index else "defect ")
        elif isinstance(value, pv.SpectralTable | pv.Spectrum | pv.GenerationTable):
            yield words, value.name or "table"
        elif isinstance(value, pv.SqrtAbsorption):
            yield from _entries(value, "y = 1 " * (name == "absorption_b"))
        elif isinstance(value, pv.Model) and not isinstance(
            value, pv.Mix | pv.Ramp | pv.DepthTable
        ):
            yield from _entries(value, f"{words} ")
        elif isinstance(value, bool):
            yield words, None if value == field.default else ("yes" if value else "no")
        elif isinstance(value, str):
            yield words, " ".join(_CHOICES.get(word, word) for word in value.split("_"))
        else:
            shown = "0" if value == 0 and name in _SHOWN_WHEN_ZERO else value
            yield (
                wording.with_unit(words, unit),
                _DEFAULT_RULES.get(name) if value is None else shown,
            )


def _place(label: str) -> tuple[int, str]:
    """Absorption and then the defects come last, whichever layers have them."""
    if label.startswith("defect"):
        return 2, label.split()[1].zfill(2) if label.split()[1].isdigit() else ""
    return (1, label) if "absorption" in label else (0, "")


def _table(caption: str, corner: str, models: Mapping[str, pv.Model]) -> InputTable:
    columns = [dict(_entries(model)) for model in models.values()]
    labels = dict.fromkeys(label for column in columns for label in column)
    rows = [
        (wording.capitalized(label), [column.get(label) for column in columns])
        for label in sorted(labels, key=_place)
    ]
    return InputTable(caption, [corner, *models], [row for row in rows if any(row[1])])


def input_tables(device: pv.Device) -> list[InputTable]:
    """The layers, the interfaces that have defects, the contacts and the conditions."""
    tables = [
        _table(
            "The layers, from the front.",
            "Layer",
            {layer.label: layer for layer in device.layers},
        ),
        _table(
            "Defects at the interfaces.",
            "Interface",
            {
                device.labels[name]: interface
                for name, interface in device.interfaces.items()
                if interface.defects
            },
        ),
        _table("The contacts.", "Contact", {"Front": device.front, "Back": device.back}),
        _table("Operating conditions.", "Condition", {"Value": device}),
    ]
    return [table for table in tables if table.rows]


def as_csv(tables: list[InputTable]) -> bytes:
    """The tables one below another. Excel needs the byte-order mark to read µ and ⁻³."""
    parts, width = [], max(len(table.header) for table in tables)
    with tempfile.TemporaryDirectory() as folder:
        for table in tables:
            rows = [table.header, *table.as_text("{:.10g}".format)]
            parts += [*(row + [""] * (width - len(row)) for row in rows), [""] * width]
        path = Path(folder, "table.csv")
        pv.write_table(path, dict(enumerate(zip(*parts[:-1], strict=True))))
        return codecs.BOM_UTF8 + path.read_bytes().partition(b"\n")[2]
