"""The PPO agent's skill and speed, beside stable-baselines3's defaults on one environment.

python benchmarks/agent.py [--model DIR] [--seeds N] [--baseline-steps N]
"""

import argparse
import time
from itertools import product

import numpy as np
import torch
from stable_baselines3 import PPO

import pvopt_core as pv
from pvopt_core.terminal import print_table
from pvopt_ppo import DesignEnv, run_agent, train_agent
from pvopt_surrogate import load_model, train

PROBLEM = "cs2tibr6-rbgei3-7d"
PAPER = {"guidance": 0, "pce_limit": 35}


def optimum(simulator):
    """The best PCE [%] that a few long searches, or any corner of the ranges, give."""
    corners = np.array(list(product((0.0, 1.0), repeat=7)))
    best_corner = np.nanmax(pv.make_objective(PROBLEM, simulator).rehearse(corners).values[:, 0])
    searched = max(
        pv.optimize(PROBLEM, simulator=simulator, optimizer=name, budget=5000, save=False).history[
            -1
        ]
        for name in ("de", "pso", "gwo")
    )
    return max(searched, float(best_corner))


def trial(simulator, best, seed, options):
    """Starts that came within 1 % of `best`, their median steps, CPU seconds and steps a second."""
    began = time.process_time()
    agent = train_agent(PROBLEM, simulator=simulator, options=options, seed=seed, save=False)
    seconds = time.process_time() - began
    steps = run_agent(agent, starts=100, seed=100 + seed).steps_to(0.99 * best)
    return [int(np.isfinite(steps).sum()), np.median(steps), seconds, agent.policy.steps / seconds]


def baseline_speed(simulator, steps):
    """Steps a CPU second."""
    torch.set_num_threads(1)
    env = DesignEnv(pv.make_objective(PROBLEM, simulator))
    model = PPO("MlpPolicy", env, seed=0, device="cpu")
    began = time.process_time()
    model.learn(steps)
    return model.num_timesteps / (time.process_time() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a model of the problem; by default mlp on 1,500 samples")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--baseline-steps", type=int, default=20_480)
    given = parser.parse_args()
    model = load_model(given.model or train(pv.sample(PROBLEM, 1500), save=False))

    surrogate, rows = model.simulator(), []
    baseline = baseline_speed(surrogate, given.baseline_steps)
    for name, simulator, seeds in (("surrogate", surrogate, given.seeds), ("drift", "drift", 1)):
        best = optimum(simulator)
        trials = [("default", seed, {}) for seed in range(seeds)] + [("paper's", 0, PAPER)]
        for reward, seed, options in trials:
            *figures, speed = trial(simulator, best, seed, options)
            ratio = speed / baseline if simulator is surrogate else None
            rows.append([name, reward, seed, best, *figures, round(speed), ratio])
    header = [
        "Trained on",
        "Reward",
        "Seed",
        "Optimum (%)",
        "Of 100 starts within 1 %",
        "Median steps",
    ]
    title = f"100,000 training steps. The baseline makes {baseline:,.0f} steps a CPU second."
    print_table([*header, "CPU s", "Steps/s", "× baseline"], rows, title)


if __name__ == "__main__":
    main()
