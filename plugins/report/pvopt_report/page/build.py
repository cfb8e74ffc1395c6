"""`report`: one self-contained HTML page, with the input tables beside it."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

import pvopt_core as pv
from pvopt_report import wording
from pvopt_report.engines import Engines
from pvopt_report.outputs import output_units
from pvopt_report.page import inputs
from pvopt_report.page.findings import Findings, Listing, findings, merit
from pvopt_report.page.latex import as_latex
from pvopt_report.page.methods import methods
from pvopt_report.page.repeat import repeat_command
from pvopt_report.plotting import as_data_url, draw
from pvopt_report.saving import write_files
from pvopt_report.subjects import open_subject


def _add_limits(found: Findings, engines: Engines, record: Any) -> list[str]:
    """Add the design's figures, limits and warnings to the findings, and return its assumptions."""
    if found.device is None:
        return []
    simulator = engines.simulator_with("simulate")
    try:
        summary = pv.summarize(found.device, simulator=simulator, figures=found.figures)
    except pv.PvoptError as error:
        found.warnings.append(f"No limits or assumptions for {found.which}: {error}")
        return []
    if found.figures is None and (credit := engines.credit(simulator, found.device)):
        found.warnings.append(f"Figures of merit: {credit}")
    found.columns = (found.columns or {"Result": summary.figures}) | {
        "Radiative limit": summary.limit
    }
    found.units = summary.units | output_units(record)
    found.warnings += summary.warnings
    # A stand-in's assumptions are not those under which the study's figures were computed.
    own = found.figures is None or engines.represents_study(simulator, found.device)
    return [*(summary.assumptions if own else ()), *found.device.source.notes]


def _page(**content: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pvopt_report", "data"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "data_url": as_data_url,
        "base64": lambda content: base64.b64encode(content).decode(),
    }
    return templates.get_template("report.html").render(content)


def report(
    thing: Any,
    out: str | Path | None = None,
    *,
    outputs: str | Sequence[str] = (),
    simulator: Any = None,
    overwrite: bool = False,
) -> Path:
    """Write a page about anything that `plot` draws, and return its path.

    `out` is by default `report.html` in the study's folder. The input parameters go beside it, in
    `report_parameters.csv` and `.tex`. Curves come from `simulator`, by default the study's own.
    `outputs` is as in `plot`.
    """
    if out is not None and Path(out).suffix.lower() not in (".html", ".htm"):
        raise pv.PvoptError(f"{out}: a report's name ends in .html.")
    subject = open_subject(thing, outputs)
    engines = Engines(subject.record, simulator)
    gallery, found = draw(subject, engines), findings(subject)
    assumptions = _add_limits(found, engines, subject.record)
    engine = engines.engine(subject.device) if subject.record or subject.device else None
    tables = inputs.input_tables(found.device) if found.device else []
    latex = as_latex(tables)
    exports = {"csv": inputs.as_csv(tables), "tex": latex.encode()} if tables else {}
    can_repeat = bool(subject.record and subject.path)
    page = _page(
        title=subject.name,
        found=found,
        engine=engine,
        listings=[merit(found.columns, found.units, subject.outputs)] * bool(found.columns)
        + found.listings,
        gallery=gallery,
        assumptions=assumptions,
        tables=[
            Listing(
                table.caption,
                list(map(wording.formula, table.header)),
                table.as_text(inputs.printed),
            )
            for table in tables
        ],
        exports=exports,
        latex=latex,
        methods=engine and methods(subject, engine),
        can_repeat=can_repeat,
        command=can_repeat and repeat_command(subject),
        versions=subject.record["versions"] if subject.record else {"pvopt": pv.__version__},
    )
    path = Path(out) if out else subject.beside("report.html", "report")
    beside = {
        path.with_name(f"{path.stem}_parameters.{kind}"): export for kind, export in exports.items()
    }
    write_files({path: page.encode()} | beside, overwrite)
    return path
