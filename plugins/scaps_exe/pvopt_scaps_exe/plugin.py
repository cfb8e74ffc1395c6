"""The hooks of the scaps_exe plugin."""

import pvopt_core as pv


@pv.hookimpl
def pvopt_simulators() -> list[pv.Component]:
    summary = "The SCAPS-1D program itself, from your own installation"
    target = "pvopt_scaps_exe.simulator:ScapsProgram"
    return [pv.Component("scaps-exe", summary, target, stand_in="scaps")]


@pv.hookimpl
def pvopt_commands() -> list[pv.Component]:
    summary = "Compare the SCAPS program with pvopt's solver on one cell."
    return [pv.Component("scaps-check", summary, "pvopt_scaps_exe.cli:scaps_check")]
