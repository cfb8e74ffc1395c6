"""Train a policy with stable-baselines3, on a batch of episodes. Only this module needs torch."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

import pvopt_core as pv
from pvopt_ppo.environment import symmetric_box
from pvopt_ppo.episodes import MAX_ACTION, MAX_STATE, Episodes, state_of
from pvopt_ppo.options import PPOOptions

_UNGUIDED_SHARE = 0.25
_LOCK = threading.Lock()


class Guide:
    """Rewards moves towards the best design seen. Equation 7 alone finds a local maximum.

    It starts after a share of the training, in which the episodes explore without it.
    """

    def __init__(self, weight: float, steps: int) -> None:
        self.weight, self.first_step = weight, _UNGUIDED_SHARE * steps
        self.best_score, self.best_state = 0.0, np.zeros(1)

    def bonus(self, before: Any, after: Any, scores: pv.Floats, step: int) -> Any:
        """For each move between states: weight × the best score × the distance that it gained."""
        if scores.max() > self.best_score:
            self.best_score, self.best_state = scores.max(), after[scores.argmax()]
        gained = (abs(before - self.best_state) - abs(after - self.best_state)).sum(axis=1)
        return self.weight * self.best_score * gained * (step >= self.first_step)


class BatchedEnv(VecEnv):
    """Many `DesignEnv`s with one call to the simulator a step. Actions run from -1 to 1."""

    def __init__(self, episodes: Episodes, guide: Guide, seed: int) -> None:
        count, dim = episodes.points.shape
        super().__init__(count, symmetric_box(MAX_STATE, dim), symmetric_box(1.0, dim))
        self.episodes, self.guide, self.steps_taken = episodes, guide, 0
        self.final_scores: list[tuple[int, float]] = []
        """The steps taken so far, and the mean score at the end of the episodes just finished."""
        self._rng = np.random.default_rng(seed)

    def reset(self) -> Any:
        self.episodes.restart(slice(None), self._rng)
        return state_of(self.episodes.points)

    def step_async(self, actions: Any) -> None:
        self._actions = actions * MAX_ACTION

    def step_wait(self) -> Any:
        episodes, before = self.episodes, state_of(self.episodes.points)
        rewards, ended, out_of_steps = episodes.advance(self._actions)
        self.steps_taken += self.num_envs
        after, scores = state_of(episodes.points), np.where(ended, 0, episodes.scores)
        rewards += self.guide.bonus(before, after, scores, self.steps_taken) * ~ended
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        finished = np.flatnonzero(out_of_steps & ~ended)
        for row in finished:
            infos[row] = {"TimeLimit.truncated": True, "terminal_observation": after[row]}
        if len(finished):
            self.final_scores.append((self.steps_taken, episodes.scores[finished].mean()))
        if (done := ended | out_of_steps).any():
            episodes.restart(done, self._rng)
        return state_of(episodes.points), rewards.astype(np.float32), done, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name, None)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("a batch has no separate environments")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """It holds no resources."""


@contextmanager
def _global_state_restored() -> Iterator[None]:
    """The library uses the global random generators, so lock them and restore them afterwards."""
    with _LOCK, torch.random.fork_rng(devices=[]):
        states = random.getstate(), np.random.get_state()  # noqa: NPY002
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # faster for so small a network, and alike on any machine
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            random.setstate(states[0])
            np.random.set_state(states[1])  # noqa: NPY002


def learn(options: PPOOptions, objective: pv.Objective, seed: int) -> dict[str, Any]:
    """The policy's `weight<n>` and `bias<n>`, and the `history` of its training."""
    episodes = Episodes(objective, options.episodes, options.pce_limit)
    env = BatchedEnv(episodes, Guide(options.guidance, options.steps), seed)
    with _global_state_restored():
        model = PPO(
            "MlpPolicy",
            env,
            learning_rate=lambda left: options.learning_rate * (0.1 + 0.9 * left),
            n_steps=options.rollout,
            batch_size=options.episodes * options.rollout // 2,
            n_epochs=options.epochs,
            gamma=options.gamma,
            gae_lambda=options.gae_lambda,
            policy_kwargs={"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            seed=seed,
            device="cpu",
        )
        model.set_logger(Logger(None, []))  # the default one makes a folder
        model.learn(options.steps)
    policy: Any = model.policy
    layers = [*policy.mlp_extractor.policy_net[::2], policy.action_net]
    history = np.array(env.final_scores).reshape(-1, 2)
    history[:, 1] = episodes.score.objective_values(history[:, 1])
    state = {"history": history}
    for depth, layer in enumerate(layers):
        state[f"weight{depth}"] = layer.weight.detach().numpy().T
        state[f"bias{depth}"] = layer.bias.detach().numpy()
    return state
