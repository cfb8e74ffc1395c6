"""The device: a stack of layers between two contacts, under light."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from pvopt_core.device.checks import first_fault
from pvopt_core.device.defects import Interface
from pvopt_core.device.layers import Contact, Layer
from pvopt_core.device.light import Light
from pvopt_core.device.markers import Label
from pvopt_core.device.quantities import Number, Quantity
from pvopt_core.device.tree import walk
from pvopt_core.errors import did_you_mean
from pvopt_core.schema import Frozen

MAX_LAYERS = 64
RESERVED_NAMES = ("front", "back", "light")


@dataclass(frozen=True)
class Alias:
    """Another name for a parameter, whose value is `scale × given`, or `scale / given`."""

    path: str
    scale: float = 1.0
    reciprocal: bool = False
    conflicts: tuple[str, ...] = ()
    """Paths that `scale` depends on, which therefore cannot change together with this name."""
    lapsed: bool = False
    """Whether one of those has changed already."""


@dataclass(frozen=True)
class Source:
    """Extra information from the device's file. It is ignored when devices are compared."""

    aliases: dict[str, Alias] = field(default_factory=dict, compare=False)
    labels: dict[str, str] = field(default_factory=dict, compare=False)
    """Each layer's place in its file, such as "layer2", by layer name."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What the user should be told about how the file was read."""


class Device(Frozen):
    """A solar cell. Layers are listed from the front, the side that is normally lit."""

    name: str = Field("cell", max_length=500)
    description: Annotated[str, Label()] = Field(
        "", description="What the cell is, and where its values come from"
    )
    temperature: Annotated[Number, Quantity("K", 20, 1000, positive=True)] = 300.0
    series_resistance: Annotated[Number, Quantity("Ω cm²", 0)] = 0.0
    shunt_resistance: Annotated[Number | None, Quantity("Ω cm²", positive=True)] = Field(
        None, description="By default there is no shunt"
    )
    light: Light = Light()
    front: Contact = Contact()
    back: Contact = Contact()
    layers: tuple[Layer, ...] = Field(min_length=1, max_length=MAX_LAYERS)
    interfaces: dict[str, Interface] = Field(
        default_factory=dict,
        description='By "A/B", front layer first. Once validated it lists all of them, in order',
    )
    source: Source = Field(default_factory=Source, repr=False)

    @model_validator(mode="after")
    def _is_a_cell(self) -> Self:
        taken = set(RESERVED_NAMES)
        for layer in self.layers:
            if layer.name.lower() in taken:
                raise ValueError(f'the layer name "{layer.name}" is reserved or used twice')
            taken.add(layer.name.lower())
        names = [f"{front.name}/{back.name}" for front, back in pairwise(self.layers)]
        if len(taken | {name.lower() for name in names}) < len(taken) + len(names):
            raise ValueError('a layer name with "/" could be taken for an interface: rename it')
        for name in self.interfaces.keys() - set(names):
            hint = did_you_mean(name, names)
            raise ValueError(f'interface "{name}" does not join two neighbouring layers.{hint}')
        complete = {name: self.interfaces.get(name, Interface()) for name in names}
        object.__setattr__(self, "interfaces", complete)
        if fault := first_fault(self, list(walk(self))):
            raise ValueError(fault)
        return self

    @property
    def labels(self) -> dict[str, str]:
        """What results call each layer and interface, by its name."""
        joins = zip(self.interfaces, pairwise(self.layers), strict=True)
        return {layer.name: layer.label for layer in self.layers} | {
            name: f"{front.label}/{back.label}" for name, (front, back) in joins
        }

    def layer(self, name: str) -> Layer:
        """The layer called `name`."""
        return {layer.name: layer for layer in self.layers}[name]
