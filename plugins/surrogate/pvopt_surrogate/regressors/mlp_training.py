"""Train all members of an ensemble at once, as batched matrix products."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, silu, smooth_l1_loss

import pvopt_core as pv
from pvopt_surrogate.regressors.base import Layers
from pvopt_surrogate.regressors.torch_session import torch_session

BATCH_SIZE = 128
WEIGHT_DECAY = 1e-2
WARM_UP = 0.05
HUBER_WIDTH = 0.05
"""In standard deviations. A few cells with an S-shaped curve must not outweigh all others."""
CYCLES = (1 / 16, 1 / 4, 1)
_HISTORY_POINTS = 20


class Schedule(NamedTuple):
    """The peak learning rate, and the most passes over the rows in the longest cycle."""

    rate: float
    epochs: int


FROM_SCRATCH = Schedule(1e-2, 1000)
FINE_TUNING = Schedule(6e-3, 250)


def _forward(layers: list[Tensor], signal: Tensor) -> Tensor:
    for depth, layer in enumerate(layers):
        signal = torch.baddbmm(layer[:, -1:], silu(signal) if depth else signal, layer[:, :-1])
    return signal


class _Trainer:
    def __init__(self, start: Layers, x: pv.Floats, y: pv.Floats) -> None:
        self.layers = [torch.tensor(weights, dtype=torch.float32) for weights in start]
        self.x, self.y = (torch.tensor(variable, dtype=torch.float32) for variable in (x, y))
        self.epoch = 0.0
        self.history: list[tuple[float, float, float]] = []

    def error(self, layers: list[Tensor], rows: Tensor) -> float:
        """The mean squared error of the ensemble's mean."""
        with torch.no_grad():
            predictions = _forward(layers, self.x[rows].expand(len(layers[0]), -1, -1))
            return mse_loss(predictions.mean(dim=0), self.y[rows]).item()

    def cycle(
        self, steps: int, rate: float, rows: Tensor, validation: Tensor | None = None
    ) -> list[Tensor]:
        """New layers, after the learning rate has risen to `rate` and fallen to zero."""
        layers = [layer.detach().clone().requires_grad_() for layer in self.layers]
        adam = torch.optim.AdamW(layers, weight_decay=WEIGHT_DECAY, betas=(0.9, 0.99), fused=True)
        batch_size = min(BATCH_SIZE, len(rows))
        for step in range(1, steps + 1):
            share = min(step / WARM_UP, (steps + 1 - step) / (1 - WARM_UP)) / steps
            adam.param_groups[0]["lr"] = rate * min(share, 1)
            batch = rows[torch.randint(len(rows), (len(layers[0]), batch_size))]
            adam.zero_grad()
            predictions = _forward(layers, self.x[batch])
            smooth_l1_loss(predictions, self.y[batch], beta=HUBER_WIDTH).backward()
            adam.step()
            self.epoch += batch_size / len(rows)
            if validation is not None and (steps - step) % math.ceil(steps / _HISTORY_POINTS) == 0:
                errors = self.error(layers, rows[:2000]), self.error(layers, validation)
                self.history.append((self.epoch, *errors))
        return layers


def train(
    start: Layers,
    x: pv.Floats,
    y: pv.Floats,
    held: np.ndarray,
    schedule: Schedule,
    most_steps: int,
    seed: int,
) -> tuple[Layers, Layers, pv.Floats]:
    """The layers before and after they learn from the `held` rows too, and the learning curve.

    Ever longer cycles follow each other for as long as they lower the error on the `held` rows.
    """
    with torch_session(seed):
        trainer, rows = _Trainer(start, x, y), torch.randperm(len(x))
        is_held = torch.tensor(held)[rows]
        longest = min(most_steps, schedule.epochs * math.ceil(len(x) / BATCH_SIZE))
        best_error, best_steps = math.inf, 0
        for steps in (math.ceil(longest * share) for share in CYCLES):
            layers = trainer.cycle(steps, schedule.rate, rows[~is_held], rows[is_held])
            if (error := trainer.history[-1][2]) >= best_error:
                break
            trainer.layers, best_error, best_steps = layers, error, steps
        final = trainer.cycle(math.ceil(best_steps / 2), schedule.rate / 2, rows)
    before, after = (
        [weights.detach().double().numpy() for weights in net] for net in (trainer.layers, final)
    )
    return before, after, np.array(trainer.history)
