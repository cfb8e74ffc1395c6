"""The `convergence` section of a definition, and the general settings of a `.scaps` file."""

from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.sections import SectionReader
from pvopt_scaps.syntax import Section, unsupported

# How SCAPS solves, probes and reports. None of these changes the cell.
_IGNORED_KEYS = (
    r"clamp_\w+|usemetaclamping|termination_\w+|max(meta)?iter\w*"
    r"|recalculate mesh|maximum mesh changes.*|m..imum ratio between neighbouring points"
    r"|(generation|recombination) limit|QE calculation mode|number of photons|incident power"
    r"|Mott-Schottky analysis .*|TunnelMassChoice|handling of .*error.*|output list after .*"
    r"|m..imum voltage (increment )?for the recording of .*"
)
_LEVELS = f"defectdiscretisations|{scaps.LEVELS_KEY}"
_TAIL_WINDOW = (
    r"widthtail|width of (tail-like energy distribution|energy distribution with a tail).*"
)
_WINDOWS = {
    "gaussian": r"widthgauss|width of gaussian energy distribution.*",
    "cb_tail": _TAIL_WINDOW,
    "vb_tail": _TAIL_WINDOW,
}


def read_settings(section: Section, reader: SectionReader) -> None:
    """Give `reader` the settings that pvopt models, and refuse others that change the physics."""
    for entry in section.matching("Shockley.Queisser.*"):
        if entry.choice({"0": False, "1": True, "2": True}):
            raise entry.fault(unsupported("SCAPS's Shockley-Queisser limit, whose rule is unknown"))
    for entry in section.matching(r"Tunnel\w+_allowed"):
        if entry.choice({"0": False, "1": True}):
            reader.notes.append(
                f"{entry.place}: allows tunnelling, which pvopt does not model. No layer, "
                "interface or contact turns it on, so it is taken to have no effect."
            )
    for entry in section.matching(_LEVELS):
        reader.levels = round(entry.numbers()[0])
    for shape, keys in _WINDOWS.items():
        for entry in section.matching(keys):
            # Real files say `widthtail : 0.01` or `0.02` beside a general setting of 2.
            if (window := float(entry.numbers()[0])) >= scaps.LEAST_WINDOW or " " in entry.key:
                reader.windows[shape] = window
    reader.counts_defects = section.switch(scaps.FLAT_BAND_KEY, default=reader.counts_defects)
    reader.finish(section, _IGNORED_KEYS)
