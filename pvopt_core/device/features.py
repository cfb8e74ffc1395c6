"""The features that a device uses: the fields and values that format 1 did not have.

A simulator or writer that does not know a field would ignore it and give a wrong result. So each
one declares the features that it supports, and the others are refused.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel

from pvopt_core.device import defects, grading, layers, light
from pvopt_core.device.markers import Feature, Label
from pvopt_core.device.stack import Device
from pvopt_core.device.table_gaps import differs_from_table_gap
from pvopt_core.device.tree import Entry, default_of, entries, markers, members
from pvopt_core.errors import PvoptError

# These two tables describe format 1, so never add to them.
_FIRST_FIELDS: dict[type, str] = {
    Device: "name description temperature series_resistance shunt_resistance light front back "
    "layers interfaces source",
    layers.Layer: "name thickness band_gap electron_affinity permittivity cb_dos vb_dos "
    "electron_mobility hole_mobility donor_density acceptor_density electron_thermal_velocity "
    "hole_thermal_velocity radiative electron_auger hole_auger band_gap_slope mobility_exponent "
    "composition absorption absorption_b defects",
    layers.Contact: "work_function flat_band_counts_defects electron_velocity hole_velocity "
    "reflectance",
    defects.Trap: "kind energy distribution width window levels",
    defects.Defect: "density reference electron_cross_section hole_cross_section",
    defects.InterfaceDefect: "density reference electron_cross_section hole_cross_section "
    "back_electron_cross_section back_hole_cross_section",
    defects.Interface: "defects",
    grading.Mix: "a b",
    grading.Ramp: "front back",
    grading.DepthTable: "depth value",
    light.Light: "spectrum intensity neutral_density min_wavelength max_wavelength side "
    "internal_reflectance generation",
    light.Spectrum: "name wavelength power",
    light.SpectralTable: "name wavelength value",
    light.SqrtAbsorption: "alpha0 beta0",
    light.RectangularGeneration: "shape total centre width decay",
    light.ExponentialGeneration: "shape total alpha",
    light.GenerationTable: "shape name position rate",
}
_FIRST_CHOICES = {
    "kind": "neutral donor acceptor",
    "distribution": "single uniform gaussian cb_tail vb_tail",
    "reference": "above_ev above_ei below_ec above_highest_ev below_lowest_ec above_midgap "
    "above_front_ev above_back_ev above_front_ei above_back_ei",
    "side": "front back",
}


@cache
def _first_fields(model: type) -> frozenset[str]:
    return frozenset(name for base in model.__mro__ for name in _FIRST_FIELDS.get(base, "").split())


def _place(device: Device, entry: Entry) -> str:
    """The field names that lead to an entry, without indices and keys, as in `layers.ions`."""
    node: Any = device
    names = []
    for step in entry.location:
        if isinstance(node, BaseModel):
            names.append(str(step))
            node = getattr(node, str(step))
        else:
            node = node[step]
    return ".".join(names)


def _is_in_use(device: Device, entry: Entry) -> bool:
    """Whether a field that format 1 lacked has a value that could change a result."""
    model = type(entry.owner)
    field = model.model_fields[entry.name]
    if entry.name in markers(model, Label):
        return False
    if field.is_required():  # in a new model, the field that holds the model is the feature
        return bool(_first_fields(model))
    match entry.location:
        case ("layers", int(index), "absorption" | "absorption_b" as table, "band_gap"):
            return differs_from_table_gap(device.layers[index], str(table))
    default = default_of(field)
    if isinstance(entry.value, BaseModel) and type(entry.value) is type(default):
        return _differs(entry.value, default)
    return bool(np.any(entry.value != default))


def _differs(model: BaseModel, default: BaseModel) -> bool:
    """Like `!=`, but the model may hold the arrays of a batch."""
    pairs = zip(entries(model), entries(default), strict=False)
    return any(
        type(own.value) is not type(other.value)
        or (not isinstance(own.value, BaseModel) and own.value != other.value)
        for own, other in pairs
    )


def _new_values(entry: Entry) -> Iterator[str]:
    """The choices and model types in a field of format 1 that were added after that format."""
    value = entry.value
    if entry.name in _FIRST_CHOICES and value not in _FIRST_CHOICES[entry.name].split():
        yield value
    for model in [value] if isinstance(value, BaseModel) else members(value).values():
        if not _first_fields(type(model)):
            yield type(model).__name__


@cache
def _fields_to_check(model: type[BaseModel]) -> tuple[str, ...]:
    """The fields that format 1 lacked, and those whose choices may have grown."""
    first, labels = _first_fields(model), markers(model, Label)
    names = (name for name in model.model_fields if name not in labels)
    return tuple(name for name in names if name not in first or name in _FIRST_CHOICES)


def _has_only_first_format(model: BaseModel) -> bool:
    """A quick test that most devices pass, since every simulation asks for their features."""
    kind, values = type(model), vars(model)
    if not _first_fields(kind):
        return False
    for name in _fields_to_check(kind):
        value = values[name]
        if name in _FIRST_CHOICES:
            if not (isinstance(value, str) and value in _FIRST_CHOICES[name].split()):
                return False
        elif value is not None or kind.__pydantic_fields__[name].default is not None:
            return False
    for value in values.values():
        if value is not None and type(value) not in (float, str, int, bool):
            inner = [value] if isinstance(value, BaseModel) else members(value).values()
            if not all(map(_has_only_first_format, inner)):
                return False
    return True


def features_of(device: Device) -> dict[str, str]:
    """Each feature that a device or a batch's view uses, with the path of its first use."""
    found: dict[str, str] = {}
    for entry in () if _has_only_first_format(device) else entries(device):
        model = type(entry.owner)
        if entry.name in _first_fields(model):
            for value in _new_values(entry):
                found.setdefault(f"{_place(device, entry)}={value}", entry.path)
        elif _is_in_use(device, entry):
            named = markers(model, Feature).get(entry.name)
            found.setdefault(named.name if named else _place(device, entry), entry.path)
    return found


def refuse_features(device: Device, supported: Collection[str], who: str) -> None:
    """Raise for the first feature of the device that is not among those that `who` supports."""
    for feature, path in features_of(device).items():
        if feature in supported:
            continue
        use = "" if path == feature else f' in "{path}"'
        if feature == light.TABLE_GAP:
            use += ": the layer's gap differs from the one at which its absorption table holds"
        raise PvoptError(
            f'{who} does not support the feature "{feature}", which this device uses{use}.'
        )
