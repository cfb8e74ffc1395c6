"""The hooks of the library plugin."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pvopt_core as pv
from pvopt_core.hookspecs import Supplier

DATA = Path(__file__).with_name("data")
ROLES: tuple[Literal["absorber", "ETL", "HTL", "TCO"], ...] = ("absorber", "ETL", "HTL", "TCO")
_DEFAULTS = ("cs2tibr6-rbgei3", "cs2tibr6-rbgei3-15d")


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


@pv.hookimpl
def pvopt_presets() -> Iterator[pv.Preset]:
    folders: dict[Literal["device", "problem"], str] = {"device": "cells", "problem": "problems"}
    for content, folder in folders.items():
        for path in sorted((DATA / folder).glob("*.toml")):
            description = _read(path)["description"]
            summary = description.splitlines()[0]
            yield pv.Preset(path.stem, summary, content, path, default=path.stem in _DEFAULTS)


@pv.hookimpl
def pvopt_materials() -> Iterator["pv.Material"]:
    for role in ROLES:
        for name, fields in _read(DATA / "materials" / f"{role}.toml").items():
            source = f"{fields.pop('source')}. {fields.pop('note', '')}".strip()
            yield pv.Material(name, role, source, fields)


@pv.hookimpl
def pvopt_metals() -> Iterator["pv.Metal"]:
    metals = _read(DATA / "metals.toml")
    for name, work_function in metals["work_functions"].items():
        yield pv.Metal(name, work_function, metals["source"])


@pv.hookimpl
def pvopt_commands() -> list[pv.Component]:
    summary = "List materials and metals, or rank transport layers for an absorber."
    return [pv.Component("materials", summary, "pvopt_library.cli:materials")]


@pv.hookimpl
def pvopt_suppliers() -> Iterator[Supplier]:
    for plugin, kinds in _read(DATA / "suppliers.toml").items():
        for kind, names in kinds.items():
            yield from (Supplier(name, kind, plugin) for name in names)
