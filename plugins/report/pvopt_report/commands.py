"""`pvopt plot` and `pvopt report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
import pvopt_report
from pvopt_core import terminal

_shared = terminal.options(
    click.option(
        "--outputs",
        "--y",
        default="",
        metavar="NAMES",
        help="The outputs of a study to show, such as pce,vmp.",
    ),
    terminal.simulation_options,
    terminal.overwrite_option,
)


def _loaded(things: Sequence[str], options: dict[str, Any]) -> tuple[Any, Any]:
    """What to draw, with any changes to it, and the simulator if one was named."""
    name, settings = options.pop("simulator"), options.pop("simulator_options")
    simulator = pv.create("simulator", name, settings) if name or settings else None
    if len(things) > 1:
        from pvopt_report.subjects import labelled

        devices = {
            label: pv.load_device(value, **options) for label, value in labelled(things).items()
        }
        return devices, simulator
    thing = next(iter(things), None)
    if thing and not any(options.values()):
        return thing, simulator
    if thing and Path(thing).exists() and pv.read_record(thing):
        raise pv.PvoptError(f"{thing} is a finished study: --set and --spectrum go with a device.")
    return pv.load_device(thing, **options), simulator


def _listed(typed: str) -> list[str]:
    return [name.strip().lower() for name in typed.split(",") if name.strip()]


@click.command()
@click.argument("things", nargs=-1)
@_shared
@click.option("--out", type=Path, help="A folder, or a file name such as jv.pdf.")
@click.option("--format", "formats", default="", help="png (the default), svg, pdf, with commas.")
@click.option("--only", default="", metavar="NAMES", help="Some figures only, such as jv,bands.")
@click.option(
    "--dpi", type=click.IntRange(50, 1200), default=600, show_default=True, help="Pixels per inch."
)
@terminal.json_option
def plot(
    things: tuple[str, ...],
    outputs: str,
    out: Path | None,
    formats: str,
    only: str,
    dpi: int,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Draw the figures of a device, a table, or the folder of a study or model.

    Several devices are overlaid.

    By default they go into the study's folder, beside the table, or into a new folder in runs/.
    A study's curves come from its own simulator, unless you name another.

    \b
    Example:
      pvopt plot runs/001-auto --format png,pdf
      pvopt plot cell.def --only jv --out jv.svg
      pvopt plot a.toml b.toml
    """
    loaded, simulator = _loaded(things, options)
    gallery = pvopt_report.plot(
        loaded, only=_listed(only), outputs=_listed(outputs), simulator=simulator
    )
    files = gallery.save(out, _listed(formats), dpi=dpi, overwrite=overwrite)
    if as_json:
        terminal.print_json({"figures": list(gallery), "files": files})
    else:
        click.echo("\n".join(f"Wrote {file}" for file in files))


@click.command()
@click.argument("thing", required=False)
@_shared
@click.option("--out", type=Path, help="The .html file. By default report.html in the folder.")
def report(
    thing: str | None, outputs: str, out: Path | None, overwrite: bool, **options: Any
) -> None:
    """Write one HTML page about THING: the folder of a study or model, a table or a device.

    The input parameters are also written beside it, as CSV and LaTeX.

    \b
    Example:
      pvopt report runs/001-auto
    """
    loaded, simulator = _loaded([thing] if thing else [], options)
    page = pvopt_report.report(
        loaded, out, outputs=_listed(outputs), simulator=simulator, overwrite=overwrite
    )
    click.echo(f"Wrote {page}")
