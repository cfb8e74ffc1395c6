"""Parameter paths: a name, such as `RbGeI3.thickness`, for every number in a device."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from pvopt_core.device.stack import Device
from pvopt_core.device.symbols import spelt_out
from pvopt_core.device.tree import Location, Parameter, walk
from pvopt_core.errors import PvoptError, did_you_mean


def parameters(device: Device) -> dict[str, Parameter]:
    """Every number of the device, by its path."""
    return {found.path: found for found in walk(device) if not isinstance(found.value, BaseModel)}


class Paths:
    """Looks up a device's parameters by path, shorthand or alias, in any letter case."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._owners: dict[str, Any] = {layer.name: layer for layer in device.layers}
        self._owners |= device.interfaces
        self._known = parameters(device)
        for name, owner in self._owners.items():
            if len(owner.defects) == 1 and f"{name}.defect1.density" in self._known:
                self._known[f"{name}.defect_density"] = self._known[f"{name}.defect1.density"]
        for name, alias in device.source.aliases.items():
            if name not in self._known and alias.path in self._known:
                self._known[name] = replace(
                    self._known[alias.path],
                    scale=alias.scale,
                    reciprocal=alias.reciprocal,
                    conflicts=alias.conflicts,
                    lapsed=alias.lapsed,
                )
        self._by_lower = {name.lower(): found for name, found in reversed(self._known.items())}

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __contains__(self, path: str) -> bool:
        return self.get(path) is not None

    def get(self, path: str) -> Parameter | None:
        """The parameter at `path`, or None."""
        path = path.strip()
        if path in self._known:
            return self._known[path]
        names = (name.lower() for name in (path, *self._interpretations(path)))
        return next((self._by_lower[name] for name in names if name in self._by_lower), None)

    def _interpretations(self, path: str) -> list[str]:
        """What a path with a symbol may mean. `CdTe.Et` is the level of CdTe's only defect."""
        owner_name, _, symbol = path.rpartition(".")
        owner = self._owner(owner_name)
        if owner is not None and len(owner.defects) == 1:
            return [*spelt_out(path), *spelt_out(f"{owner_name}.defect1.{symbol}")]
        return spelt_out(path)

    def _owner(self, name: str) -> Any:
        """The layer or interface called `name`, in any letter case; else None."""
        return next(
            (owner for own, owner in self._owners.items() if own.lower() == name.lower()), None
        )

    def _with_any_owner(self, name: str) -> list[str]:
        """The paths that `Eg`, `thickness` or `Eg of CdTe` could mean, with the owner put first."""
        owners = [*self._owners, "front", "back"]
        named = [owner for owner in owners if re.search(whole_word(owner), name, re.IGNORECASE)]
        if named:
            owners = [max(named, key=len)]
            name = re.sub(whole_word(owners[0]), "", name, flags=re.IGNORECASE)
        field = re.sub(r"\b(of|in|layer)\b|[()\[\].:]", " ", name).strip(" _-").replace(" ", "_")
        return [f"{owner}.{field}" for owner in owners if field and f"{owner}.{field}" in self]

    def __getitem__(self, path: str) -> Parameter:
        if (found := self.get(path)) is None:
            raise PvoptError(self._why_unknown(path.strip()))
        if found.lapsed:
            raise PvoptError(f'"{path}" and "{found.conflicts[0]}" cannot both be given.')
        return found

    def resembles(self, name: str) -> bool:
        """Whether `name` was probably meant as a path, so that ignoring it would hide a mistake."""
        if self._with_any_owner(name) or self._with_any_owner(re.sub(r"\s*[(\[].*", "", name)):
            return True
        lower = name.strip().lower()
        head, _, tail = lower.rpartition(".")
        fields = {known.rpartition(".")[2] for known in self._by_lower}
        if head and tail[:1].isalpha():
            owners = {known.partition(".")[0] for known in self._by_lower}
            return " " not in lower or tail in fields or head.partition(".")[0] in owners
        bare = re.sub(r"\s*[(\[].*", "", lower)  # without a unit in brackets
        return (bare in fields and len(bare) > 5) or bool(
            difflib.get_close_matches(bare, self._by_lower, n=1, cutoff=0.85)
        )

    def _why_unknown(self, path: str) -> str:
        if meant := self._with_any_owner(path):
            listed = " or ".join(f'"{name}"' for name in meant[:8])
            return f'no parameter "{path}". Name its layer too, as in {listed}.'
        path = next(iter(spelt_out(path)), path)
        owner_name, _, field = path.rpartition(".")
        owner = self._owner(owner_name)
        if field.lower() == "defect_density" and owner is not None:
            if not owner.defects:
                return f'"{path}": {owner_name} has no defect. Add one in the device file.'
            if len(owner.defects) > 1:
                return (
                    f'"{path}": {owner_name} has {len(owner.defects)} defects. '
                    f'Name one, as in "{owner_name}.defect1.density".'
                )
            path = f"{owner_name}.defect1.density"
        if parts := [name for name in self._known if name.lower().startswith(f"{path.lower()}.")]:
            return f'"{path}" is not a single number. Use {" or ".join(parts[:4])}.'
        if any(found.path.lower() == path.lower() for found in walk(self.device)):
            return f'"{path}" is a table. Change it in the device file.'
        return f'no parameter "{path}".{did_you_mean(path, self._known)}'


def whole_word(word: str) -> str:
    """A regular expression for `word` where no letter or digit adjoins it."""
    return rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"


def substituted(node: Any, values: Mapping[Location, Any]) -> Any:
    """A copy of a model with `values` put in at their locations, without validation."""
    if () in values:
        return values[()]
    changed: dict[Any, Any] = {}
    branches: dict[Any, dict[Location, Any]] = {}
    for location, value in values.items():
        if len(location) == 1:
            changed[location[0]] = value
        else:
            branches.setdefault(location[0], {})[location[1:]] = value
    is_model = isinstance(node, BaseModel)
    for key, inner in branches.items():
        if key not in changed:
            changed[key] = substituted(getattr(node, key) if is_model else node[key], inner)
    if is_model:
        return node.model_copy(update=changed)
    if isinstance(node, dict):
        return node | changed
    return tuple(changed.get(index, item) for index, item in enumerate(node))
