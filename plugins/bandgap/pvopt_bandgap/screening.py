"""From a pattern of sites to ranked absorbers, and on to a simulated cell."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import pvopt_core as pv
from pvopt_bandgap.chemistry.candidates import Symbols, candidates
from pvopt_bandgap.prediction import Model, predict

_GAP_STEP = 1e-3  # eV
_WIDEST_USEFUL_GAP = 5.0  # eV: sunlight at the ground ends below this

log = logging.getLogger("pvopt")


def screen(
    pattern: str = "A2BB'X6",
    sites: Mapping[str, Symbols] | None = None,
    *,
    exclude: Symbols = (),
    tolerance: tuple[float, float] = (0.8, 1.1),
    model: Model = "default",
    device: Any = None,
    layer: str | None = None,
    simulator: Any = None,
) -> pd.DataFrame:
    """The charge-balanced compositions of a pattern, best first, with their predicted gaps.

    `sites` lists the elements of a site, as in `{"B'": "Bi,Sb"}`; B' falls back on B's list.
    `tolerance` bounds Goldschmidt's factor. Rows are ranked by `limit`, the detailed-balance PCE
    [%] averaged over the gap's interval; rows without a gap come last. With a `device` and a
    `layer`, each gap is put into that layer, and `pce`, `voc`, `jsc`, `ff`, `error` and
    `warning` are added.
    """
    if not tolerance[0] <= tolerance[1]:
        raise pv.PvoptError("the tolerance factor's range must go from low to high.")
    if (device is None) != (layer is None):
        raise pv.PvoptError("give a device and its absorber layer together (--device, --layer).")
    if device is not None:
        device = pv.load_device(device)
        pv.Paths(device)[f"{layer}.band_gap"]  # refuses a wrong layer before any work
    balanced = candidates(pattern, sites or {}, exclude)
    kept = balanced[balanced["tolerance_factor"].between(*tolerance)].reset_index(drop=True)
    message = "%d compositions balance their charges; %d have a tolerance factor of %g to %g."
    log.info(message, len(balanced), len(kept), *tolerance)
    predicted = predict(kept["sites"], model).drop(columns="formula")
    found = predicted.join(kept.drop(columns="sites"))
    found["limit"] = mean_limit(found["low"].to_numpy(), found["high"].to_numpy())
    # A metal's interval reaches upwards only, to gaps that it is unlikely to have.
    found.loc[found["band_gap"] == 0, "limit"] = 0.0
    if outside := int(found["band_gap"].isna().sum()):
        log.info("%d are outside the model's domain, and come last, without a gap.", outside)
    found = found.sort_values("limit", ascending=False, kind="stable", ignore_index=True)
    first = ["formula", "charges", "tolerance_factor", "band_gap", "low", "high", "limit"]
    found = found[[*first, "model", "kind", "sites", "note"]]
    return found if device is None else _simulated(found, device, str(layer), simulator)


def mean_limit(low: pv.Floats, high: pv.Floats) -> pv.Floats:
    """The Shockley-Queisser PCE [%], averaged over gaps from `low` to `high` [eV]."""
    edges = np.arange(0, _WIDEST_USEFUL_GAP, _GAP_STEP)
    area = np.cumsum([0, *pv.shockley_queisser(edges[:-1] + _GAP_STEP / 2)]) * _GAP_STEP
    high = np.maximum(high, low + _GAP_STEP)
    return (np.interp(high, edges, area) - np.interp(low, edges, area)) / (high - low)


def _simulated(found: pd.DataFrame, device: pv.Device, layer: str, simulator: Any) -> pd.DataFrame:
    pv.toolkit.bench_for(simulator, device, [f"{layer}.band_gap"]).refuse_unsearchable()
    log.warning(
        "Only the band gap of %s was changed. Its affinity, permittivity, mobilities, defects "
        "and absorption strength are still those of the device, not of each composition.",
        layer,
    )
    gaps = np.unique(found.loc[found["band_gap"] > 0, "band_gap"])
    cells = pd.DataFrame(index=gaps, columns=list(pv.FIGURES), dtype=float)
    cells = cells.assign(error="", warning="")
    if gaps.size:
        results = pv.simulate_designs(device, {f"{layer}.band_gap": gaps}, simulator=simulator)
        cells = pd.DataFrame(results).set_index(gaps).drop(columns=f"{layer}.band_gap")
    joined = found.join(cells, on="band_gap")
    return joined.assign(
        error=joined["error"].fillna("").where(found["band_gap"] > 0, "has no gap"),
        warning=joined["warning"].fillna(""),
    )
