"""What makes a device impossible. The same checks serve one device and a batch of designs."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from pydantic import BaseModel

from pvopt_core.device.defects import Interface
from pvopt_core.device.grading import knots
from pvopt_core.device.layers import Layer
from pvopt_core.device.levels import BOLTZMANN, Bands, bands_at, bulk_level, interface_level
from pvopt_core.device.light import Light
from pvopt_core.device.tree import Parameter

Pick = Callable[[Any], float]
Check = tuple[Any, Callable[[Pick], str]]
"""Which designs pass, and a function that gives the error message for one design.

That function receives a `Pick`, which selects the design's value from an array.
"""

LEVEL_FIELDS = {
    *("band_gap", "electron_affinity", "cb_dos", "vb_dos", "composition", "band_gap_slope"),
    *("temperature", "energy", "min_wavelength", "max_wavelength"),
}
"""The fields that `joint_checks` depends on."""

_ROUNDING = 1e-9  # eV


class Stack(Protocol):
    """What the checks read of a device. `Device` runs them, so they cannot import it."""

    @property
    def temperature(self) -> float: ...
    @property
    def light(self) -> Light: ...
    @property
    def layers(self) -> tuple[Layer, ...]: ...
    @property
    def interfaces(self) -> dict[str, Interface]: ...


def range_checks(device: Stack, found: Iterable[Parameter]) -> Iterator[Check]:
    """Check that each parameter lies in its allowed range."""
    for parameter in found:
        value: Any = parameter.value
        if isinstance(value, BaseModel):
            table = np.asarray(value.value)  # type: ignore[attr-defined]
            value = table[np.argmin(parameter.quantity.allows(table))]
        if value is not None:

            def message(pick: Pick, parameter: Parameter = parameter, value: Any = value) -> str:
                return f"{place_of(device, parameter)} {parameter.quantity.complaint(pick(value))}"

            yield parameter.quantity.allows(value), message


def place_of(device: Stack, parameter: Parameter) -> str:
    """A parameter's name in a message."""
    kind, *rest = parameter.location
    if kind not in ("layers", "interfaces"):
        return parameter.path
    name = device.layers[rest[0]].name if isinstance(rest[0], int) else rest[0]
    return f'{str(kind)[:-1]} "{name}": {parameter.path[len(name) + 1 :]}'


def joint_checks(device: Stack) -> Iterator[Check]:
    """Check that every trap lies in a gap, and that some light passes the cut-offs."""

    def bands(layer: Layer, depth: float) -> Bands:
        return bands_at(layer, depth, device.temperature, BOLTZMANN * device.temperature)

    for layer in device.layers:
        for depth in knots(layer.composition, layer.band_gap):
            here = bands(layer, depth)
            closed = f'layer "{layer.name}": band_gap_slope closes the gap at this temperature'
            yield here.ec > here.ev, lambda _, closed=closed: closed  # type: ignore[misc]
            for number, defect in enumerate(layer.defects, 1):
                place = f'layer "{layer.name}": defect{number}'
                yield _inside(place, bulk_level(defect, here), here.ev, here.ec)
    pairs = zip(pairwise(device.layers), device.interfaces.items(), strict=True)
    for (first, second), (name, interface) in pairs:
        front, back = bands(first, 1.0), bands(second, 0.0)
        lowest, highest = np.minimum(front.ev, back.ev), np.maximum(front.ec, back.ec)
        for number, trap in enumerate(interface.defects, 1):
            place = f'interface "{name}": defect{number}'
            yield _inside(place, interface_level(trap, front, back), lowest, highest)
    shortest, longest = device.light.min_wavelength, device.light.max_wavelength
    if shortest is not None and longest is not None:
        yield shortest < longest, lambda _: "light.min_wavelength must be below max_wavelength"


def _inside(place: str, level: Any, ev: Any, ec: Any) -> Check:
    return (
        (level >= ev - _ROUNDING) & (level <= ec + _ROUNDING),
        lambda pick: (
            f"{place} lies {pick(level - ev):.4g} eV above the valence band, "
            f"outside the gap of {pick(ec - ev):.4g} eV"
        ),
    )


def first_fault(device: Stack, parameters: list[Parameter]) -> str:
    """Why one device, which has these parameters, is impossible; empty if it is not."""
    path, count = Counter(parameter.path for parameter in parameters).most_common(1)[0]
    if count > 1:
        return f'two parts have the same name, so "{path}" is ambiguous'
    for checks in (range_checks(device, parameters), joint_checks(device)):
        for passes, message in checks:
            if not passes:
                return message(float)
    return ""
