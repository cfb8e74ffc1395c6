"""Write a commented device and problem for a newcomer to edit."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from pvopt_core.device.grading import value_at
from pvopt_core.device.paths import Paths, substituted
from pvopt_core.device.stack import Device
from pvopt_core.device.table_gaps import all_table_gaps
from pvopt_core.device.toml import device_toml, toml_key, toml_number
from pvopt_core.errors import PvoptError
from pvopt_core.files.upgrades import FORMAT
from pvopt_core.files.writing import refuse_overwrite, write_text
from pvopt_core.registry import plugins
from pvopt_core.study.loading.device_data import device_from_data
from pvopt_core.study.loading.devices import (
    DeviceLike,
    load_device,
)
from pvopt_core.study.loading.files import load_material

_INTERFACE_DENSITY = 1e14  # cm⁻², which is 100 cm/s at the default cross-section

_DEVICE_INTRO = """\
# A solar cell. Layers are listed from the front, where the light enters.
# Try it with: pvopt simulate device.toml
"""

_PROBLEM = """\
# What to vary, and what to aim for. Run it with: pvopt run problem.toml
format = {version}
device = "device.toml"
maximize = "pce"                       # or voc, jsc, ff
# minimize = "total_thickness"         # a second objective gives a Pareto front
# constraints = ["voc >= 0.9", "total_thickness <= 2"]

# `pvopt simulate device.toml --parameters` lists every path.
[vary]
{vary}
# {material} = {{ choices = ["TiO2", "SnO2", "ZnO"] }}

# Judge each design by the cells that a real process would make of it.
# [robust]
# statistic = "worst-decile"
# tolerances = {{ {thickness} = {{ relative = 0.1 }} }}
"""


def _stack(materials: Sequence[str]) -> Device:
    """A device from names of materials, front first. A metal at either end is that contact."""
    names = [name.strip() for name in materials]
    data: dict[str, Any] = {"name": "/".join(names)}
    for side, end in (("back", -1), ("front", 0)):
        if (
            names
            and plugins().get("metal", names[end])
            and not plugins().get("material", names[end])
        ):
            data[side] = {"metal": names.pop(end)}
    if not names:
        raise PvoptError("a cell needs at least one material besides its contacts.")
    known = [load_material(name).name for name in names]
    labels = [
        name + (f"-{known[: index + 1].count(name)}" if name in known[:index] else "")
        for index, name in enumerate(known)
    ]
    data["layers"] = [
        {"name": label, "material": name} for label, name in zip(labels, names, strict=True)
    ]
    trap = {"density": _INTERFACE_DENSITY, "reference": "above_midgap", "energy": 0.0}
    data["interfaces"] = {
        f"{front}/{back}": {"defects": [trap]} for front, back in pairwise(labels)
    }
    return device_from_data(data)


def _suggested_ranges(device: Device, absorber: str) -> Iterator[str]:
    paths = Paths(device)
    fields = ("thickness", "acceptor_density", "donor_density", "defect_density")
    names = [f"{absorber}.{field}" for field in fields]
    names += [f"{layer.name}.thickness" for layer in device.layers if layer.name != absorber]
    names += [f"{name}.defect_density" for name in device.interfaces if absorber in name]
    for name in names:
        if name in paths and (value := paths[name].value):
            factor, log = (2, "") if name.endswith("thickness") else (10, ", log = true")
            low, high = (
                toml_number(float(f"{number:.3g}")) for number in (value / factor, value * factor)
            )
            yield f"{toml_key(name)} = {{ min = {low}, max = {high}{log} }}  # {paths[name].unit}"


def init(
    device: DeviceLike | None = None,
    *,
    materials: Sequence[str] | None = None,
    out: str | Path = ".",
    overwrite: bool = False,
) -> tuple[Path, Path]:
    """Write `device.toml` and `problem.toml` into `out`, from a device or a list of materials."""
    if device is not None and materials:
        raise PvoptError("start from a device or from materials, not from both.")
    cell = _stack(materials) if materials else load_device(device)
    device_file, problem_file = Path(out, "device.toml"), Path(out, "problem.toml")
    for path in (device_file, problem_file):
        refuse_overwrite(path, overwrite)
    cell = substituted(cell, all_table_gaps(cell))  # so that tables follow edits of the file too
    thickest = max(layer.thickness for layer in cell.layers)
    thick = [layer for layer in cell.layers if layer.thickness >= 0.25 * thickest]
    absorber = min(thick, key=lambda layer: value_at(layer.band_gap, 0.5, layer.composition)).name
    problem = _PROBLEM.format(
        version=FORMAT,
        vary="\n".join(_suggested_ranges(cell, absorber)),
        material=toml_key(f"{cell.layers[min(1, len(cell.layers) - 1)].name}.material"),
        thickness=toml_key(f"{absorber}.thickness"),
    )
    write_text(device_file, _DEVICE_INTRO + device_toml(cell, show_unset=True), overwrite=overwrite)
    write_text(problem_file, problem, overwrite=overwrite)
    return device_file, problem_file
