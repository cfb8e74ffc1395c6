"""A methods paragraph for a manuscript. It says only what the record and the device say."""

from collections.abc import Iterator
from typing import Any

import pvopt_core as pv
from pvopt_report import wording
from pvopt_report.page.inputs import printed
from pvopt_report.subjects import Subject
from pvopt_report.variables import with_open_materials

_SAMPLING = {
    "lhs": "a Latin hypercube",
    "sobol": "a Sobol sequence",
    "factorial": "a full factorial design",
    "plackett-burman": "a Plackett-Burman design",
    "box-behnken": "a Box-Behnken design",
    "central-composite": "a face-centred central composite design",
}
_CURVES = {"jv": "J-V", "dark-jv": "dark J-V", "qe": "EQE", "suns-voc": "Suns-Voc"}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _in_a_sentence(subject: Subject, name: str) -> str:
    """A parameter in words, without the capital that only its label has."""
    words = subject.namer.name_and_unit(name)[0]
    return f"the {words.lower()}" if name.islower() and name not in pv.FIGURES else words


def _stack(subject: Subject, device: pv.Device, varied: list[str]) -> str:
    """The materials that were simulated: those of the best design, if the study chose them."""
    run = subject.content if isinstance(subject.content, pv.Run) else None
    chosen = run.best_device if run and run.found else None
    device = chosen or with_open_materials(device, varied)
    names = [
        device.front.metal_name,
        *(layer.material for layer in device.layers),
        device.back.metal_name,
    ]
    return "/".join(map(wording.formula, filter(None, names)))


def _simulation(subject: Subject, engine: pv.Engine) -> Iterator[str]:
    version = subject.record["versions"]["pvopt"] if subject.record else pv.__version__
    tool = f"by {engine.name}, under pvopt {version.partition('+')[0]}"
    if not (device := subject.device):
        yield f"The figures of merit were computed {tool}."
        return
    varied, paths = (
        pv.toolkit.design_columns(subject.record) if subject.record else [],
        pv.Paths(device),
    )
    stack = _stack(subject, device, varied)
    places = {paths[name].location[0] for name in varied if name in paths}
    temperature = f" at {printed(device.temperature)} K" * ("temperature" not in places)
    yield f"The {stack} cell was modelled{temperature} {tool}."
    if not device.light.intensity and "light" not in places:
        yield "It was in the dark."
    elif device.light.generation and engine.incident_power:
        yield f"Generation was given as G(x); PCE refers to {engine.incident_power:.4g} mW/cm²."
    elif engine.spectrum:
        power = "" if engine.incident_power is None else f" at {engine.incident_power:.4g} mW/cm²"
        before = ", before the light was varied" * ("light" in places)
        side = device.light.side
        yield f"The illumination was {engine.spectrum}{power}, from the {side}{before}."


def _aims(subject: Subject) -> str:
    problem = subject.problem
    assert problem is not None
    aims = [
        f"{'maximise' if sign < 0 else 'minimise'} " + _in_a_sentence(subject, name)
        for name, sign in problem.objectives.items()
    ]
    limits = f", subject to {wording.listed(list(map(str, problem.constraints)))}" * bool(
        problem.constraints
    )
    return f"{_counted(len(problem.dimensions), 'parameter')} to {wording.listed(aims)}{limits}"


def _problem_rules(problem: pv.Problem) -> Iterator[str]:
    if problem.tie:
        ties = [f"{name} = {rule}" for name, rule in problem.tie.items()]
        yield f"Other parameters followed: {wording.listed(ties)}."
    if robust := problem.robust:
        spreads = [
            f"{name} ({kind} {printed(size)})"
            for name, tolerance in robust.tolerances.items()
            for kind, size in tolerance
            if size is not None
        ]
        yield (
            f"Each design was judged by the {robust.statistic.replace('-', ' ')} of "
            f"{robust.samples} cells, with these standard deviations: {wording.listed(spreads)}."
        )


def _optimizer(described: dict[str, Any]) -> str:
    return f"“{described['name'].rpartition(':')[2]}”"


def _run(subject: Subject, run: pv.Run) -> Iterator[str]:
    remarks = [f"seed {run.record['seed']}"]
    remarks += [f"{run.failed:,} failed"] * bool(run.failed)
    remarks += [f"{run.impossible:,} excluded for beating detailed balance"] * bool(run.impossible)
    remarks += [f"{run.gradient_evaluations:,} with gradients"] * bool(run.gradient_evaluations)
    yield (
        f"The optimiser {_optimizer(run.record['optimizer'])} varied {_aims(subject)}, "
        f"in {_counted(run.evaluations, 'evaluation')} ({'; '.join(remarks)})."
    )
    yield from _problem_rules(run.problem)
    if run.outcome and run.outcome.training_evaluations:
        yield f"Its training took {run.outcome.training_evaluations:,} more evaluations."
    if run.outcome and run.outcome.verified:
        yield f"The best design was simulated again, and chosen, by {run.outcome.verified_with}."
    if run.found and run.on_bounds:
        yield f"The best design has {_counted(len(run.on_bounds), 'parameter')} on a bound."


def _study(subject: Subject) -> Iterator[str]:
    content, record = subject.content, subject.record or {}
    kind, problem = record.get("kind"), subject.problem
    if isinstance(content, pv.Run):
        yield from _run(subject, content)
    elif isinstance(content, pv.Comparison) and problem:
        names = wording.listed(
            [_optimizer(optimizer) for optimizer in record["optimizers"].values()]
        )
        optimum = (
            "best value found in these and a reference run"
            if content.reference
            else "best value found"
            if record["optimum"] is None
            else "known optimum"
        )
        yield (
            f"Each optimiser ({names}) varied {_aims(subject)}, "
            f"in {_counted(record['repeats'], 'run')} of "
            f"{record['budget']:,} evaluations with seeds from {record['seed']}. A run succeeded "
            f"if it came within {100 * (1 - record['target']):.3g} % of the {optimum}."
        )
        yield from _problem_rules(problem)
    elif isinstance(content, pv.Fit):
        kinds = content.curves.groupby("analysis", sort=False)["curve"].nunique()
        curves = wording.listed(
            [
                _counted(count, f"measured {_CURVES.get(kind, kind)} curve")
                for kind, count in kinds.items()
            ]
        )
        yield (
            f"Weighted least squares fitted {_counted(len(content.parameters), 'parameter')} to "
            f"{curves}, with 95 % intervals from the profile likelihood"
            f"{', widened for correlated residuals' * content.systematic}."
        )
    elif kind == "sample" and problem:
        seed = f" (seed {record['seed']})" * (record["method"] in ("lhs", "sobol"))
        yield (
            f"The study drew {_counted(record['n'], 'design')} from {_SAMPLING[record['method']]} "
            f"over {_counted(len(problem.dimensions), 'parameter')}{seed}."
        )
    elif kind == "sweep":
        axes = [
            f"{_in_a_sentence(subject, name)} ({_counted(len(values), 'value')})"
            for name, values in record["vary"].items()
        ]
        every = "every combination of " * (len(axes) > 1)
        yield f"The sweep covered {every}{wording.listed(axes)}."


def methods(subject: Subject, engine: pv.Engine) -> str:
    """The engine, the light, and what the study did."""
    return " ".join([*_simulation(subject, engine), *_study(subject)])
