"""Bands, carriers and rates against depth."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np

from pvopt_core.analysis import Case, Chart, Column
from pvopt_core.arrays import Floats
from pvopt_core.device.stack import Device
from pvopt_core.plots import BLACK, BLUE, GREEN, RED, Axis, Panel, Region, Series, Style, log_limits
from pvopt_core.study.analyses.bias import AtBias

DEPTH = Column("x", "µm", "Depth")
_LEAST_SHARE = 0.012
"""A layer that is thinner than this share of the cell would vanish if drawn to scale."""
_WAFER = 10.0  # µm
_WAFER_EDGE = 1.0  # µm at each face of a wafer, where its bands bend

_Lines = dict[str, tuple[str, Style]]
_BANDS: _Lines = {
    "ec": ("Ec", Style(BLUE)),
    "ev": ("Ev", Style(RED)),
    "fn": ("EFn", Style("#003A5C", "dashed", 0.9)),
    "fp": ("EFp", Style("#7A3300", "dotted", 1.1)),
}
_DENSITIES: _Lines = {"n": ("Electrons", Style(BLUE)), "p": ("Holes", Style(RED, "dashed"))}
_RATES: _Lines = {
    "generation": ("Generation", Style(GREEN)),
    "recombination": ("Recombination", Style(BLACK, "dashed")),
}


class Profile(AtBias):
    """A row for each node of the mesh. Energies are from the front contact's Fermi level."""

    axes: ClassVar = (Column("layer", text=True), DEPTH)
    outputs: ClassVar = (
        *(Column(name, "eV") for name in ("ec", "ev", "fn", "fp")),
        *(Column(name, "cm⁻³") for name in ("n", "p")),
        Column("field", "V/cm", optional=True),
        *(Column(name, "mA/cm²", optional=True) for name in ("jn", "jp")),
        *(Column(name, "cm⁻³s⁻¹") for name in ("generation", "recombination")),
    )
    requires: ClassVar = "profile"

    def charts(self, device: Device | None) -> list[Chart]:
        note = "Energies are measured from the Fermi level of the front contact."
        carriers = "Carrier densities, and rates of generation and bulk recombination"
        if device is None:
            return [
                Chart("bands", f"Band diagram{self.state()}", _bands, note=note),
                Chart("carriers", carriers + self.state(), _carriers),
            ]
        is_lit = bool(device.light.intensity)
        states = {"Equilibrium in the dark": {"bias": "equilibrium"}}
        states |= {"Open circuit under light": {"bias": "oc"}} if is_lit else {}
        caption = f"Band diagram: {' and '.join(states).lower()}"
        bands = Chart("bands", caption, _bands, states, note, shows_start=False)
        caption = carriers + Profile(bias=self.bias).state()
        if not is_lit:
            return [bands]
        return [bands, Chart("carriers", caption, _carriers, shows_start=False)]


def _knots(edges: Floats) -> list[tuple[float, float]]:
    """Depths [µm] with their places from 0 to 1, for a cell that cannot be drawn to scale."""
    depths = list(edges)
    for front, back in pairwise(edges):
        if back - front > _WAFER:
            depths += [front + _WAFER_EDGE, back - _WAFER_EDGE]
    depths.sort()
    steps = np.diff(depths)
    if steps.min() >= _LEAST_SHARE * steps.sum():
        return []
    widths = 1 + 2.5 * np.sqrt(np.minimum(steps / min(steps.max(), 3 * _WAFER_EDGE), 1))
    return list(zip(depths, np.cumsum([0, *widths]) / widths.sum(), strict=True))


def _layers(case: Case) -> list[Region]:
    x, names = case.columns["x"], case.columns["layer"].astype(str)
    firsts = np.flatnonzero(np.append(True, names[1:] != names[:-1]))
    edges = np.round(np.append(x[firsts], x[-1]), 9).tolist()
    return list(map(Region, names[firsts].tolist(), edges[:-1], edges[1:]))


def _panel(cases: Sequence[Case], lines: _Lines, y: Axis) -> Panel:
    """One case has a colour for each line. Several have a colour each, and dashes for the lines."""
    series, note = [], ""
    for case in cases:
        for index, (name, (label, style)) in enumerate(lines.items()):
            if len(cases) > 1:
                label = "" if index else case.label
                style = replace(style, colour=case.style.colour, width=0.8 * style.width)
            series.append(Series(case.columns["x"], case.columns[name], label, style))
    if len(cases) > 1:
        note = ", ".join(f"{label} {style.dash}" for label, style in lines.values()) + "."
    stacks = [_layers(case) for case in cases]
    edges = np.unique(
        [end for stack in stacks for region in stack for end in (region.start, region.stop)]
    )
    is_one_stack = all(stack == stacks[0] for stack in stacks)
    knots = _knots(edges) if is_one_stack else []
    x = DEPTH.axis(limits=(edges[0], edges[-1]), knots=knots)
    return Panel(x, y, series, regions=stacks[0] if is_one_stack else (), note=note)


def _bands(cases: Sequence[Case]) -> list[Panel]:
    return [_panel(cases, _BANDS, Axis("Energy", "eV"))]


def _carriers(cases: Sequence[Case]) -> list[Panel]:
    panels = []
    contents = (("Density", "cm⁻³", 14, _DENSITIES), ("Rate", "cm⁻³ s⁻¹", 8, _RATES))
    for label, unit, decades, lines in contents:
        values = np.concatenate([case.columns[name] for case in cases for name in lines])
        axis = Axis(label, unit, log=True, limits=log_limits(values, decades, margin=5))
        panels.append(_panel(cases, lines, axis))
    return panels
