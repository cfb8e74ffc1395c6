"""Find values that are allowed in a device, but are almost certainly typing errors.

They are refused where users type them. These checks are not part of a device's validation,
because a stored study must open whatever values its device has.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from pydantic import BaseModel

from pvopt_core.device.checks import Check, Pick, place_of
from pvopt_core.device.light import Light
from pvopt_core.device.stack import Device
from pvopt_core.device.sunlight import spectrum_power, standard_spectrum
from pvopt_core.device.tree import Parameter, walk
from pvopt_core.errors import PvoptError

_LEAST_DENSITY = 1e6  # cm⁻³ or cm⁻²: far below that of the purest crystal
_LOST_EXPONENTS = (*range(11, 20), 21, 22, 107, 108, 109)
_POWER_TOLERANCE = 0.02


def _has_digits(value: Any, digits: int) -> Any:
    """Whether positive numbers can be written with so many significant digits."""
    mantissa = value / 10.0 ** (np.floor(np.log10(value)) - digits + 1)
    return np.abs(mantissa - np.round(mantissa)) < 1e-7


def _lost_exponent(parameter: Parameter, value: Any) -> Any:
    """Which values look like 10¹⁵ pasted as 1015, or typed as 15 or 1e-15.

    A round number such as 10 means zero in SCAPS, and one with many digits was computed.
    """
    if parameter.quantity.unit in ("cm/s", "cm⁻¹"):
        return (value > 102) & (value < 110) & (value % 1 == 0)
    is_density = parameter.quantity.unit in ("cm⁻³", "cm⁻²")
    if not is_density or np.asarray(value >= _LEAST_DENSITY).all():
        return False
    small = np.where((value > 1e-30) & (value < _LEAST_DENSITY), value, 1.0)
    pasted = (small > 1e3) & _has_digits(small, 6) & ~_has_digits(small, 2)
    lost_sign = (small > 1e-23) & (small < 1e-9) & _has_digits(small, 2)
    return pasted | lost_sign | np.isin(small, _LOST_EXPONENTS)


def typo_checks(device: Device, found: Iterable[Parameter]) -> Iterator[Check]:
    """Check that no power of ten has lost its exponent."""
    for parameter in found:
        if parameter.value is None or isinstance(parameter.value, BaseModel):
            continue
        if (lost := _lost_exponent(parameter, parameter.value)) is not False:

            def message(pick: Pick, parameter: Parameter = parameter) -> str:
                shown = parameter.quantity.show(pick(parameter.value))
                return (
                    f"{place_of(device, parameter)} is {shown}, which is likely a power of ten "
                    "that has lost its exponent. Write 10¹⁵ as 1e15, or else a round number or 0"
                )

            yield np.logical_not(lost), message


def light_checks(light: Light) -> Iterator[Check]:
    """Check that some light passes the cut-offs, and that `total_power` covers the spectrum."""
    if light.generation is not None:
        return
    if light.min_wavelength is not None or light.max_wavelength is not None:
        spectrum = light.spectrum or standard_spectrum()
        lit = np.array(spectrum.wavelength)[np.array(spectrum.power) > 0]
        shortest = 0.0 if light.min_wavelength is None else light.min_wavelength
        longest = np.inf if light.max_wavelength is None else light.max_wavelength
        yield (
            np.searchsorted(lit, longest, "right") > np.searchsorted(lit, shortest),
            lambda _: (
                "no light is left between light.min_wavelength and light.max_wavelength. "
                f"Their unit is nm, and the spectrum runs from {lit[0]:g} to {lit[-1]:g} nm"
            ),
        )
    if (total := light.total_power) is not None:
        listed = spectrum_power(light.spectrum or standard_spectrum())
        yield (
            total >= (1 - _POWER_TOLERANCE) * listed,
            lambda pick: (
                f"light.total_power is {pick(total):g} mW/cm², but the spectrum alone holds "
                f"{listed:.4g}. To dim the lamp, use light.intensity"
            ),
        )


def refuse_typos(device: Device, typed: Iterable[Parameter] | None = None) -> None:
    """Raise for the first typing error among the `typed` parameters, by default all of them."""
    typed = list(walk(device) if typed is None else typed)
    lighting = (
        light_checks(device.light)
        if any(parameter.location[0] == "light" for parameter in typed)
        else ()
    )
    for passes, message in chain(typo_checks(device, typed), lighting):
        if not passes:
            raise PvoptError(f"{message(float)}.")


def refuse_typo_values(device: Device, parameter: Parameter, values: Any) -> None:
    """Raise for the first typing error among the values that a parameter is to take."""
    values = np.asarray(values, float)
    typos = values[np.broadcast_to(_lost_exponent(parameter, values), values.shape)]
    if len(typos):
        refuse_typos(device, [replace(parameter, value=typos[0])])
