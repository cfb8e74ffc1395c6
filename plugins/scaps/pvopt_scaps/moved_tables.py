"""Absorption tables in a layer whose gap has changed. `drift` moves them, and SCAPS does not."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import PureWindowsPath

import numpy as np

import pvopt_core as pv
from pvopt_drift.conventions import Conventions
from pvopt_drift.optics.absorption import Medium
from pvopt_drift.optics.beams import media_of

_FIELDS = ("absorption", "absorption_b")
_DRIFT = Conventions()
_LEAST_SHIFT = 1e-9  # eV
_LEAST_ENERGY = 0.01  # eV
_WIDEST_STEP = 0.01  # in ln λ: a shift in energy bends the straight line between two rows


def as_in_drift(device: pv.Device) -> pv.Device:
    """The device with each table moved to its layer's gap, unless the shift varies with depth."""

    def moved(table: pv.SpectralTable, shift: pv.Floats) -> pv.SpectralTable:
        return table if np.ptp(shift) > _LEAST_SHIFT else _shifted(table, float(shift.mean()))

    return _with_tables(device, moved)


def as_in_scaps(device: pv.Device) -> pv.Device:
    """The device with each table taken to hold at its layer's gap."""
    return _with_tables(device, lambda table, _: table.model_copy(update={"band_gap": None}))


def shifted_layers(device: pv.Device) -> list[str]:
    """The labels of the layers whose gap differs from that of their absorption table."""
    return list(dict.fromkeys(device.layers[index].label for index, _, _ in _shifts(device)))


def _shifts(device: pv.Device) -> Iterator[tuple[int, str, pv.Floats]]:
    """Each displaced table's layer and field, with its shift [eV] at several depths."""
    for index, medium in enumerate(media_of(device, _DRIFT)):
        for field, (law, gap) in zip(_FIELDS, medium.pure_materials(), strict=False):
            shift = np.ravel(medium.gap_change(law, gap))
            if np.abs(shift).max() > _LEAST_SHIFT:
                yield index, field, shift


def _with_tables(
    device: pv.Device, change: Callable[[pv.SpectralTable, pv.Floats], pv.SpectralTable]
) -> pv.Device:
    layers = list(device.layers)
    for index, field, shift in _shifts(device):
        table = change(getattr(layers[index], field), shift)
        layers[index] = layers[index].model_copy(update={field: table})
    return device.model_copy(update={"layers": tuple(layers)})


def _shifted(table: pv.SpectralTable, shift: float) -> pv.SpectralTable:
    """α(E) = α_table(E − shift), with `shift` in eV."""
    steps = [
        np.geomspace(short, long, math.ceil(math.log(long / short) / _WIDEST_STEP) + 1)
        for short, long in pairwise(table.wavelength)
    ]
    wavelength = np.unique(np.concatenate(steps))
    unmoved = Medium(1.0, 0.0, 0.0, table, None, tables_follow_gap=False)
    alpha = unmoved.alphas(_DRIFT.hc / wavelength, _DRIFT.hc).ravel()
    alpha[np.isin(wavelength, table.wavelength)] = table.value  # so that a zero stays exact
    energy = _DRIFT.hc / wavelength + shift
    kept = energy > _LEAST_ENERGY
    return pv.SpectralTable.parse(
        {
            "name": f"{PureWindowsPath(table.name).stem or 'absorption'} {shift:+.4g} eV.abs",
            "wavelength": (_DRIFT.hc / energy[kept]).tolist(),
            "value": alpha[kept].tolist(),
        }
    )
