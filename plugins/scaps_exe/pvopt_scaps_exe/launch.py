"""One launch of SCAPS: a whole definition for each design, one script, and checked results."""

import math
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pvopt_core as pv
from pvopt_scaps import read_calculations
from pvopt_scaps.actions import highest_voltage, suns
from pvopt_scaps.moved_tables import as_in_scaps
from pvopt_scaps.side_files import SPECTRUM, Kind
from pvopt_scaps.writer import definition_text
from pvopt_scaps_exe.installation import LOG, Copy
from pvopt_scaps_exe.process import run_script

Outcome = pv.Figures | str
"""A design's figures, or why it has none."""

_PREFIX = "pvopt_"
_SETTINGS = (
    "set quitscript.quitSCAPS",
    "set errorhandling.overwritefile",  # or else an error opens a dialog, which waits for ever
    "set script_display_mode.fully_suppressed",
)
_MESSAGE = re.compile(r"SCAPS error message #(\d+)[^\n]*(?:\nUnspecified SCAPS error message)?")


@dataclass(frozen=True)
class Report:
    """The results and log messages of a launch."""

    outcomes: list[Outcome | None]
    """None for a design with no result file."""
    messages: list[str]
    """From the error log, which does not say which design each belongs to."""
    timed_out: bool


class Launch:
    """Every name in the script is generated here, so no text of the user's can become a command."""

    def __init__(self, copy: Copy, step: float, timeout: float) -> None:
        self.copy, self.step, self.timeout = copy, step, timeout
        self.name = _PREFIX + uuid.uuid4().hex[:12]
        self._written: list[Path] = []
        self._tables: dict[Any, str] = {}

    def run(self, designs: Sequence[pv.Device], checkpoint: Callable[[], None]) -> Report:
        """Compute the designs, whose light must have a spectrum. `checkpoint` may end the wait."""
        names = [f"{self.name}_{number:04d}" for number in range(len(designs))]
        results = [self.copy.folder("results") / f"{name}.iv" for name in names]
        logs = [self.copy.home / LOG, self.copy.folder("results") / LOG]

        def progress() -> int:
            checkpoint()
            return sum(map(Path.exists, results))

        checkpoint()
        try:
            lines = list(_SETTINGS)
            for name, design in zip(names, designs, strict=True):
                lines += self._commands(name, design)
            script = self._write("script", f"{self.name}.script", "\r\n".join([*lines, ""]))
            ended = run_script(self.copy, script, self.timeout, progress)
            outcomes = [
                _outcome(path, design) for path, design in zip(results, designs, strict=True)
            ]
            messages = [message for log in logs if log.exists() for message in _messages(log)]
            return Report(outcomes, messages, timed_out=not ended)
        finally:
            for path in (*self._written, *results, *logs):
                path.unlink(missing_ok=True)

    def _commands(self, name: str, design: pv.Device) -> Iterator[str]:
        text = definition_text(as_in_scaps(design), self._store)
        definition = self._write("def", f"{name}.def", text)
        yield from ("clear all", f"load definitionfile {definition}", "clear actions")
        yield "action light"
        yield f"load spectrumfile {self._store(SPECTRUM, design.light.spectrum)}"
        yield f"action workingpoint.temperature {design.temperature:.10g}"
        yield f"action intensity.T {100 * suns(design.light):.10g}"
        yield from ("action iv.startV 0", f"action iv.stopV {highest_voltage(design):g}")
        yield from (f"action iv.increment {self.step:g}", "action iv.stopafterVoc")
        yield from ("action iv.doiv", "calculate singleshot", f"save results.iv {name}.iv")
        yield "clear simulations"

    def _store(self, kind: Kind, table: Any) -> str:
        if (kind, table) not in self._tables:
            name = f"{self.name}_{len(self._tables)}{kind.suffix}"
            self._tables[kind, table] = self._write(kind.folder, name, kind.text(table))
        return self._tables[kind, table]

    def _write(self, folder: str, name: str, text: str) -> str:
        self._written.append(self.copy.folder(folder) / name)
        self._written[-1].write_bytes(text.encode("ascii"))
        return name


def _outcome(path: Path, design: pv.Device) -> Outcome | None:
    if not path.exists():
        return None
    try:
        result, *others = read_calculations(path)
        figures = result.figures
    except pv.PvoptError:
        return "SCAPS wrote no curve that can be read"
    if others or (
        result.definition.startswith(_PREFIX) and result.definition != f"{path.stem}.def"
    ):
        return "SCAPS saved a stale result, which belongs to another design"
    if figures is None:
        return result.error
    # SCAPS skips some commands silently, so check that it applied these.
    if not abs(result.temperature - design.temperature) < 0.01:
        return f"SCAPS computed at {result.temperature:g} K, not at {design.temperature:g} K"
    assert design.light.spectrum is not None
    power = math.fsum(design.light.spectrum.power) / 10 * suns(design.light)  # mW/cm²
    if not any(math.isclose(stated, power, rel_tol=0.01, abs_tol=1e-4) for stated in result.powers):
        return f"SCAPS computed under {result.incident_power:g} mW/cm², not {power:.4g} mW/cm²"
    if design.light.total_power is None:
        return figures
    return replace(figures, pce=figures.pce * power / float(pv.toolkit.lamp_power(design.light)))


def _messages(log: Path) -> list[str]:
    text = pv.read_text(log) if log.stat().st_size else ""
    before, *rest = _MESSAGE.split(text)
    messages = [" ".join(part.split())[:300] for part in (before, *rest[1::2]) if part.strip()]
    if max(map(int, rest[::2]), default=0) > len(messages):
        messages.append("(Earlier messages were overwritten.)")
    return messages
