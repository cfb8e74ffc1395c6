"""Refuse an absorption table that leaves out a part of the spectrum that matters."""

import numpy as np

import pvopt_core as pv
from pvopt_drift.conventions import Conventions
from pvopt_drift.optics.beams import media_of, sunlight
from pvopt_drift.optics.generation import CM

_MOST_UNCERTAIN = 0.02
"""Of the photons above the cell's narrowest gap."""
_GAP_UNCERTAINTY = 0.03  # eV: the uncertainty of a measured gap


def check_tables(device: pv.Device, conventions: Conventions) -> None:
    """Raise if a table ends while its layer still absorbs, or begins where it is transparent."""
    if device.light.generation or not conventions.tables_follow_gap:
        return
    laws = [law for layer in device.layers for law in (layer.absorption, layer.absorption_b)]
    if pv.SpectralTable not in map(type, laws):
        return
    media = media_of(device, conventions)
    sun, hc = sunlight(device.light, conventions), conventions.hc

    def photons(low: float, high: float) -> float:
        return float(np.diff(sun.moments_below(np.array([[low], [high]]))[0, :, 0])[0])

    narrowest = min(float(medium.gaps().min()) for medium in media)
    tolerated = _MOST_UNCERTAIN * photons(narrowest, 1e4)
    for layer, medium in zip(device.layers, media, strict=True):
        for table, gaps in medium.pure_materials():
            if not isinstance(table, pv.SpectralTable):
                continue
            gap, shift = float(np.min(gaps)), float(np.min(medium.gap_change(table, gaps)))
            first, last = (hc / table.wavelength[end] + shift for end in (0, -1))
            transmittance = np.exp(-np.array(table.value)[[0, -1]] * layer.thickness * CM)
            place = f'layer "{layer.name}": the absorption table {table.name}'.rstrip()
            if (
                photons(min(gap + _GAP_UNCERTAINTY, last), last) * (1 - transmittance[1])
                > tolerated
            ):
                raise pv.PvoptError(
                    f"{place} ends at {table.wavelength[-1]:.4g} nm, where α is still "
                    f"{table.value[-1]:.3g} cm⁻¹, well short of the gap at {hc / gap:.4g} nm. "
                    "Extend it to the gap, or end it with a zero."
                )
            if table.value[0] and photons(max(first, gap), 1e4) * transmittance[0] > 5 * tolerated:
                raise pv.PvoptError(
                    f"{place} begins at {table.wavelength[0]:.4g} nm, where the layer still lets "
                    f"{100 * transmittance[0]:.0f} % of the light through. Extend it to shorter "
                    "wavelengths."
                )
