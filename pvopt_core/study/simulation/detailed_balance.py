"""Mark the designs that no cell with their band gap could match.

This needs no optics, so it serves for any simulator and for a given G(x). A simulator that knows
each design's own absorptance has a tighter limit, and says so with `checks_detailed_balance`.
"""

import numpy as np

from pvopt_core.device.batch import Batch
from pvopt_core.device.junctions import junctions, narrowest_gap
from pvopt_core.device.light import SpectralTable
from pvopt_core.device.sunlight import standard_spectrum, step_absorber
from pvopt_core.results import Results

_GAPS = np.arange(0.05, 5.0, 0.01)  # eV
_BAND_TAIL = 0.1  # eV below its gap, down to which a table may absorb strongly
_MARGIN = 1.02  # tables of one spectrum differ by about this much


def beyond_ideal_cell(batch: Batch, results: Results) -> dict[int, str]:
    """Why designs beat every ideal absorber with their narrowest gap or a wider one, by row."""
    device, count, incident_power = batch.view, len(batch), results["incident_power"]
    light, gap = device.light, narrowest_gap(device) + np.zeros(count)
    spectrum, advice = standard_spectrum(), ""
    if light.generation is None:
        tabulated = any(isinstance(layer.absorption, SpectralTable) for layer in device.layers)
        tail = _BAND_TAIL if tabulated else 0.0
        gap, spectrum = np.maximum(gap - tail, 0.05), light.spectrum or spectrum
    if light.generation is not None and light.total_power is not None:
        # The lamp is unknown. At best, every photon has just the gap's energy.
        most_jsc, most_power = incident_power / gap, incident_power
    else:
        if light.generation is not None:
            advice = ". If G(x) is not the sun's, state light.total_power"
        most_jsc = step_absorber(gap, spectrum, light.suns, device.temperature)[0]
        power = step_absorber(_GAPS[:, None], spectrum, light.suns, device.temperature)[1]
        best_above = np.broadcast_to(np.maximum.accumulate(power[::-1])[::-1], (len(_GAPS), count))
        most_power = best_above[np.searchsorted(_GAPS, gap, "right") - 1, np.arange(count)]
    bounds = [(results["jsc"], "Jsc", "mA/cm²", most_jsc)]
    if len(junctions(batch.device)) < 3:  # a tandem has two, and a reversed one between them
        most_pce = 100 * most_power / np.maximum(incident_power, 1e-300)
        bounds.append((results["pce"], "PCE", "%", most_pce))
    return {
        row: f"impossible: {name} is {values[row]:.4g} {unit}, but detailed balance "
        f"allows a gap of {gap[row]:.3g} eV at most {most[row]:.4g} {unit}{advice}"
        for values, name, unit, most in bounds
        for row in np.flatnonzero(values > _MARGIN * most + 1e-9).tolist()
    }
