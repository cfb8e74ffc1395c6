"""Simulate a learned model's most promising trials, so that physics chooses the best design."""

from dataclasses import replace

import numpy as np

from pvopt_core.results import Figures, Results
from pvopt_core.study.problems.scoring import Scorer
from pvopt_core.study.search.journal import Entry
from pvopt_core.study.search.runs import Run

_MOST_BATCHES = 10


def confirmed(run: Run, physics: Scorer) -> Run:
    """The run with its trials simulated, a batch at a time from the best, until one is usable."""
    assert run.outcome is not None
    order = np.concatenate([run.pareto_rows, run.ranking]).astype(int)
    order = order[np.sort(np.unique(run.points[order], axis=0, return_index=True)[1])]
    checked, parts = run, []
    for start in range(0, len(order), physics.chunk_size)[:_MOST_BATCHES]:
        stop = start + physics.chunk_size
        parts.append(physics.score(run.points[order[start:stop]]))
        checked = replace(run, confirmed=Entry(run.points[order[:stop]], Results.joined(parts)))
        if checked.found:
            break
    outcome = replace(run.outcome, verified_with=physics.bench.engine().name)
    if checked.found:
        best = checked.best
        figures = Figures.from_dict(best.to_dict(), best.outputs)
        outcome = replace(outcome, verified=figures, predicted=run.figures(best.number - 1))
    return replace(checked, outcome=outcome)
