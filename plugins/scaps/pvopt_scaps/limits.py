"""Device features that a SCAPS definition cannot express."""

from collections.abc import Iterator

import pvopt_core as pv
from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.plugin import FEATURES

MAX_LAYERS, MAX_BULK_DEFECTS, MAX_INTERFACE_DEFECTS = 7, 7, 3


def check_expressible(device: pv.Device) -> None:
    """Raise, naming the first feature of `device` that a SCAPS definition cannot hold."""
    pv.toolkit.refuse_features(device, FEATURES, "SCAPS")
    if feature := next(_inexpressible(device), None):
        raise pv.PvoptError(f"SCAPS cannot express {feature}.")


def distributions(device: pv.Device) -> list[pv.Trap]:
    """The defects that are more than a single level."""
    owners: list[pv.Layer | pv.Interface] = [*device.layers, *device.interfaces.values()]
    return [trap for owner in owners for trap in owner.defects if trap.distribution != "single"]


def windows(device: pv.Device) -> set[tuple[tuple[str, str], float]]:
    """The energy windows in use, each with SCAPS's keys for it."""
    return {
        (
            scaps.WINDOW_KEYS[trap.distribution],
            trap.window or scaps.DEFAULT_WINDOWS[trap.distribution],
        )
        for trap in distributions(device)
        if trap.distribution in scaps.WINDOW_KEYS
    }


def flat_band_rules(device: pv.Device) -> set[bool]:
    """Whether defect charge counts, for each flat-band contact."""
    contacts = (device.front, device.back)
    return {
        contact.flat_band_counts_defects for contact in contacts if contact.work_function is None
    }


def _inexpressible(device: pv.Device) -> Iterator[str]:
    if len(device.layers) > MAX_LAYERS:
        yield f"{len(device.layers)} layers: it holds {MAX_LAYERS}"
    for layer in device.layers:
        place = f'in layer "{layer.name}"'
        if len(layer.defects) > MAX_BULK_DEFECTS:
            yield f"{len(layer.defects)} defects {place}: it holds {MAX_BULK_DEFECTS}"
        if layer.band_gap_slope:
            yield f"band_gap_slope {place}: its gaps do not change with temperature"
        if layer.mobility_exponent not in (None, scaps.MOBILITY_EXPONENT):
            yield f"mobility_exponent {place}: its exponent is always {scaps.MOBILITY_EXPONENT}"
        for part in (layer, *layer.defects):
            for name, value in part:
                if isinstance(value, pv.DepthTable):
                    yield f"the depth table of {name} {place} but in a .grd file, which pvopt lacks"
    for name, interface in device.interfaces.items():
        if (count := len(interface.defects)) > MAX_INTERFACE_DEFECTS:
            yield f'{count} defects at the interface "{name}": it holds {MAX_INTERFACE_DEFECTS}'
    if len({trap.levels for trap in distributions(device)}) > 1:
        yield "distributions with different numbers of levels"
    spans = windows(device)
    if len(dict(spans)) < len(spans):
        yield "Gaussians, or tails, with different windows"
    if any(window < scaps.LEAST_WINDOW for _, window in spans):
        yield f"a distribution's window below {scaps.LEAST_WINDOW}"
    if len(flat_band_rules(device)) > 1:
        yield "two flat-band contacts that differ in flat_band_counts_defects"
