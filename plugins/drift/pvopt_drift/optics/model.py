"""What the solver needs from an optics model. docs/kernel.md shows how to write one."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import pvopt_core as pv
from pvopt_drift.compiler.language import Routine
from pvopt_drift.compiler.memory import NOWHERE, Inputs, Memory
from pvopt_drift.conventions import Conventions


class Illumination(NamedTuple):
    """One kind of light on a batch of designs. It becomes a `layout.Beam`."""

    tracer: Routine
    ray_count: int
    lay_out: Callable[[Memory], Any]
    """Reserves the tracer's work space, and returns the place of its data."""


DARKNESS = Illumination(0, 0, lambda memory: NOWHERE)


class Optics(Protocol):
    """Describes light to the kernel.

    In `device`, each number that differs between designs is an array. The model passes numbers to
    its tracer through `inputs`. Gradients then need nothing more from it.
    """

    def __init__(self, device: pv.Device, conventions: Conventions, inputs: Inputs) -> None: ...

    def sunlight(self) -> tuple[Illumination, Illumination]:
        """One sun of the device's light, and the part of it that counts for the radiative limit.

        The second is `DARKNESS` if all of it counts.
        """

    def thermal(self) -> Illumination:
        """Black-body radiation at the cell's temperature. Emission equals its absorption."""

    def monochromatic(self, wavelengths: pv.Floats) -> Illumination:
        """A ray of one incident photon for each wavelength [nm]."""
