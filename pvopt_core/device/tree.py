"""Walk the nested models of a device by their types, so that a new field needs no code here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from pvopt_core.device.grading import DepthTable, Mix, Ramp
from pvopt_core.device.light import SpectralTable
from pvopt_core.device.markers import Label
from pvopt_core.device.quantities import Quantity

Marker = TypeVar("Marker")
Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Parameter:
    """One number in a device. `value` is None where the device leaves it to a default rule."""

    path: str
    location: Location
    """The attribute names, indices and keys that lead to it from the device."""
    quantity: Quantity
    value: Any
    scale: float = 1.0
    reciprocal: bool = False
    conflicts: tuple[str, ...] = ()
    lapsed: bool = False

    @property
    def unit(self) -> str:
        """The unit of values given under this name; unknown for an alias that converts them."""
        return self.quantity.unit if self.scale == 1 and not self.reciprocal else ""

    def native(self, given: Any) -> Any:
        """The device's own value for one given under this name, which may be an alias."""
        if self.reciprocal:
            return self.scale / np.maximum(np.abs(given), 1e-30) * np.where(given < 0, -1, 1)
        return self.scale * given

    def slope(self, given: Any) -> Any:
        """d(native)/d(given)."""
        return (
            -(self.native(given) ** 2) / self.scale if self.reciprocal else self.scale + 0 * given
        )

    @property
    def given(self) -> float | None:
        """The present value as it would be given under this name."""
        if self.value is None:
            return None
        return float(self.scale / self.value if self.reciprocal else self.value / self.scale)


class Entry(NamedTuple):
    """One field of one model in a device."""

    owner: BaseModel
    name: str
    value: Any
    path: str
    location: Location


@cache
def markers(model: type[BaseModel], kind: type[Marker]) -> dict[str, Marker]:
    """The fields of a model that are annotated with a marker of this kind, such as `Quantity`."""
    fields = model.model_fields.items()
    return {
        name: annotation
        for name, field in fields
        for annotation in field.metadata
        if isinstance(annotation, kind)
    }


def default_of(field: FieldInfo) -> Any:
    """A field's default value."""
    return field.get_default(call_default_factory=True)


def members(value: Any) -> dict[Any, BaseModel]:
    """The models in a tuple or a dict, by index or key; none for any other value."""
    if isinstance(value, dict):
        return {key: member for key, member in value.items() if isinstance(member, BaseModel)}
    holds_models = isinstance(value, tuple) and value and isinstance(value[0], BaseModel)
    return dict(enumerate(value)) if holds_models else {}


def _member_name(field: str, key: int | str, member: Any) -> str:
    """A member's key, or else its `name` if that is required, or else a name such as `defect1`."""
    if isinstance(key, str):
        return key
    name = type(member).model_fields.get("name")
    return member.name if name and name.is_required() else f"{field.removesuffix('s')}{key + 1}"


def entries(model: BaseModel, prefix: str = "", at: Location = ()) -> Iterator[Entry]:
    """Every field of `model`, each followed by the fields of the models that it holds."""
    for name in type(model).model_fields:
        value, here = getattr(model, name), (*at, name)
        yield Entry(model, name, value, prefix + name, here)
        if isinstance(value, tuple | dict):
            for key, member in members(value).items():
                own_prefix = f"{prefix}{_member_name(name, key, member)}."
                yield from entries(member, own_prefix, (*here, key))
        elif isinstance(value, BaseModel):
            yield from entries(value, f"{prefix}{name}.", here)


def walk(model: BaseModel) -> Iterator[Parameter]:
    """Every field under `model` that has a unit. A tabulated one has its table as `value`."""
    for owner, name, value, path, location in entries(model):
        if (quantity := markers(type(owner), Quantity).get(name)) is None:
            continue
        if not isinstance(value, BaseModel) or isinstance(value, DepthTable | SpectralTable):
            yield Parameter(path, location, quantity, value)
        elif isinstance(value, Mix | Ramp):
            for end, number in value:
                yield Parameter(f"{path}.{end}", (*location, end), quantity, number)


def labels(model: BaseModel) -> list[Entry]:
    """Every field under `model` that is marked as changing no result."""
    return [entry for entry in entries(model) if entry.name in markers(type(entry.owner), Label)]
