"""Strict pydantic models whose errors are one plain sentence."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pvopt_core.errors import PvoptError, did_you_mean


def plain_key(key: object) -> str:
    """A key as a model spells it, from one typed in any letter case or with hyphens."""
    return str(key).strip().lower().replace("-", "_")


class Model(BaseModel):
    """Refuses unknown keys, and reads known ones in any letter case."""

    model_config = ConfigDict(extra="forbid", defer_build=True, ser_json_inf_nan="strings")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        fields = cls.__pydantic_fields__
        if not isinstance(data, Mapping) or data.keys() <= fields.keys():
            return data
        known = {}
        for key, value in data.items():
            name = key if key in fields else plain_key(key)
            if name not in fields:
                hint = did_you_mean(name, fields) or f" Known: {', '.join(fields) or 'none'}."
                raise ValueError(f'unknown key "{key}".{hint}')
            if name in known:
                raise ValueError(f'"{name}" is given twice')
            known[name] = value
        return known

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        """Validate plain data, raising `PvoptError` with the place and cause of the first fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise PvoptError(_first_fault(error, data)) from None


class Frozen(Model):
    """A model that cannot change once it is validated."""

    model_config = ConfigDict(frozen=True)


def _first_fault(error: ValidationError, data: Any) -> str:
    fault = error.errors()[0]
    places: list[str] = []
    for step in fault["loc"]:
        if isinstance(step, int) and places:
            data = data[step] if isinstance(data, list | tuple) else None
            name = data.get("name") if isinstance(data, Mapping) else None
            places[-1] = places[-1].removesuffix("s") + (f' "{name}"' if name else f" {step + 1}")
        elif not str(step).startswith("<"):  # union tags are written <so>
            data = data.get(step) if isinstance(data, Mapping) else None
            places.append(str(step))
    if fault["type"] == "missing":
        return ": ".join(places) + " is missing."
    cause = fault["msg"].removeprefix("Value error, ")
    if cause.startswith("Input should"):
        wanted = cause.removeprefix("Input should").split(", unable")[0]
        return f"{': '.join(places)} is {repr(fault['input'])[:60]}, but should{wanted}."
    return ": ".join([*places, cause]) + ("" if cause.endswith((".", "?")) else ".")
