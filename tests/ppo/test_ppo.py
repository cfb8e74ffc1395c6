import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from gymnasium.utils.env_checker import check_env

import pvopt_core as pv
from pvopt_core.cli import main
from pvopt_core.testing import Bowl, bowl_problem, check_agent, check_optimizer, diode
from pvopt_ppo import DesignEnv, load_agent, run_agent, train_agent
from pvopt_ppo.episodes import Episodes, reward
from pvopt_ppo.figures import agent_figures

SAMPLE = Path(__file__).parent / "samples" / "agent"
QUICK = {"steps": 6000}


def command(line, fails=False):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == int(fails), result.output
    return json.loads(result.stdout) if "--json" in line else result.output


@pytest.fixture
def objective():
    vary = bowl_problem().vary | {"n.thickness": {"min": 0.1, "max": 0.9}}  # where nothing fails
    return pv.make_objective(bowl_problem(vary=vary), Bowl())


@pytest.mark.parametrize(
    ("pce", "previous", "expected", "ends"),
    [(20, 19, 3.0, False), (20, 21, -1.7, False), (20, 20, 0.3, False), (35, 35, 0.525, False),
     (35.1, 20, -10, True), (-0.1, 20, -10, True), (np.nan, 20, -10, True),
     (20, np.nan, 0.3, False)],
)  # fmt: skip
def test_equation_7(pce, previous, expected, ends):
    assert reward(np.float64(pce), np.float64(previous), 35) == (pytest.approx(expected), ends)


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker(objective):
    check_env(DesignEnv(objective), skip_render_check=True)


def test_states_are_standardised_and_an_episode_has_30_bounded_steps(objective):
    env = DesignEnv(objective)
    states = np.array([env.reset(seed=seed)[0] for seed in range(300)])
    assert (states.mean(), states.std()) == pytest.approx((0, 1), abs=0.08)
    state, _ = env.reset(seed=0)
    for step in range(1, 31):
        expected = np.minimum(state + 0.15, np.sqrt(3))
        state, _, ended, out_of_steps, _ = env.step(np.full(4, 5.0))
        np.testing.assert_allclose(state, expected, atol=1e-6)
        assert not ended and out_of_steps == (step == 30)


def test_the_batch_plays_the_same_game(objective):
    pytest.importorskip("torch")
    from pvopt_ppo.learning import BatchedEnv, Guide

    single, batch = (
        DesignEnv(objective),
        BatchedEnv(Episodes(objective, 3, 35), Guide(0, 30), seed=7),
    )
    np.testing.assert_array_equal(single.reset(seed=7)[0], batch.reset()[0])
    for actions in np.random.default_rng(0).uniform(-1, 1, (30, 3, 4)):
        state, gain, *_ = single.step(0.15 * actions[0])
        _, gains, done, infos = batch.step(actions)
        assert gains[0] == pytest.approx(gain, abs=1e-5)
    assert done.all() and infos[0]["TimeLimit.truncated"]
    np.testing.assert_array_equal(infos[0]["terminal_observation"], state)


def test_agent_conformance():
    check_agent(pv.create("agent", "ppo", QUICK))


def test_optimizer_conformance():
    check_optimizer(pv.create("optimizer", "ppo", {"steps": 10_000}), seeds=2)


def test_a_run_counts_training_apart_and_leaves_global_generators_alone():
    def generators():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    before, optimizer = generators(), pv.create("optimizer", "ppo", QUICK)
    run = pv.optimize(bowl_problem(), simulator=Bowl(), optimizer=optimizer, budget=5, save=False)
    assert run.evaluations == 5 and run.best.pce > run.outcome.start.pce + 3
    assert 6000 < run.outcome.training_evaluations < 6600  # each restart is evaluated too
    assert generators() == before


def test_an_efficiency_above_the_papers_limit_is_sought_too():
    class Indoors(Bowl):
        def simulate(self, batch):
            results = super().simulate(batch)
            return pv.Results(results.values + 10, results.errors)

    agent = train_agent(bowl_problem(), simulator=Indoors(), options=QUICK, save=False)
    assert np.nanmedian(agent.trajectories.pce[:, -1]) > 39


def test_guidance_leads_across_a_shallow_valley_to_the_higher_peak():
    class TwoPeaks(Bowl):
        def simulate(self, batch):
            gap = batch.view.layers[0].band_gap
            return pv.Results(np.tile(24 + 4 * (gap - 1.48) ** 2, (4, 1)).T)

    def share_on_higher(**options):
        problem = bowl_problem(vary={"n.band_gap": {"min": 1, "max": 2}})
        options["steps"] = 20_000
        agent = train_agent(problem, simulator=TwoPeaks(), options=options, save=False)
        return np.mean(run_agent(agent, starts=100).pce[:, -1] > 25)

    assert share_on_higher() == 1 and share_on_higher(guidance=0) < 0.8


@pytest.mark.parametrize(
    ("aim", "named"),
    [
        ({"maximize": "pce", "minimize": "total_thickness"}, "total_thickness"),
        ({"constraints": "voc >= 1"}, 'constraint "voc >= 1"'),
    ],
)
def test_other_aims_are_refused_by_name(aim, named):
    with pytest.raises(pv.PvoptError, match=named):
        train_agent(bowl_problem(**aim), simulator=Bowl())
    with pytest.raises(pv.PvoptError, match=named):
        pv.optimize(bowl_problem(**aim), simulator=Bowl(), optimizer="ppo", save=False)
    assert not Path("runs").exists()


def test_training_on_the_solver_and_running_from_the_command_line():
    trained = command("agent train --steps 4000 --out agent --json")
    assert trained["training_evaluations"] > 4000
    assert trained["best"]["pce"] > pv.simulate().pce + 3
    followed = command("agent run agent --start RbGeI3.thickness=200nm --out steps.csv --json")
    steps = pd.read_csv("steps.csv")
    assert list(steps.step) == list(range(31)) and followed["pce"][0] == pytest.approx(steps.pce)
    assert steps.pce[0] == pytest.approx(pv.simulate(changes={"RbGeI3.thickness": 0.2}).pce)
    assert "of 3 starts came within 1 %" in command("agent run agent --starts 3")
    reused = command("run cs2tibr6-rbgei3-7d --optimizer ppo -O agent=agent --budget 40 --json")
    assert reused["training_evaluations"] == 0 and reused["evaluations"] == 40
    for line, message in {
        "run --optimizer ppo -O agent=agent": "parameters or ranges differ",
        "agent run agent --start RbGeI3.thickness=2": "2 is not from 0.15 to 0.8",
        "agent run agent --start RbGeI3.thicknes=0.2": 'Did you mean "RbGeI3.thickness"',
        "agent run agent --out steps.csv": "already exists",
        "agent train --out agent": "already holds other work",
    }.items():
        assert message in command(line, fails=True)


def test_a_stored_agent_acts_as_it_did_and_without_torch():
    script = (
        "import sys, pvopt_ppo, pvopt_core.testing as t\n"
        "found = pvopt_ppo.run_agent(sys.argv[1], starts=20, simulator=t.Bowl())\n"
        "found.to_pandas().to_csv('again.csv', index=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, str(SAMPLE)], check=True)
    pd.testing.assert_frame_equal(
        pd.read_csv("again.csv").drop(columns="warning"), pd.read_csv(SAMPLE / "trajectories.csv")
    )


def test_steps_to_a_target():
    found = run_agent(SAMPLE, {"n.thickness": 0.1}, simulator=Bowl())
    step = int(found.steps_to(29)[0])
    assert found.pce[0, :step].max() < 29 <= found.pce[0, step]
    assert found.steps_to(31)[0] == np.inf


@pytest.mark.parametrize("name", ["policy.npz", "agent.json"])
def test_a_damaged_agent_gets_a_clear_message(name):
    shutil.copytree(SAMPLE, "agent")
    path = Path("agent", name)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(pv.PvoptError, match=f"{name}: is .*damaged"):
        load_agent("agent")


def test_figures():
    assert agent_figures(Path()) == {}
    figures = agent_figures(SAMPLE)
    assert list(figures) == ["trajectory", "learning-curve"]
    assert len(figures["trajectory"].axes[0].lines) == 20


def test_an_agent_that_ends_on_a_poor_design_is_no_success():
    agent = load_agent(SAMPLE)
    ends = run_agent(agent, starts=20, steps=1, simulator=Bowl())
    poor = ends.to_pandas().sort_values("pce").iloc[0]
    start = {name: poor[name] for name in agent.card.problem.dimensions}
    summary = run_agent(agent, start, steps=1, simulator=Bowl()).summary()
    assert summary["best"]["pce"] < 0.99 * summary["best_known"]
    assert summary["near_best"] == 0


def test_steps_carry_further_outputs_and_an_unusual_power():
    problem = {"device": diode(), "vary": {"p.thickness": {"min": 0.1, "max": 2}}}
    problem["set"] = {"light.intensity": 0.1}
    options = {"steps": 20, "episodes": 2}
    steps = train_agent(problem, simulator="costed", options=options, out="dim").trajectories
    assert {"cost", "vmp", "incident_power"} <= set(pv.read_table("dim/trajectories.csv").columns)
    assert "at 10 mW/cm²" in repr(steps)
    shown = command("agent run dim --steps 2")
    assert "at 10 mW/cm²" in shown and "cost" in shown


@pytest.mark.parametrize("aim", [{"minimize": "100 / pce"}, {"maximize": "pce / total_thickness"}])
def test_an_agent_learns_the_problems_own_objective(aim):
    vary = bowl_problem().vary | {"n.thickness": {"min": 0.1, "max": 0.9}}
    problem = bowl_problem(vary=vary, **aim)
    agent = train_agent(problem, simulator=Bowl(), options={"steps": 15_000}, out="own")
    steps = agent.trajectories
    distances = np.abs(steps.values - steps.best_known)
    assert np.median(distances[:, -1]) < 0.2 * np.median(distances[:, 0])
    assert set(agent_figures(Path("own"))) == {"trajectory", "learning-curve"}
    assert agent.policy.learning_curve()[-1, 1] == pytest.approx(steps.best_known, rel=0.3)
    with pytest.raises(pv.PvoptError, match="another objective"):
        agent.check_fits(bowl_problem(vary=vary))
