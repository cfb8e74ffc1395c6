"""Fine-tune a model on another cell's table, and find out whether that beats new training."""

import logging
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import pvopt_core as pv
from pvopt_surrogate.model import Card, Model, Transfer, TransferScores
from pvopt_surrogate.scores import score
from pvopt_surrogate.tables.columns import Input, label_and_unit
from pvopt_surrogate.tables.dataset import Dataset
from pvopt_surrogate.tables.origin import Origin

FOLDS = 5

log = logging.getLogger("pvopt")


def model_and_options(
    source: Model, model: Any, options: Mapping[str, Any] | None
) -> tuple[str, dict[str, Any]]:
    """The source's own kind of model and options, with any changes to those."""
    name = source.card.model
    if model is not None and str(model).lower() != name:
        raise pv.PvoptError(f'the source is a "{name}" model, and fine-tuning keeps its kind.')
    changed = pv.create("surrogate", name, options).model_dump(exclude_unset=True)
    return name, source.card.options | changed


def _positions(inputs: Sequence[Input], origin: Origin | None) -> dict[tuple[Any, ...], str]:
    """Each input under its field, and its rank among the inputs that have that field.

    The rank counts from the lit side if the device is known, and else by column.
    """
    layers = [layer.name.lower() for layer in origin.device.layers] if origin else []

    def depth(name: str) -> int:
        owner = name.lower().rpartition(".")[0].split("/")[0].removesuffix(".defect1")
        return layers.index(owner) if owner in layers else len(layers)

    positions, seen = {}, Counter[tuple[str, bool]]()
    for name in sorted((variable.name for variable in inputs), key=depth):
        path = _bare(name).replace(".defect1.density", ".defect_density")
        owner, _, field = path.rpartition(".")
        kind = (field, "/" in owner)
        positions[*kind, seen[kind]] = name
        seen[kind] += 1
    return positions


def match_inputs(source: Card, target: Dataset, given: Mapping[str, str]) -> dict[str, str]:
    """The target's name for each of the source's inputs."""
    old, new = (
        [variable for variable in side.inputs if variable.varies] for side in (source, target)
    )
    if len(old) != len(new):
        raise pv.PvoptError(
            f"the source has {len(old)} inputs ({_listed(old)}), but {target.name} has "
            f"{len(new)} ({_listed(new)}). Fine-tuning needs one for each."
        )
    mapping = {_find(before, old): _find(after, new) for before, after in given.items()}
    if len(set(mapping.values())) < len(given):
        raise pv.PvoptError("the mapping names an input twice.")

    def pair(sources: Mapping[Any, str], targets: Mapping[Any, str]) -> None:
        for key, name in sources.items():
            if name not in mapping and key in targets and targets[key] not in mapping.values():
                mapping[name] = targets[key]

    if not (source.origin and target.origin):  # without both stacks, match by name first
        pair(*({_bare(item.name): item.name for item in side} for side in (old, new)))
    pair(
        _positions([variable for variable in old if variable.name not in mapping], source.origin),
        _positions(
            [variable for variable in new if variable.name not in mapping.values()], target.origin
        ),
    )
    for name in (variable.name for variable in old if variable.name not in mapping):
        free = _listed([variable for variable in new if variable.name not in mapping.values()])
        raise pv.PvoptError(
            f'{target.name}: no column matches the source\'s input "{name}". '
            f'Give --map "{name}=COLUMN", with one of: {free}.'
        )
    return {variable.name: mapping[variable.name] for variable in old}


def _bare(name: str) -> str:
    return label_and_unit(name)[0].lower()


def _listed(inputs: Sequence[Input]) -> str:
    return ", ".join(variable.name for variable in inputs)


def _find(name: str, inputs: Sequence[Input]) -> str:
    for variable in inputs:
        if name.lower() in (variable.name.lower(), _bare(variable.name)):
            return variable.name
    raise pv.PvoptError(f'the mapping names "{name}", which is not among: {_listed(inputs)}.')


def aligned(source: Card, target: Dataset, mapping: Mapping[str, str]) -> Dataset:
    """The target with its inputs in the source's order, and on the source's scales."""
    if [output.figure or output.name.lower() for output in source.outputs] != [
        output.figure or output.name.lower() for output in target.outputs
    ]:
        raise pv.PvoptError(f"fine-tuning needs the source's outputs: {', '.join(source.test)}.")
    names = [variable.name for variable in target.inputs]
    places = [names.index(name) for name in mapping.values()]
    inputs = []
    for old, place in zip(
        (variable for variable in source.inputs if variable.varies), places, strict=True
    ):
        new = target.inputs[place]
        same_categories = list(map(str.lower, old.categories)) == list(
            map(str.lower, new.categories)
        )
        if not same_categories or (old.log and new.min <= 0):
            raise pv.PvoptError(
                f'"{new.name}" ({new.span()}) cannot stand for "{old.name}" ({old.span()}).'
            )
        inputs.append(new.model_copy(update={"log": old.log}))
    constant = [place for place, variable in enumerate(target.inputs) if not variable.varies]
    inputs += [target.inputs[place] for place in constant]
    return replace(target, inputs=tuple(inputs), designs=target.designs[:, places + constant])


def fine_tune(
    source: Model, backend: Mapping[str, Any], data: Dataset, mapping: Mapping[str, str], seed: int
) -> tuple[pv.Surrogate, Transfer]:
    """The source's surrogate after training on `data`, and a comparison by cross-validation."""
    folds = data.folds(FOLDS, seed, known=source.rows.trained)
    if (folds >= 0).sum() < FOLDS:
        raise pv.PvoptError(f"{data.name}: has too few rows that the source was not trained on.")
    with tempfile.TemporaryDirectory() as weights:
        source.surrogate.save(Path(weights))

        def fitted(rows: Dataset, pretrained: bool) -> pv.Surrogate:
            surrogate: pv.Surrogate = pv.create("surrogate", backend["name"], backend["options"])
            if pretrained:
                surrogate.load(Path(weights))
            surrogate.fit(rows.features, rows.results, seed)
            return surrogate

        tuned, fresh = np.zeros((2, *data.results.shape))
        for number in np.unique(folds[folds >= 0]):
            log.info("Comparing with training from scratch: fold %d of %d.", number + 1, FOLDS)
            held = folds == number
            tuned[held] = fitted(data[~held], pretrained=True).predict(data[held].features)
            fresh[held] = fitted(data[~held], pretrained=False).predict(data[held].features)
            if np.array_equal(tuned, fresh):
                raise pv.PvoptError(
                    f'a "{backend["name"]}" model always starts afresh, so it cannot be '
                    "fine-tuned. Train the source as mlp or mlp-paper."
                )
        surrogate = fitted(data, pretrained=True)
    comparisons = {}
    for place, output in enumerate(data.outputs):
        true, *predictions = (values[folds >= 0, place] for values in (data.results, tuned, fresh))
        with_transfer, scratch = (score(true, prediction) for prediction in predictions)
        helped = with_transfer.rmse < scratch.rmse
        comparisons[output.name] = TransferScores(
            transfer=with_transfer, scratch=scratch, helped=helped
        )
    name = source.folder.resolve().name if source.folder else source.card.table
    return surrogate, Transfer(
        source=name, mapping=dict(mapping), folds=FOLDS, cross_validation=comparisons
    )
