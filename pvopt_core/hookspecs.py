"""The hooks of the `pvopt` entry-point group, and the small records that they return.

A plugin's entry-point module is imported by every command, so it must import nothing heavy.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pluggy

if TYPE_CHECKING:
    from pvopt_core.device.materials import Material, Metal

hookspec = pluggy.HookspecMarker("pvopt")
hookimpl = pluggy.HookimplMarker("pvopt")

Content = Literal["device", "material", "spectrum", "absorption", "generation", "table"]


@dataclass(frozen=True)
class Component:
    """A named thing whose `target`, `"module:attribute"`, is imported only when it is used."""

    name: str
    summary: str
    target: str
    default: bool = False
    """Whether it is used when the user names none of its kind. The first such component is used."""
    stand_in: str | None = None
    """For a simulator that starts programs: the one that checks and draws stored results for it."""


@dataclass(frozen=True)
class Supplier:
    """The plugin that supplies a component which may not be installed."""

    name: str
    """The component's name or, if it ends in a hyphen, the start of several."""
    kind: str
    plugin: str


@dataclass(frozen=True)
class Format:
    """A file type. `name` is its suffix, such as `.def`.

    `reader(path)` returns a `Device`, `Material`, `Spectrum`, `SpectralTable`, `GenerationTable` or
    `Table`, as `content` says. `writer(device, path, overwrite)` writes a device.
    """

    name: str
    summary: str
    content: Content
    reader: str
    writer: str | None = None
    marker: str = ""
    """Text in the first lines of such a table. A CSV file or a sheet that has it is offered to
    `reader` with tabs between its cells, and is read as a plain table if that returns None."""
    features: tuple[str, ...] = ()
    """The device features that `writer` can write beyond format 1. Any other is refused."""


@dataclass(frozen=True)
class Preset:
    """A built-in device or problem: a TOML file."""

    name: str
    summary: str
    content: Literal["device", "problem"]
    path: Path
    default: bool = False
    """Whether it is used when the user names no device or problem."""


class Hooks:
    """Each hook is called once, the first time that something of its kind is wanted."""

    @hookspec
    def pvopt_simulators(self) -> Iterable[Component]:
        """Backends that are a `Simulator` or an `Emulator`, for `--simulator`."""
        return ()

    @hookspec
    def pvopt_optimizers(self) -> Iterable[Component]:
        """Backends that are an `Optimizer`, for `--optimizer`."""
        return ()

    @hookspec
    def pvopt_surrogates(self) -> Iterable[Component]:
        """Backends that are a `Surrogate`, for `--model`."""
        return ()

    @hookspec
    def pvopt_agents(self) -> Iterable[Component]:
        """Backends that are an `Agent`."""
        return ()

    @hookspec
    def pvopt_featurizers(self) -> Iterable[Component]:
        """Backends that are a `Featurizer`."""
        return ()

    @hookspec
    def pvopt_analyses(self) -> Iterable[Component]:
        """Backends that are an `Analysis`, for `simulate`, `sweep`, `plot`, `report` and `fit`."""
        return ()

    @hookspec
    def pvopt_executors(self) -> Iterable[Component]:
        """Functions `(address)` that return a context manager which yields a `Cluster`.

        `--scheduler ADDRESS` uses the one named by the address's scheme, or else the default.
        """
        return ()

    @hookspec
    def pvopt_commands(self) -> Iterable[Component]:
        """Click commands to add to `pvopt`."""
        return ()

    @hookspec
    def pvopt_figures(self) -> Iterable[Component]:
        """Functions `(path)` that return matplotlib figures by name, for `plot` and `report`.

        A function returns an empty dict for a path that is not its plugin's.
        """
        return ()

    @hookspec
    def pvopt_formats(self) -> Iterable[Format]:
        """File types, looked up by suffix when a file is read or written."""
        return ()

    @hookspec
    def pvopt_presets(self) -> Iterable[Preset]:
        """Built-in devices and problems."""
        return ()

    @hookspec
    def pvopt_materials(self) -> Iterable["Material"]:
        """Materials, for `material = "..."`. It may read data files when called."""
        return ()

    @hookspec
    def pvopt_metals(self) -> Iterable["Metal"]:
        """Contact metals, for `metal = "..."`."""
        return ()

    @hookspec
    def pvopt_suppliers(self) -> Iterable[Supplier]:
        """Where components come from, so that an error can say what to install."""
        return ()
