"""The constants and default laws in which simulators differ."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conventions:
    """The constants and rules of a solver. The defaults are CODATA 2018."""

    name: str = "pvopt drift-diffusion"
    """The engine's name, as users see it."""
    boltzmann: float = 8.617333262e-5
    """[eV/K]"""
    charge: float = 1.602176634e-19
    """[C]"""
    hc: float = 1239.841984
    """[eV nm]"""
    mobility_exponent: float = 0.0
    """µ ∝ T^exponent, for layers that give none."""
    absorbs_deep_in_gap: bool = False
    """Whether a table makes pairs far below the gap, where there is no matching emission."""
    tables_follow_gap: bool = True
    """Whether an absorption table moves with a change of gap, and must reach the gap."""
    cutoffs_reduce_power: bool = False
    """Whether PCE refers to the power that passes the cut-offs, in place of the whole lamp's."""
