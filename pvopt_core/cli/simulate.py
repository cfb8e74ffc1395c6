"""`pvopt simulate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_core.cli import shared
from pvopt_core.study.loading.changes import under_swap

_UNITS = {
    "voltage": "V",
    "wavelength": "nm",
    "qe": "%",
    "x": "µm",
    "field": "V/cm",
    "pce_change": "% points",
    **dict.fromkeys(("current", "generated", "jn", "jp"), "mA/cm²"),
    **dict.fromkeys(("ec", "ev", "fn", "fp"), "eV"),
    **dict.fromkeys(("n", "p"), "cm⁻³"),
    **dict.fromkeys(("generation", "recombination"), "cm⁻³s⁻¹"),
}
_SENSITIVITIES_SHOWN = 20


@click.command()
@click.argument("device", required=False)
@terminal.cell_options
@click.option("--designs", type=Path, help="Simulate each row of a table of parameter values.")
@terminal.sheet_options
@click.option("--jv", is_flag=True, help="The J-V curve under light.")
@click.option("--dark-jv", is_flag=True, help="The J-V curve in the dark.")
@click.option("--qe", is_flag=True, help="Quantum efficiency.")
@click.option("--profile", is_flag=True, help="Bands, densities, field and rates at --bias.")
@click.option(
    "--losses", is_flag=True, help="Which layer or interface takes the current at --bias."
)
@click.option("--sensitivity", is_flag=True, help="Parameters ranked by their effect on PCE.")
@click.option("--parameters", is_flag=True, help="Every parameter path, with its value.")
@click.option("--bias", default="mpp", show_default=True, help="equilibrium, sc, mpp, oc or volts.")
@shared.curve_options
@shared.table_options
@shared.worker_options
@terminal.json_option
def simulate(
    device: str,
    designs: Path | None,
    bias: str,
    voltages: str | None,
    wavelengths: str | None,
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
    flags = ("jv", "dark_jv", "qe", "profile", "losses", "sensitivity", "parameters")
    wanted = [flag for flag in flags if options.pop(flag)]
    if out and len(wanted) > 1:
        raise pv.PvoptError("--out takes one table, so ask for one analysis at a time.")
    needs = {"voltages": {"jv", "dark_jv"}, "wavelengths": {"qe"}, "bias": {"profile", "losses"}}
    for option, users in needs.items():
        if shared.was_typed(option) and not users & set(wanted):
            raise pv.PvoptError(
                f"--{option} goes with --{' or --'.join(sorted(users)).replace('_', '-')}."
            )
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
        for undone in under_swap(cell, setup.changes, table.columns):
            raise pv.PvoptError(
                f"a change of material would undo --set {undone}. Make it a column."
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
    tables = {
        name: _analysis(name, cell, setup.simulator, bias, voltages, wavelengths) for name in wanted
    }
    if out:
        figures: dict[str, Any] = {
            name: [value] for name, value in summary.figures.to_dict().items()
        }
        table_out = next(iter(tables.values()), figures)
        pv.write_table(
            out, {_heading(name): table_out[name] for name in table_out}, overwrite=overwrite
        )
    if setup.as_json:
        document = asdict(summary)
        columns = {name: it.to_dict("list") for name, it in tables.items()}
        del document["figures"]
        figures = {"warning": ""} | summary.figures.to_dict()
        terminal.print_json(figures | document | {"stack": shared.stack_in_words(cell)} | columns)
    else:
        _print(cell, summary, {} if out else tables, with_caveats=not wanted)
    if out:
        setup.say(f"\nWrote {out}.")
    return None


def _heading(column: str) -> str:
    ascii_unit = _UNITS.get(column, "").translate(
        str.maketrans({"µ": "u", "²": "2", "³": "3", "¹": "1", "⁻": "-"})
    )
    return f"{column} ({ascii_unit})" if ascii_unit else column


def _analysis(
    name: str,
    cell: "pv.Device",
    simulator: Any,
    bias: str,
    voltages: str | None,
    wavelengths: str | None,
) -> Any:
    if name in ("jv", "dark_jv"):
        return pv.jv_curve(
            cell, shared.steps(voltages), dark=name == "dark_jv", simulator=simulator
        )
    if name == "qe":
        return pv.quantum_efficiency(cell, shared.steps(wavelengths), simulator=simulator)
    if name == "sensitivity":
        return pv.sensitivity(cell, simulator=simulator)
    if name == "parameters":
        return pv.parameter_table(cell)
    point: Any = bias.lower() if bias.isalpha() else pv.parse_number(bias.rstrip("Vv"))
    return (pv.profile if name == "profile" else pv.loss_breakdown)(
        cell, point, simulator=simulator
    )


def _print(
    cell: "pv.Device", summary: "pv.Summary", tables: dict[str, Any], with_caveats: bool
) -> None:
    rows = shared.figure_rows(summary.figures, summary.limit, outputs=summary.units)
    terminal.print_table(
        ["", "Result", "Radiative limit", "Unit"],
        rows,
        f"{cell.name}, from the front: {shared.stack_in_words(cell)}",
    )
    for name, table in tables.items():
        if name == "sensitivity":
            _print_sensitivity(table.head(_SENSITIVITIES_SHOWN))
        else:
            terminal.print_table([_heading(it) for it in table], table.itertuples(index=False))
    shared.print_caveats(summary, assumptions=with_caveats)


def _print_sensitivity(table: Any) -> None:
    rows = (
        [row.parameter, f"{row.step:+.3g} {row.unit}"]
        + [f"{row.step * it:+z.3f}" for it in (row.d_pce, 1e3 * row.d_voc, row.d_jsc, row.d_ff)]
        for row in table.itertuples()
    )
    header = ["Parameter", "Step", "PCE", "Voc (mV)", "Jsc", "FF"]
    title = "The largest effects of one step, to first order. --out saves every derivative."
    terminal.print_table(header, rows, title)
