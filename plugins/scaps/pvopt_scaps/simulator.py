"""pvopt's own solver with SCAPS's constants and temperature laws."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar

import pvopt_core as pv
from pvopt_drift.conventions import Conventions
from pvopt_drift.simulator import DriftSimulator
from pvopt_scaps import vocabulary as scaps


class ScapsSimulator(DriftSimulator):
    """pvopt's solver with SCAPS's conventions.

    With the option `home`, or the variable PVOPT_SCAPS_HOME, it is replaced by `scaps-exe`, which
    runs the SCAPS program in that folder.
    """

    conventions: ClassVar[Conventions] = Conventions(
        name="pvopt's drift-diffusion solver with SCAPS's conventions (not the SCAPS program)",
        boltzmann=0.0259 / 300,
        charge=1.602e-19,
        hc=scaps.HC,
        mobility_exponent=scaps.MOBILITY_EXPONENT,
        absorbs_deep_in_gap=True,
        tables_follow_gap=False,
        cutoffs_reduce_power=True,
    )

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Any:
        """This simulator, or `scaps-exe` once the user has named an installation."""
        if os.environ.get(scaps.HOME_VARIABLE) or "home" in {key.strip().lower() for key in data}:
            return pv.create("simulator", "scaps-exe", data)
        return super().parse(data)
