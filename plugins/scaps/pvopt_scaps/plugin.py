"""SCAPS-1D's files, and pvopt's solver with SCAPS's conventions."""

import pvopt_core as pv

FEATURES = ("light.total_power", "layers.absorption.band_gap")
"""What the writer and `scaps-exe` handle beyond format 1, with a warning where SCAPS differs."""


@pv.hookimpl
def pvopt_simulators() -> list[pv.Component]:
    summary = "pvopt's solver with SCAPS's conventions; the SCAPS program itself with -S home=DIR"
    return [pv.Component("scaps", summary, "pvopt_scaps.simulator:ScapsSimulator")]


@pv.hookimpl
def pvopt_formats() -> list[pv.Format]:
    reader, writer = "pvopt_scaps:read_device", "pvopt_scaps:write_device"
    result = "pvopt_scaps.results:read_result"
    return [
        pv.Format(".def", "a SCAPS definition", "device", reader, writer, features=FEATURES),
        pv.Format(
            ".scaps",
            "a SCAPS definition with its settings",
            "device",
            reader,
            writer,
            features=FEATURES,
        ),
        pv.Format(".material", "a SCAPS material", "material", "pvopt_scaps:read_material"),
        pv.Format(".spe", "a SCAPS spectrum", "spectrum", "pvopt_scaps:read_spectrum"),
        pv.Format(".abs", "a SCAPS absorption table", "absorption", "pvopt_scaps:read_absorption"),
        pv.Format(".gen", "a SCAPS generation table", "generation", "pvopt_scaps:read_generation"),
        pv.Format(".iv", "a SCAPS J-V result", "table", result, marker=" simulation"),
        pv.Format(".qe", "a SCAPS QE result", "table", result),
        pv.Format(".eb", "a SCAPS band diagram", "table", result),
    ]
