"""Every pvopt command imports this module, so it imports nothing heavy."""

import pvopt_core as pv


@pv.hookimpl
def pvopt_simulators() -> list[pv.Component]:
    summary = "Another simulator's results, with the cost of a square metre."
    return [pv.Component("costed", summary, "pvopt_cost.simulator:Costed")]


@pv.hookimpl
def pvopt_analyses() -> list[pv.Component]:
    summary = "A year's energy and revenue against a site's sunlight."
    return [pv.Component("revenue", summary, "pvopt_cost.revenue:Revenue")]
