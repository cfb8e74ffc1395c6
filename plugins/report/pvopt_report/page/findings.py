"""What a report says about each kind of subject: its tables, and the design that it is about."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_report import wording
from pvopt_report.outputs import shown_outputs
from pvopt_report.sheets import Sheet
from pvopt_report.subjects import Subject
from pvopt_report.wording import number

_MOST_ROWS = 25
_MOST_REASONS = 5


@dataclass(frozen=True)
class Listing:
    """A titled table of text, with a remark below it."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    remark: str = ""


@dataclass
class Findings:
    """`device` is the design that the limits, assumptions and input tables are about."""

    kind: str
    device: pv.Device | None = None
    which: str = ""
    """Names `device` in a sentence."""
    figures: pv.Figures | None = None
    """Its figures, if the study knows them."""
    columns: dict[str, Any] = field(default_factory=dict)
    """Figures of merit to show side by side, by heading."""
    units: dict[str, str] = field(default_factory=dict)
    """Of their further outputs."""
    listings: list[Listing] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _further_outputs(columns: Mapping[str, Any], requested: Sequence[str]) -> list[str]:
    """The outputs besides the four figures and the incident power that a table of them shows."""
    known = {
        name: [value]
        for figures in columns.values()
        for name, value in getattr(figures, "outputs", {}).items()
        if np.isfinite(value)
    }
    asked = [name for name in known if name.lower() in map(str.lower, requested)]
    names = asked if requested else shown_outputs(known, (), "")
    return [name for name in names if name != "incident_power"]


def merit(
    columns: Mapping[str, Any], units: Mapping[str, str], requested: Sequence[str] = ()
) -> Listing:
    """The four figures and further outputs, which have `units`: a row for each of `columns`."""
    further = _further_outputs(columns, requested)
    header = [
        wording.with_unit(pv.FIGURE_LABELS[figure], pv.FIGURE_UNITS[figure])
        for figure in pv.FIGURES
    ]
    header += [
        wording.with_unit(wording.output_words(name), units.get(name, "")) for name in further
    ]
    rows = [
        [
            heading,
            *(wording.figure_value(name, getattr(figures, name, None)) for name in pv.FIGURES),
            *(number(getattr(figures, "outputs", {}).get(name)) for name in further),
        ]
        for heading, figures in columns.items()
        if figures
    ]
    shown = [column for column in columns.values() if column]
    if any(getattr(figures, "unusual_power", None) for figures in shown):
        header.append("Incident power (mW/cm²)")
        for row, figures in zip(rows, shown, strict=True):
            row.append(number(getattr(figures, "unusual_power", None)))
    for row, figures in zip(rows, shown, strict=True):
        row[0] += " (impossible)" * bool(getattr(figures, "warning", ""))
    remark = (
        "The radiative limit is the most that detailed balance allows with this cell's absorptance."
    )
    return Listing(
        "Figures of merit", ["", *header], rows, remark * bool(columns.get("Radiative limit"))
    )


def _label(subject: Subject, name: str) -> str:
    return wording.with_unit(*subject.namer.name_and_unit(name))


def _range(dimension: pv.Range | pv.Choice | None) -> str:
    if isinstance(dimension, pv.Range):
        return f"{number(dimension.min)} to {number(dimension.max)}{', log' * dimension.log}"
    if dimension is None:
        return "tied"
    return ", ".join(map(number, dimension.choices[:_MOST_ROWS])) + ", …" * (
        len(dimension.choices) > _MOST_ROWS
    )


def _failures(errors: Any, total: int) -> list[Listing]:
    reasons = Counter(error for error in errors if error)
    rows = [[reason[:300], f"{count:,}"] for reason, count in reasons.most_common(_MOST_REASONS)]
    remark = f"{reasons.total():,} of {total:,} designs gave no figures."
    return [Listing("Failures", ["Commonest reasons", "Designs"], rows, remark)] * bool(rows)


def _impossible(warnings: Any) -> list[str]:
    marked = [warning for warning in warnings if warning]
    return [
        f"{len(marked):,} of {len(warnings):,} designs beat detailed balance, and cannot be the "
        f"best. The first is {first}."
        for first in marked[:1]
    ]


def _best_design(subject: Subject, run: pv.Run) -> Listing:
    bounds = {"min": "on its lower bound", "max": "on its upper bound"}
    ended = {name: bounds[end] for name, end in run.on_bounds.items()}
    rows = [
        [
            _label(subject, name),
            _range(run.problem.dimensions.get(name)),
            number(run.goals.start(name)),
            number(value),
            ended.get(name, ""),
        ]
        for name, value in run.best.design.items()
    ]
    scores = zip(run.objective_columns, run.best.objectives.values(), strict=True)
    remarks = [
        f"Trial {run.best.number:,} of {run.evaluations:,}, by {run.record['optimizer']['name']} "
        f"with seed {run.record['seed']}.",
        *(
            f"{_label(subject, name)}: {number(value)}."
            for name, value in scores
            if name not in pv.FIGURES
        ),
        f"{len(ended)} of {len(run.problem.dimensions)} parameters ended on a bound: "
        "there the range set the value, and the cell may do better outside it."
        if ended
        else "No parameter ended on a bound.",
    ]
    return Listing(
        "Best design", ["Parameter", "Range", "Start", "Best", ""], rows, " ".join(remarks)
    )


def _pareto(subject: Subject, run: pv.Run, columns: pv.Columns) -> Listing:
    front, names = run.pareto_rows, run.objective_columns
    shown = [
        front[index]
        for index in np.unique(np.linspace(0, len(front) - 1, _MOST_ROWS).round().astype(int))
    ]
    return Listing(
        "Pareto front",
        ["Trial", *(_label(subject, name) for name in names)],
        [[str(row + 1), *(number(columns[name][row]) for name in names)] for row in shown],
        f"{len(shown)} of the front's {len(front):,} designs. The first is the one reported here.",
    )


def _run(subject: Subject, run: pv.Run) -> Findings:
    found, outcome, columns = Findings("Optimisation"), run.outcome, run.columns()
    if outcome is None:
        done = f"{run.evaluations:,} of {run.record['budget']:,}"
        found.warnings.append(f"This run is unfinished: it has {done} evaluations.")
    if run.found:
        found.device, found.which = run.best_device, "the best design"
        found.figures = (outcome and outcome.verified) or run.best
        found.columns = {
            "Start": outcome and outcome.start,
            "Best": run.figures(run.best.number - 1),
        }
        if outcome and outcome.verified_with:
            found.columns = {
                f"{name} (predicted)": column for name, column in found.columns.items()
            }
            found.columns["Best (simulated)"] = outcome.verified
        found.listings.append(_best_design(subject, run))
        if len(run.objective_columns) > 1:
            found.listings.append(_pareto(subject, run, columns))
    else:
        found.warnings.append(
            "No trial was possible and met the constraints, so there is no best design."
        )
    found.warnings += _impossible(columns["warning"])
    found.listings += _failures(columns["error"], run.evaluations)
    return found


def _comparison(subject: Subject, comparison: pv.Comparison) -> Findings:
    def spread(row: Mapping[str, float], key: str, digits: int) -> str:
        return (
            f"{number(row[f'mean_{key}'], digits)} ± {number(row[f'std_{key}'], 2)}".removesuffix(
                " ± –"
            )
        )

    summary = comparison.summary()
    runs = [run for group in comparison.runs.values() for run in group if run.found]
    if not runs:
        raise pv.PvoptError(f"{comparison.folder}: no run found a usable design.")
    best = min(runs, key=lambda run: next(iter(run.best.objectives.values())) * run.goals.signs[0])
    rows = [
        [
            name,
            f"{row['successes']} of {row['repeats']}",
            spread(row, "evaluations", 3),
            number(row["cost_saved"], 3),
            spread(row, "best", 4),
            number(row["mean_seconds"], 2),
        ]
        for name, row in summary["optimizers"].items()
    ]
    remarks = [
        f"The optimum is {number(summary['optimum'], 5)} "
        f"and the target {number(summary['threshold'], 5)}. "
        "Means and standard deviations are over runs; evaluations are over those that succeeded."
    ]
    for name, row in summary["optimizers"].items():
        remarks += [f"{name} used gradients; a solve with its gradient counts once."] * bool(
            row["gradient_evaluations"]
        )
        remarks += [
            f"{name} also took {row['training_evaluations']:,.0f} evaluations a run to train."
        ] * bool(row["training_evaluations"])
    final = f"Final {_label(subject, best.objective_columns[0])}"
    header = [
        "Optimiser",
        "Successes",
        "Evaluations to target",
        "Budget saved (%)",
        final,
        "Time a run (s)",
    ]
    found = _run(subject, best)
    found.kind, found.which = "Comparison of optimisers", "the best design of any run"
    found.listings = [Listing("Optimisers", header, rows, " ".join(remarks)), found.listings[0]]
    return found


def _measured_and_fitted(sweep: pv.CurveFigures) -> Listing:
    figures = merit({"Measured": sweep.measured, "Fitted": sweep.fitted}, {})
    remark = f"PCE refers to {number(sweep.incident_power)} mW/cm²."
    return Listing(f"Curve {sweep.curve}", figures.header, figures.rows, remark)


def _fit(subject: Subject, fit: pv.Fit) -> Findings:
    assert subject.problem is not None
    rows = [
        [
            _label(subject, name),
            _range(subject.problem.vary[name]),
            number(parameter.value),
            f"{number(parameter.low)} to {number(parameter.high)}",
            "" if parameter.determined else "reaches a bound",
        ]
        for name, parameter in fit.parameters.items()
    ]
    header = ["Parameter", "Range", "Value", "95 % interval", ""]
    listing = Listing(
        "Fitted parameters", header, rows, f"The RMS misfit is {fit.misfits_in_words}."
    )
    warnings = [
        f"The data can hardly tell these apart: {', '.join(group)}." for group in fit.entangled
    ]
    warnings += [
        "The misfit follows a pattern, so the model lacks something. The intervals were widened."
    ] * fit.systematic
    return Findings(
        "Fit to measured curves",
        fit.device,
        "the fitted cell",
        listings=[listing, *map(_measured_and_fitted, fit.figures)],
        warnings=warnings,
    )


def _sheet(subject: Subject, sheet: Sheet) -> Findings:
    kinds = {"sweep": "Sweep", "sample": "Sample"}
    found = Findings(kinds.get((subject.record or {}).get("kind", ""), "Table of designs"))
    table, score = sheet.table, np.where(sheet.allowed, sheet.main_output.values, np.nan)
    rows = np.argsort(-score, kind="stable")[: min(10, np.isfinite(score).sum())]
    inputs = list(sheet.inputs.values())[:_MOST_ROWS]
    cells = [
        [
            str(row + 1),
            *(
                wording.figure_value(name, output.values[row])
                for name, output in sheet.outputs.items()
            ),
            *(variable.show(variable.values[row], 4) for variable in inputs),
        ]
        for row in rows
    ]
    header = ["Design", *(variable.label for variable in (*sheet.outputs.values(), *inputs))]
    found.listings = [
        Listing(
            "Best designs",
            header,
            cells,
            f"The best {len(rows)} of {len(table):,}, by {sheet.main_output.words}.",
        )
    ]
    if "error" in table.columns:
        found.listings += _failures(table.text("error"), len(table))
    if "warning" in table.columns:
        found.warnings += _impossible(table.text("warning"))
    if subject.record and subject.device:
        row = {
            name: table.text(name)[sheet.best] for name in pv.toolkit.design_columns(subject.record)
        }
        found.device, found.which = (
            pv.toolkit.recorded_design(subject.record, row),
            "the best design",
        )
        known = {name: result.values[sheet.best] for name, result in sheet.results.items()}
        found.figures = pv.Figures.from_dict(known)
        found.columns = {"Best": found.figures}
    return found


def findings(subject: Subject) -> Findings:
    """What there is to say about a subject."""
    content = subject.content
    if isinstance(content, pv.Device):
        return Findings("Device", content, "the cell")
    if isinstance(content, pv.Run):
        return _run(subject, content)
    if isinstance(content, pv.Comparison):
        return _comparison(subject, content)
    if isinstance(content, pv.Fit):
        return _fit(subject, content)
    return _sheet(subject, content) if isinstance(content, Sheet) else Findings("Figures")
