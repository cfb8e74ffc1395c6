"""The hooks of the Dask plugin."""

import pvopt_core as pv


@pv.hookimpl
def pvopt_executors() -> list[pv.Component]:
    summary = "A Dask cluster, for --scheduler"
    return [pv.Component("dask", summary, "pvopt_dask.cluster:connect", default=True)]
