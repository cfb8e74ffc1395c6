"""SCAPS's names for pvopt's fields, shared by the reader, the writer and the script aliases."""

import math
from typing import NamedTuple

HOME_VARIABLE = "PVOPT_SCAPS_HOME"
STANDARD_SPECTRUM = "AM1_5G 1 sun.spe"
HC = 1239.977  # eV nm
ABSORPTION_PIVOT = 250  # nm: an alloy's spectrum is stretched between here and its gap
MOBILITY_EXPONENT = 0.5


class Name(NamedTuple):
    """A number's key in a file and its name in a script. In SI it is 10^`exponent` times ours."""

    field: str
    key: str
    script: str
    exponent: int
    unit: str


COMPOSITION = Name("composition", "composition grading", "composition", 0, "-")
THICKNESS = Name("thickness", "d", "thickness", -6, "m")
LAYER_ROWS = (
    Name("electron_thermal_velocity", "v_th_n", "vthn", -2, "m/s"),
    Name("hole_thermal_velocity", "v_th_p", "vthp", -2, "m/s"),
    Name("permittivity", "eps", "epsilon", 0, "-"),
    Name("electron_affinity", "chi", "chi", 0, "eV"),
    Name("band_gap", "Eg", "Eg", 0, "eV"),
    Name("cb_dos", "Nc", "NC", 6, "/m^3"),
    Name("vb_dos", "Nv", "NV", 6, "/m^3"),
    Name("electron_mobility", "mu_n", "mun", -4, "m^2/Vs"),
    Name("hole_mobility", "mu_p", "mup", -4, "m^2/Vs"),
    Name("radiative", "K_rad", "radiative", -6, "m^3/s"),
    Name("electron_auger", "c_n_auger", "Augern", -12, "m^6/s"),
    Name("hole_auger", "c_p_auger", "Augerp", -12, "m^6/s"),
    Name("acceptor_density", "Na", "NA", 6, "/m^3"),
    Name("donor_density", "Nd", "ND", 6, "/m^3"),
)
BULK_DENSITY = Name("density", "Nt", "Ntotal", 6, "/m^3")
SHEET_DENSITY = Name("density", "N", "Ntotal", 4, "/m^2")
TRAP_ENERGIES = (Name("energy", "Et", "Et", 0, "eV"), Name("width", "Ekar", "Echar", 0, "eV"))
CROSS_SECTIONS = (
    Name("electron_cross_section", "sigma_n", "capture_cross_section.electron", -4, "m^2"),
    Name("hole_cross_section", "sigma_p", "capture_cross_section.hole", -4, "m^2"),
)
WORK_FUNCTION = Name("work_function", "Fi_m", "workfunction", 0, "eV")
CONTACT_VELOCITIES = (
    Name("electron_velocity", "Sn", "Sn", -2, "m/s"),
    Name("hole_velocity", "Sp", "Sp", -2, "m/s"),
)

# The last two of a row's nine columns.
UNIFORM_LAW, LINEAR_LAW, ABSORPTION_LAW, FILE_LAW = 0, 1, 7, 12
IN_COMPOSITION, IN_DEPTH, IN_NOTHING = 0, 1, 2

BULK_REFERENCES = {"0": "above_ev", "1": "above_ei", "2": "below_ec"}
# With the left contact as the front.
INTERFACE_REFERENCES = {
    "3": "above_highest_ev",
    "4": "below_lowest_ec",
    "5": "above_front_ei",
    "6": "above_back_ei",
    "7": "above_front_ev",
    "8": "above_back_ev",
    "9": "above_midgap",
}
DISTRIBUTIONS = {
    "single": "single",
    "uniform": "uniform",
    "gauss": "gaussian",
    "CB tail": "cb_tail",
    "VB tail": "vb_tail",
}
# A distribution's total density divided by its peak density, in units of its width.
SPREAD = {"uniform": 1.0, "gaussian": math.sqrt(math.pi), "cb_tail": 1.0, "vb_tail": 1.0}
DEFAULT_LEVELS = 7
DEFAULT_WINDOWS = {"gaussian": 6.0, "cb_tail": 7.0, "vb_tail": 7.0}
LEAST_WINDOW = 0.1
LEVELS_KEY = "number of energy levels in a distribution"
# In a definition, and in the general settings.
_TAIL_KEYS = ("widthtail", "width of tail-like energy distribution (multiple of Echar)")
WINDOW_KEYS = {
    "gaussian": ("widthgauss", "width of gaussian energy distribution (multiple of Echar)"),
    "cb_tail": _TAIL_KEYS,
    "vb_tail": _TAIL_KEYS,
}

REFERENCE_KEY = "Reference for defect energy"
FLAT_BAND_KEY = "Include charge in defects in the calculation of the flatband condition"
SQRT_MODEL = "sqrt(hv-Eg) law (SCAPS traditional)"
RECTANGULAR_MODEL = "rectangular G(x) exponential tails"
RECTANGLE_PARAMETERS = ("total", "centre", "width", "decay")
