"""Recombination centres in a layer and at an interface."""

from typing import Annotated, Literal

from pydantic import Field

from pvopt_core.device.grading import Graded
from pvopt_core.device.quantities import CROSS_SECTION, DENSITY, Number, Quantity
from pvopt_core.schema import Frozen


class Trap(Frozen):
    """What bulk and interface defects share."""

    kind: Literal["neutral", "donor", "acceptor"] = "neutral"
    energy: Annotated[Number, Quantity("eV", -10, 10)] = Field(
        0.6, description="The level, or the distribution's centre or peak, from `reference`"
    )
    distribution: Literal["single", "uniform", "gaussian", "cb_tail", "vb_tail"] = Field(
        "single", description="A `cb_tail` decays downwards from `energy`, a `vb_tail` upwards"
    )
    width: Annotated[Number, Quantity("eV", high=10, positive=True)] = Field(
        0.1, description="Full width if uniform; w in exp(-(ΔE/w)²) or in exp(-|ΔE|/w)"
    )
    window: Annotated[Number | None, Quantity(high=100, positive=True)] = Field(
        None, description="Energy span in widths; by default 6 for a Gaussian and 7 for a tail"
    )
    levels: int = Field(7, ge=1, le=101, description="Levels that stand for a distribution")


class Defect(Trap):
    """A Shockley-Read-Hall centre in a layer."""

    density: Annotated[Graded, DENSITY] = Field(description="Summed over a distribution")
    reference: Literal["above_ev", "above_ei", "below_ec"] = "above_ev"
    electron_cross_section: Annotated[Number, CROSS_SECTION] = 1e-15
    hole_cross_section: Annotated[Number, CROSS_SECTION] = 1e-15


class InterfaceDefect(Trap):
    """A sheet of centres that exchange carriers with the four bands at an interface."""

    density: Annotated[Number, Quantity("cm⁻²", 0, 1e22)] = Field(
        description="Summed over a distribution"
    )
    reference: Literal[
        "above_highest_ev",
        "below_lowest_ec",
        "above_midgap",
        "above_front_ev",
        "above_back_ev",
        "above_front_ei",
        "above_back_ei",
    ] = "above_highest_ev"
    electron_cross_section: Annotated[Number, CROSS_SECTION] = 1e-19
    hole_cross_section: Annotated[Number, CROSS_SECTION] = 1e-19
    back_electron_cross_section: Annotated[Number | None, CROSS_SECTION] = Field(
        None, description="For the layer behind the interface, where it differs"
    )
    back_hole_cross_section: Annotated[Number | None, CROSS_SECTION] = Field(
        None, description="For the layer behind the interface, where it differs"
    )


class Interface(Frozen):
    """Where two layers meet."""

    defects: tuple[InterfaceDefect, ...] = Field((), max_length=16)
