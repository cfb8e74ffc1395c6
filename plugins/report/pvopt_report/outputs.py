"""Which of a study's outputs are shown."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import pvopt_core as pv

_ON_REQUEST = {"vmp": "V", "jmp": "mA/cm²", "incident_power": "mW/cm²"}


def output_units(record: Mapping[str, Any] | None) -> dict[str, str]:
    """The unit of each output that a table may have, besides the four figures."""
    return _ON_REQUEST | (record or {}).get("outputs", {}) | (record or {}).get("scalars", {})


def shown_outputs(known: Mapping[str, Any], requested: Sequence[str], owner: str) -> list[str]:
    """The `requested` outputs among those `known`, or else the usual ones. Each has numbers.

    Vmp and Jmp are shown only on request, and so is an incident power that does not vary.
    """
    filled = [name for name, values in known.items() if np.isfinite(values).any()]
    by_lower = {name.lower(): name for name in filled}
    if unknown := [name for name in requested if name.lower() not in by_lower]:
        raise pv.PvoptError(f'no output "{unknown[0]}". {owner} has: {", ".join(filled)}.')
    if requested:
        return list(dict.fromkeys(by_lower[name.lower()] for name in requested))
    power = known["incident_power"] if "incident_power" in filled else [0]
    varied = ["incident_power"] * bool(np.nanmax(power) > np.nanmin(power))
    return [name for name in filled if name not in _ON_REQUEST] + varied
