"""The `scaps-exe` simulator."""

import os
from collections import deque
from dataclasses import astuple
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field, field_validator

import pvopt_core as pv
from pvopt_scaps.plugin import FEATURES
from pvopt_scaps.side_files import SPECTRUM
from pvopt_scaps.simulator import ScapsSimulator
from pvopt_scaps.vocabulary import HOME_VARIABLE, STANDARD_SPECTRUM
from pvopt_scaps.writer import definition_text
from pvopt_scaps_exe import interrupts
from pvopt_scaps_exe.installation import Copy, Installation
from pvopt_scaps_exe.launch import Launch, Outcome, Report
from pvopt_scaps_exe.process import last_output

_MAX_EMPTY_LAUNCHES = 4
"""So many launches without any result mean that the program does not work here."""


class ScapsProgram(pv.Backend):
    """Runs the SCAPS-1D program, in a private copy of its installation."""

    chunk_size: ClassVar[int] = 32
    starts_programs: ClassVar[bool] = True
    features: ClassVar[tuple[str, ...]] = FEATURES

    home: Path = Field(
        default_factory=lambda: os.environ.get(HOME_VARIABLE, ""),
        validate_default=True,
        description=f"The folder that SCAPS is installed in; by default {HOME_VARIABLE}",
    )
    timeout: float = Field(
        120.0, gt=0, allow_inf_nan=False, description="Seconds to wait for each design's result"
    )
    voltage_step: float = Field(0.02, ge=0.001, le=0.1, description="Of SCAPS's J-V sweep [V]")

    @field_validator("home", mode="before")
    @classmethod
    def _absolute(cls, home: object) -> Path:
        if not home or not str(home).strip():
            raise ValueError(f"name SCAPS's folder with -S home=DIR or {HOME_VARIABLE}")
        return Path(os.path.expanduser(str(home))).absolute()  # noqa: PTH111  (it never raises)

    def engine(self, device: pv.Device) -> pv.Engine:
        """Name the program and the spectrum, or refuse a device that a script cannot run."""
        interrupts.watch()  # a study asks for the engine before it starts its workers
        installation = Installation.at(self.home)
        _check(device)
        name = f"the SCAPS-1D program ({installation.program.name})"
        power = pv.toolkit.lamp_power(self.lit(device).light)
        return pv.Engine(name, self.spectrum(device).name, float(power))

    def lit(self, device: pv.Device) -> pv.Device:
        """The device under `spectrum`, with any power that it states for its lamp."""
        light = device.light.model_copy(update={"spectrum": self.spectrum(device)})
        return device.model_copy(update={"light": light})

    def spectrum(self, device: pv.Device) -> pv.Spectrum:
        """The device's spectrum, or else the installation's own AM1.5G."""
        if device.light.spectrum is not None:
            return device.light.spectrum
        home = Installation.at(self.home).home
        if path := SPECTRUM.find(STANDARD_SPECTRUM, home):
            return SPECTRUM.read(path)
        raise pv.PvoptError(f'{home}: has no spectrum "{STANDARD_SPECTRUM}". Give --spectrum.')

    def assumptions(self, device: pv.Device) -> list[str]:
        """SCAPS's model is that of its stand-in."""
        return ScapsSimulator().assumptions(device)

    def why_unsearchable(self, device: pv.Device, parameter: pv.Parameter) -> str:
        """Why a search over a parameter would give unphysical results; empty if it would not."""
        return ScapsSimulator().why_unsearchable(device, parameter)

    def simulate(self, batch: pv.Batch) -> pv.Results:
        """The figures that SCAPS deduces. Any that fail a check are recorded as failures."""
        checkpoint = interrupts.Checkpoint()
        _check(batch.device)
        batch = pv.Batch(self.lit(batch.device), batch.parameters, batch.values)
        outcomes: dict[int, Outcome] = {}
        designs = {}
        for row in range(len(batch)):
            try:
                designs[row] = _check(batch.design(row))
            except pv.PvoptError as error:
                outcomes[row] = str(error)
        with Installation.at(self.home).borrowed() as copy:
            outcomes |= self._launch_until_done(designs, copy, checkpoint)
        values = np.full((len(batch), len(pv.FIGURES)), np.nan)
        for row, outcome in outcomes.items():
            if isinstance(outcome, pv.Figures):
                values[row] = astuple(outcome)
        errors = {row: outcome for row, outcome in outcomes.items() if isinstance(outcome, str)}
        solved = [row for row in designs if row not in errors]
        return pv.Results(values, errors, warnings=_impossible(batch, solved))

    def _launch_until_done(
        self, designs: dict[int, pv.Device], copy: Copy, checkpoint: interrupts.Checkpoint
    ) -> dict[int, Outcome]:
        """Launch until every design has an outcome. One fails only in a launch of its own."""
        outcomes: dict[int, Outcome] = {}
        groups = deque([list(designs)] if designs else [])
        launches = 0
        while groups:
            rows = groups.popleft()
            launch = Launch(copy, self.voltage_step, self.timeout)
            report = launch.run([designs[row] for row in rows], checkpoint)
            copy.has_worked |= any(outcome is not None for outcome in report.outcomes)
            launches += 1
            if not copy.has_worked and launches >= _MAX_EMPTY_LAUNCHES:
                raise pv.PvoptError(
                    f"SCAPS gave no result in {launches} launches. Check that it starts from "
                    f"{self.home}. {self._first_outcome(report)}. {last_output(copy)}".strip()
                )
            if len(rows) == 1:
                outcomes[rows[0]] = self._first_outcome(report)
            elif _is_log_unexplained(report):
                groups += [rows[: len(rows) // 2], rows[len(rows) // 2 :]]
            else:
                found = dict(zip(rows, report.outcomes, strict=True))
                outcomes |= {
                    row: outcome
                    for row, outcome in found.items()
                    if isinstance(outcome, pv.Figures)
                }
                missing = [row for row, outcome in found.items() if outcome is None]
                run_alone = [
                    row for row, outcome in found.items() if isinstance(outcome, str)
                ] + missing[:1]
                groups += filter(None, [*([row] for row in run_alone), missing[1:]])
        return outcomes

    def _first_outcome(self, report: Report) -> Outcome:
        """The outcome of a launch's first design, given all that the launch logged."""
        outcome = report.outcomes[0]
        if outcome is None and report.timed_out:
            outcome = f"SCAPS was stopped after {self.timeout:g} s without a result"
        elif outcome is None:
            outcome = "SCAPS ended without writing a result"
        if not report.messages:
            return outcome
        logged = f"SCAPS logged: {' '.join(report.messages)}"
        return f"{outcome}. {logged}" if isinstance(outcome, str) else logged


def _impossible(batch: pv.Batch, rows: list[int]) -> dict[int, str]:
    """A warning for each of these rows whose design exceeds its radiative limit.

    pvopt's solver decides, since SCAPS's error in Jsc could put a valid cell above its limit.
    """
    found = ScapsSimulator().simulate(batch[np.array(rows, int)]).warnings
    return {rows[row]: f"{why} (judged by pvopt's solver)" for row, why in found.items()}


def _is_log_unexplained(report: Report) -> bool:
    """Whether a logged error might belong to a result that looks good."""
    cut_sweeps = sum("extrapolated" in str(outcome) for outcome in report.outcomes)
    failures = sum("convergence failure" in message.lower() for message in report.messages)
    return len(report.messages) > min(failures, cut_sweeps)


def _check(device: pv.Device) -> pv.Device:
    """Raise unless a definition and a script can hold the device."""
    definition_text(device, store=lambda kind, table: "")
    light = device.light
    if light.generation or (light.min_wavelength, light.max_wavelength) != (None, None):
        raise pv.PvoptError(
            "scaps-exe cannot pass a given G(x) or a spectrum cut-off to SCAPS. Convert the device "
            "to a .scaps file, and open that in SCAPS."
        )
    return device
