"""Compare the SCAPS program with pvopt's solver on one cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_scaps.simulator import ScapsSimulator
from pvopt_scaps_exe.simulator import ScapsProgram


@dataclass(frozen=True)
class Comparison:
    """The same cell, under the same spectrum, from both engines."""

    program: pv.Figures
    solver: pv.Figures
    engine: pv.Engine
    """The program's."""

    @property
    def tolerances(self) -> dict[str, float]:
        """The differences within which the solver matches its SCAPS reference cases."""
        return {"pce": 0.25, "voc": 0.0015, "jsc": 0.01 * self.program.jsc, "ff": 0.3}

    @property
    def differences(self) -> dict[str, float]:
        """The solver's figures minus the program's."""
        return {
            figure: getattr(self.solver, figure) - getattr(self.program, figure)
            for figure in pv.FIGURES
        }

    @property
    def agree(self) -> bool:
        """Whether every difference is within its tolerance."""
        return all(
            abs(self.differences[figure]) <= self.tolerances[figure] for figure in pv.FIGURES
        )


def compare_engines(
    device: pv.Device | str | Path = "cs2tibr6-rbgei3", options: Mapping[str, Any] | None = None
) -> Comparison:
    """Run a device in SCAPS and in pvopt's solver. `options` are those of `scaps-exe`."""
    program: ScapsProgram = pv.create("simulator", "scaps-exe", options)
    device = pv.load_device(device)
    engine = program.engine(device)
    device = program.lit(device)
    figures = (
        pv.simulate(device, simulator=simulator) for simulator in (program, ScapsSimulator())
    )
    return Comparison(next(figures), next(figures), engine)
