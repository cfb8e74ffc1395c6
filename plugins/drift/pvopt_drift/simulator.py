"""The drift-diffusion simulator."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

import pvopt_core as pv
from pvopt_drift.assumptions import assumptions
from pvopt_drift.compiler.language import LANES, rows
from pvopt_drift.conventions import Conventions
from pvopt_drift.inside import Solution
from pvopt_drift.limits import Limits, beyond_limits, radiative_limits, tables_left_behind
from pvopt_drift.optics.beer_lambert import BeerLambert
from pvopt_drift.optics.coverage import check_tables
from pvopt_drift.optics.model import Optics
from pvopt_drift.records import Balance, Conditions, Figures, Goal, Task
from pvopt_drift.solver import Request, Solver
from pvopt_drift.stack import Stack, incident_power, layer_knots

_GOALS = {"equilibrium": Goal.EQUILIBRIUM, "oc": Goal.OPEN_CIRCUIT, "mpp": Goal.MAXIMUM_POWER}
_RELATIVE_STEP = 1e-6
_SCALES = {"cm⁻³": 1e13, "cm⁻²": 1e9, "cm³/s": 1e-12, "cm⁶/s": 1e-32, "cm⁻¹": 1e3, "cm⁻²s⁻¹": 1e15}
"""By unit, a value that has a small effect, for stepping a parameter that is zero or nearly so."""
_ROWS_AT_ONCE = 200_000
_FIGURES = Request(Task.FIGURES, rows(Figures) + rows(Balance), balance=True)


class DriftSimulator(pv.Backend):
    """Solves Poisson's and both continuity equations in one dimension."""

    refinement: float = Field(
        1.0,
        ge=0.5,
        le=50,
        description="Multiplies the least number of nodes; errors fall as its square",
    )
    tolerance: float = Field(
        3e-3, ge=1e-7, le=0.03, description="Of the last Newton step [kT]; the error is its square"
    )

    conventions: ClassVar[Conventions] = Conventions()
    optics: ClassVar[type[Optics]] = BeerLambert
    chunk_size: ClassVar[int] = 2048
    parallel: ClassVar[bool] = True
    checks_detailed_balance: ClassVar[bool] = True
    features: ClassVar[tuple[str, ...]] = ("light.total_power", "layers.absorption.band_gap")

    def engine(self, device: pv.Device) -> pv.Engine:
        """Name the solver and the light."""
        light, conventions = device.light, self.conventions
        check_tables(device, conventions)
        spectrum = (light.spectrum or pv.standard_spectrum()).name or "the device's own"
        if light.generation:
            spectrum = "a given G(x)"
        elif cutoffs := _cutoffs(light):
            reduced = conventions.cutoffs_reduce_power and light.total_power is None
            refers = "what passes, as in SCAPS" if reduced else "the whole lamp"
            spectrum += f" (cut {cutoffs}; PCE refers to {refers})"
        power = np.asarray(incident_power(light, conventions)).item()
        return pv.Engine(conventions.name, spectrum, power)

    def outputs(self, device: pv.Device) -> dict[str, str]:
        """The maximum-power point, and the power that PCE refers to."""
        return {"vmp": "V", "jmp": "mA/cm²", "incident_power": "mW/cm²"}

    def assumptions(self, device: pv.Device) -> list[str]:
        """A sentence for each default or simplification that applies to the device."""
        return list(assumptions(device))

    def why_unsearchable(self, device: pv.Device, parameter: pv.Parameter) -> str:
        """Why a search over a parameter would win by leaving physics; empty if it would not."""
        if self.conventions.cutoffs_reduce_power and parameter.path.endswith("_wavelength"):
            return "under SCAPS's rules, cutting the light raises PCE. Use the simulator drift"
        if not self.conventions.tables_follow_gap and pv.toolkit.moves_tabulated_gap(
            device, parameter
        ):
            return (
                "under SCAPS's rules the layer's absorption table does not follow its gap. "
                "Use the simulator drift"
            )
        return ""

    def simulate(self, batch: pv.Batch) -> pv.Results:
        """The figures of the J-V curve. A cell that gives no power has zeros."""
        return _named(self._solve(batch, _FIGURES))

    def currents(self, batch: pv.Batch, voltages: pv.Floats) -> pv.Results:
        """Current density [mA/cm²] at rising terminal voltages [V]."""
        voltages = np.asarray(voltages, float)
        if not (len(voltages) and np.isfinite(voltages).all() and (np.diff(voltages) >= 0).all()):
            raise pv.PvoptError("a J-V curve needs finite voltages in rising order.")
        return self._solve(batch, Request(Task.CURRENTS, len(voltages), voltages=voltages))

    def quantum_efficiency(self, batch: pv.Batch, wavelengths: pv.Floats) -> pv.Results:
        """External QE [%] for a weak probe at wavelengths [nm], at 0 V under the device's light."""
        wavelengths = np.asarray(wavelengths, float)
        if not (len(wavelengths) and np.isfinite(wavelengths).all() and (wavelengths > 0).all()):
            raise pv.PvoptError("quantum efficiency needs positive wavelengths.")
        return self._solve(batch, Request(Task.QUANTUM_EFFICIENCY, len(wavelengths)), wavelengths)

    def gradients(self, batch: pv.Batch) -> pv.Results:
        """Each figure and its derivatives, shape (designs, 4, 1 + parameters), by the adjoint."""
        count = len(batch.parameters)
        scales = [_SCALES.get(parameter.quantity.unit, 0.1) for parameter in batch.parameters]
        positive = [parameter.quantity.positive for parameter in batch.parameters]
        steps = _RELATIVE_STEP * np.maximum(np.abs(batch.values), np.where(positive, 0.0, scales))

        def stepped(part: slice) -> pv.Batch:
            values = batch.values[part, None] + steps[part, None] * np.eye(1 + count, count, -1)
            return pv.Batch(batch.device, batch.parameters, np.concatenate(values))

        width = _FIGURES.width + rows(Figures) * (1 + count)
        request = Request(Task.GRADIENTS, width, variants=count, balance=True)
        found = self._solve(batch, request, expand=stepped)
        variants = found.values[:, _FIGURES.width :].reshape(len(batch), 1 + count, rows(Figures))
        slopes = (variants[:, 1:] - variants[:, :1]).transpose(0, 2, 1) / steps[:, None]
        # Vmp moves with the slope of the curve, whose change is beyond a first-order adjoint.
        named = _named(found)
        slopes = slopes[:, : len(pv.FIGURES)]
        return replace(named, values=np.concatenate([named.values[:, :, None], slopes], axis=2))

    def profile(self, device: pv.Device, bias: pv.Bias) -> pv.Columns:
        """Bands, densities, field, currents and rates at each node."""
        return self._solution(device, bias).profile()

    def losses(self, device: pv.Device, bias: pv.Bias) -> pv.Columns:
        """Where the generated current goes."""
        return self._solution(device, bias).losses()

    def radiative_limit(self, device: pv.Device) -> pv.RadiativeLimit | None:
        """The detailed-balance limits for this cell's own absorptance, if it has one voltage."""
        if device.light.generation or not device.light.intensity:
            return None
        stack = Stack(device, self.conventions, self.optics)
        found = Solver(stack, self.refinement, self.tolerance).solve(1, _FIGURES)
        voc, pce, holds = (limit.item() for limit in _limits(found, stack.conditions))
        return pv.RadiativeLimit(voc, pce) if holds and not found.errors else None

    def _solution(self, device: pv.Device, bias: pv.Bias) -> Solution:
        check_tables(device, self.conventions)
        if bias not in (*_GOALS, "sc") and (isinstance(bias, str) or not np.isfinite(bias)):
            raise pv.PvoptError(f'the bias "{bias}" is not a voltage, equilibrium, sc, mpp or oc.')
        goal = _GOALS.get(str(bias), Goal.VOLTAGE)
        voltages = np.array([0.0 if isinstance(bias, str) else bias], float)
        stack = Stack(device, self.conventions, self.optics)
        request = Request(Task.PROFILE, goal=goal, voltages=voltages)
        found = Solver(stack, self.refinement, self.tolerance).solve(1, request)
        if found.errors:
            raise pv.PvoptError(f"{device.name}: {found.errors[0]}.")
        return Solution.read(device, self.conventions, found.values[0])

    def _solve(
        self,
        batch: pv.Batch,
        request: Request,
        wavelengths: pv.Floats | None = None,
        expand: Callable[[slice], pv.Batch] | None = None,
    ) -> pv.Results:
        """Solve a part at a time, so that memory does not grow with the batch."""
        check_tables(batch.device, self.conventions)
        size = len(batch)
        if size > LANES:
            knots = sum(len(layer_knots(layer)) for layer in batch.device.layers)
            size = LANES * max(1, _ROWS_AT_ONCE // (LANES * (knots + 50) * (1 + request.variants)))
        parts = [pv.Results(np.empty((0, request.width)))]
        for start in range(0, len(batch), max(size, 1)):
            part = (expand or batch.__getitem__)(slice(start, start + size))
            device = part.design(0) if len(part) == 1 and part.parameters else part.view
            stack = Stack(device, self.conventions, self.optics, wavelengths)
            solver = Solver(stack, self.refinement, self.tolerance, request.variants)
            found = solver.solve(len(part) // (1 + request.variants), request)
            if request.task in (Task.FIGURES, Task.GRADIENTS):
                found = self._with_warnings(found, stack, 1 + request.variants)
            parts.append(found)
        return parts[1] if len(parts) == 2 else pv.Results.joined(parts)

    def _with_warnings(self, found: pv.Results, stack: Stack, stride: int) -> pv.Results:
        """Add the incident power, and mark the impossible. Every `stride`th row is a design."""
        conditions = stack.conditions
        if stride > 1:
            conditions = Conditions(*(row[::stride] if np.ndim(row) else row for row in conditions))
        stale = tables_left_behind(stack.device, self.conventions, len(found) * stride)
        warnings = {row // stride: value for row, value in stale.items() if not row % stride}
        if stack.device.light.generation is None:
            warnings |= beyond_limits(found.values, _limits(found, conditions))
        power = conditions.incident_power + np.zeros(len(found))
        return replace(found, outputs={"incident_power": power}, warnings=warnings)


def _named(found: pv.Results) -> pv.Results:
    """The results whose first columns are the kernel's `Figures`, with those by name."""
    figures = Figures(*found.values[:, : rows(Figures)].T)
    outputs = {"vmp": figures.vmp, "jmp": figures.jmp} | found.outputs
    return replace(found, values=found.values[:, : len(pv.FIGURES)], outputs=outputs)


def _limits(found: pv.Results, conditions: Conditions) -> Limits:
    balance = Balance(*found.values[:, rows(Figures) : _FIGURES.width].T)
    return radiative_limits(found["voc"], balance, conditions)


def _cutoffs(light: pv.Light) -> str:
    ends = {"below": light.min_wavelength, "above": light.max_wavelength}
    return " and ".join(f"{side} {nm:g} nm" for side, nm in ends.items() if nm)


def _equilibrium(device: pv.Device) -> Solution:
    """The equilibrium, for what does not depend on the solve's converging."""
    drift = DriftSimulator()
    solver = Solver(
        Stack(device, drift.conventions, drift.optics), drift.refinement, drift.tolerance
    )
    values = solver.solve_on_first_mesh(Request(Task.PROFILE, goal=Goal.EQUILIBRIUM))
    return Solution.read(device, drift.conventions, values)


def default_radiative(device: pv.Device) -> list[pv.Graded]:
    """Each layer's radiative coefficient [cm³/s]: its own, or else detailed balance's.

    The solver lets the latter vary with depth. This is the uniform value with the same emission.
    """
    stated: list[Any] = [layer.radiative for layer in device.layers]
    if None not in stated:
        return stated
    least = _equilibrium(device).radiative_coefficients()
    return [found if own is None else own for own, found in zip(stated, least, strict=True)]


def p_side(device: pv.Device) -> Literal["front", "back"]:
    """The contact that collects holes, and so is positive in forward bias.

    Where there is no photocurrent, or it cannot be solved for, the built-in voltage decides.
    """
    polarity = _equilibrium(device).terminals.polarity
    return "back" if polarity > 0 else "front"
