"""The action list of a `.scaps` file: the temperature and the light."""

import math
from pathlib import PureWindowsPath
from typing import Any

import pvopt_core as pv
from pvopt_scaps import vocabulary as scaps
from pvopt_scaps.lines import Lines, Store
from pvopt_scaps.sections import Fields, SectionReader
from pvopt_scaps.side_files import GENERATION, SPECTRUM
from pvopt_scaps.syntax import Section, format_number, unsupported

VOLTAGE_STEP = 0.02  # V
_NO_CUT_OFF = 1e5  # nm
_PARAMETER_KEY = "generation model, value of parameter"
# What SCAPS sweeps, and the second working point, which only metastable defects use.
_IGNORED_KEYS = (
    r"Frequency|Number of points|pause|stop after Voc|(IV|CV|MIS CV|Cf|QE)_.*|Secondworkpoint .*"
)
# SCAPS saves these whether or not they are in use.
_OF_SPECTRUM = r"incident spectrum from file|spectrum cut off|neutral density|transmission"
_OF_GENERATION = r"attenuation|generation (G\(x\) from .*|model.*|file)"


def read_actions(actions: Section, reader: SectionReader) -> tuple[float, Fields]:
    """The temperature, and the fields of the light, with G(x) measured from the left."""
    temperature, light = _temperature(actions, reader), _light(actions, reader)
    if bias := actions.number("Voltage", 0.0):
        reader.notes.append(
            f"The working point's bias of {bias:g} V, at which SCAPS computes quantum "
            "efficiencies and band diagrams, is not used."
        )
    unused = _OF_SPECTRUM if "generation" in light else _OF_GENERATION
    reader.finish(actions, f"{_IGNORED_KEYS}|{unused}|(short|long) wavelength cut off")
    return temperature, light


def _temperature(actions: Section, reader: SectionReader) -> float:
    entry = actions.get("Temperature")
    if entry is None:
        reader.notes.append('The action list has no "Temperature" line, so it is 300 K.')
    elif entry.label.upper().strip("[]").endswith(("C", "F")):
        raise entry.fault("must be in K.")
    return actions.number("Temperature", 300.0)


def _light(actions: Section, reader: SectionReader) -> Fields:
    dark = actions.switch("dark")
    has_spectrum = actions.get("incident illumination specified")
    if given := actions.get("generation G(x) specified"):
        if has_spectrum:
            raise given.fault('contradicts the line "incident illumination specified".')
        intensity = actions.number("attenuation", 1.0, -2)
        light = {"generation": _generation(actions, reader), "intensity": intensity}
    else:
        light = {"spectrum": _spectrum(actions, reader), "intensity": _transmission(actions)}
        if actions.switch("spectrum cut off"):
            light["min_wavelength"] = actions.number("short wavelength cut off", None) or None
            longest = actions.number("long wavelength cut off", _NO_CUT_OFF)
            light["max_wavelength"] = None if longest == _NO_CUT_OFF else longest
    if dark:
        light["intensity"] = 0.0
        reader.notes.append("The file is set to dark. `--set light.intensity=1` lights it.")
    return light


def standard_spectrum(reader: SectionReader) -> Any:
    """SCAPS's own AM1.5G table if the user has it; otherwise None, which stands for ASTM G173."""
    if path := SPECTRUM.find(scaps.STANDARD_SPECTRUM, reader.folder):
        return SPECTRUM.read(path)
    return None


def _spectrum(actions: Section, reader: SectionReader) -> Any:
    if models := list(actions.matching("incident spectrum from model.*|spectrum model.*")):
        raise models[0].fault(unsupported("SCAPS's spectrum models (only spectrum files)"))
    file = actions.get("incident spectrum from file")
    if file and PureWindowsPath(file.value).name.lower() != scaps.STANDARD_SPECTRUM.lower():
        return reader.side_file(SPECTRUM, file)
    return standard_spectrum(reader)


def _transmission(actions: Section) -> float:
    """SCAPS writes the filter twice, to four decimals: as a percentage and as a density."""
    stated = actions.number("transmission", None, -2)
    density = actions.number("neutral density", None)
    if density is None:
        return 1.0 if stated is None else stated
    implied = 10 ** -max(density, -30)
    if stated is not None and not math.isclose(stated, implied, rel_tol=2e-4, abs_tol=1e-6):
        raise actions.need("transmission").fault(
            f"is {100 * stated:g} %, but the neutral density means {100 * implied:.4g} %."
        )
    return stated if stated and math.isclose(stated, implied, rel_tol=1.2e-4) else implied


def _generation(actions: Section, reader: SectionReader) -> Any:
    if not actions.get("generation G(x) from model"):
        actions.matching("generation model.*")  # not in use
        files = actions.matching("generation.*file.*")
        return reader.side_file(GENERATION, files[0] if files else actions.need("generation file"))
    model = actions.need("generation model")
    if model.value.lower().split() != scaps.RECTANGULAR_MODEL.lower().split():
        raise model.fault(unsupported(f'the generation model "{model.value[:60]}"'))
    return {"shape": "rectangular"} | {
        name: float(actions.need(f"{_PARAMETER_KEY} {number}").numbers()[0])
        for number, name in enumerate(scaps.RECTANGLE_PARAMETERS, 1)
    }


def action_lines(device: pv.Device, store: Store) -> Lines:
    """The action list for a device whose front is SCAPS's left side: one J-V curve."""
    light, generation = device.light, device.light.generation
    yield from (f"Temperature : {format_number(device.temperature)} K", "Voltage : 0.0 V")
    yield f"dark : {light.intensity == 0:d}"
    if isinstance(generation, pv.ExponentialGeneration):
        raise pv.PvoptError("pvopt cannot write an exponential G(x) for SCAPS. Give it as a table.")
    if generation is None:
        name = store(SPECTRUM, light.spectrum) if light.spectrum else scaps.STANDARD_SPECTRUM
        yield from ("incident illumination specified", f"incident spectrum from file :{name}")
    elif isinstance(generation, pv.GenerationTable):
        yield "generation G(x) specified"
        yield f"generation G(x) from file :{store(GENERATION, generation)}"
    else:
        yield from ("generation G(x) specified", "generation G(x) from model")
        yield f"generation model :{scaps.RECTANGULAR_MODEL}"
        for number, name in enumerate(scaps.RECTANGLE_PARAMETERS, 1):
            yield f"{_PARAMETER_KEY} {number} : {format_number(getattr(generation, name))}"
    yield f"spectrum cut off : {(light.min_wavelength, light.max_wavelength) != (None, None):d}"
    yield f"short wavelength cut off : {format_number(light.min_wavelength or 0)} nm"
    yield f"long wavelength cut off : {format_number(light.max_wavelength or _NO_CUT_OFF)} nm"
    transmission = suns(light) or 1.0
    yield f"neutral density : {-math.log10(transmission) + 0.0:.8f}"
    yield from (
        f"{key} : {format_number(transmission, 2)} %" for key in ("transmission", "attenuation")
    )
    stop = highest_voltage(device)
    yield from ("IV_startV : 0.0 V", f"IV_stopV : {stop:.2f} V")
    yield f"IV_points : {round(stop / VOLTAGE_STEP) + 1}"
    yield from (f"IV_increment : {VOLTAGE_STEP} V", "IV_calculate : 1", "stop after Voc : 1")


def suns(light: pv.Light) -> float:
    """The intensity behind the neutral-density filter, which SCAPS holds as one number."""
    return float(light.intensity * 10**-light.neutral_density)


def highest_voltage(device: pv.Device) -> float:
    """An end for a sweep that stops after open circuit [V]: the widest gap, rounded up."""
    gaps = (
        pv.value_at(layer.band_gap, x, layer.composition) for layer in device.layers for x in (0, 1)
    )
    return math.ceil(10 * max(gaps)) / 10
