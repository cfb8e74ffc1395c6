"""`pvopt bandgap`. Each command parses, calls the Python API and prints."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pvopt_bandgap as api
import pvopt_core as pv
from pvopt_core import terminal

if TYPE_CHECKING:
    import pandas as pd

_IMPORTANCES_SHOWN = 10
_HEADINGS = {
    "band_gap": "gap (eV)",
    "tolerance_factor": "tolerance",
    "limit": "limit (%)",
    "pce": "PCE (%)",
    "voc": "Voc (V)",
    "jsc": "Jsc (mA/cm²)",
    "ff": "FF (%)",
}

_table_options = terminal.options(
    terminal.sheet_options,
    click.option("--formula-column", help="The table's column of formulas."),
)
_predictor_options = terminal.options(
    click.option(
        "--model",
        default="default",
        show_default=True,
        help="oxide, general, or a folder from `train`. The default picks by formula.",
    ),
    click.option("--out", type=Path, help="Write every row to a .csv, .xlsx or .parquet file."),
    terminal.overwrite_option,
    terminal.json_option,
)
_learning_options = terminal.options(
    click.argument("table", required=False),
    click.option(
        "--dataset", help="double-perovskites (the default), experimental, or a table like TABLE."
    ),
    click.option(
        "--model",
        default="default",
        show_default=True,
        help="oxide, general, or a surrogate such as the paper's rf, xgboost and lightgbm.",
    ),
    click.option("--featurizer", help="By default the model's own, or the paper's union."),
    terminal.pairs_option("-M", "options", help="Set an option of the surrogate."),
    click.option("--tune", type=click.IntRange(1), help="Trials of Bayesian tuning of the trees."),
    _table_options,
    click.option("--gap-column", help="The table's column of gaps in eV."),
    click.option("--kind", help="How the table's gaps were found, such as HSE06."),
    click.option("--out", type=Path, help="The output folder; by default a new one under runs/."),
    terminal.json_option,
)


@click.group()
def bandgap() -> None:
    """Predict band gaps from formulas, and screen absorbers.

    \b
    Example:
      pvopt bandgap predict Cs2AgBiBr6 BaLaGaTiO6
    """


@bandgap.command()
@click.argument("formulas", nargs=-1)
@click.option(
    "--table", type=Path, help="Read the formulas from a table, or a list with one a line."
)
@_table_options
@_predictor_options
def predict(out: Path | None, overwrite: bool, as_json: bool, **arguments: Any) -> None:
    """Predict gaps, with 90 % intervals from low to high.

    Slashes name the sites of a double perovskite, as in GaSr/NbSn/O6.

    \b
    Example:
      pvopt bandgap predict GaAs Cs2AgBiBr6 AgNbLaAlO6
    """
    if not arguments["formulas"] and not arguments["table"]:
        raise click.UsageError("give one or more formulas, or --table.")
    if out:
        pv.refuse_overwrite(out, overwrite)
    where = {name: arguments.pop(name) for name in ("sheet", "header_row")}
    if arguments["table"]:
        arguments["table"] = pv.read_table(arguments["table"], **where)
    _report_rows(
        api.predict(**arguments), out, overwrite, as_json, 20 if out and not as_json else None
    )


@bandgap.command()
@_learning_options
@click.option(
    "--split",
    type=click.Choice(["grouped", "paper", "ten-fold"], case_sensitive=False),
    help="Five folds by composition (the default), the paper's 80/20, or its ten folds.",
)
@click.option("--fold-column", help="Use the folds in this column of the table.")
@click.option("--repeats", default=3, show_default=True, help="Shuffles of the grouped folds.")
@click.option(
    "--seed", type=click.IntRange(0, 2**30), help="24 for the paper's splits, and otherwise 0."
)
@click.option("--coverage", is_flag=True, help="Also test the 90 % intervals; about twice as slow.")
@click.option("--learning-curve", is_flag=True, help="Also train on fewer rows of the first split.")
def evaluate(out: Path | None, as_json: bool, **arguments: Any) -> None:
    """Score a model on rows that it was not trained on.

    \b
    Example:
      pvopt bandgap evaluate --dataset double-perovskites --model lightgbm --split paper
    """
    data = _take_dataset(arguments)
    with terminal.progress_bar("Training") as progress:
        evaluation = api.evaluate(data, **arguments, out=out, progress=progress)
    if not out:
        evaluation.save(out := pv.new_folder(None, "bandgap-evaluate"))
    _report_evaluation(evaluation, out, as_json)


@bandgap.command()
@_learning_options
@terminal.seed_option
def train(out: Path | None, as_json: bool, **arguments: Any) -> None:
    """Train a model on TABLE, which holds formulas and gaps, or on an official data set.

    \b
    Example:
      pvopt bandgap train my_gaps.csv --kind HSE06 --out my-model
    """
    data = _take_dataset(arguments)
    with terminal.progress_bar("Training") as progress:
        predictor, evaluation = api.train(data, **arguments, out=out, progress=progress)
    if not out:
        predictor.save(out := pv.new_folder(None, "bandgap-train"))
        evaluation.save(out)
    _report_evaluation(evaluation, out, as_json)


@bandgap.command()
@click.argument("pattern", default="A2BB'X6")
@terminal.pairs_option(
    "--site", "sites", metavar="SITE=LIST", help="A site's elements, as A=Cs,Rb."
)
@click.option("--exclude", multiple=True, metavar="LIST", help="Elements to leave out, as Pb,Cd.")
@click.option(
    "--tolerance",
    type=(float, float),
    default=(0.8, 1.1),
    show_default=True,
    metavar="LOW HIGH",
    help="The range of Goldschmidt's tolerance factor.",
)
@click.option("--top", type=click.IntRange(1), help="Rows to print: 20, or all with --json.")
@click.option("--device", help="Simulate each gap in this cell.")
@click.option("--layer", help="The layer of --device that takes each gap.")
@terminal.simulation_options
@_predictor_options
def screen(
    top: int | None, out: Path | None, overwrite: bool, as_json: bool, **arguments: Any
) -> None:
    """Rank the compositions of PATTERN by the detailed-balance limit of their predicted gaps.

    PATTERN is such as ABX3, A2BX6, A2BB'X6 (the default) or AA'BB'O6.

    \b
    Example:
      pvopt bandgap screen "A2BB'X6" --site A=Cs,Rb --site X=Br,I --exclude Pb,Tl,Cd
    """
    if out:
        pv.refuse_overwrite(out, overwrite)
    cell = {name: arguments.pop(name) for name in ("changes", "spectrum", "spectrum_units")}
    options = arguments.pop("simulator_options")
    if arguments["device"]:
        arguments["device"] = pv.load_device(arguments["device"], **cell)
        arguments["simulator"] = pv.create("simulator", arguments["simulator"], options)
    elif options or any(cell.values()):
        raise click.UsageError("-S, --set and --spectrum go with --device.")
    arguments["exclude"] = ",".join(arguments["exclude"])
    found = api.screen(**arguments)
    _report_rows(found, out, overwrite, as_json, top or (None if as_json else 20))


def _take_dataset(arguments: dict[str, Any]) -> "api.Dataset":
    """Load the data, and leave in `arguments` what `evaluate` and `train` take."""
    table, dataset = arguments.pop("table"), arguments.pop("dataset")
    if table and dataset:
        raise click.UsageError("give TABLE or --dataset, not both.")
    if trials := arguments.pop("tune"):
        arguments["options"]["tune"] = trials
    names = ("formula_column", "gap_column", "fold_column", "kind", "sheet", "header_row")
    reading = {name: arguments.pop(name, None) for name in names}
    return api.load_dataset(table or dataset or "double-perovskites", **reading)


def _report_rows(
    rows: "pd.DataFrame", out: Path | None, overwrite: bool, as_json: bool, most: int | None
) -> None:
    if out:
        pv.write_table(out, rows, overwrite=overwrite)
    shown = rows.iloc[:most]
    if as_json:
        terminal.print_json(shown.to_dict("records"))
    elif len(rows):
        if "warning" in shown:
            shown = shown.assign(warning=shown["warning"].str.partition(":")[0])
        names = [name for name in shown if name != "note" and (shown[name] != "").any()]
        headings = [_HEADINGS.get(name, name) for name in names]
        terminal.print_table(headings, shown[names].itertuples(index=False))
        for note, formulas in shown[shown["note"] != ""].groupby("note", sort=False)["formula"]:
            click.echo(f"\n{', '.join(formulas.unique())}: {note}.")
    if out:
        terminal.notice(f"\nWrote {len(rows)} rows to {out}.")
    elif len(shown) < len(rows):
        terminal.notice(
            f"\nThese are the first {len(shown)} of {len(rows)} rows. --out writes all."
        )


def _report_evaluation(evaluation: "api.Evaluation", folder: Path, as_json: bool) -> None:
    if as_json:
        terminal.print_json(evaluation.summary() | {"folder": folder})
        return
    labels = {"mae": "MAE (eV)", "rmse": "RMSE (eV)", "r2": "R²"}
    rows = [[labels[key], evaluation.train.get(key), getattr(evaluation, key)] for key in labels]
    if evaluation.non_metal_mae is not None:
        rows.append(["MAE of non-metals (eV)", None, evaluation.non_metal_mae])
    if evaluation.coverage is not None:
        rows.append(["Inside the 90 % interval (%)", None, 100 * evaluation.coverage])
    title = (
        f"{evaluation.model} with {evaluation.featurizer} features on {evaluation.dataset} "
        f"({evaluation.rows} rows, {evaluation.split} split)"
    )
    terminal.print_table(["", "Train", "Test"], rows, title)
    if curve := evaluation.learning_curve:
        points = [list(point.values()) for point in curve]
        terminal.print_table(["Training rows", "Train MAE (eV)", "Test MAE (eV)"], points)
    if ranked := list(evaluation.importances.items())[:_IMPORTANCES_SHOWN]:
        shares = [(name, 100 * share) for name, share in ranked]
        terminal.print_table(["Feature", "Importance (%)"], shares)
    click.echo(f"\nWrote {folder}.")
