"""A trained model in the place of a simulator."""

import hashlib
import logging
from pathlib import Path

import numpy as np
from pydantic import Field, PrivateAttr, field_validator

import pvopt_core as pv
from pvopt_surrogate.model import Model, load_model

log = logging.getLogger("pvopt")


class SurrogateSimulator(pv.Backend):
    """Predicts results with a trained model, inside the ranges of its table."""

    model: Path = Field(description="The folder that `pvopt surrogate train` wrote.")

    _trained: Model | None = PrivateAttr(None)

    @field_validator("model")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        """A run or an agent that records it may be opened from another working folder."""
        return folder.expanduser().resolve()

    def engine(self, device: pv.Device | None) -> pv.Engine:
        """Name the model, with a fingerprint that keeps a run from resuming on another."""
        card = self._loaded().card
        fingerprint = hashlib.sha256(card.model_dump_json(include={"test"}).encode()).hexdigest()
        which = f"{card.model} {fingerprint[:8]}, trained on {card.table}"
        return pv.Engine(f"a learned model, not physics ({which})")

    def domain(self) -> pv.Domain:
        """The training ranges, and the device and simulator of the table if they are known."""
        card = self._loaded().card
        vary = {
            variable.name: variable.dimension
            for variable in card.inputs
            if variable.varies or card.origin
        }
        figures = tuple(output.figure for output in card.outputs if output.figure)
        return pv.Domain(vary, figures, **dict(card.origin or {}))

    def outputs(self, device: pv.Device | None) -> dict[str, str]:
        """The unit of each output that the model learned besides the four figures."""
        return {
            output.output_name: output.unit
            for output in self._loaded().card.outputs
            if output.output_name
        }

    def emulate(self, designs: pv.Columns) -> pv.Results:
        """PCE [%], Voc [V], Jsc [mA/cm²] and FF [%] (NaN if not learned), and further outputs."""
        model = self._loaded()
        unused = np.zeros(len(next(iter(designs.values()))))
        columns = [
            variable.values(designs[variable.name]) if variable.varies else unused
            for variable in model.card.inputs
        ]
        predicted = model.evaluate(np.column_stack(columns))
        figures = np.full((len(predicted), len(pv.FIGURES)), np.nan)
        further = {}
        for output, values in zip(model.card.outputs, predicted.T, strict=True):
            if output.figure:
                figures[:, pv.FIGURES.index(output.figure)] = output.factor * values
            elif output.output_name:
                further[output.output_name] = values
        return pv.Results(figures, outputs=further)

    def _loaded(self) -> Model:
        return self._trained or self.use(load_model(self.model))

    def use(self, model: Model) -> Model:
        """Predict with a model that is in memory already."""
        outputs = [output for output in model.card.outputs if output.figure]
        if not outputs or len({output.figure for output in outputs}) < len(outputs):
            raise pv.PvoptError(
                f"the model predicts {', '.join(model.card.test)}, but a simulator needs one or "
                "more of PCE, Voc, Jsc and FF, each once. Rename the columns, and train again."
            )
        for output in outputs:
            if output.factor != 1:
                log.info(
                    '"%s" is multiplied by %g to give %s.',
                    output.name,
                    output.factor,
                    output.figure,
                )
        self._trained = model
        return model
