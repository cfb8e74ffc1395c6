"""What commands share, plugins' commands too: options, tables, notices and progress bars."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

import pvopt_core as pv

Decorator = Callable[[Any], Any]


def _as_dict(
    _context: click.Context, option: click.Parameter, typed: Sequence[str]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in typed:
        # A layer's name may hold "=", but an option's name never does.
        parts = pair.rpartition("=") if option.name == "changes" else pair.partition("=")
        key, equals, value = (part.strip() for part in parts)
        if not equals or not key:
            raise click.BadParameter(f'"{pair}" is not of the form {option.metavar}.')
        if key in pairs:
            raise click.BadParameter(f'"{key}" is given twice.')
        pairs[key] = value
    return pairs


def pairs_option(*names: str, metavar: str = "KEY=VALUE", help: str) -> Decorator:
    """A repeatable `KEY=VALUE` option that arrives as a dict."""
    return click.option(*names, multiple=True, metavar=metavar, callback=_as_dict, help=help)


def options(*decorators: Decorator) -> Decorator:
    """Several options as one decorator."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True, help="Random seed."
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace an existing output file."
)
sheet_options = options(
    click.option("--sheet", help="The workbook's sheet, by its name or its number from 1."),
    click.option(
        "--header-row",
        type=click.IntRange(0),
        help="The line or row that holds the table's column names; 0 if none does.",
    ),
)
"""Passes `sheet` and `header_row`, as `pv.read_table` takes them."""
cell_options = options(
    click.option("--simulator", help="What computes the cell. By default pvopt's own solver."),
    pairs_option("-S", "simulator_options", help="Set an option of the simulator."),
    pairs_option(
        "--set", "changes", metavar="PATH=VALUE", help="Change a parameter of the device."
    ),
    click.option("--spectrum", type=Path, help="A spectrum file in place of the device's."),
    click.option(
        "--spectrum-units",
        metavar="X,Y",
        help="Units of a table given as --spectrum, such as nm,W/m2/nm or eV,W/m2/eV or nm,W/m2.",
    ),
)
"""Passes `simulator`, `simulator_options`, `changes`, `spectrum` and `spectrum_units`."""


def take_spectrum_sheet(arguments: dict[str, Any]) -> None:
    """Remove `sheet` and `header_row` from a command's arguments, and read its spectrum by them."""
    where = {name: arguments.pop(name) for name in ("sheet", "header_row")}
    if any(value is not None for value in where.values()):
        if arguments["spectrum"] is None:
            raise click.UsageError("--sheet and --header-row go with a table, such as --spectrum.")
        spectrum = pv.load_spectrum(arguments["spectrum"], arguments["spectrum_units"], **where)
        arguments.update(spectrum=spectrum, spectrum_units=None)


def simulation_options(command: Any) -> Any:
    """`cell_options`, with `sheet_options` for the spectrum, which may then arrive already read."""

    @wraps(command)
    def run(*positional: Any, **arguments: Any) -> Any:
        take_spectrum_sheet(arguments)
        return command(*positional, **arguments)

    return cell_options(sheet_options(run))


def notice(message: str) -> None:
    """Tell the user something on stderr."""
    click.echo(message, err=True)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def print_json(document: Any) -> None:
    """Print strict JSON: NaN becomes null, and arrays become lists."""
    click.echo(json.dumps(_plain(document), indent=2))


def show(value: Any) -> str:
    """A cell of a printed table: numbers to four significant digits."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Print a table. Cells are shown as text, never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(show(cell)) for cell in row))
    click.echo(f"\n{title}" if title else "")
    Console(width=None if sys.stdout.isatty() else 160).print(table)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function `(done, total)` that draws a bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
