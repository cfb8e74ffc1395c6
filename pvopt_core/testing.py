"""Conformance suites for plugin authors. Call one from a test; it raises `AssertionError`.

pvopt's own plugins pass the same suites.
"""

import json
import tempfile
import threading
from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

import pvopt_core as pv
from pvopt_core.capabilities import supports
from pvopt_core.study.simulation.outputs import declared_outputs

_VARY = {
    "n.thickness": {"min": 0.1, "max": 1.1},
    "p.thickness": {"min": 0.1, "max": 1.1},
    "n.band_gap": {"min": 1.0, "max": 2.0},
    "p.band_gap": {"min": 1.0, "max": 2.0},
}


def diode() -> pv.Device:
    """A plain p-n junction."""
    shared = {"thickness": 0.3, "band_gap": 1.4, "electron_affinity": 4.0, "permittivity": 10}
    shared |= {"cb_dos": 1e18, "vb_dos": 1e19, "electron_mobility": 50, "hole_mobility": 20}
    layer = {**shared, "defects": [{"density": 1e15}]}
    layers = [
        {"name": "n", "donor_density": 1e17, **layer},
        {"name": "p", "acceptor_density": 1e16, **layer},
    ]
    return pv.Device.parse({"name": "diode", "layers": layers})


def bowl_problem(**settings: Any) -> pv.Problem:
    """A four-dimensional problem for `Bowl`, with any other `settings` of a problem file."""
    return pv.load_problem({"name": "bowl", "device": diode(), "vary": _VARY} | settings)


class Bowl(pv.Backend):
    """An instant simulator for `bowl_problem`: PCE peaks at 30 % inside the ranges.

    It fails where the n layer is thicker than 0.95 µm.
    """

    def engine(self, device: pv.Device) -> pv.Engine:
        return pv.Engine("a paraboloid, for tests")

    def simulate(self, batch: pv.Batch) -> pv.Results:
        n, p = batch.view.layers
        numbers: list[Any] = [n.thickness, p.thickness, n.band_gap, p.band_gap]
        given = np.array([np.broadcast_to(number, len(batch)) for number in numbers])
        offsets = given - np.c_[[0.7, 0.85, 1.25, 1.7]]
        pce = 30 - sum(np.c_[[12, 8, 10, 14]] * offsets**2)
        voc = given[3] - 0.4
        figures = np.column_stack([pce, voc, pce / voc / 0.8, np.full(len(batch), 80.0)])
        return pv.Results(
            figures, dict.fromkeys(np.flatnonzero(given[0] > 0.95).tolist(), "too thick")
        )


def check_simulator(simulator: Any) -> None:
    """Check that results are consistent, independent of the batch, and the same on a worker."""
    simulator, device = pv.create("simulator", simulator), diode()
    assert supports(simulator, "simulate") and simulator.engine(device).name
    batch = pv.Batch.of(device, {"p.thickness": [0.2, 0.5, 1.0], "p.band_gap": [1.3, 1.4, 1.5]})
    results = simulator.simulate(batch)
    assert results.values.shape == (3, 4) and not results.errors, "three designs must succeed"
    pce, voc, jsc, ff = (results[name] for name in pv.FIGURES)
    assert (results.values > 0).all() and (ff < 100).all(), "figures are positive, and FF is in %"
    if power := simulator.engine(device).incident_power:
        np.testing.assert_allclose(pce, voc * jsc * ff / power, 2e-3, err_msg="PCE = Voc Jsc FF/P")
    alone = cloudpickle.loads(cloudpickle.dumps(simulator)).simulate(batch[1:2])
    np.testing.assert_array_equal(alone.values[0], results.values[1], "depends on its batch")
    _check_outputs(simulator, device, results, alone)
    whole = simulator.simulate(pv.Batch(batch.design(2)))
    np.testing.assert_allclose(whole.values[0], results.values[2], 2e-3, err_msg="ignores values")
    if supports(simulator, "currents"):
        ends = simulator.currents(batch[:1], np.array([0.0, voc[0]])).values[0]
        np.testing.assert_allclose(ends, [jsc[0], 0], atol=0.02 * jsc[0], err_msg="J-V curve")
    if supports(simulator, "gradients"):
        found = simulator.gradients(batch)
        assert found.values.shape == (3, 4, 3)
        for name, column in found.without_derivatives().named().items():
            assert found[name].shape in ((3,), (3, 3)), f"the derivatives of {name}"
            np.testing.assert_allclose(column, results[name], 1e-4, err_msg=f"gradients: {name}")


def _check_outputs(
    simulator: Any, device: pv.Device, results: pv.Results, second: pv.Results
) -> None:
    """`second` holds the second design of `results`, simulated alone."""
    units = declared_outputs(simulator, device)
    assert units.keys() == results.outputs.keys(), "`outputs` must declare each further output"
    for name, unit in units.items():
        assert isinstance(unit, str), f"the unit of {name} must be a text"
        assert np.shape(results[name]) == (3,) and np.isfinite(results[name]).all(), name
        assert second[name][0] == results[name][1], f"{name} depends on its batch"


_COMMAND_OPTIONS = (
    *("analyses", "analysis", "changes", "designs", "device", "jobs", "json", "out", "overwrite"),
    *("parameters", "progress", "resume", "scheduler", "sensitivity", "set", "sheet", "simulator"),
    *("spectrum", "vary"),
)


def check_analysis(analysis: Any, simulator: Any = None, device: Any = None) -> None:
    """Check an analysis's declared columns, independence of the batch, plots and fitting.

    `device` is by default `diode()`, whose last layer's thickness is varied.
    """
    from pvopt_core import plotting
    from pvopt_core.analysis import Analysis, Designs

    analysis, device = pv.create("analysis", analysis), device or diode()
    simulator = pv.create("simulator", simulator)
    assert isinstance(analysis, Analysis) and analysis.axes and analysis.outputs
    fields = type(analysis).model_fields
    for name, field in fields.items():
        assert field.description, f'the option "{name}" has no description'
        assert name not in _COMMAND_OPTIONS, f'commands have their own option "{name}"'
    assert all(axis.option in ("", *fields) for axis in analysis.axes), "an axis names no option"
    assert analysis.parse(analysis.model_dump(mode="json")) == analysis, (
        "options change in a record"
    )

    layer = device.layers[-1]
    path, values = f"{layer.name}.thickness", [layer.thickness * factor for factor in (0.7, 1.4, 2)]
    swept: Any = pv.sweep(device, {path: values}, analyses=[analysis], simulator=simulator, jobs=1)
    table, cell = swept.curves[analysis.name], pv.load_device(device, {path: values[1]})
    assert not table["error"].any(), f"a design failed: {max(table['error'])}"
    on_worker = cloudpickle.loads(cloudpickle.dumps(swept.analyses[0]))
    alone = pv.analyze(on_worker, cell, simulator=simulator)
    declared = [
        column for column in (*analysis.axes, *analysis.outputs_of(cell)) if not column.optional
    ]
    for column in declared:
        assert column.name in alone.columns, f'"{column.name}" is declared, but not given'
        own, swept_rows = alone[column.name], table[column.name][table["design"] == 2]
        assert len(own) == len(swept_rows), "depends on its batch"
        if not column.text:
            margin = 1e-6 * np.abs(own).max()
            np.testing.assert_allclose(
                swept_rows, own, 1e-6, margin, err_msg="depends on its batch"
            )
    for name, value in alone.scalars.items():
        np.testing.assert_allclose(swept.figures[name][1], value, 1e-6, err_msg=name)

    for chart in analysis.charts(device):
        for devices in ({"one": device}, {"one": device, "other": cell}):
            plot = plotting.device_plot(analysis, chart, devices, simulator)
            assert plot.panels and all(panel.series for panel in plot.panels), (
                f"{chart.name} is empty"
            )
            json.dumps(plot.to_dict(), allow_nan=False)

    if analysis.can_be_fitted():
        read = pv.load_measurement(alone.with_units(), analysis=analysis)
        measured = analysis.for_fit(read, cell)
        predicted = measured.analysis.predict(Designs(simulator, pv.Batch(cell)), measured)
        assert predicted, "predicts none of its own columns"
        for name, rows in predicted.items():
            own = measured.columns[name]
            margin = 1e-4 * np.abs(own).max()
            np.testing.assert_allclose(rows[0], own, 1e-4, margin, err_msg="misreads its own table")


class _Interrupted(BaseException):
    pass


def check_optimizer(
    optimizer: Any, budget: int = 200, seeds: int = 3, beats_random: bool = True
) -> None:
    """Check bounds, budget, seeding, failures, resuming, clean-up, and that it beats chance."""
    optimizer, problem = pv.create("optimizer", optimizer), bowl_problem()
    threads = set(threading.enumerate())

    def watched(objective: Any, seed: int) -> None:
        in_cube = objective._in_cube

        def checked(points: Any) -> Any:
            np.testing.assert_allclose(
                in_cube(points), np.atleast_2d(points), 0, 1e-6, err_msg="bounds"
            )
            return in_cube(points)

        objective._in_cube = checked
        getattr(optimizer, "minimize", optimizer)(objective, seed)

    def run(seed: int, **settings: Any) -> pv.Run:
        return pv.optimize(
            problem, simulator=Bowl(), optimizer=watched, budget=budget, seed=seed, **settings
        )

    def interrupt(done: int, total: int) -> None:
        if done >= total // 2:
            raise _Interrupted

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        runs = [run(seed, save=False) for seed in range(seeds)]
        assert not list(Path().iterdir()), "left files behind"
        with suppress(_Interrupted):
            run(0, out="run", progress=interrupt)
        np.testing.assert_array_equal(
            run(0, out="run", resume=True).points, runs[0].points, "resume"
        )
    assert set(threading.enumerate()) <= threads, "left threads behind"
    for finished in runs:
        assert finished.evaluations == budget, (
            f"used {finished.evaluations} of {budget} evaluations"
        )
        assert finished.best.design["n.thickness"] <= 0.95, "a failed design is the best"
    assert seeds == 1 or not np.array_equal(runs[0].points, runs[1].points), "ignores its seed"
    if beats_random:
        random_search = pv.make_objective(problem, Bowl(), 50 * budget)
        losses = random_search(
            np.random.default_rng(0).random((50 * budget, random_search.dim))
        ).reshape(50, budget)
        typical = -np.median(losses.min(axis=1))
        assert np.median([run.best.pce for run in runs]) > typical, (
            "is no better than random search"
        )


def _restored(backend: Any) -> Any:
    """A fresh backend with the same options, which loaded what this one saved."""
    fresh = type(backend).parse(backend.model_dump())
    with tempfile.TemporaryDirectory() as folder:
        backend.save(Path(folder))
        for path in Path(folder).rglob("*"):
            assert path.suffix not in (".pkl", ".pickle", ".joblib", ".pt", ".pth"), (
                "saved a pickle"
            )
        fresh.load(Path(folder))
    return fresh


def check_surrogate(surrogate: Any, least_r2: float = 0.8) -> None:
    """Check that it learns a smooth, badly scaled function, and predicts the same once saved."""
    surrogate = pv.create("surrogate", surrogate)
    assert isinstance(surrogate, pv.Surrogate)
    unit = np.random.default_rng(0).random((400, 3))
    x = unit * [1, 100, 0.01] + [0, 300, 0]
    y = np.column_stack([np.sin(3 * unit[:, 0]) + unit[:, 1], 500 + 40 * unit[:, 1] * unit[:, 2]])
    surrogate.fit(x[:300], y[:300], seed=0)
    predicted = surrogate.predict(x[300:])
    assert predicted.shape == (100, 2)
    r2 = 1 - ((predicted - y[300:]) ** 2).mean(axis=0) / y[300:].var(axis=0)
    assert (r2 > least_r2).all(), f"R² is {r2}"
    np.testing.assert_allclose(surrogate.predict(x[300:301]), predicted[:1], 1e-4, err_msg="batch")
    np.testing.assert_allclose(_restored(surrogate).predict(x[300:]), predicted, 1e-6)
    if isinstance(surrogate, pv.UncertainSurrogate):
        spread = surrogate.spread(x[300:])
        assert spread.shape == predicted.shape and (spread > 0).all()


def check_agent(agent: Any, steps: int = 30) -> None:
    """Check that a trained agent stays in the cube, improves designs, and can be saved."""
    agent = pv.create("agent", agent)
    assert isinstance(agent, pv.Agent)
    objective = pv.make_objective(bowl_problem(), Bowl())
    agent.train(objective, seed=0)
    assert objective.remaining == objective.budget, "training must use `rehearse`"
    starts = points = np.random.default_rng(0).random((50, objective.dim)) * 0.8
    np.testing.assert_allclose(_restored(agent).step(starts), agent.step(starts), atol=1e-6)
    for _ in range(steps):
        points = agent.step(points)
        assert points.shape == starts.shape and ((points >= 0) & (points <= 1)).all(), "bounds"
    assert np.median(objective(points)) < np.median(objective(starts)), "does not improve designs"


def check_featurizer(
    featurizer: Any,
    formulas: Sequence[str] = ("GaAs", "CsPbI3", "TiO2", "Cs2AgBiBr6", "CdTe", "ZnO"),
) -> None:
    """Check that features are finite and named, and do not depend on the other rows."""
    featurizer = pv.create("featurizer", featurizer)
    assert isinstance(featurizer, pv.Featurizer) and featurizer.fit(formulas) is featurizer
    features, names = featurizer.transform(formulas), featurizer.feature_names()
    assert features.shape == (len(formulas), len(set(names))) and np.isfinite(features).all()
    np.testing.assert_allclose(featurizer.transform(formulas[-1:]), features[-1:], 1e-9, 1e-12)
