"""Tables of what goes on inside one solved cell."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_drift.compiler.language import rows
from pvopt_drift.conventions import Conventions
from pvopt_drift.optics.generation import CM
from pvopt_drift.records import ProfileRow, Terminals


@dataclass(frozen=True)
class Solution:
    """A device at one bias."""

    device: pv.Device
    conventions: Conventions
    terminals: Terminals
    nodes: ProfileRow
    """Each field is a column."""

    @classmethod
    def read(cls, device: pv.Device, conventions: Conventions, values: pv.Floats) -> "Solution":
        """From the kernel's results."""
        head, body = np.split(values, [rows(Terminals)])
        return cls(
            device, conventions, Terminals(*head), ProfileRow(*body.reshape(-1, rows(ProfileRow)).T)
        )

    @property
    def _kt(self) -> float:
        return self.conventions.boltzmann * self.device.temperature

    @property
    def _milliamperes(self) -> float:
        return self.conventions.charge * 1e3

    def _layers(self) -> list[tuple[pv.Layer, Any]]:
        """Each layer with the indices of its nodes."""
        depth = self.nodes.depth
        indices = np.split(np.arange(len(depth)), np.flatnonzero(depth == 0)[1:])
        return list(zip(self.device.layers, indices, strict=True))

    def profile(self) -> pv.Columns:
        """See `pv.ProfileSimulator.profile`."""
        nodes, kt, terminals = self.nodes, self._kt, self.terminals
        potential = nodes.psi * kt
        ec, ev, field = np.empty((3, len(potential)))
        names = np.empty(len(potential), object)
        for layer, own in self._layers():
            bands = pv.bands_at(layer, nodes.depth[own], self.device.temperature, kt)
            ec[own], ev[own] = bands.ec - potential[own], bands.ev - potential[own]
            field[own] = -np.gradient(potential[own], nodes.position[own], edge_order=2)
            names[own] = layer.label
        recombination = nodes.defects + nodes.radiative + nodes.auger
        # Differences of majority Fermi levels are lost in rounding, so use continuity instead.
        gain = nodes.generation - recombination
        in_front = np.diff(nodes.position, prepend=0.0) / 2 / nodes.width
        gained = np.cumsum(gain - nodes.interface) - gain * (1 - in_front) + nodes.interface
        leaving_by_back = gained - terminals.front_loss
        leaving_by_front = terminals.collected + terminals.shunted - leaving_by_back
        jn, jp = (leaving_by_front, leaving_by_back)[:: int(terminals.polarity)]
        return {
            "x": nodes.position / CM,
            "layer": names,
            "ec": ec,
            "ev": ev,
            "fn": nodes.fn * kt,
            "fp": nodes.fp * kt,
            "n": nodes.n,
            "p": nodes.p,
            "field": field,
            "jn": jn * self._milliamperes,
            "jp": jp * self._milliamperes,
            "generation": nodes.generation / nodes.width,
            "recombination": recombination / nodes.width,
        }

    def losses(self) -> pv.Columns:
        """See `pv.ProfileSimulator.losses`. Rows run from front to back."""
        nodes, terminals, labels = self.nodes, self.terminals, self.device.labels
        found = [("front", "surface", terminals.front_loss, 0.0)]
        interfaces = [*self.device.interfaces, None]
        for (layer, own), interface in zip(self._layers(), interfaces, strict=True):
            rates = {"SRH": nodes.defects, "radiative": nodes.radiative, "Auger": nodes.auger}
            lost = {name: rate[own].sum() for name, rate in rates.items() if rate[own].any()}
            made = nodes.generation[own].sum()
            for name, rate in (lost or {"SRH": 0.0}).items():
                found.append((labels[layer.name], name, rate, made))
                made = 0.0
            if interface:
                found.append((labels[interface], "interface", nodes.interface[own[-1]], 0.0))
        found.append(("back", "surface", terminals.back_loss, 0.0))
        found.append(("circuit", "shunt", terminals.shunted, 0.0))
        found = [row for row in found if any(row[2:])]
        found.append(("circuit", "collected", terminals.collected, 0.0))
        places, mechanisms, fluxes, generated = zip(*found, strict=True)
        return {
            "place": np.array(places, object),
            "mechanism": np.array(mechanisms, object),
            "current": np.array(fluxes) * self._milliamperes,
            "generated": np.array(generated) * self._milliamperes,
        }

    def radiative_coefficients(self) -> list[float]:
        """At equilibrium: the uniform coefficient [cm³/s] that gives each layer's emission."""
        emission, pairs = self.nodes.emission, self.nodes.width * self.nodes.n * self.nodes.p
        return [
            float(emission[own].sum() / (pairs[own].sum() + 1e-300)) for _, own in self._layers()
        ]
