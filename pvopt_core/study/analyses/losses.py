"""Where the generated current goes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from pvopt_core.analysis import Case, Chart, Column
from pvopt_core.device.stack import Device
from pvopt_core.plots import Axis, Panel, Series, Style
from pvopt_core.study.analyses.bias import AtBias

_LOST_CURRENT = Axis("Lost current", "mA/cm²")
_MOST_PLACES = 14
_MOST_COMPARED = 6
_LEAST_SHARE = 1e-3
_MECHANISMS = ("SRH", "interface", "radiative", "surface", "Auger", "shunt")
"""In this order, so that each has the same colour for every cell."""
_CONTACTS = {"front": "Front contact", "back": "Back contact"}


class LossBreakdown(AtBias):
    """Which layer, interface or contact takes the generated current, and by which mechanism.

    The column `generated` has the current that each layer makes, on the layer's first row.
    """

    axes: ClassVar = (Column("place", text=True), Column("mechanism", text=True))
    outputs: ClassVar = (Column("current", "mA/cm²"), Column("generated", "mA/cm²", optional=True))
    requires: ClassVar = "losses"

    def charts(self, device: Device | None) -> list[Chart]:
        if device and not device.light.intensity:
            return []
        state = (LossBreakdown(bias=self.bias) if device else self).state()
        caption = f"Where the generated current is lost{state}"
        return [Chart("losses", caption, self.panels, shows_start=False)]

    def panels(self, cases: Sequence[Case]) -> list[Panel]:
        return [_by_place(cases[0]) if len(cases) == 1 else _by_case(cases)]


def _lost(case: Case) -> list[tuple[str, str, float]]:
    """Each loss, as its place, mechanism and current [mA/cm²]."""
    rows = zip(
        *(case.columns[column].tolist() for column in ("place", "mechanism", "current")),
        strict=True,
    )
    return [
        (_CONTACTS.get(place, str(place)), mechanism, current)
        for place, mechanism, current in rows
        if mechanism != "collected"
    ]


def _place_totals(case: Case) -> Any:
    totals: Any = Counter()
    for place, _, current in _lost(case):
        totals[place] += current
    return totals


def _bars(lengths: Any, label: str, index: int) -> Series:
    return Series(np.array(lengths), np.arange(len(lengths)), label, Style.numbered(index), "bar")


def _by_place(case: Case) -> Panel:
    """A bar for each place, divided by mechanism."""
    lost, totals = _lost(case), _place_totals(case)
    largest = sorted(totals, key=lambda place: -abs(totals[place]))[:_MOST_PLACES]
    shown = [place for place in totals if place in largest]
    least = _LEAST_SHARE * sum(abs(current) for _, _, current in lost)
    series = []
    for index, kind in enumerate(dict.fromkeys([*_MECHANISMS, *(row[1] for row in lost)])):
        lengths = [sum(row[2] for row in lost if row[:2] == (place, kind)) for place in shown]
        if np.abs(lengths).sum() > least:
            series.append(_bars(lengths, kind[:1].upper() + kind[1:], index))
    generated = case.columns["current"].sum()
    collected = generated - totals.total()
    note = f"Of {generated:.2f} mA/cm² generated, {collected:.2f} are collected."
    if len(totals) > len(shown):
        note += f" The {_MOST_PLACES} places that take most are shown."
    return Panel(
        _LOST_CURRENT,
        Axis(categories=shown),
        series,
        totals=[totals[place] for place in shown],
        note=note,
    )


def _by_case(cases: Sequence[Case]) -> Panel:
    """A bar for each case, divided by place."""
    totals = [_place_totals(case) for case in cases]
    sizes: Any = Counter()
    for own in totals:
        sizes.update({place: abs(current) for place, current in own.items()})
    largest = sizes.most_common(_MOST_COMPARED)
    shown = [place for place, size in largest if size > _LEAST_SHARE * sizes.total()]
    lengths = {place: [own[place] for own in totals] for place in shown}
    if len(shown) < len(sizes):
        lengths["Elsewhere"] = [own.total() - sum(own[place] for place in shown) for own in totals]
    series = [_bars(values, place, index) for index, (place, values) in enumerate(lengths.items())]
    return Panel(_LOST_CURRENT, Axis(categories=[case.label for case in cases]), series)
