"""`pvopt simulate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.cli import shared
from pvopt_core.cli.analysis_options import AnalysisCommand, refuse_unused_options
from pvopt_core.study.loading.changes import undone_by_material

_OWN_UNITS = {"pce_change": "% points"}
_SENSITIVITIES_SHOWN = 20


@click.command(cls=AnalysisCommand)
@click.argument("device", required=False)
@terminal.cell_options
@click.option("--designs", type=Path, help="Simulate each row of a table of parameter values.")
@terminal.sheet_options
@click.option("--sensitivity", is_flag=True, help="Parameters ranked by their effect on PCE.")
@click.option("--parameters", is_flag=True, help="Every parameter path, with its value.")
@shared.table_options
@shared.worker_options
@terminal.json_option
def simulate(
    device: str,
    designs: Path | None,
    requests: dict[str, Any],
    sensitivity: bool,
    parameters: bool,
    out: Path | None,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
    **options: Any,
) -> None:
    """Compute one cell, or a table of designs.

    DEVICE is a built-in name, a .toml, .def or .scaps file, or a run's folder.

    \b
    Example:
      pvopt simulate --set RbGeI3.thickness=500nm
      pvopt simulate --profile --bias oc --out bands.csv
    """
    analyses = _chosen(requests)
    wanted = len(analyses) + sensitivity + parameters
    if out and wanted > 1:
        raise pv.PvoptError("--out takes one table, so ask for one analysis at a time.")
    if designs and wanted:
        raise pv.PvoptError("--designs gives the four figures. For curves, use `pvopt sweep`.")
    if designs:
        where = {name: options.pop(name) for name in ("sheet", "header_row")}
    else:
        terminal.take_spectrum_sheet(options)
    setup = shared.Setup(**options)
    cell = setup.device(device)
    if designs:
        table = pv.read_table(designs, **where)
        if undone := list(undone_by_material(cell, setup.changes, table.columns)):
            raise pv.PvoptError(
                f"a change of material would undo --set {undone[0]}. Make it a column."
            )
        with (
            shared.table_path(out, "designs", resume) as path,
            terminal.progress_bar("Simulating") as progress,
        ):
            written = pv.simulate_designs(
                cell,
                table,
                simulator=setup.simulator,
                jobs=scheduler or jobs,
                out=path,
                resume=resume,
                overwrite=overwrite,
                progress=progress,
            )
        return shared.report_table(written, setup)
    if out:
        pv.refuse_overwrite(out, overwrite)
    summary = pv.summarize(cell, simulator=setup.simulator)
    results = [pv.analyze(analysis, cell, simulator=setup.simulator) for analysis in analyses]
    tables: dict[str, Any] = {}
    if sensitivity:
        tables["sensitivity"] = pv.sensitivity(cell, simulator=setup.simulator)
    if parameters:
        tables["parameters"] = pv.parameter_table(cell)
    if out:
        figures = {name: [value] for name, value in summary.figures.to_dict().items()}
        asked = [result.with_units() for result in results] + [*map(_with_units, tables.values())]
        pv.write_table(out, next(iter(asked), figures), overwrite=overwrite)
    if setup.as_json:
        terminal.print_json(_document(cell, summary, results, tables))
    else:
        _print_figures(cell, summary)
        _print_results(results, {} if out else tables, with_tables=not out)
        shared.print_caveats(summary, assumptions=not wanted)
    if out:
        setup.say(f"\nWrote {out}.")
    return None


def _chosen(requests: dict[str, Any]) -> list[Any]:
    if not requests:
        return []
    from pvopt_core.study.analyses.choice import chosen_analyses

    analyses = chosen_analyses(requests)
    refuse_unused_options(requests, analyses)
    return analyses


def _with_units(table: Any) -> dict[str, Any]:
    return {
        f"{name} ({_OWN_UNITS[name]})" if name in _OWN_UNITS else name: table[name]
        for name in table
    }


def _document(
    cell: "pv.Device",
    summary: "pv.Summary",
    results: list["pv.AnalysisResult"],
    tables: dict[str, Any],
) -> dict[str, Any]:
    document = {"warning": ""} | summary.figures.to_dict() | asdict(summary)
    del document["figures"]
    document["stack"] = shared.stack_in_words(cell)
    for result in results:
        document[result.analysis.name.replace("-", "_")] = result.columns | result.scalars
    return document | {name: table.to_dict("list") for name, table in tables.items()}


def _print_figures(cell: "pv.Device", summary: "pv.Summary") -> None:
    terminal.print_table(
        ["", "Result", "Radiative limit", "Unit"],
        shared.figure_rows(summary.figures, summary.limit, outputs=summary.units),
        f"{cell.name}, from the front: {shared.stack_in_words(cell)}",
    )


def _print_columns(columns: dict[str, Any]) -> None:
    terminal.print_table(list(columns), zip(*columns.values(), strict=True))


def _print_results(
    results: list["pv.AnalysisResult"], tables: dict[str, Any], with_tables: bool
) -> None:
    for result in results:
        if with_tables:
            _print_columns(result.with_units())
        if result.scalars:
            rows = (
                [scalar.words, result[scalar.name], scalar.unit]
                for scalar in result.analysis.scalars
            )
            terminal.print_table(["", "Result", "Unit"], rows)
    if "sensitivity" in tables:
        _print_sensitivity(tables["sensitivity"].head(_SENSITIVITIES_SHOWN))
    if "parameters" in tables:
        _print_columns(_with_units(tables["parameters"]))


def _print_sensitivity(table: Any) -> None:
    rows = (
        [row.parameter, f"{row.step:+.3g} {row.unit}"]
        + [
            f"{row.step * derivative:+z.3f}"
            for derivative in (row.d_pce, 1e3 * row.d_voc, row.d_jsc, row.d_ff)
        ]
        for row in table.itertuples()
    )
    header = ["Parameter", "Step", "PCE", "Voc (mV)", "Jsc", "FF"]
    title = "The largest effects of one step, to first order. --out saves every derivative."
    terminal.print_table(header, rows, title)
