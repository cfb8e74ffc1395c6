"""The paper's training: Adam, a plateau schedule and early stopping, in each of five folds."""

import math
from collections import OrderedDict
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

import pvopt_core as pv
from pvopt_core.stored_models import Arrays
from pvopt_surrogate.regressors.paper_options import NORM_EPSILON, WIDTHS, PaperOptions
from pvopt_surrogate.regressors.torch_session import torch_session

DROPOUT = 0.1
LEARNING_RATE = 1e-3
WEIGHT_DECAY = 1e-5
EPOCHS_TO_HALVE = 8
EPOCHS_TO_STOP = 30


def build(inputs: int, outputs: int, weights: Arrays) -> nn.Module:
    """The network, with `weights` or, if that is empty, random ones."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for depth, (before, after) in enumerate(pairwise((inputs, *WIDTHS))):
        layers[f"linear{depth}"] = nn.Linear(before, after)
        layers[f"relu{depth}"] = nn.ReLU()
        layers[f"norm{depth}"] = nn.BatchNorm1d(after, NORM_EPSILON)
        layers[f"dropout{depth}"] = nn.Dropout(DROPOUT)
    layers[f"linear{len(WIDTHS)}"] = nn.Linear(WIDTHS[-1], outputs)
    network = nn.Sequential(layers)
    if weights:
        network.load_state_dict({key: torch.tensor(weights[key]) for key in network.state_dict()})
    return network


def best_fold(
    options: PaperOptions, x: pv.Floats, y: pv.Floats, pretrained: Arrays, seed: int
) -> Arrays:
    """The weights and `history` of the fold whose validation loss is lowest."""
    if len(x) < options.folds:
        raise pv.PvoptError(f"{options.folds} folds need at least as many rows, not {len(x)}.")
    with torch_session(seed):
        inputs, targets = (torch.tensor(variable, dtype=torch.float32) for variable in (x, y))
        fold_of = torch.randperm(len(x)) % options.folds
        states = [
            _train(options, build(x.shape[1], y.shape[1], pretrained), inputs, targets, held)
            for held in (fold_of == fold for fold in range(options.folds))
        ]
    return min(states, key=lambda state: state["history"][:, 2].min())


def _train(options: PaperOptions, network: nn.Module, x: Tensor, y: Tensor, held: Tensor) -> Arrays:
    adam = torch.optim.Adam(
        network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
    )
    # torch halves the rate in the epoch after its patience has run out.
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        adam, factor=0.5, patience=EPOCHS_TO_HALVE - 1, threshold=0
    )
    rows = torch.nonzero(~held).ravel()
    history, best, best_loss, best_epoch = [], {}, math.inf, 0
    for epoch in range(1, options.max_epochs + 1):
        network.train()
        losses = []
        # Even batches: batch norm cannot take a last one of a single row.
        shuffled = rows[torch.randperm(len(rows))]
        for batch in shuffled.tensor_split(math.ceil(len(rows) / options.batch_size)):
            adam.zero_grad()
            loss = mse_loss(network(x[batch]), y[batch])
            loss.backward()
            adam.step()
            losses.append(loss.item())
        with torch.no_grad():
            validation = mse_loss(network.eval()(x[held]), y[held]).item()
        history.append((epoch, np.mean(losses), validation))
        plateau.step(validation)
        if validation < best_loss:
            best = {name: value.numpy().copy() for name, value in network.state_dict().items()}
            best_loss, best_epoch = validation, epoch
        elif epoch - best_epoch >= EPOCHS_TO_STOP:
            break
    return best | {"history": np.array(history)}
