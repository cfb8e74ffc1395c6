"""The keys of a problem, as they are written and stored."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag, ValidationInfo, model_validator

from pvopt_core.arrays import Floats
from pvopt_core.device.quantities import Number
from pvopt_core.device.stack import Device
from pvopt_core.schema import Frozen
from pvopt_core.study.loading.changes import Catalog
from pvopt_core.study.problems.functions import Function
from pvopt_core.study.problems.space import Dimension

MAX_DIMENSIONS = 500


def _as_aims(value: Any, info: ValidationInfo) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [
        Function.of(aim, f"{info.field_name}_{number}")
        if callable(aim) and not isinstance(aim, Function)
        else aim
        for number, aim in enumerate(items, 1)
    ]


Aim = Annotated[
    Annotated[str, Tag("<text>")] | Annotated[Function, Tag("<function>")],
    Discriminator(lambda aim: "<function>" if isinstance(aim, Function | dict) else "<text>"),
]
Aims = Annotated[tuple[Aim, ...], BeforeValidator(_as_aims), Field(max_length=100)]


class Tolerance(Frozen):
    """One standard deviation of a process: give exactly one of the three."""

    absolute: Number | None = Field(None, gt=0, description="In the parameter's unit")
    relative: Number | None = Field(None, gt=0, le=0.3, description="A fraction of its value")
    factor: Number | None = Field(None, gt=1, description="A factor, for a log-normal spread")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give one of absolute, relative and factor")
        return self

    def apply(self, values: Floats, deviations: Floats) -> Floats:
        """The values that lie `deviations` standard deviations from the nominal ones."""
        if self.factor:
            return values * self.factor**deviations
        return values + deviations * (self.absolute or np.abs(values) * (self.relative or 0))


class Robustness(Frozen):
    """Judge a design by cells whose parameters scatter as in a real process."""

    statistic: Literal["mean", "worst-decile"] = "mean"
    samples: int = Field(64, ge=8, le=10_000, description="Cells simulated for each design")
    tolerances: dict[str, Tolerance] = Field(min_length=1)


class Statement(Frozen):
    """A problem before its expressions are checked."""

    name: str = "problem"
    description: str = ""
    device: Device | None = Field(None, description="Only a model of a bare table needs none")
    vary: dict[str, Dimension] = Field(default_factory=dict, max_length=MAX_DIMENSIONS)
    variables: dict[str, Dimension] = Field(
        default_factory=dict,
        max_length=MAX_DIMENSIONS,
        description="Numbers that vary but are no part of the device, for ties and aims to use",
    )
    maximize: Aims = ()
    minimize: Aims = ()
    constraints: Aims = Field((), description='Such as "voc >= 1.0"')
    tie: dict[str, str] = Field(default_factory=dict, description="Parameters that follow others")
    robust: Robustness | None = None
    catalog: Catalog = Field(
        default_factory=dict,
        description="Filled in on loading: the materials and metals chosen from",
    )

    @property
    def objectives(self) -> dict[str, float]:
        """Each objective, with the sign that turns it into a loss."""
        signs = {str(aim): -1.0 for aim in self.maximize} | {str(aim): 1.0 for aim in self.minimize}
        return signs or {"pce": -1.0}

    @property
    def dimensions(self) -> dict[str, Dimension]:
        """The axes of the search: the varied parameters, then the variables."""
        return self.vary | self.variables
