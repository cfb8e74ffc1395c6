"""Registers the `drift` simulator."""

import pvopt_core as pv


@pv.hookimpl
def pvopt_simulators() -> list[pv.Component]:
    summary = "The built-in drift-diffusion solver"
    return [pv.Component("drift", summary, "pvopt_drift.simulator:DriftSimulator", default=True)]
