"""`pvopt scaps-check`."""

from dataclasses import asdict

import click

import pvopt_core as pv
from pvopt_core import terminal
from pvopt_scaps_exe.check import compare_engines


@click.command("scaps-check")
@click.argument("device", default="cs2tibr6-rbgei3")
@terminal.pairs_option("-S", "options", help="Set an option of scaps-exe, such as home=DIR.")
@terminal.json_option
def scaps_check(device: str, options: dict[str, str], as_json: bool) -> None:
    """Run DEVICE in the SCAPS program and in pvopt's solver, and show both.

    The exit code is 1 if they differ by more than the solver's tolerances.

    \b
    Example:
      pvopt scaps-check cell.def -S home=C:/Scaps3312
    """
    cell = pv.load_device(device)
    for note in cell.source.notes:
        terminal.notice(f"Note: {note}")
    result = compare_engines(cell, options)
    differences, tolerances = result.differences, result.tolerances
    if as_json:
        verdict = {"differences": differences, "tolerances": tolerances, "agree": result.agree}
        terminal.print_json(asdict(result) | verdict)
    else:
        click.echo(f"Comparing with {result.engine.name}, under {result.engine.spectrum}.")
        rows = [
            (
                f"{pv.FIGURE_LABELS[name]} ({pv.FIGURE_UNITS[name]})",
                *(f"{getattr(figures, name):.4f}" for figures in (result.program, result.solver)),
                f"{differences[name]:+.4f}",
                tolerances[name],
            )
            for name in pv.FIGURES
        ]
        terminal.print_table(["", "SCAPS", "pvopt", "Difference", "Tolerance"], rows)
        click.echo(f"\nThe two engines {'agree' if result.agree else 'DISAGREE'}.")
    if not result.agree:
        raise SystemExit(1)
