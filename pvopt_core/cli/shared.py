"""What the core's commands share: options, setting up a study, and printing a cell's summary."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.capabilities import supports

if TYPE_CHECKING:
    from pvopt_core.files.stored import Record

PREDICTIONS = "These are a model's predictions. `pvopt run` checks its best by simulation."

worker_options = terminal.options(
    click.option(
        "--jobs", type=int, help="Workers. By default every core, for pvopt's own solver."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster."),
    click.option("--resume", is_flag=True, help="Continue the stopped study in --out."),
)
budget_option = click.option(
    "--budget", default=400, show_default=True, help="The most evaluations of a run."
)
folder_option = click.option("--out", type=Path, help="The folder. By default a new one in runs/.")
table_options = terminal.options(
    click.option("--out", type=Path, help="A .csv, .xlsx or .parquet table."),
    terminal.overwrite_option,
)


def was_typed(*names: str) -> bool:
    """Whether the user gave any of these options."""
    context = click.get_current_context()
    return any(context.get_parameter_source(name) != ParameterSource.DEFAULT for name in names)


@contextmanager
def table_path(out: Path | None, label: str, resume: bool) -> Iterator[Path]:
    """Where a study's table goes. A new folder is deleted if nothing was written in it."""
    if out is not None:
        yield out
        return
    if resume:
        raise pv.PvoptError("to resume, name the table with --out.")
    folder = pv.new_folder(None, label)
    try:
        yield folder / f"{label}.csv"
    finally:
        with suppress(OSError):
            os.removedirs(folder)


@dataclass
class Setup:
    """The options of `terminal.simulation_options` and `--json`."""

    simulator: Any
    simulator_options: dict[str, Any]
    changes: dict[str, str]
    spectrum: Path | None
    spectrum_units: str | None
    as_json: bool

    def say(self, message: str) -> None:
        """Print a line on stdout, or on stderr if stdout is used for JSON."""
        click.echo(message, err=self.as_json)

    def device(self, source: Any) -> "pv.Device":
        """Load the device and the simulator (a run's own by default), and print the engine."""
        record = pv.read_record(source) if source and Path(source).is_dir() else None
        if record and not was_typed("simulator", "simulator_options"):
            with suppress(pv.PvoptError):  # it may no longer be installed
                own = pv.recorded_simulator(record["simulator"])
                self.simulator = own if supports(own, "simulate") else self.simulator
        self.simulator = pv.create("simulator", self.simulator, self.simulator_options)
        device = pv.load_device(
            source, self.changes, spectrum=self.spectrum, spectrum_units=self.spectrum_units
        )
        self._announce(device)
        return device

    def problem(self, source: Any, resumed: "Record | None" = None) -> "pv.Problem":
        """Load the problem and the simulator. What was not typed comes from a `resumed` study."""
        if resumed and not was_typed("simulator", "simulator_options"):
            self.simulator = pv.recorded_simulator(resumed["simulator"])
            if self.simulator is None:
                raise pv.PvoptError("this study starts a program, so repeat --simulator and -S.")
        if resumed and source is None:
            source = pv.Problem.parse(resumed["problem"])
        self.simulator = pv.create("simulator", self.simulator, self.simulator_options)
        problem = pv.load_problem(
            source,
            self.changes,
            spectrum=self.spectrum,
            spectrum_units=self.spectrum_units,
            simulator=self.simulator,
        )
        if problem.device or supports(self.simulator, "emulate"):
            self._announce(problem.device)
        return problem

    def _announce(self, device: "pv.Device | None") -> None:
        self.say(f"Engine: {self.simulator.engine(device)}.")
        for note in device.source.notes if device else ():
            terminal.notice(f"Note: {note}")


def resumed_record(kind: str, out: Path | None, resume: bool) -> "Record | None":
    """The record of the study that `--resume` continues, if it has begun."""
    record = pv.read_record(out) if resume and out else None
    if resume and out and not out.exists():
        terminal.notice(f"There is no {out} to resume, so this is a new {kind}.")
    return record if record and record["kind"] == kind else None


def figure_rows(*columns: Any, outputs: Mapping[str, str] | None = None) -> list[list[Any]]:
    """A row for each figure, with its value in each of `columns` and its unit.

    `outputs` has the units of further outputs to show.
    """
    rows = [
        [pv.FIGURE_LABELS[name], *(getattr(column, name, None) for column in columns), unit]
        for name, unit in pv.FIGURE_UNITS.items()
    ]
    for name, unit in (outputs or {}).items():
        values = [getattr(column, "outputs", {}).get(name) for column in columns]
        if name != "incident_power":
            rows.append([pv.toolkit.output_label(name), *values, unit])
    powers = [getattr(column, "unusual_power", None) for column in columns]
    if any(powers):
        rows.insert(1, ["  of incident power", *powers, "mW/cm²"])
    if any(getattr(column, "warning", "") for column in columns):
        marks = ["impossible" if getattr(column, "warning", "") else "" for column in columns]
        rows.append(["", *marks, ""])
    return rows


def stack_in_words(device: "pv.Device") -> str:
    """The layers from the front, each with its material and thickness, between any metals."""
    parts = []
    for layer in device.layers:
        notes = [layer.material] if layer.material != layer.label else []
        notes += filter(None, [device.source.labels.get(layer.name)])
        thin = layer.thickness < 1
        thickness = f"{layer.thickness * 1e3:.4g} nm" if thin else f"{layer.thickness:.5g} µm"
        name = f"{layer.label} ({', '.join(notes)})" if notes else layer.label
        parts.append(f"{name} {thickness}")
    return " / ".join(filter(None, [device.front.metal_name, *parts, device.back.metal_name]))


def print_caveats(summary: "pv.Summary", assumptions: bool = True) -> None:
    """Print what was assumed, and any limit that the cell exceeds."""
    if assumptions and summary.assumptions:
        click.echo("\nAssumed:\n" + "\n".join(f"  {line}" for line in summary.assumptions))
    for warning in summary.warnings:
        click.secho(f"\nWarning: {warning}", fg="yellow")


def report_table(table: "pv.TableFile", setup: Setup) -> None:
    """Say what a sample, sweep or table of designs gave."""
    files = ", ".join(map(str, (table.path, *table.companions)))
    setup.say(f"Wrote {table.rows:,} designs to {files}.")
    if table.failed:
        setup.say(f"{table.failed:,} failed; see the error column. The first: {table.first_error}.")
    if table.impossible:
        setup.say(
            f"{table.impossible:,} beat detailed balance, and cannot be the best; see the warning "
            f"column. The first is {table.first_warning}."
        )
    record, best = pv.read_record(table.path), table.best
    if best and record and (device := pv.toolkit.recorded_design(record, best)):
        figures = pv.Figures.from_dict(best, record.get("outputs", ()))
        summary = pv.summarize(device, simulator=setup.simulator, figures=figures)
        power = f" of {figures.unusual_power:.4g} mW/cm²" if figures.unusual_power else ""
        limit = summary.limit
        limits = f" (radiative limits {limit.pce:.2f} % and {limit.voc:.3f} V)" if limit else ""
        setup.say(f"Best: PCE {figures.pce:.2f} %{power} with Voc {figures.voc:.3f} V{limits}.")
        for warning in summary.warnings:
            setup.say(f"Warning: {warning}")
    if supports(setup.simulator, "emulate"):
        setup.say(PREDICTIONS)
    if setup.as_json:
        counts = {name: getattr(table, name) for name in ("rows", "failed", "impossible")}
        terminal.print_json({"out": table.path, **counts, "best": best})
