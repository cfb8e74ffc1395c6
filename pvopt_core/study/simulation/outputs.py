"""What a simulator says that it gives, and the check that it does."""

from dataclasses import replace
from typing import Any

import numpy as np

from pvopt_core.capabilities import supports
from pvopt_core.device.stack import Device
from pvopt_core.errors import PvoptError
from pvopt_core.registry import describe
from pvopt_core.results import FIGURES, Results

RESERVED_NAMES = (
    *FIGURES,
    *("error", "warning", "trial", "number", "design", "objectives", "feasible", "outputs"),
    *("total_thickness", "temperature", "series_resistance", "shunt_resistance"),
)
"""Names that tables and problems use for other things."""


def declared_outputs(simulator: Any, device: Device | None) -> dict[str, str]:
    """The unit of each output that a simulator gives besides the four figures."""
    outputs = dict(simulator.outputs(device)) if supports(simulator, "outputs") else {}
    for name in outputs:
        _check_name(simulator, name)
    return outputs


def checked(simulator: Any, results: Results, shape: tuple[int, ...], declared: Any) -> Results:
    """A simulator's results, if their values have this shape and every output has its rows."""
    if np.shape(results.values) != shape:
        advice = ' Return a further number as outputs={"name": column}.' * (shape[1] == 4)
        raise _fault(
            simulator, f"gave values of shape {np.shape(results.values)}, not {shape}.{advice}"
        )
    missing = [name for name in declared if name not in results.outputs]
    if missing and len(results.errors) < len(results):
        raise _fault(simulator, f'declares the output "{missing[0]}", but did not give it.')
    outputs = {}
    for name, given in results.outputs.items():
        _check_name(simulator, name)
        try:
            column = np.asarray(given, float)
        except (TypeError, ValueError):
            raise _fault(simulator, f'gave "{name}" as something other than numbers.') from None
        if column.shape not in ((), (shape[0],), (shape[0], *shape[2:])):
            raise _fault(
                simulator, f'gave "{name}" in the shape {column.shape}, for {shape[0]} designs.'
            )
        outputs[name] = column if column.ndim else np.full(shape[0], column)
    return replace(results, values=np.asarray(results.values, float), outputs=outputs)


def is_output_name(name: str) -> bool:
    """Whether a further output may have this name."""
    return name.isidentifier() and name.lower() not in RESERVED_NAMES


def _check_name(simulator: Any, name: str) -> None:
    if not is_output_name(name):
        raise _fault(
            simulator,
            f'cannot call an output "{name}". Use letters, digits and underscores, and none of '
            f"{', '.join(RESERVED_NAMES)}.",
        )


def _fault(simulator: Any, fault: str) -> PvoptError:
    return PvoptError(f'the simulator "{describe("simulator", simulator)["name"]}" {fault}')
