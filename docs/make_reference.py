"""Write reference.md from the code. Run it with every plugin installed."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from reference_python import python_names, table

import pvopt_core as pv
from pvopt_core.cli import main
from pvopt_core.device.quantities import Quantity
from pvopt_core.device.tree import markers
from pvopt_core.registry import BACKEND_KINDS
from pvopt_core.study.problems.statement import Robustness, Tolerance

FIRST_PARTY = sorted(path.name for path in (Path(__file__).parents[1] / "plugins").iterdir())
FILE_TABLES = (
    *(pv.Device, pv.Layer, pv.Defect, pv.InterfaceDefect, pv.Contact, pv.Light, pv.SqrtAbsorption),
    *(pv.RectangularGeneration, pv.ExponentialGeneration, pv.Problem, Robustness, Tolerance),
)


def shown(default: Any) -> str:
    if isinstance(default, float):
        return f"`{default:g}`"
    return f"`{default}`" if isinstance(default, str | int) and default != "" else ""


def is_first_party(option: click.Option) -> bool:
    owners = {it.record.name: it.plugin for it in pv.plugins().entries("analysis")}
    return owners.get(getattr(option, "analysis", ""), "core") in ("core", *FIRST_PARTY)


def commands(group: click.Group, path: str = "pvopt") -> Iterator[str]:
    context = click.Context(group)
    for name in sorted(group.list_commands(context)):
        command = group.get_command(context, name)
        assert command is not None
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
            continue
        arguments = [it.name or "" for it in command.params if isinstance(it, click.Argument)]
        own = command.get_params(click.Context(command, help_option_names=[]))
        options = [it for it in own if isinstance(it, click.Option) and is_first_party(it)]
        yield f"### {' '.join([path, name, *map(str.upper, arguments)])}"
        yield inspect.cleandoc(command.help or "").split("\b")[0].strip()
        rows = (
            [f"`{it.opts[0]}`", "" if it.is_flag else shown(it.default), it.help or ""]
            for it in options
        )
        yield table(["Option", "Default", "Meaning"], rows)


def components() -> Iterator[str]:
    for kind in BACKEND_KINDS:
        entries = (it for it in pv.plugins().entries(kind) if it.plugin in ("core", *FIRST_PARTY))
        for entry in sorted(entries, key=lambda it: (it.plugin, it.record.name)):
            yield f"### {entry.record.name} ({kind}, from {entry.plugin})"
            yield entry.record.summary
            if options := pv.load_target(entry.record.target).option_table():
                rows = (
                    [f"`{it['name']}`", shown(it["default"]), it["description"]] for it in options
                )
                yield table(["Option", "Default", "Meaning"], rows)


def file_keys() -> Iterator[str]:
    for model in FILE_TABLES:
        yield f"### {model.__name__}"
        yield inspect.cleandoc(model.__doc__ or "")
        rows = []
        for name, field in model.model_fields.items():
            quantity = markers(model, Quantity).get(name)
            words = (
                re.findall(r"'(\w+)'", str(field.annotation))
                if "Literal" in str(field.annotation)[:16]
                else []
            )
            meaning = ". ".join(
                filter(None, [", ".join(f"`{it}`" for it in words), field.description])
            )
            default = "required" if field.is_required() else shown(field.default)
            if name != "source":
                rows.append([f"`{name}`", quantity.unit if quantity else "", default, meaning])
        yield table(["Key", "Unit", "Default", "Meaning"], rows)


def reference() -> str:
    """The whole page."""
    parts = [
        "# Reference",
        "Generated from the code by `python docs/make_reference.py`.",
        *("## Commands", *commands(main)),
        *("## Components", "Set a simulator's options with `-S`, an optimiser's with `-O`."),
        *components(),
        *("## Keys of device and problem files", *file_keys()),
        *python_names(FIRST_PARTY),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8", newline="\n")
