"""`pvopt surrogate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pvopt_core as pv
import pvopt_surrogate as api
from pvopt_core import terminal

if TYPE_CHECKING:
    from pvopt_surrogate.model import Card, Transfer

_ROWS_SHOWN = 20
_table_options = terminal.options(
    click.option("--out", type=Path, help="Write a .csv, .xlsx or .parquet table."),
    terminal.overwrite_option,
    terminal.json_option,
)


@click.group()
def surrogate() -> None:
    """Train a fast model on a table of results, predict with it and explain it.

    \b
    Example:
      pvopt surrogate train samples.csv --out model
      pvopt run --simulator surrogate -S model=model
    """


@surrogate.command()
@click.argument("table", type=Path)
@click.option("--model", help="mlp (the default), mlp-paper, gp or another from `pvopt plugins`.")
@terminal.pairs_option("-M", "options", help="Set an option of the model.")
@click.option(
    "--outputs", metavar="A,B", multiple=True, help="By default PCE, Voc, Jsc, FF and added ones."
)
@click.option(
    "--inputs", metavar="A,B", multiple=True, help="By default all that describe a design."
)
@terminal.sheet_options
@click.option("--test", type=Path, help="A table to score on. By default a fifth is held out.")
@click.option("--from", "source", type=Path, metavar="DIR", help="Fine-tune this model.")
@terminal.pairs_option(
    "--map", "mapping", metavar="OLD=NEW", help="With --from: this table's name for an input."
)
@terminal.seed_option
@click.option("--out", type=Path, help="The folder. By default a new one in runs/.")
@terminal.json_option
def train(as_json: bool, **settings: Any) -> None:
    """Train a model on a CSV, Excel, Parquet or SCAPS batch .iv table.

    \b
    Example:
      pvopt surrogate train samples.csv --out model
      pvopt surrogate train results.xlsx --outputs PCE,Voc --model gp
      pvopt surrogate train other-cell.csv --from model
    """
    model = api.train(**settings)
    if as_json:
        terminal.print_json(model.summary() | {"out": model.folder})
    else:
        _print_card(model.card)
    click.echo(
        f'\nSaved in {model.folder}. For its plots: pvopt plot "{model.folder}"', err=as_json
    )


def _print_card(card: "Card") -> None:
    terminal.print_table(
        ["Input", "Range", "Scale"],
        [
            [
                variable.name,
                variable.span(),
                "categories" if variable.categories else "log" if variable.log else "linear",
            ]
            for variable in card.inputs
        ],
        f"{card.model} on {card.table}: "
        + "{training:,} rows trained, {test:,} tested, {failed:,} left out.".format(**card.rows),
    )
    if card.transfer:
        _print_transfer(card.transfer)
    terminal.print_table(
        ["Output", "R²", "RMSE", "MAE", "NRMSE (%)", "In its 90 % interval (%)"],
        [
            [output.label, _r2(value.r2), value.rmse, value.mae, value.nrmse, value.coverage]
            for output, value in zip(card.outputs, card.test.values(), strict=True)
        ],
        "On the test rows:",
    )
    if card.power_note:
        click.echo(card.power_note)


def _r2(value: float | None) -> str | None:
    return None if value is None else f"{value:.5f}"


def _print_transfer(transfer: "Transfer") -> None:
    title = f"Fine-tuned from {transfer.source}:"
    terminal.print_table(["Source's input", "Here"], transfer.mapping.items(), title)
    terminal.print_table(
        ["Output", "R² with transfer", "R² from scratch", "Transfer"],
        [
            [
                name,
                _r2(value.transfer.r2),
                _r2(value.scratch.r2),
                "helped" if value.helped else "did not help",
            ]
            for name, value in transfer.cross_validation.items()
        ],
        f"In {transfer.folds}-fold cross-validation on the training rows:",
    )


@surrogate.command()
@click.argument("model", type=Path)
@click.argument("designs", type=Path, required=False)
@terminal.pairs_option("--set", "changes", metavar="INPUT=VALUE", help="An input for every row.")
@click.option("--extrapolate", is_flag=True, help="Predict outside the training ranges too.")
@terminal.sheet_options
@_table_options
def predict(out: Path | None, overwrite: bool, as_json: bool, **settings: Any) -> None:
    """Predict one design, or each row of the table DESIGNS, with 90 % intervals.

    \b
    Example:
      pvopt surrogate predict model --set RbGeI3.thickness=0.6
      pvopt surrogate predict model designs.csv --out predicted.csv
    """
    from pvopt_surrogate.prediction import predicted_table

    columns = predicted_table(**settings)
    count = len(columns["error"])
    _write(columns, out, overwrite)
    if as_json:
        rows = [
            dict(zip(columns, item, strict=True)) for item in zip(*columns.values(), strict=True)
        ]
        terminal.print_json(rows if settings["designs"] else rows[0])
    elif count == 1:
        cells = [[name, column.tolist()[0]] for name, column in columns.items() if name != "error"]
        terminal.print_table(["", "Value"], cells)
    elif not out:
        shown = {name: column[:_ROWS_SHOWN].tolist() for name, column in columns.items()}
        title = f"{min(count, _ROWS_SHOWN)} of {count:,} rows. --out writes them all."
        terminal.print_table(list(shown), zip(*shown.values(), strict=True), title)


@surrogate.command()
@click.argument("model", type=Path)
@click.option("--rows", default=200, show_default=True, help="Training designs to explain.")
@terminal.seed_option
@_table_options
def explain(out: Path | None, overwrite: bool, as_json: bool, **settings: Any) -> None:
    """Rank the inputs by their mean |SHAP| value. --out keeps every design's values.

    \b
    Example:
      pvopt surrogate explain model
    """
    explanation = api.explain(**settings)
    importances = explanation.summary()
    _write(explanation.columns(), out, overwrite)
    if as_json:
        terminal.print_json({"importances": importances, "rows": len(explanation.designs)})
        return
    ranked = next(iter(importances.values()))
    terminal.print_table(
        ["Input", *(output.label for output in explanation.outputs)],
        [[name, *(importance[name] for importance in importances.values())] for name in ranked],
        f"Mean |SHAP| over {len(explanation.designs)} designs, in each output's unit:",
    )


def _write(columns: Any, out: Path | None, overwrite: bool) -> None:
    if out:
        pv.write_table(out, columns, overwrite=overwrite)
        terminal.notice(f"Wrote {out}.")
