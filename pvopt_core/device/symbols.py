"""The symbols that papers use for a device's numbers, such as Eg and Rs."""

import re

_SPELLING = str.maketrans({"χ": "chi", "ε": "eps", "μ": "mu", "µ": "mu", "σ": "sigma", "φ": "phi"})


def _table(**symbols: str) -> dict[str, str]:
    return {symbol: field for field, listed in symbols.items() for symbol in listed.split()}


DEVICE_SYMBOLS = _table(
    series_resistance="rs rseries", shunt_resistance="rsh rshunt rp", temperature="temp"
)
LAYER_SYMBOLS = _table(
    band_gap="eg bandgap",
    electron_affinity="chi affinity",
    permittivity="eps epsr epsilon",
    cb_dos="nc",
    vb_dos="nv",
    electron_mobility="mun mue",
    hole_mobility="mup muh",
    donor_density="nd",
    acceptor_density="na",
    defect_density="nt",
    electron_thermal_velocity="vthn",
    hole_thermal_velocity="vthp",
)
DEFECT_SYMBOLS = _table(
    density="nt",
    energy="et",
    electron_cross_section="sigman sigmae",
    hole_cross_section="sigmap sigmah",
)
CONTACT_SYMBOLS = _table(
    work_function="wf phi phim workfunction", electron_velocity="sn", hole_velocity="sp"
)


def field_of(symbol: str, symbols: dict[str, str]) -> str | None:
    """The field that `symbol` stands for in one of the tables above, however it is spelt."""
    if symbols is DEVICE_SYMBOLS and symbol.strip() == "T":  # a small t is thickness or time
        return "temperature"
    return symbols.get(re.sub(r"[\s_]", "", symbol.lower().translate(_SPELLING)))


def spelt_out(path: str) -> list[str]:
    """The full paths that a path which ends in a symbol may mean, the most likely first."""
    owner, _, symbol = path.rpartition(".")
    if not owner:
        return list(filter(None, [field_of(symbol, DEVICE_SYMBOLS)]))
    if symbol.lower() in ("a", "b", "front", "back"):
        return [f"{start}.{symbol}" for start in spelt_out(owner)]
    tables = (LAYER_SYMBOLS, CONTACT_SYMBOLS, DEFECT_SYMBOLS)
    return [f"{owner}.{field}" for table in tables if (field := field_of(symbol, table))]
