"""`pvopt fit`."""

from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.cli import shared


@click.command()
@click.argument("device", required=False)
@click.option(
    "--curve",
    "curves",
    multiple=True,
    required=True,
    metavar="FILE[@SUNS]",
    help="A measured J-V curve, with its intensity if that is not the device's; @0 is dark.",
)
@terminal.pairs_option("--vary", metavar="PATH=MIN:MAX[:log]", help="A parameter to fit.")
@click.option(
    "--column",
    multiple=True,
    help="The current's column, by name or number, or VOLTAGE,CURRENT. Once, or once a curve.",
)
@click.option(
    "--area",
    multiple=True,
    help="The cell's area in cm², for a current in A or mA. Once, or once a curve.",
)
@click.option("--current-unit", help="Such as mA/cm2, A/m2 or mA, for a file that does not say.")
@click.option(
    "--direction",
    type=click.Choice(["forward", "reverse"], case_sensitive=False),
    help="Fit only these sweeps of a column that holds both.",
)
@terminal.sheet_options
@terminal.seed_option
@terminal.cell_options
@shared.folder_option
@terminal.json_option
def fit(
    device: str,
    curves: tuple[str, ...],
    vary: dict[str, str],
    column: tuple[str, ...],
    area: tuple[str, ...],
    seed: int,
    out: Path | None,
    **options: Any,
) -> None:
    """Calibrate parameters to measured J-V curves, with 95 % intervals.

    \b
    Example:
      pvopt fit cell.toml --curve sun.csv --curve dim.csv@0.1 --vary series_resistance=0:10
    """
    if not vary:
        raise pv.PvoptError("name what to fit, such as --vary series_resistance=0:10.")
    reading = {it: options.pop(it) for it in ("current_unit", "direction", "sheet", "header_row")}
    columns, areas = _for_each(curves, column, "--column"), _for_each(curves, area, "--area")
    setup = shared.Setup(**options)
    cell = setup.device(device)
    measured = []
    for typed, own_column, own_area in zip(curves, columns, areas, strict=True):
        file, _, suns = (
            (typed, "", "") if "@" not in typed or Path(typed).is_file() else typed.rpartition("@")
        )
        intensity = pv.parse_number(suns) if suns else None
        measured.append(
            pv.load_measurement(file, intensity, column=own_column, area=own_area, **reading)
        )
    with terminal.progress_bar("Fitting") as progress:
        result = pv.fit(
            cell, measured, vary, simulator=setup.simulator, seed=seed, out=out, progress=progress
        )
    if setup.as_json:
        terminal.print_json(result.summary() | {"out": result.folder})
    else:
        rows = [
            [
                name,
                it.value,
                it.low,
                it.high,
                it.unit,
                "" if it.determined else "reaches the end of its range",
            ]
            for name, it in result.parameters.items()
        ]
        terminal.print_table(
            ["Parameter", "Value", "95 % from", "to", "Unit", ""],
            rows,
            f"RMS misfit {result.rmse:.3g} mA/cm².",
        )
        for sweep in result.figures:
            terminal.print_table(
                ["", "Measured", "Fitted", "Unit"],
                shared.figure_rows(sweep.measured, sweep.fitted),
                f"Curve {sweep.curve}, under {sweep.incident_power:.4g} mW/cm²",
            )
    for group in result.entangled:
        setup.say(f"The data can hardly tell these apart: {', '.join(group)}.")
    if result.systematic:
        setup.say(
            "The misfit follows a pattern, so the model lacks something. Intervals were widened."
        )
    setup.say(f'\nSaved in {result.folder}. For figures and tables: pvopt report "{result.folder}"')


def _for_each(curves: tuple[str, ...], values: tuple[str, ...], option: str) -> list[str | None]:
    if len(values) not in (0, 1, len(curves)):
        raise pv.PvoptError(f"give {option} once, or once for each --curve.")
    return list(values) if len(values) > 1 else [next(iter(values), None)] * len(curves)
