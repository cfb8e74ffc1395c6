"""Against formulas and limits, for physics that no other solver's result covers."""

import numpy as np
import pytest

import pvopt_core as pv
import pvopt_drift

Q, KT, HC = 1.602176634e-19, 8.617333262e-5 * 300, 1239.841984
NI2 = 1e36 * np.exp(-1.4 / KT)
SELECTIVE = {"front": {"hole_velocity": 0}, "back": {"electron_velocity": 0}}
FAST = {"electron_mobility": 1e4, "hole_mobility": 1e4}
PHOTONS = 1e17
EVEN = {"shape": "table", "position": [0, 1.1], "rate": [PHOTONS / 1.1e-4] * 2}


def total(losses, mechanism=None):
    return losses["current"][(losses["mechanism"] == mechanism) | (mechanism is None)].sum()


def test_field_of_an_abrupt_junction(cell, drift, within):
    profile = drift.profile(
        cell({"donor_density": 1e16}, {"acceptor_density": 1e16}), "equilibrium"
    )
    built_in = KT * np.log(1e32 / NI2)
    assert profile["ec"][-1] - profile["ec"][0] == pytest.approx(built_in, abs=1e-6)
    assert not profile["fn"].any() and not profile["jn"].any()
    peak = np.sqrt(Q * 1e16 * (built_in - 2 * KT) / (10 * 8.8541878e-14))
    within("peak field [%]", 100 * (profile["field"].max() / peak - 1), 1)


def test_dark_current_of_a_short_diode(cell, drift, within):
    thick = {"thickness": 50, "electron_mobility": 10, "hole_mobility": 10}
    sides = thick | {"donor_density": 1e18}, thick | {"acceptor_density": 1e18}
    voltages = np.array([-1, -0.01, 0.01, 0.4, 0.9])
    found = drift.currents(pv.Batch(cell(*sides, light={"intensity": 0})), voltages).values[0]
    saturation = 2e3 * Q * 10 * KT * NI2 / 1e18 / 50e-4
    within("Shockley diode [%]", 100 * (found / -saturation / np.expm1(voltages / KT) - 1), 0.3)


@pytest.mark.parametrize("temperature", [100, 300, 450])
def test_radiative_voc_at_any_temperature(temperature, cell, figures, within):
    layer = FAST | {"radiative": 1e-10, "band_gap_slope": -3e-4}
    sides = layer | {"thickness": 0.1, "donor_density": 1e17}, layer | {"acceptor_density": 1e17}
    device = cell(*sides, temperature=temperature, light={"generation": EVEN}, **SELECTIVE)
    gap, kt = 1.4 - 3e-4 * (temperature - 300), KT * temperature / 300
    voc = gap + kt * np.log(PHOTONS / 1.1e-4 / (1e-10 * 1e36 * (temperature / 300) ** 3))
    within(f"radiative Voc at {temperature} K [mV]", 1e3 * (figures(device)[1] - voc), 0.05)


def test_auger_voc(diode, figures, within):
    base = FAST | {"acceptor_density": 1e18, "hole_auger": 1e-28, "defects": []}
    voc = KT * np.log(PHOTONS / 1e-4 / (1e-28 * 1e18 * NI2))
    found = figures(diode(base, light={"generation": EVEN}, **SELECTIVE))[1]
    within("Auger Voc [mV]", 1e3 * (found - voc), 1)


@pytest.mark.parametrize("gap", [1.0, 1.34, 2.0])
def test_an_ideal_cell_reaches_the_shockley_queisser_limit(gap, cell, drift, figures, within):
    ideal = {"band_gap": gap, "radiative": None, "absorption": {"alpha0": 1e7}}
    ideal |= {"electron_mobility": 1e7, "hole_mobility": 1e7}
    ideal |= {"electron_thermal_velocity": 1e10, "hole_thermal_velocity": 1e10}
    device = cell(ideal | {"donor_density": 1e18}, ideal | {"acceptor_density": 1e18}, **SELECTIVE)
    pce, voc, _, _ = figures(device)
    limit = drift.radiative_limit(device)
    assert 0 <= limit.pce - pce < 0.01 and abs(limit.voc - voc) < 1e-4
    within(f"Shockley-Queisser at {gap} eV [points]", pce - pv.shockley_queisser(gap), 0.03)


def test_no_random_cell_beats_its_radiative_limit(stacks, drift):
    checked = 0
    for batch in stacks.random_stacks(480, seed=3, per_stack=16):
        if batch.device.layers[0].radiative is None:
            found = drift.simulate(batch).values
            for row in np.flatnonzero(found[:, 0] > 0.01):
                limit = drift.radiative_limit(batch.design(row))
                if limit:
                    assert found[row, 0] <= limit.pce and found[row, 1] <= limit.voc + 1e-4
                checked += 1
    assert checked > 50


def test_the_default_radiative_coefficient_can_be_stated(diode, figures):
    device = diode(FAST | {"radiative": None, "defects": []}, **SELECTIVE)
    emitter, base = pvopt_drift.default_radiative(device)
    stated = pv.load_device(device, {"L1.radiative": base})
    assert emitter == 0 and figures(stated) == pytest.approx(figures(device), rel=1e-4)


def test_absorption_over_every_line_of_the_spectrum(cell, drift, within):
    spectrum = pv.standard_spectrum()
    nm = np.array(spectrum.wavelength)
    flux = np.array(spectrum.power) * nm / HC / 10 * np.clip((1000.2 - nm) + 0.5, 0, 1)
    table = {"wavelength": [300, 700, 900, 1000], "value": [2e5, 3e4, 5e3, 1]}
    tabulated = np.exp(np.interp(nm, table["wavelength"], np.log(table["value"]), right=-np.inf))
    law = 1e5 * np.sqrt(np.maximum(HC / nm / 1.7 - 1, 0))
    passed = np.exp(-law * 0.1e-4 - tabulated * 0.4e-4)
    absorbed = 0.9 * (1 - passed) * (1 + 0.8 * passed) / (1 - 0.8 * 0.5 * passed**2)
    device = cell(
        {"thickness": 0.1, "band_gap": 1.7, "donor_density": 1e17},
        {"thickness": 0.4, "acceptor_density": 1e17, "absorption": table},
        front={"reflectance": 0.1},
        back={"reflectance": 0.8},
        light={"internal_reflectance": 0.5, "max_wavelength": 1000.2, "neutral_density": 1},
    )
    generated = total(drift.losses(device, "sc"))
    within("Beer-Lambert with mirrors [%]", 100 * (generated / (flux @ absorbed / 10) - 1), 0.05)


@pytest.mark.parametrize("gap", [0.8, 1.12, 1.5, 2.3])
@pytest.mark.parametrize("thickness", [0.05, 200])
def test_few_rays_absorb_as_the_whole_spectrum(gap, thickness, cell, drift, within):
    spectrum = pv.standard_spectrum()
    nm = np.array(spectrum.wavelength)[:, None]
    spread = nm + np.linspace(-0.5, 0.5, 41) * np.minimum(np.gradient(nm, axis=0), 2)
    alpha = 1e5 * np.sqrt(np.maximum(HC / spread / gap - 1, 0))
    exact = np.array(spectrum.power) @ (nm * -np.expm1(-alpha * thickness * 1e-4)).mean(axis=1)
    device = cell({"band_gap": gap, "thickness": thickness, "donor_density": 1e16})
    found = total(drift.losses(device, "sc"))
    within("quadrature [%]", 100 * (found / (exact / HC / 10) - 1), 0.1)


def test_quantum_efficiency_integrates_to_jsc(diode, drift, figures, within):
    device, spectrum = diode(front={"reflectance": 0.1}), pv.standard_spectrum()
    nm = np.array(spectrum.wavelength)
    efficiency = drift.quantum_efficiency(pv.Batch(device), nm).values[0]
    jsc = efficiency / 100 @ (np.array(spectrum.power) * nm / HC / 10)
    within("QE against Jsc [%]", 100 * (jsc / figures(device)[2] - 1), 0.1)


@pytest.mark.parametrize("distribution", ["uniform", "gaussian", "cb_tail", "vb_tail"])
def test_a_narrow_distribution_is_a_single_level(distribution, diode, figures):
    def solve(**shape):
        trap = {"kind": "donor", "energy": 0.3} | shape
        interfaces = {"L0/L1": {"defects": [trap | {"density": 1e11}]}}
        return figures(diode({"defects": [trap | {"density": 5e15}]}, interfaces=interfaces))

    assert solve(distribution=distribution, width=1e-6) == pytest.approx(solve(), rel=1e-5)


@pytest.mark.parametrize(
    ("distribution", "low", "high", "shape"),
    [
        ("uniform", -0.5, 0.5, np.ones_like),
        ("gaussian", -3, 3, lambda u: np.exp(-u * u)),
        ("cb_tail", -7, 0, np.exp),
        ("vb_tail", 0, 7, lambda u: np.exp(-u)),
    ],
)
def test_distributed_acceptors_fill_as_fermi_and_dirac_say(distribution, low, high, shape, cell):
    trap = {"kind": "acceptor", "density": 1e17, "energy": 0.35, "width": 0.04, "levels": 101}
    device = cell({"defects": [trap | {"distribution": distribution}]})
    profile = pv.create("simulator", "drift").profile(device, "equilibrium")
    u = np.linspace(low, high, 20001)
    filled = 1 / (1 + np.exp((profile["ev"][0] + 0.35 + 0.04 * u) / KT))
    assert profile["p"] == pytest.approx(1e17 * np.average(filled, weights=shape(u)), rel=2e-3)


def test_grading_equals_many_thin_layers(cell, figures, difference, within):
    ramps = {"band_gap": (1.3, 1.6), "electron_affinity": (4.0, 3.7), "cb_dos": (1e18, 3e18)}
    ramps |= {"acceptor_density": (1e16, 4e16), "electron_mobility": (5, 20)}
    fixed = {"electron_thermal_velocity": 1e11, "hole_thermal_velocity": 1e11, "radiative": 1e-8}
    emitter = fixed | {"thickness": 0.05, "donor_density": 1e18}
    graded = fixed | {name: {"front": a, "back": b} for name, (a, b) in ramps.items()}
    steps = [
        fixed | {"thickness": 1 / 60} | {name: a + u * (b - a) for name, (a, b) in ramps.items()}
        for u in (np.arange(60) + 0.5) / 60
    ]
    found, stepped = figures(cell(emitter, graded)), figures(cell(emitter, *steps))
    within("grading against 60 layers", difference(found, stepped), [0.05, 0.5, 0.3, 0.1])


def test_a_junction_inside_a_doping_table(cell, figures, difference, within):
    common = {"electron_thermal_velocity": 1e11, "hole_thermal_velocity": 1e11, "radiative": 1e-9}
    common["acceptor_density"] = 1e16
    table = {"depth": [0, 0.02, 0.020001, 1], "value": [1e18, 1e18, 0, 0]}
    one = cell(common | {"thickness": 10, "donor_density": table})
    two = cell(common | {"thickness": 0.2, "donor_density": 1e18}, common | {"thickness": 9.8})
    within("a tabulated junction", difference(figures(one), figures(two)), [0.06, 1, 0.8, 0.4])
