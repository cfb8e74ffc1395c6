"""Layers, and the contacts at both ends of a stack."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from pvopt_core.device.defects import Defect
from pvopt_core.device.grading import Graded, Mix
from pvopt_core.device.light import Absorption, Reflectance, SqrtAbsorption
from pvopt_core.device.markers import Label
from pvopt_core.device.quantities import DENSITY, FRACTION, VELOCITY, Number, Quantity
from pvopt_core.schema import Frozen

_DOS = Quantity("cm⁻³", 1e10, 1e24, positive=True)
_MOBILITY = Quantity("cm²/Vs", high=1e8, positive=True)
_AUGER = Quantity("cm⁶/s", 0, 1e-10)
_SURFACE_VELOCITY = Quantity("cm/s", 0)


class Layer(Frozen):
    """One semiconductor layer. Its properties are given at 300 K."""

    name: str = Field(min_length=1, max_length=200, description="Parameter paths begin with it")
    material_name: Annotated[str | None, Label()] = Field(
        None, max_length=200, description="What it is made of, if `name` does not say. A label only"
    )
    shown_as: Annotated[str | None, Label()] = Field(
        None, max_length=200, description="Replaces `name` in results, after a change of material"
    )
    thickness: Annotated[Number, Quantity("µm", 1e-4, 1e4, positive=True)]
    band_gap: Annotated[Graded, Quantity("eV", 0.1, 10, positive=True)]
    electron_affinity: Annotated[Graded, Quantity("eV", -2, 10)]
    permittivity: Annotated[Graded, Quantity("", high=1e6, positive=True)]
    cb_dos: Annotated[Graded, _DOS]
    vb_dos: Annotated[Graded, _DOS]
    electron_mobility: Annotated[Graded, _MOBILITY]
    hole_mobility: Annotated[Graded, _MOBILITY]
    donor_density: Annotated[Graded, DENSITY] = 0.0
    acceptor_density: Annotated[Graded, DENSITY] = 0.0
    electron_thermal_velocity: Annotated[Graded, VELOCITY] = 1e7
    hole_thermal_velocity: Annotated[Graded, VELOCITY] = 1e7
    radiative: Annotated[Graded | None, Quantity("cm³/s", 0, 1)] = Field(
        None, description="By default the least that detailed balance allows"
    )
    electron_auger: Annotated[Graded, _AUGER] = 0.0
    hole_auger: Annotated[Graded, _AUGER] = 0.0
    band_gap_slope: Annotated[Number, Quantity("eV/K", -0.01, 0.01)] = Field(
        0.0, description="dEg/dT; the electron affinity stays fixed"
    )
    mobility_exponent: Annotated[Number | None, Quantity("", -10, 10)] = Field(
        None, description="µ ∝ T^exponent; by default 0, or 0.5 with SCAPS's conventions"
    )
    composition: Annotated[Graded, FRACTION] = Field(0.0, description="y, for `{a, b}` values")
    absorption: Absorption = Field(SqrtAbsorption(), description="Of pure A (y = 0)")
    absorption_b: Absorption | None = Field(
        None, description="Of pure B (y = 1); by default `absorption` holds at every y"
    )
    defects: tuple[Defect, ...] = Field((), max_length=16)

    @model_validator(mode="after")
    def _composition_is_explicit(self) -> Self:
        if isinstance(self.composition, Mix):
            raise ValueError("composition is a number, {front, back} or a table, not {a, b}")
        return self

    @property
    def material(self) -> str:
        """The name of the material that is simulated, as far as it is known."""
        return self.material_name or self.name

    @property
    def label(self) -> str:
        """What tables, figures and exported files call the layer."""
        return self.shown_as or self.name


class Contact(Frozen):
    """A metal contact."""

    metal_name: Annotated[str | None, Label()] = Field(
        None, max_length=200, description="The metal that gave the work function. A label only"
    )
    work_function: Annotated[Number | None, Quantity("eV", high=12, positive=True)] = Field(
        None, description="By default flat band: the adjoining layer is neutral at the contact"
    )
    flat_band_counts_defects: bool = Field(True, description="Count defect charge for flat band")
    electron_velocity: Annotated[Number, _SURFACE_VELOCITY] = 1e7
    hole_velocity: Annotated[Number, _SURFACE_VELOCITY] = 1e7
    reflectance: Annotated[Reflectance, FRACTION] = Field(
        0.0, description="Lost on the way in at the lit side; sent back through at the far side"
    )
