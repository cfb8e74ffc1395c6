"""Explain why a cell gives almost no power."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pvopt_core.arrays import Columns
from pvopt_core.device.junctions import DOPED, junctions, narrowest_gap, net_doping
from pvopt_core.device.paths import Location, substituted
from pvopt_core.device.stack import Device
from pvopt_core.device.sunlight import HC, lamp_power
from pvopt_core.study.simulation.one_device import simulate

_LEAST_CURRENT = 0.01  # mA/cm² for each mW/cm²; sunlight gives silicon 0.4
_LEAST_DROP = 0.25  # V, of a quasi-Fermi level at one place
_LEAST_BARRIER = 0.25  # eV
_THICK = 10.0  # µm; a larger thickness may have been meant in nm
_LEAST_GAIN = 3  # a change explains the low PCE if it multiplies PCE by this


def diagnose(device: Device, pce: float, simulator: Any) -> str:
    """The likeliest cause, in a sentence. `simulator` gives profiles and losses."""
    losses = simulator.losses(device, "sc")
    causes = (
        _no_absorption(device, losses),
        _resistances(device, pce, simulator),
        _thicknesses_in_nm(device, pce, simulator),
        _wrong_side(device, pce, simulator, losses),
        _blocking(device, simulator),
        _recombination(losses),
    )
    return next(cause for candidates in causes for cause in candidates)


def _no_absorption(device: Device, losses: Columns) -> Iterator[str]:
    generated = losses["current"].sum()
    if generated < _LEAST_CURRENT * lamp_power(device.light):
        gap = narrowest_gap(device)
        yield (
            f"its layers absorb only {generated:.3g} mA/cm² of the light. The narrowest gap is "
            f"{gap:.3g} eV, or {HC / gap:.0f} nm. Check the thicknesses (µm), the absorption, the "
            "reflectance and the wavelengths (nm)"
        )


def _resistances(device: Device, pce: float, simulator: Any) -> Iterator[str]:
    for name, ideal in (("series_resistance", 0.0), ("shunt_resistance", None)):
        if (value := getattr(device, name)) != ideal:
            without = simulate(substituted(device, {(name,): ideal}), simulator=simulator).pce
            if without > max(_LEAST_GAIN * pce, 1.0):
                yield f"{name} is {value:g} Ω cm², and without it PCE would be {without:.3g} %"


def _thicknesses_in_nm(device: Device, pce: float, simulator: Any) -> Iterator[str]:
    thick = {index: layer for index, layer in enumerate(device.layers) if layer.thickness >= _THICK}
    if thick and device.light.generation is None:
        in_nm: dict[Location, float] = {
            ("layers", index, "thickness"): layer.thickness / 1e3 for index, layer in thick.items()
        }
        thin = simulate(substituted(device, in_nm), simulator=simulator).pce
        if thin > max(_LEAST_GAIN * pce, 1.0):
            listed = ", ".join(f"{layer.label} {layer.thickness:g} µm" for layer in thick.values())
            yield f"its layers are thick ({listed}). If nm were meant, PCE would be {thin:.3g} %"


def _wrong_side(device: Device, pce: float, simulator: Any, losses: Columns) -> Iterator[str]:
    """Light that is absorbed far from the junction. A barrier would block from either side."""
    side, other = ("back", "front") if device.light.side == "back" else ("front", "back")
    if device.light.generation is None:
        turned = simulate(substituted(device, {("light", "side"): other}), simulator=simulator).pce
        if turned > max(_LEAST_GAIN * pce, 1.0):
            yield (
                f"it is lit from the {side}, and {_largest_loss(losses)}. Lit from the {other}, "
                f"PCE would be {turned:.3g} %"
            )


def _blocking(device: Device, simulator: Any) -> Iterator[str]:
    """A carrier is blocked where its quasi-Fermi level drops on its way out, at short circuit."""
    lit, dark = (simulator.profile(device, bias) for bias in ("sc", "equilibrium"))
    starts = np.flatnonzero(np.r_[True, lit["layer"][1:] != lit["layer"][:-1]])
    nodes = np.split(np.arange(len(lit["x"])), starts[1:])
    generated = [np.trapezoid(lit["generation"][own], lit["x"][own]) for own in nodes]
    absorber = int(np.argmax(generated))
    electrons_to_front = _electrons_leave_by_front(device, dark, nodes, absorber)
    middles = np.array([own[len(own) // 2] for own in nodes])
    drops: list[tuple[float, int, str]] = []
    for carrier, level, sign in (("electrons", lit["fn"], 1), ("holes", lit["fp"], -1)):
        # Boundary k lies in front of layer k. Both metals have the Fermi level 0.
        steps = np.diff(np.r_[0.0, level[middles], 0.0])
        to_front = electrons_to_front == (carrier == "electrons")
        way = range(absorber + 1) if to_front else range(absorber + 1, len(nodes) + 1)
        drops += [(sign * (1 if to_front else -1) * steps[k], k, carrier) for k in way]
    reversed_junctions = [
        (front, back)
        for front, back in junctions(device)
        if (net_doping(device.layers[front]) > 0) != electrons_to_front
    ]
    drop, boundary, carrier = max(drops)
    labels = [layer.label for layer in device.layers]
    beside = [(front, back) for front, back in reversed_junctions if front <= boundary <= back + 1]
    for front, back in beside or (reversed_junctions if drop < _LEAST_DROP else []):
        types = "p/n" if electrons_to_front else "n/p"
        yield (
            f"the reversed {types} junction {labels[front]}/{labels[back]} opposes the cell's own "
            "and blocks its current. Real cells pass such a junction by tunnelling, which is not "
            "modelled"
        )
    if drop >= _LEAST_DROP:
        yield _barrier(labels, dark, nodes, boundary, carrier, boundary <= absorber)


def _electrons_leave_by_front(
    device: Device, dark: Columns, nodes: list[Any], absorber: int
) -> bool:
    """Decide from the doped layers nearest to the absorber, or else the built-in voltage."""
    doping = np.array([net_doping(layer) for layer in device.layers])
    types = np.sign(doping) * (np.abs(doping) >= DOPED)
    front, back = (
        next((sign for sign in side if sign), types[absorber])
        for side in (types[:absorber][::-1], types[absorber + 1 :])
    )
    if front == back != types[absorber] != 0:  # n-p-n or p-n-p: the lit junction is the cell's
        return bool(front > 0)
    if front != back:
        return bool(front > back)
    ends = np.log(dark["n"][[0, -1]]) - np.log(dark["p"][[0, -1]])
    return bool(ends[0] > ends[1])


def _barrier(
    labels: list[str], dark: Columns, nodes: list[Any], boundary: int, carrier: str, in_front: bool
) -> str:
    """What stops a carrier at a contact or an interface, from the bands in the dark."""
    band, edge = ("conduction", dark["ec"]) if carrier == "electrons" else ("valence", -dark["ev"])
    if boundary in (0, len(nodes)):
        side, end = ("front", 0) if boundary == 0 else ("back", -1)
        fault = "high" if carrier == "electrons" else "low"
        if edge[end] >= _LEAST_BARRIER:
            return (
                f"the {side} contact has a barrier of {edge[end]:.2f} eV for {carrier} from "
                f"{labels[end]}. Its work function is too {fault}"
            )
        return (
            f"{carrier} cannot leave by the {side} contact. Check its velocities and {labels[end]}"
        )
    step = edge[nodes[boundary][0]] - edge[nodes[boundary - 1][-1]]
    barrier, place = -step if in_front else step, f"{labels[boundary - 1]}/{labels[boundary]}"
    if barrier >= _LEAST_BARRIER:
        return f"the {band} band steps by {barrier:.2f} eV at {place}, a barrier for {carrier}"
    return f"{carrier} can hardly pass {place}. Check the doping, mobilities and band offsets there"


def _largest_loss(losses: Columns) -> str:
    current = losses["current"]
    worst = int(np.argmax(np.where(losses["mechanism"] != "collected", current, -np.inf)))
    return (
        f"{100 * current[worst] / current.sum():.0f} % of the generated current is lost at "
        f"{losses['place'][worst]} ({losses['mechanism'][worst]}), even at short circuit"
    )


def _recombination(losses: Columns) -> Iterator[str]:
    current = losses["current"]
    if current[losses["mechanism"] != "collected"].sum() > 0.5 * current.sum():
        yield _largest_loss(losses)
    yield (
        "it collects its current, but builds up hardly any voltage. Check that one side takes only "
        "electrons and the other only holes, and the defect densities"
    )
