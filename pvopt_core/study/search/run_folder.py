"""Open a run's folder, and refuse one whose files no longer belong together."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Any

from pvopt_core.errors import PvoptError, located
from pvopt_core.files.stored import Record, read_json
from pvopt_core.results import Figures
from pvopt_core.study.problems.problem import Problem
from pvopt_core.study.search.journal import JOURNAL_FILE, read_journal
from pvopt_core.study.search.runs import CONFIRMED_FILE, RESULT_FILE, Outcome, Run

_RECORD_KEYS = {"engine", "simulator", "optimizer", "budget", "seed", "problem"}


def load_run(folder: str | Path) -> Run:
    """Open a run's folder, finished or not."""
    folder = Path(folder)
    if not (folder / "run.json").is_file():
        raise PvoptError(f"{folder}: holds no run.")
    record = read_json(folder / "run.json")
    with located(folder / "run.json"):
        if missing := sorted(_RECORD_KEYS - record.keys()):
            raise PvoptError(f'is damaged: it has no "{missing[0]}".')
        problem = Problem.parse(record["problem"])
    result = read_json(folder / RESULT_FILE) if (folder / RESULT_FILE).is_file() else None
    entries = list(read_journal(folder / JOURNAL_FILE))
    confirmed = next(read_journal(folder / CONFIRMED_FILE), None) if result else None
    try:
        run = Run(record, problem, entries, _outcome(result) if result else None, folder, confirmed)
        fault = _journal_mismatch(run) or (result and _result_mismatch(run, result))
    except (KeyError, TypeError, ValueError, AttributeError):
        fault = f"{RESULT_FILE} or {CONFIRMED_FILE} is not as pvopt wrote it"
    if fault:
        raise PvoptError(f"{folder}: is damaged: {fault}. Restore it, or start a new run.")
    return run


def _outcome(result: Record) -> Outcome:
    known = {field.name: result[field.name] for field in fields(Outcome) if field.name in result}
    figures: dict[str, Any] = {
        key: Figures.from_dict(value) for key, value in known.items() if isinstance(value, dict)
    }
    return Outcome(**known | figures)


def _journal_mismatch(run: Run) -> str:
    """How the journal does not fit the record; empty if it does."""
    dim = len(run.problem.dimensions)
    widths = run.goals.layout.width(), run.goals.layout.width(dim)
    for number, entry in enumerate(run.entries, 1):
        if entry.points.shape[1] != dim or entry.scores.values.shape[1] not in widths:
            return f"line {number} of {JOURNAL_FILE} does not fit the problem in run.json"
    return ""


def _result_mismatch(run: Run, result: Record) -> str:
    """How the record and the journal no longer give the result; empty if they do."""
    if run.evaluations != result["evaluations"]:
        return f"{JOURNAL_FILE} holds {run.evaluations} of its {result['evaluations']} trials"
    stored = result["best"]
    if stored is None or not run.found:
        same = stored is None and not run.found
    else:
        best = run.best.design | run.best.objectives
        wanted = stored["design"] | stored["objectives"]
        same = best.keys() == wanted.keys() and all(
            value == wanted[name] if isinstance(value, str) else math.isclose(value, wanted[name])
            for name, value in best.items()
        )
    return "" if same else f"run.json and {JOURNAL_FILE} no longer give the best design it found"
