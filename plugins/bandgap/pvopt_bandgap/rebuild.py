"""Train the two shipped predictors again: `python -m pvopt_bandgap.rebuild [FOLDER]`."""

import sys
from pathlib import Path

import pvopt_core as pv
from pvopt_bandgap.learning.training import train

DATASETS = {"oxide": "double-perovskites", "general": "experimental"}


def rebuild(out: str | Path | None = None) -> Path:
    """Write the predictors into a new folder, whose content can replace `data/predictors`.

    Their evaluations quote the data, so are not kept.
    """
    folder = pv.new_folder(out, "predictors")
    for model, dataset in DATASETS.items():
        predictor, _ = train(dataset, model)
        (folder / model).mkdir()
        predictor.save(folder / model)
    return folder


if __name__ == "__main__":
    sys.stdout.write(f"Wrote {rebuild(*sys.argv[1:2])}.\n")
