"""Write a device as TOML, with each value's unit and meaning beside it."""

import re
from collections.abc import Iterator

import tomli_w
from pydantic import BaseModel

from pvopt_core.device.markers import Label
from pvopt_core.device.quantities import Quantity
from pvopt_core.device.stack import Device, Source
from pvopt_core.device.tree import default_of, markers, members
from pvopt_core.files.upgrades import FORMAT

_COMMENT_COLUMN = 34


def toml_key(name: str) -> str:
    """`name` as a TOML key, quoted if it must be."""
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def toml_number(value: float) -> str:
    """The shortest exact spelling of a number, with an exponent if it is large."""
    short = re.sub(r"e\+?(-?)0?", r"e\1", f"{value:g}")
    return short if float(short) == value else repr(value)


def device_toml(device: Device, *, show_unset: bool = False) -> str:
    """The device's file. With `show_unset`, optional fields appear as comments to fill in."""
    return "\n".join([f"format = {FORMAT}", *_table(device, "", show_unset)]) + "\n"


def _table(model: BaseModel, prefix: str, show_unset: bool) -> Iterator[str]:
    # Defaults are written out, so that a stored device does not depend on a later release's.
    sections: list[tuple[str, str, BaseModel]] = []
    for name, field in type(model).model_fields.items():
        value, key = getattr(model, name), prefix + name
        is_empty = isinstance(value, tuple | dict) and not value
        if isinstance(value, Source) or (is_empty and value == default_of(field)):
            continue
        if isinstance(value, BaseModel):
            sections.append((f"[{key}]", key, value))
        elif members(value) and isinstance(value, tuple):
            sections += [(f"[[{key}]]", key, submodel) for submodel in value]
        elif members(value):
            keys = {f"{key}.{toml_key(own)}": submodel for own, submodel in value.items()}
            sections += [(f"[{path}]", path, submodel) for path, submodel in keys.items()]
        elif value is not None or (show_unset and name not in markers(type(model), Label)):
            quantity = markers(type(model), Quantity).get(name)
            remarks = [quantity and quantity.unit, show_unset and field.description]
            comment = ". ".join(remark for remark in remarks if remark)
            line = _assignment(name, value)
            yield f"{line:<{_COMMENT_COLUMN}} # {comment}" if comment else line
    for header, key, submodel in sections:
        yield from ("", header, *_table(submodel, f"{key}.", show_unset))


def _assignment(name: str, value: object) -> str:
    if value is None:
        return f"# {name} ="
    if isinstance(value, float):
        return f"{name} = {toml_number(value)}"
    return tomli_w.dumps({name: value}).rstrip()
