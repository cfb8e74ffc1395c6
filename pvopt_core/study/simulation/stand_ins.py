"""The physical simulator to use in place of a simulator that is learned, slow or incomplete."""

import logging
from collections.abc import Mapping
from typing import Any

from pvopt_core.capabilities import supports
from pvopt_core.errors import PvoptError
from pvopt_core.registry import create, describe, plugins, recorded_simulator

log = logging.getLogger("pvopt")


def stand_in(name: str | None) -> Any:
    """The stand-in that the simulator of this name declares, or else the default simulator."""
    record = plugins().get("simulator", name) if name else None
    return create("simulator", record and record.stand_in)


def recorded_physics(name: str | None, options: Mapping[str, Any] | None) -> Any:
    """A stored simulator or, if it is learned or starts programs, its stand-in."""
    try:
        own = recorded_simulator({"name": name, "options": options})
    except PvoptError as error:
        log.warning("The default simulator stands in, because: %s", error)
        own = None
    return stand_in(name) if own is None or supports(own, "emulate") else own


def physics_with(simulator: Any, method: str) -> Any:
    """The simulator if it has `method`; else the one that made its training data, or a stand-in."""
    if supports(simulator, method):
        return simulator
    if supports(simulator, "emulate"):
        domain = simulator.domain()
        return physics_with(recorded_physics(domain.simulator, domain.simulator_options), method)
    other = stand_in(describe("simulator", simulator)["name"])
    return other if supports(other, method) else create("simulator", None)
