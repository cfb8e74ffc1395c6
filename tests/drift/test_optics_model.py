"""A second optics model, written outside the solver, against closed forms."""

from typing import ClassVar, NamedTuple

import numpy as np
import pytest

import pvopt_core as pv
import pvopt_drift
from pvopt_drift.compiler.language import Lanes, Pointer, cast_to, routine
from pvopt_drift.layout import Beam, Cell
from pvopt_drift.optics.model import make_beam

Q, KT, HC = 1.602176634e-19, 8.617333262e-5 * 300, 1239.841984
SUN_PHOTONS = 1.5e17  # cm⁻²s⁻¹
DEPTH = 0.8  # µm


class EvenData(NamedTuple):
    rates: Pointer[Lanes]
    """For each ray [cm⁻³s⁻¹]."""


as_even_data = cast_to(EvenData)


@routine
def trace_evenly(cell: Pointer[Cell], beam: Pointer[Beam]) -> None:
    rates = as_even_data(beam.data).rates
    for i in range(cell.node_count):
        for ray in range(beam.ray_count):
            pairs = rates[ray] * cell.nodes[i].width
            cell.details[i].absorbed += pairs
            beam.collected[ray] += pairs * cell.details[i].collection


def black_body(gap, kt):
    """Photons above a gap [cm⁻²s⁻¹]."""
    scale = 2 * np.pi * 2.99792458e10 / (HC * 1e-7) ** 3
    return scale * kt * np.exp(-gap / kt) * (gap**2 + 2 * gap * kt + 2 * kt**2)


class EvenAbsorber:
    """A stack of thickness d absorbs (1 − R) d / (d + DEPTH) above its gap, alike at all depths."""

    def __init__(self, device, conventions, memory):
        self.memory, self.gap = memory, device.layers[-1].band_gap
        self.kt = conventions.boltzmann * device.temperature
        thickness = sum(layer.thickness for layer in device.layers)
        self.per_cm = (1 - device.front.reflectance) / (thickness + DEPTH) * 1e4

    def beam(self, fluxes):
        data = EvenData(self.memory.add([flux * self.per_cm for flux in fluxes]))
        return make_beam(self.memory, trace_evenly, data, len(fluxes))

    def sunlight(self):
        return self.beam([SUN_PHOTONS]), None

    def thermal(self):
        return self.beam([black_body(self.gap, self.kt)])

    def monochromatic(self, wavelengths):
        return self.beam([1.0 * (HC / wavelength > self.gap) for wavelength in wavelengths])


class EvenSimulator(pvopt_drift.DriftSimulator):
    optics: ClassVar = EvenAbsorber


@pytest.fixture(scope="module")
def ideal(cell):
    """It collects nearly every pair, and loses only what it emits."""
    layer = {"radiative": None, "electron_mobility": 1e6, "hole_mobility": 1e6}
    sides = layer | {"thickness": 0.2, "donor_density": 1e18}, layer | {"acceptor_density": 1e18}
    contacts = {"front": {"hole_velocity": 0, "reflectance": 0.1}, "back": {"electron_velocity": 0}}
    return cell(*sides, **contacts)


def absorptance(base=1.0, reflectance=0.1):
    return (1 - reflectance) * (0.2 + base) / (0.2 + base + DEPTH)


def test_the_figures_of_a_batch_follow_it(ideal):
    base = np.linspace(0.3, 3, 11)
    found = EvenSimulator().simulate(pv.Batch.of(ideal, {"L1.thickness": base}))
    assert not found.errors and not found.warnings
    assert found.values[:, 2] == pytest.approx(1e3 * Q * SUN_PHOTONS * absorptance(base), rel=1e-4)
    # Absorption and emission have the same absorptance, so it does not change Voc.
    assert found.values[:, 1] == pytest.approx(
        KT * np.log(SUN_PHOTONS / black_body(1.4, KT)), abs=1e-5
    )


def test_gradients_follow_it(ideal):
    columns = {"L1.thickness": [1.0], "front.reflectance": [0.1], "L1.band_gap": [1.4]}
    _, voc, jsc, _ = EvenSimulator().gradients(pv.Batch.of(ideal, columns)).values[0, :, 1:]
    by_thickness, by_reflectance = 0.9 * DEPTH / (1.2 + DEPTH) ** 2, -absorptance() / 0.9
    expected = 1e3 * Q * SUN_PHOTONS * np.array([by_thickness, by_reflectance, 0])
    assert jsc == pytest.approx(expected, abs=1e-3)
    by_gap = KT * np.log(black_body(1.399, KT) / black_body(1.401, KT)) / 0.002
    assert voc == pytest.approx([0, 0, by_gap], abs=1e-4)


def test_quantum_efficiency_follows_it(ideal):
    found = EvenSimulator().quantum_efficiency(pv.Batch(ideal), np.array([400.0, 880, 890]))
    assert found.values[0] == pytest.approx(100 * absorptance() * np.array([1, 1, 0]), rel=1e-4)


def test_the_radiative_limit_and_the_profile_follow_it(ideal):
    simulator, voltages = EvenSimulator(), np.linspace(0.9, 1.2, 30_001)
    photons = absorptance() * (SUN_PHOTONS - black_body(1.4, KT) * np.expm1(voltages / KT))
    pce = 1e5 * Q * (voltages * photons).max() / simulator.engine(ideal).incident_power
    assert simulator.radiative_limit(ideal).pce == pytest.approx(pce, rel=1e-6)
    generation = simulator.profile(ideal, "sc")["generation"]
    assert generation == pytest.approx(SUN_PHOTONS * absorptance() / 1.2e-4)
