"""`pvopt fit`."""

from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.cli import shared
from pvopt_core.cli.analysis_options import MeasurementCommand


@click.command(cls=MeasurementCommand)
@click.argument("device", required=False)
@terminal.pairs_option("--vary", metavar="PATH=MIN:MAX[:log]", help="A parameter to fit.")
@click.option(
    "--column",
    multiple=True,
    help="The measured column, by name or number, or VOLTAGE,CURRENT. Once, or once a curve.",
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
    requests: dict[str, tuple[str, ...]],
    vary: dict[str, str],
    column: tuple[str, ...],
    area: tuple[str, ...],
    seed: int,
    out: Path | None,
    **options: Any,
) -> None:
    """Calibrate parameters to measured curves, with 95 % intervals.

    Several kinds can be fitted at once. After a file, @SUNS gives its intensity if that is not
    the device's, and @0 is dark. @KEY=VALUE sets anything else for it alone, as in
    eqe.csv@column=3. The options for reading files apply to the J-V curves, if there are any.

    \b
    Example:
      pvopt fit cell.toml --curve sun.csv --curve dim.csv@0.1 --vary series_resistance=0:10
    """
    if not vary:
        raise pv.PvoptError("name what to fit, such as --vary series_resistance=0:10.")
    if not requests:
        raise pv.PvoptError("name a measurement, such as --curve jv.csv or --qe eqe.csv.")
    reading = {
        key: options.pop(key) for key in ("current_unit", "direction", "sheet", "header_row")
    }
    setup = shared.Setup(**options)
    cell = setup.device(device)
    measured = _measurements(requests, reading, column, area)
    with terminal.progress_bar("Fitting") as progress:
        result = pv.fit(
            cell, measured, vary, simulator=setup.simulator, seed=seed, out=out, progress=progress
        )
    warnings = _warnings(result.device, setup.simulator)
    if setup.as_json:
        terminal.print_json(result.summary() | {"warnings": warnings, "out": result.folder})
    else:
        rows = [
            [
                name,
                parameter.value,
                parameter.low,
                parameter.high,
                parameter.unit,
                "" if parameter.determined else "reaches the end of its range",
            ]
            for name, parameter in result.parameters.items()
        ]
        terminal.print_table(
            ["Parameter", "Value", "95 % from", "to", "Unit", ""],
            rows,
            f"RMS misfit {result.misfits_in_words}.",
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
    for warning in warnings:
        setup.say(f"Warning: {warning}")
    setup.say(f'\nSaved in {result.folder}. For figures and tables: pvopt report "{result.folder}"')


def _warnings(fitted: "pv.Device", simulator: Any) -> list[str]:
    """Warnings about the fitted cell. The fit is valid even if the cell has no figures."""
    try:
        return pv.summarize(fitted, simulator=simulator).warnings
    except pv.PvoptError as error:
        return [f"The fitted cell has no figures: {error}"]


def _file_and_settings(typed: str) -> tuple[str, dict[str, Any]]:
    """`FILE@0.1@column=3` as the file, and the arguments of `load_measurement`."""
    settings: dict[str, Any] = {}
    while "@" in typed and not Path(typed).is_file():
        typed, _, setting = typed.rpartition("@")
        key, equals, value = setting.partition("=")
        if equals:
            settings[key.strip().replace("-", "_")] = value
        elif setting:
            settings["intensity"] = setting
    for key, kind in (("intensity", float), ("header_row", int)):
        if key in settings:
            settings[key] = kind(pv.parse_number(settings[key]))
    if refused := settings.keys() & {"source", "analysis"}:
        raise pv.PvoptError(f'{typed}: "{refused.pop()}" cannot be set after @.')
    return typed, settings


def _measurements(
    requests: dict[str, tuple[str, ...]],
    reading: dict[str, Any],
    column: tuple[str, ...],
    area: tuple[str, ...],
) -> list["pv.Measurement"]:
    files = [(analysis, typed) for analysis, own in requests.items() for typed in own]
    curves = [file for file in files if file[0] in ("jv", "dark-jv")] or files
    columns, areas = _for_each(curves, column, "--column"), _for_each(curves, area, "--area")
    shared_settings = (
        reading | {"column": own_column, "area": own_area}
        for own_column, own_area in zip(columns, areas, strict=True)
    )
    measured = []
    for analysis, typed in files:
        file, own = _file_and_settings(typed)
        common: dict[str, Any] = next(shared_settings) if (analysis, typed) in curves else {}
        measured.append(pv.load_measurement(file, analysis=analysis, **common | own))
    return measured


def _for_each(curves: list[Any], values: tuple[str, ...], option: str) -> list[str | None]:
    if len(values) not in (0, 1, len(curves)):
        raise pv.PvoptError(f"give {option} once, or once for each --curve.")
    return list(values) if len(values) > 1 else [next(iter(values), None)] * len(curves)
