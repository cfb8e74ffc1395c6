"""`pvopt convert`."""

from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.files.export import TABLE_SUFFIXES


@click.command()
@click.argument("source")
@click.argument("target", type=Path)
@terminal.sheet_options
@terminal.overwrite_option
def convert(source: str, target: Path, **options: Any) -> None:
    """Convert SOURCE to the format that TARGET's extension names.

    A device, or a run's folder for its best design, becomes .toml or a SCAPS definition. A table,
    such as SCAPS's .iv, .qe or .eb, becomes .csv, .xlsx or .parquet.

    \b
    Example:
      pvopt convert cs2tibr6-rbgei3 cell.def
    """
    device = None if target.suffix.lower() in TABLE_SUFFIXES else pv.load_device(source)
    for note in device.source.notes if device else ():
        terminal.notice(f"Note: {note}")
    pv.convert(device or source, target, **options)
    click.echo(f"Wrote {target}.")
