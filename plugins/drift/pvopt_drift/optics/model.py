"""What the solver needs from an optics model. docs/kernel.md shows how to write one."""

from typing import Any, Protocol

import pvopt_core as pv
from pvopt_drift.compiler.language import Lanes, Routine
from pvopt_drift.compiler.memory import Memory
from pvopt_drift.conventions import Conventions
from pvopt_drift.layout import Beam


def make_beam(memory: Memory, tracer: Routine, data: Any, ray_count: int) -> Beam:
    """A beam whose `tracer` reads the record `data`."""
    return Beam(tracer, memory.place([data]), ray_count, memory.reserve(Lanes, ray_count))


class Optics(Protocol):
    """Describes light to the kernel.

    In `device`, each number that differs between designs is an array. The model passes numbers to
    its tracer through `memory`. Gradients then need nothing more from it.
    """

    def __init__(self, device: pv.Device, conventions: Conventions, memory: Memory) -> None: ...

    def sunlight(self) -> tuple[Beam, Beam | None]:
        """One sun of the device's light, and the part of it that counts for the radiative limit.

        The second is None if all of it counts.
        """

    def thermal(self) -> Beam:
        """Black-body radiation at the cell's temperature. Emission equals its absorption."""

    def monochromatic(self, wavelengths: pv.Floats) -> Beam:
        """A ray of one incident photon for each wavelength [nm]."""
