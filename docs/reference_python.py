"""The reference's section on Python names, grouped by who needs them."""

import importlib
import inspect
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

NOTES = tomllib.loads(Path(__file__).with_name("reference_names.toml").read_text("utf-8"))
UNEXPLAINED = "(not explained)"
AUTHOR_MODULES = ("analysis", "toolkit", "testing")
AUTHOR_PLUGINS = ("drift", "trees")


def table(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = ([str(cell).replace("|", "\\|").replace("\n", " ") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def is_function(item: Any) -> bool:
    return callable(item) and inspect.isfunction(inspect.unwrap(item))


def is_described(item: Any) -> bool:
    return is_function(item) or inspect.isclass(item)


def public(package: str) -> dict[str, Any]:
    """A package's public functions and classes, by name."""
    module = importlib.import_module(package)
    checks = [name for name in vars(module) if name.startswith("check_")]
    names = sorted(getattr(module, "__all__", checks), key=lambda name: (name.lower(), name))
    items = {name: getattr(module, name) for name in names}
    return {name: item for name, item in items.items() if is_described(item)}


def summary(item: Any) -> str:
    return inspect.cleandoc(item.__doc__ or "").split("\n\n")[0]


def name_table(items: dict[str, Any]) -> Iterator[str]:
    rows = []
    for name, item in items.items():
        if is_function(item):
            name += f"({', '.join(inspect.signature(item).parameters)})"
        rows.append([f"`{name}`", summary(item)])
    if rows:
        yield table(["Name", "Summary"], rows)


def function_table(package: str, functions: dict[str, Any]) -> str:
    """Each function with its own parameters. The common ones are explained once, above."""
    rows = []
    for name, function in functions.items():
        own = NOTES.get(package, {}).get(name, {})
        parameters = inspect.signature(function).parameters
        listed = ", ".join(map(shown, parameters.values()))
        meanings = [
            f"`{key}`: {own.get(key, UNEXPLAINED)}."
            for key in parameters
            if key in own or key not in NOTES["common"]
        ]
        rows.append([f"`{name}({listed})`", "<br>".join([summary(function), *meanings])])
    return table(["Function", "What it does, and its own parameters"], rows)


def shown(parameter: inspect.Parameter) -> str:
    default = parameter.default
    default = default.as_posix() if isinstance(default, Path) else default
    return str(parameter.replace(annotation=parameter.empty, default=default))


def for_users(package: str, items: dict[str, Any]) -> Iterator[str]:
    functions = {name: item for name, item in items.items() if is_function(item)}
    if functions:
        yield f"### {package}"
        yield function_table(package, functions)
        yield from name_table({name: item for name, item in items.items() if name not in functions})


def python_names(plugins: list[str]) -> Iterator[str]:
    """The three sections. `help()` has the whole of each description."""
    core = public("pvopt_core")
    users = {name: core.pop(name) for name in list(core) if name in NOTES["users"].split()}
    model = {
        name: core.pop(name)
        for name, item in list(core.items())
        if item.__module__.startswith("pvopt_core.device") and name != "Batch"
    }
    yield "## Python for users"
    yield "`help()` on any name gives its whole description. These parameters are common:"
    yield table(
        ["Parameter", "Meaning"], ([f"`{key}`", text] for key, text in NOTES["common"].items())
    )
    yield from for_users("pvopt_core", users)
    for package in (f"pvopt_{name}" for name in plugins if name not in AUTHOR_PLUGINS):
        yield from for_users(package, public(package))
    yield "## The device model in Python"
    yield from name_table(model)
    yield "## Python for plugin authors"
    others = [
        *(f"pvopt_core.{name}" for name in AUTHOR_MODULES),
        *(f"pvopt_{name}" for name in AUTHOR_PLUGINS),
    ]
    for package, items in ({"pvopt_core": core} | {name: public(name) for name in others}).items():
        yield f"### {package}"
        yield from name_table(items)
