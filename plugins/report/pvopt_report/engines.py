"""Choose what computes a figure's curves, and say so if it is not the study's own engine."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pvopt_core as pv


def _stored(name: str | None, options: Any = None) -> Any:
    """None for a simulator that would start a program, is not installed, or has lost its model."""
    with suppress(pv.PvoptError):
        return pv.recorded_simulator({"name": name, "options": options})
    return None


class Engines:
    """The simulator that the user chose or else the record's, and stand-ins for what it lacks."""

    def __init__(self, record: dict[str, Any] | None, chosen: Any = None) -> None:
        self._record = record
        self._chosen = None if chosen is None else pv.create("simulator", chosen)

    def _candidates(self) -> Iterator[Any]:
        """The simulators to try, in order of preference.

        A learned model is replaced by the simulator of its training data, and the SCAPS program
        by pvopt's solver with SCAPS's conventions.
        """
        if self._chosen is not None:
            yield self._chosen
        recorded: Any = self._record["simulator"] if self._record else {"name": None}
        simulator = _stored(recorded["name"], recorded.get("options"))
        if pv.toolkit.supports(simulator, "emulate"):
            domain = simulator.domain()
            recorded = {"name": domain.simulator}
            simulator = _stored(recorded["name"], domain.simulator_options)
        yield simulator
        yield pv.toolkit.stand_in(recorded["name"])
        yield _stored(None)

    def simulator_with(self, method: str) -> Any:
        """The first simulator that has `method`, such as `currents`."""
        for simulator in self._candidates():
            if pv.toolkit.supports(simulator, method):
                return simulator
        raise pv.PvoptError(f"no installed simulator gives {method}.")

    def engine(self, device: pv.Device | None) -> pv.Engine:
        """What computed the results themselves."""
        if self._record:
            known = self._record["engine"]
            return pv.Engine(known["name"], known.get("spectrum", ""), known.get("incident_power"))
        engine: pv.Engine = self.simulator_with("simulate").engine(device)
        return engine

    def represents_study(self, simulator: Any, device: pv.Device) -> bool:
        """Whether `simulator` is the study's own, that of its training data, or its stand-in."""
        if not self._record or not self.credit(simulator, device):
            return True
        installed = pv.plugins().get("simulator", self._record["simulator"]["name"])
        return self._chosen is None and installed is not None

    def credit(self, simulator: Any, device: pv.Device) -> str:
        """A sentence that names `simulator` if it is a stand-in; otherwise nothing."""
        name = simulator.engine(device).name
        own = name == self.engine(device).name
        return "" if own else f"Computed by {name}, not by the study's engine."
