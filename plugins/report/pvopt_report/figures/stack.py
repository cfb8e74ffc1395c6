"""A device as it is defined: its stack of layers and their band alignment."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import pvopt_core as pv
from pvopt_report import wording
from pvopt_report.figures import style
from pvopt_report.figures.style import SMALL, text

_LAYER_COLOURS = (
    style.SKY,
    style.GREEN,
    style.ORANGE,
    style.RED,
    style.PINK,
    style.BLUE,
    "#A39A1F",
)
_METAL = "#D0D0D0"


def layer_colour(index: int, strength: float = 0.42) -> Any:
    """A layer's tint, the same in every figure."""
    return 1 - strength * (1 - np.array(to_rgb(_LAYER_COLOURS[index % len(_LAYER_COLOURS)])))


def _depths(layer: pv.Layer, *values: pv.Graded) -> pv.Floats:
    return np.array(pv.knots(*values, layer.composition))


def _through(layer: pv.Layer, value: pv.Graded, depths: pv.Floats) -> pv.Floats:
    return np.broadcast_to(pv.value_at(value, depths, layer.composition), depths.shape)


def _span(values: pv.Floats) -> str:
    return "–".join(
        dict.fromkeys(wording.number(number, 3) for number in (values.min(), values.max()))
    )


def _bands(device: pv.Device, layer: pv.Layer) -> tuple[pv.Floats, pv.Floats, pv.Floats]:
    """Depths (0 to 1), and the conduction and valence band edges [eV] there."""
    depths = _depths(layer, layer.band_gap, layer.electron_affinity)
    bands = pv.bands_at(layer, depths, device.temperature, pv.BOLTZMANN * device.temperature)
    return depths, bands.ec + 0 * depths, bands.ev + 0 * depths


def _doping(layer: pv.Layer) -> str:
    depths = _depths(layer, layer.donor_density, layer.acceptor_density)
    net = _through(layer, layer.donor_density, depths)
    net = net - _through(layer, layer.acceptor_density, depths)
    if not net.any():
        return "no net doping"
    if net.min() < 0 < net.max():
        return "graded from n to p" if net[0] > net[-1] else "graded from p to n"
    return f"{'n' if net.max() > 0 else 'p'}, {_span(np.abs(net))} cm⁻³"


def _thickness(microns: float) -> str:
    return f"{wording.number(microns * 1e3, 3)} nm" if microns < 1 else f"{microns:.4g} µm"


def _contact(side: str, contact: pv.Contact) -> str:
    known = contact.work_function is not None
    level = f"{wording.number(contact.work_function)} eV" if known else "flat band"
    return text(", ".join(filter(None, [f"{side} contact", contact.metal_name, level])), 50)


def stack(device: pv.Device) -> Figure:
    """The layers from the front down, with the thicker ones drawn taller."""
    thicknesses = np.array([layer.thickness for layer in device.layers])
    heights = 0.36 + 0.3 * np.sqrt(thicknesses / thicknesses.max())  # inches
    edges = np.cumsum([0, 0.18, *heights, 0.18])
    figure, axes = style.single(
        "The stack, with each layer's thickness, band gap and net doping. Not to scale.",
        height=edges[-1] + 0.45,
    )
    colours = [_METAL, *map(layer_colour, range(len(heights))), _METAL]
    axes.barh(edges[:-1], 1, np.diff(edges), align="edge", color=colours, edgecolor="#333333")
    middles = (edges[:-1] + edges[1:]) / 2
    centred: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
    for side, contact, y in zip(
        ("Front", "Back"), (device.front, device.back), middles[[0, -1]], strict=True
    ):
        axes.text(0.5, y, _contact(side, contact), size=SMALL, **centred)
    for layer, y in zip(device.layers, middles[1:], strict=False):
        _, ec, ev = _bands(device, layer)
        facts = f"{_thickness(layer.thickness)}  ·  {_span(ec - ev)} eV  ·  {_doping(layer)}"
        axes.text(0.5, y - 0.07, text(wording.layer_words(layer), 38), weight="bold", **centred)
        axes.text(0.5, y + 0.085, facts, size=SMALL if len(facts) < 56 else 6, **centred)
    from_front = device.light.side == "front"
    face, arrow_start = (0, -0.34) if from_front else (edges[-1], edges[-1] + 0.34)
    arrow = {"arrowstyle": "-|>", "color": style.ORANGE, "linewidth": 1.6}
    for x in (0.2, 0.3, 0.7, 0.8):
        axes.annotate("", (x, face), (x, arrow_start), arrowprops=arrow)
    axes.text(0.5, (face + arrow_start) / 2, "Light", **centred)
    axes.set(
        xlim=(-0.005, 1.005), ylim=(max(arrow_start, edges[-1]) + 0.01, min(arrow_start, 0) - 0.01)
    )
    axes.set_axis_off()
    return figure


def _level(energy: float) -> str:
    return f"{energy:.2f}".replace("-", "−")


def alignment(device: pv.Device) -> Figure:
    """Each layer's gap against the vacuum level, before the layers touch."""
    bands = [_bands(device, layer) for layer in device.layers]
    metals = {
        side: -contact.work_function
        for side, contact in (("Front", device.front), ("Back", device.back))
        if contact.work_function is not None
    }
    widths = np.array([1 + 1.2 * bool(np.ptp(ec) or np.ptp(ev)) for _, ec, ev in bands])
    edges = np.cumsum([0, *widths])
    slots = edges[-1] + len(metals)
    width = style.SINGLE if slots <= 7 else max(min(0.6 + 0.5 * slots, style.DOUBLE), 0.4 * slots)
    figure, axes = style.single(
        "Band edges and work functions from the vacuum level, before the layers are joined.",
        width,
        2.9,
    )

    def mark(words: str, x: float, energy: float, above: bool, align: str = "center") -> None:
        place: dict[str, Any] = {"ha": align, "va": "bottom" if above else "top", "size": SMALL}
        offset = (0, 1.5 if above else -2.5)
        axes.annotate(words, (x, energy), offset, textcoords="offset points", **place)

    for index, (depths, ec, ev) in enumerate(bands):
        x = edges[index] + 0.03 + (widths[index] - 0.06) * depths
        axes.fill_between(x, ev, ec, facecolor=layer_colour(index), edgecolor="#333333", lw=0.6)
        for edge, above in ((ec, True), (ev, False)):
            outermost = edge.max() if above else edge.min()
            ends = " → ".join(dict.fromkeys(_level(energy) for energy in edge[[0, -1]]))
            mark(ends, x[[0, -1]].mean(), outermost, above)
    low = min(*(ev.min() for _, _, ev in bands), *metals.values(), 0)
    high = max([*(ec.max() for _, ec, _ in bands), *metals.values()])
    margin = 0.1 * (high - low)
    for side, level in metals.items():
        middle = -0.5 if side == "Front" else edges[-1] + 0.5
        axes.plot([middle - 0.42, middle + 0.42], [level, level], color="#333333", linewidth=2)
        mark(_level(level), middle, level, above=False)
        mark(text(getattr(device, side.lower()).metal_name or side, 8), middle, level, above=True)
    names = [wording.layer_words(layer) for layer in device.layers]
    letters = ((width - 0.6) / slots * 17 * widths + 0.5).astype(int)
    centres, rooms = (edges[:-1] + edges[1:]) / 2, list(zip(names, letters, strict=True))
    if all(
        len(word) <= room and len(name) <= 2 * room for name, room in rooms for word in name.split()
    ):
        axes.set_xticks(centres, [text(name, room, lines=3) for name, room in rooms])
    else:
        turned: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(centres, [text(name, 24) for name in names], **turned)
        figure.set_figheight(2.8 + 0.035 * min(max(map(len, names)), 24))
    axes.set(
        xlim=(-("Front" in metals) - 0.08, edges[-1] + ("Back" in metals) + 0.08),
        ylim=(low - margin, high + margin),
        ylabel="Energy from vacuum (eV)",
    )
    axes.tick_params("x", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    return figure
