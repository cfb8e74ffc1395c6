"""Where a table came from, if pvopt made it."""

import logging
from pathlib import Path
from typing import Any

import pvopt_core as pv

log = logging.getLogger("pvopt")


class Origin(pv.Frozen):
    """The device that a table's inputs changed, and the simulator that computed it."""

    device: pv.Device
    simulator: str | None
    simulator_options: dict[str, Any]


class Recipe(pv.Frozen):
    """What the record beside a table says of it."""

    columns: tuple[str, ...] = ()
    """The parameters that were varied."""
    ranges: dict[str, pv.Range | pv.Choice] = {}  # noqa: RUF012
    origin: Origin | None = None


def recipe_of(source: Any, table: pv.Table) -> Recipe:
    """The recipe of a table from `sample`, `sweep` or `simulate --designs`; else an empty one."""
    if isinstance(source, str | Path):
        record = pv.read_record(source)
    else:
        record = getattr(source, "attrs", {}).get("record")
    if record is None:
        return Recipe()
    place, ranges, tied = f"the record of {table.name}", {}, set()
    with pv.located(place):
        problem = pv.Problem.parse(record["problem"]) if "problem" in record else None
        device = problem.device if problem else pv.Device.parse(record.get("device", {}))
    columns = list(record.get("vary") or record.get("columns") or ())
    if problem:
        columns, tied = list(problem.dimensions), set(problem.tie)
        if record.get("n") == len(table):  # a table that was cut may no longer fill its ranges
            ranges = problem.dimensions
    paths = pv.Paths(device) if device else ()
    added = [it for it in table.columns if table.label(it) in paths and it not in {*columns, *tied}]
    if added or not set(columns) <= set(table.columns):
        log.warning("%s no longer has the columns of its record, which is not used.", table.name)
        return Recipe()
    if tied:
        log.info("The problem has ties, so the model keeps its inputs but not its device.")
        device = None
    name, options = record["simulator"]["name"], record["simulator"]["options"]
    if name == "surrogate":  # no use for checking an optimum
        name, options = None, {}
    origin = device and {"device": device, "simulator": name, "simulator_options": options}
    with pv.located(place):
        return Recipe.parse({"columns": columns, "ranges": ranges, "origin": origin})
