"""Spectra, absorption, mirrors and given generation profiles."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Discriminator, Field, Tag, model_validator

from pvopt_core.device.grading import Graded, Series, check_series
from pvopt_core.device.markers import Feature
from pvopt_core.device.quantities import FRACTION, Number, Quantity
from pvopt_core.schema import Frozen

TABLE_GAP = "layers.absorption.band_gap"
"""The feature of an absorption table that holds at another gap than its layer has."""


class Spectrum(Frozen):
    """A binned spectrum: `power` [W/m²] is the total in the bin around each `wavelength` [nm]."""

    name: str = ""
    wavelength: Series
    power: Series

    @model_validator(mode="after")
    def _is_light(self) -> Self:
        check_series("wavelength", self.wavelength, self.power, least_rows=1)
        if self.wavelength[0] <= 0 or min(self.power) < 0 or not any(self.power):
            raise ValueError("needs positive wavelengths, some power, and no negative power")
        return self


class SpectralTable(Frozen):
    """An absorption coefficient [1/cm] or a reflectance [0-1] against `wavelength` [nm]."""

    name: str = ""
    wavelength: Series
    value: Series
    band_gap: Annotated[Graded | None, Feature(TABLE_GAP)] = Field(
        None,
        description="The gap [eV] at which an absorption table holds; by default the layer's. "
        "A simulator may move the table in energy as the layer's gap departs from it",
    )

    @model_validator(mode="after")
    def _is_physical(self) -> Self:
        check_series("wavelength", self.wavelength, self.value)
        if self.wavelength[0] <= 0 or min(self.value) < 0:
            raise ValueError("needs positive wavelengths and no negative value")
        return self


class SqrtAbsorption(Frozen):
    """α = (alpha0 + beta0 Eg/E) √(E/Eg − 1) above the gap."""

    alpha0: Annotated[Number, Quantity("cm⁻¹", 0, 1e8)] = 1e5
    beta0: Annotated[Number, Quantity("cm⁻¹", 0, 1e8)] = 0.0


def _table_or_law(value: Any) -> str:
    tabulated = isinstance(value, Mapping) and "wavelength" in value
    return "<table>" if tabulated or isinstance(value, SpectralTable) else "<law>"


Absorption = Annotated[
    Annotated[SqrtAbsorption, Tag("<law>")] | Annotated[SpectralTable, Tag("<table>")],
    Discriminator(_table_or_law),
]
Reflectance = Annotated[
    Annotated[Number, Tag("<law>")] | Annotated[SpectralTable, Tag("<table>")],
    Discriminator(_table_or_law),
]

_FLUX = Quantity("cm⁻²s⁻¹", 0)
_DISTANCE = Quantity("µm", 0)


class RectangularGeneration(Frozen):
    """G = total/(width + 2 decay) inside the rectangle, with exponential tails outside."""

    shape: Literal["rectangular"] = "rectangular"
    total: Annotated[Number, _FLUX]
    centre: Annotated[Number, Quantity("µm")] = Field(description="From the front contact")
    width: Annotated[Number, Quantity("µm", positive=True)]
    decay: Annotated[Number, _DISTANCE] = 0.0


class ExponentialGeneration(Frozen):
    """G = total α exp(−α x), with x from the lit side."""

    shape: Literal["exponential"] = "exponential"
    total: Annotated[Number, _FLUX]
    alpha: Annotated[Number, Quantity("cm⁻¹", positive=True)]


class GenerationTable(Frozen):
    """`rate` [cm⁻³s⁻¹] against `position` [µm from the front]; linear inside, zero outside."""

    shape: Literal["table"] = "table"
    name: str = ""
    position: Series
    rate: Series

    @model_validator(mode="after")
    def _is_physical(self) -> Self:
        check_series("position", self.position, self.rate)
        if min(self.rate) < 0:
            raise ValueError("a generation rate cannot be negative")
        return self


Generation = Annotated[
    RectangularGeneration | ExponentialGeneration | GenerationTable, Discriminator("shape")
]


class Light(Frozen):
    """The illumination. `intensity` and `neutral_density` scale a given G(x) too."""

    spectrum: Spectrum | None = Field(None, description="By default ASTM G173 global")
    intensity: Annotated[Number, Quantity("suns", 0, 1e5)] = Field(
        1.0, description="Multiplies the spectrum; 0 is dark"
    )
    neutral_density: Annotated[Number, Quantity("", -5, 20)] = Field(
        0.0, description="Multiplies the spectrum by 10^−ND"
    )
    total_power: Annotated[Number | None, Quantity("mW/cm²", positive=True)] = Field(
        None,
        description="Of the whole lamp at intensity 1, for PCE; by default the spectrum's sum",
    )
    min_wavelength: Annotated[Number | None, Quantity("nm", 0)] = None
    max_wavelength: Annotated[Number | None, Quantity("nm", positive=True)] = None
    side: Literal["front", "back"] = "front"
    internal_reflectance: Annotated[Number, FRACTION] = Field(
        0.0, description="Of the lit face, for light that comes back from inside"
    )
    generation: Generation | None = Field(
        None, description="Replaces the optics; PCE then refers to 100 mW/cm² a sun"
    )

    @property
    def suns(self) -> Any:
        """The factor that multiplies the spectrum or the given G(x)."""
        return self.intensity * np.exp(-np.log(10) * self.neutral_density)
