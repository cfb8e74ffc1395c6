"""Where a table came from, if pvopt made it."""

import logging
import re
from pathlib import Path
from typing import Any

import pvopt_core as pv

log = logging.getLogger("pvopt")


class Origin(pv.Frozen):
    """The device that a table's inputs changed, and the simulator that computed it."""

    device: pv.Device
    simulator: str | None
    simulator_options: dict[str, Any]
    tie: dict[str, str] = {}  # noqa: RUF012
    """The parameters that followed the inputs, each with its formula."""
    variables: tuple[str, ...] = ()
    """The inputs that are no part of the device."""


class TableRecord(pv.Frozen):
    """What the record beside a table says of it."""

    columns: tuple[str, ...] = ()
    """The parameters that were varied."""
    ranges: dict[str, pv.Range | pv.Choice] = {}  # noqa: RUF012
    origin: Origin | None = None
    outputs: dict[str, str] = {}  # noqa: RUF012
    """The unit of each output that the simulator gave besides the four figures."""


def record_of(source: Any, table: pv.Table) -> TableRecord:
    """The record of a table from `sample`, `sweep` or `simulate --designs`; else an empty one."""
    if isinstance(source, str | Path):
        record = pv.read_record(source)
    else:
        record = getattr(source, "attrs", {}).get("record")
    if record is None:
        return TableRecord()
    place, ranges, tied, variables = f"the record of {table.name}", {}, {}, []
    outputs = {
        name: value for name, value in record.get("outputs", {}).items() if name in table.columns
    }
    with pv.located(place):
        problem = pv.Problem.parse(record["problem"]) if "problem" in record else None
        device = problem.device if problem else pv.Device.parse(record.get("device", {}))
    columns = list(record.get("vary") or record.get("columns") or ())
    if problem:
        tied = problem.tie
        # A variable that no tie uses has no effect on the results.
        words = {word.lower() for formula in tied.values() for word in re.findall(r"\w+", formula)}
        variables = [name for name in problem.variables if name.lower() in words]
        columns = [*problem.vary, *variables]
        if record.get("n") == len(table):  # a table that was cut may no longer fill its ranges
            ranges = problem.dimensions
    paths = pv.Paths(device) if device else ()
    added = [
        column
        for column in table.columns
        if table.label(column) in paths and column not in {*columns, *tied}
    ]
    if added or not set(columns) <= set(table.columns):
        log.warning("%s no longer has the columns of its record, which is not used.", table.name)
        return TableRecord(outputs=outputs)
    name, options = record["simulator"]["name"], record["simulator"]["options"]
    if name == "surrogate":  # no use for checking an optimum
        name, options = None, {}
    origin = device and {
        "device": device,
        "simulator": name,
        "simulator_options": options,
        "tie": tied,
        "variables": variables,
    }
    with pv.located(place):
        return TableRecord.parse(
            {"columns": columns, "ranges": ranges, "origin": origin, "outputs": outputs}
        )
