"""What each kind of plugin must do. Optional capabilities are small protocols of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pvopt_core.arrays import Columns, Floats
from pvopt_core.device.batch import Batch
from pvopt_core.device.stack import Device
from pvopt_core.results import Engine, RadiativeLimit, Results
from pvopt_core.schema import Model

Bias = float | Literal["equilibrium", "sc", "mpp", "oc"]
"""A terminal voltage [V] under the device's light, or a named point. Equilibrium is dark."""


class Backend(Model):
    """The base of every component. Its fields are its options; give each a `description`.

    Keep any other state in private attributes. Workers receive a backend by pickle.
    """

    @classmethod
    def option_table(cls) -> list[dict[str, Any]]:
        """Each option's `name`, `default` and `description`, for help and the reference."""
        return [
            {
                "name": name,
                "default": "(required)"
                if model_field.is_required()
                else model_field.get_default(call_default_factory=True),
                "description": model_field.description or "",
            }
            for name, model_field in cls.model_fields.items()
        ]

    def engine(self, device: Device) -> Engine:
        """For a simulator: what computes its results. By default, the name of its class."""
        return Engine(f"the simulator {type(self).__name__}")


@runtime_checkable
class Simulator(Protocol):
    """Computes the four figures of designs. It may be called from several threads at once.

    Its optional attributes are those of `capabilities.Traits`. If its engine states an incident
    power, designs that beat an ideal absorber get a warning. These methods are optional too:

    - `outputs(device)`: the unit of each further output in its `Results.outputs`, by name.
    - `assumptions(device)`: sentences on what it assumes, for summaries and reports.
    - `why_unsearchable(device, parameter)`: why a search over a parameter is meaningless, or "".
    """

    def engine(self, device: Device) -> Engine:
        """Name what computes this device. Raise `PvoptError` for physics that it lacks."""

    def simulate(self, batch: Batch) -> Results:
        """PCE, Voc, Jsc and FF. A design's result must not depend on the rest of its batch."""


@runtime_checkable
class CurveSimulator(Protocol):
    """A simulator that gives J-V curves."""

    def currents(self, batch: Batch, voltages: Floats) -> Results:
        """Current density [mA/cm²], shape (designs, voltages), at terminal voltages [V].

        Forward bias and photocurrent are positive, whichever side is p-type. The voltages rise.
        """


@runtime_checkable
class SpectralSimulator(Protocol):
    """A simulator that gives quantum efficiency."""

    def quantum_efficiency(self, batch: Batch, wavelengths: Floats) -> Results:
        """External QE [%], shape (designs, wavelengths [nm]), at 0 V under the device's light."""


@runtime_checkable
class ProfileSimulator(Protocol):
    """A simulator that gives depth profiles. It raises `PvoptError` if a solve fails."""

    def profile(self, device: Device, bias: Bias) -> Columns:
        """A row per node, from the front.

        `x` [µm], `layer`; `ec`, `ev`, `fn`, `fp` [eV, from the front contact's Fermi level];
        `n`, `p` [cm⁻³]; `field` [V/cm]; `jn`, `jp` [mA/cm²]; `generation`, `recombination`
        [cm⁻³s⁻¹].
        """

    def losses(self, device: Device, bias: Bias) -> Columns:
        """Where the generated current goes: `place`, `mechanism` and `current` [mA/cm²].

        The rows sum to the generated current; the mechanism "collected" is the terminal current.
        An optional column, `generated`, has the current that each layer makes, on its first row.
        """

    def radiative_limit(self, device: Device) -> RadiativeLimit | None:
        """The cell's detailed-balance limits; None if it has none, as in the dark."""


@runtime_checkable
class GradientSimulator(Protocol):
    """A simulator that gives derivatives."""

    def gradients(self, batch: Batch) -> Results:
        """Shape (designs, 4, 1 + parameters): each figure, then its derivatives.

        The figures equal those of `simulate`. Derivatives are per unit of `batch.values`. A further
        output has the shape (designs, 1 + parameters), or (designs,) if it has no derivatives.
        """


@dataclass(frozen=True)
class Domain:
    """The range of inputs in which a learned model is valid."""

    vary: Mapping[str, Mapping[str, Any]]
    """Each input as in a problem file: `min`, `max` and `log`, or `choices`."""
    outputs: tuple[str, ...]
    """The figures that it predicts."""
    device: Device | None = None
    simulator: str | None = None
    """The simulator that made its training table, with `simulator_options`."""
    simulator_options: Mapping[str, Any] | None = None
    tie: Mapping[str, str] | None = None
    """The parameters that followed the inputs in its table. A problem must have the same ties."""
    variables: tuple[str, ...] = ()
    """The inputs that are no part of the device."""


@runtime_checkable
class Emulator(Protocol):
    """A simulator learned from a table. Studies keep inside its domain and check its optimum."""

    def engine(self, device: Device | None) -> Engine:
        """Name the model."""

    def domain(self) -> Domain:
        """Its inputs, their ranges, and its device if that is known."""

    def emulate(self, designs: Columns) -> Results:
        """The four figures, NaN for those it lacks, given a column for each of its inputs."""


@dataclass(frozen=True)
class Losses:
    """The outcome of k evaluations. Lower is better, and every number is finite."""

    scalar: Floats
    """Shape (k,): one loss. An infeasible design is penalised, and a failed one is worse still."""
    values: Floats
    """Shape (k, objectives), without the penalty for constraints."""
    violations: Floats
    """Shape (k, constraints): positive where one is broken, zero or negative where it holds."""
    failed: NDArray[np.bool_]
    """The designs that gave no figures, or impossible ones."""


class Objective(Protocol):
    """What an optimiser minimises over the unit cube. Points outside it are clipped.

    Any evaluation raises `BudgetSpent` once the budget is used. Do not catch it.
    """

    problem: Any
    """The `Problem`, for an optimiser that needs to know more than the cube."""
    dim: int
    budget: int
    n_objectives: int
    n_constraints: int
    has_gradients: bool
    start: Floats
    """The base device's own design, clipped into the cube."""
    choices: tuple[int, ...]
    """For each dimension, 0 if it is continuous, or its number of equally wide bins."""

    @property
    def remaining(self) -> int:
        """Evaluations left."""

    def __call__(self, points: Floats) -> Floats:
        """The scalar loss, shape (k,), of points of shape (k, dim)."""

    def evaluate(self, points: Floats) -> Losses:
        """The same evaluation, with each objective and constraint separately."""

    def evaluate_with_gradients(self, points: Floats) -> tuple[Losses, Floats]:
        """Also the derivatives of `values` and `violations`: (k, objectives + constraints, dim).

        A point counts as one evaluation. Derivatives are zero along choices and on failure.
        """

    def rehearse(self, points: Floats) -> Results:
        """The four figures, for training an agent: outside the budget, and counted separately."""

    def rehearse_objectives(self, points: Floats) -> Floats:
        """As `rehearse`, but the objectives in their own units and signs; NaN for a failure."""


@runtime_checkable
class Optimizer(Protocol):
    """Searches the unit cube. A plain function with the arguments of `minimize` works too."""

    def minimize(self, objective: Objective, seed: int) -> None:
        """Evaluate until stopped or converged. The same seed and losses give the same points."""


@runtime_checkable
class Surrogate(Protocol):
    """A regression model on arrays of numbers. It scales its own inputs and outputs."""

    def fit(self, x: Floats, y: Floats, seed: int = 0) -> None:
        """Learn y (rows, outputs) from x (rows, inputs). After `load`, fine-tune if it can."""

    def predict(self, x: Floats) -> Floats:
        """Shape (rows, outputs)."""

    def save(self, folder: Path) -> None:
        """Write the fitted state into an existing folder, without pickles."""

    def load(self, folder: Path) -> None:
        """Restore the state that `save` wrote. Raise `PvoptError` if it is damaged."""


@runtime_checkable
class UncertainSurrogate(Protocol):
    """A surrogate that estimates its uncertainty."""

    def spread(self, x: Floats) -> Floats:
        """The standard deviation of each prediction, shape (rows, outputs)."""


@runtime_checkable
class Agent(Protocol):
    """A policy that improves a design step by step, in the unit cube."""

    def train(self, objective: Objective, seed: int = 0) -> None:
        """Learn from `objective.rehearse`."""

    def step(self, points: Floats) -> Floats:
        """The next point from each of `points`, shape (k, dim)."""

    def save(self, folder: Path) -> None:
        """Write the policy into an existing folder, without pickles."""

    def load(self, folder: Path) -> None:
        """Restore the policy that `save` wrote."""


@runtime_checkable
class Featurizer(Protocol):
    """Turns chemical formulas into numbers."""

    def fit(self, formulas: Sequence[str]) -> Self:
        """Choose features from training rows alone."""

    def transform(self, formulas: Sequence[str]) -> Floats:
        """Shape (formulas, features). A row never depends on the other rows."""

    def feature_names(self) -> list[str]:
        """The name of each column."""
