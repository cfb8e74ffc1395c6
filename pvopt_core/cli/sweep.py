"""`pvopt sweep`."""

from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.cli import shared
from pvopt_core.cli.analysis_options import AnalysisCommand
from pvopt_core.study.loading.changes import undone_by_material

_MOST_ROWS_SHOWN = 30


@click.command(cls=AnalysisCommand)
@click.argument("device", required=False)
@terminal.pairs_option(
    "--vary",
    metavar="PATH=VALUES",
    help="MIN:MAX:COUNT, MIN:MAX:COUNT:log or A,B,C. For a material, ETL or HTL means all of them.",
)
@terminal.simulation_options
@shared.table_options
@shared.worker_options
@terminal.json_option
def sweep(
    device: str,
    vary: dict[str, str],
    requests: dict[str, Any],
    out: Path | None,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
    **options: Any,
) -> None:
    """Simulate every combination of some parameter values, materials or metals.

    An analysis, such as --jv, keeps each design's curves in a table beside --out.

    \b
    Example:
      pvopt sweep --vary RbGeI3.thickness=0.1:1:10 --vary back.metal=Au,Ni --out sweep.csv
    """
    setup = shared.Setup(**options)
    cell = setup.device(device)
    vary |= {
        name: setup.changes[name]
        for name in undone_by_material(cell, setup.changes, vary)
        if name not in vary
    }
    with (
        shared.table_path(out, "sweep", resume) as path,
        terminal.progress_bar("Sweeping") as progress,
    ):
        table = pv.sweep(
            cell,
            vary,
            simulator=setup.simulator,
            jobs=scheduler or jobs,
            out=path,
            resume=resume,
            overwrite=overwrite,
            progress=progress,
            **requests,
        )
    if table.rows <= _MOST_ROWS_SHOWN and not setup.as_json:
        rows = pv.read_table(table.path)
        names = [name for name in rows.columns if name not in ("error", "warning")]
        paths = pv.Paths(cell)
        units = {name: paths[name].unit for name in names if name in paths} | pv.FIGURE_UNITS
        record = pv.read_record(table.path) or {}
        units |= record.get("outputs", {}) | record.get("scalars", {})
        header = [f"{name} ({units[name]})" if units.get(name) else name for name in names]
        columns: list[Any] = [
            rows.numbers(name) if rows.is_numeric(name) else rows.text(name) for name in names
        ]
        if table.impossible:
            header.append("warning")
            columns.append(["impossible" if warning else "" for warning in rows.text("warning")])
        terminal.print_table(header, zip(*columns, strict=True))
        click.echo()
    shared.report_table(table, setup)
