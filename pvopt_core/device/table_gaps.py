"""Record the gap at which an absorption table is valid, so that it can shift with the gap."""

from collections.abc import Iterable

import numpy as np

from pvopt_core.device.grading import Graded, Mix, knots, value_at
from pvopt_core.device.layers import Layer
from pvopt_core.device.light import SpectralTable
from pvopt_core.device.paths import Location, Parameter
from pvopt_core.device.stack import Device

_ROUNDING = 1e-9  # eV


def moves_gap(layer: Layer, field: object) -> bool:
    """Whether a field of a layer changes its gap at 300 K."""
    return field == "band_gap" or (field == "composition" and isinstance(layer.band_gap, Mix))


def _shifts_tables(layer: Layer, field: object) -> bool:
    # An alloy's spectrum is made from its two pure materials', which composition does not change.
    return moves_gap(layer, field) and (field == "band_gap" or layer.absorption_b is None)


def moves_tabulated_gap(device: Device, parameter: Parameter) -> bool:
    """Whether a parameter changes the gap of a material whose absorption is a table."""
    return bool(table_gaps(device, [parameter.location]))


def table_gap(layer: Layer, field: str) -> Graded:
    """The gap [eV] at which the table in `absorption` or `absorption_b` holds.

    Unless the table states it, that is its pure material's gap, or the layer's narrowest.
    """
    stated: Graded | None = getattr(layer, field).band_gap
    gap, y = layer.band_gap if stated is None else stated, layer.composition
    if isinstance(gap, Mix) and layer.absorption_b is not None:
        return gap.a if field == "absorption" else gap.b
    if stated is not None and not isinstance(stated, Mix):
        return stated
    return min(float(value_at(gap, depth, y)) for depth in knots(gap, y))


def all_table_gaps(device: Device) -> dict[Location, Graded]:
    """The gap at which each absorption table of the device holds."""
    return table_gaps(
        device, [("layers", index, "band_gap") for index in range(len(device.layers))]
    )


def differs_from_table_gap(layer: Layer, field: str) -> bool:
    """Whether a layer's gap differs from the one at which the table in `field` holds."""
    stated = getattr(layer, field).band_gap
    if stated is None:
        return False
    y = layer.composition
    if layer.absorption_b is not None and any(
        isinstance(gap, Mix) for gap in (stated, layer.band_gap)
    ):
        y = 0.0 if field == "absorption" else 1.0  # each table is that of a pure material
    return not all(
        np.all(np.abs(value_at(stated, depth, y) - value_at(layer.band_gap, depth, y)) < _ROUNDING)
        for depth in knots(stated, layer.band_gap, y)
    )


def table_gaps(device: Device, changing: Iterable[Location]) -> dict[Location, Graded]:
    """The gap of each absorption table that changes at these locations would shift."""
    found: dict[Location, Graded] = {}
    for location in changing:
        if location[0] != "layers" or len(location) <= 2:
            continue
        layer = device.layers[int(location[1])]
        for field in ("absorption", "absorption_b"):
            if isinstance(getattr(layer, field), SpectralTable) and _shifts_tables(
                layer, location[2]
            ):
                found[(*location[:2], field, "band_gap")] = table_gap(layer, field)
    return found
