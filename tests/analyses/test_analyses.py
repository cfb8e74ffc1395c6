"""The hook, the commands that it feeds, and the new analyses against closed forms."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field
from scipy.constants import e, k

import pvopt_core as pv
from pvopt_core import plots, plotting
from pvopt_core.analysis import Analysis, Column, Curves, Points
from pvopt_core.cli import main
from pvopt_core.testing import check_analysis, diode
from pvopt_report import plot

SAMPLES = Path(__file__).parents[1] / "core/samples/format-1"
BUILT_IN = ["jv", "dark-jv", "qe", "profile", "losses", "suns-voc", "temperature-coefficients"]


def pvopt(command, code=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in command else result.output


class Shockley(pv.Backend):
    """J0 = J00 exp(−Ea/nkT), with a photocurrent that changes by `jsc_slope` a kelvin."""

    ideality: float = 1.5
    activation_energy: float = 1.2
    jsc_slope: float = 0.0

    def engine(self, device):
        return pv.Engine("Shockley's equation")

    def simulate(self, batch):
        cell, ones = batch.view, np.ones(len(batch))
        jsc = 20 * cell.light.intensity * (1 + self.jsc_slope * (cell.temperature - 298.15)) * ones
        voc = self.activation_energy - self.ideality * k / e * cell.temperature * np.log(1e7 / jsc)
        return pv.Results(np.column_stack([0.8 * voc * jsc, voc, jsc, 80 * ones]))


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_built_in_analyses_conform(name):
    check_analysis(name)


@given(st.floats(1, 2), st.floats(1.2, 2), st.floats(250, 350))
def test_a_diode_gives_back_its_ideality_and_activation_energy(ideality, energy, temperature):
    simulator = Shockley(ideality=ideality, activation_energy=energy)
    cell = diode().model_copy(update={"temperature": temperature})
    assert pv.analyze("suns-voc", cell, simulator=simulator)["ideality_factor"] == pytest.approx(
        ideality
    )
    found = pv.analyze("temperature-coefficients", cell, simulator=simulator)
    slope = -ideality * k / e * np.log(1e7 / 20)
    assert found["activation_energy"] == pytest.approx(energy)
    assert found["voc_coefficient"] == pytest.approx(1e3 * slope)
    assert found["pce_coefficient"] == pytest.approx(100 * slope / (energy + 298.15 * slope))


def test_relative_coefficients_refer_to_25_celsius():
    found = pv.analyze("temperature_coefficients", diode(), simulator=Shockley(jsc_slope=5e-4))
    assert found["jsc_coefficient"] == pytest.approx(0.05)
    assert found["ff_coefficient"] == pytest.approx(0, abs=1e-12)


def test_a_radiative_cell_has_ideality_one_and_its_gap_as_activation_energy():
    changes = {"defect_density": 1e3, "radiative": 1e-9, "electron_mobility": 1e3}
    changes |= {"hole_mobility": 1e3}
    cell = {f"{layer}.{name}": it for layer in "np" for name, it in changes.items()}
    cell = pv.load_device(diode(), cell | {"front.hole_velocity": 0, "back.electron_velocity": 0})
    assert pv.analyze("suns-voc", cell)["ideality_factor"] == pytest.approx(1, abs=2e-3)
    # J0 follows ni², or T³ exp(−Eg/kT), so the tangent to Voc(T) meets 0 K at Eg + 3kT.
    found = pv.analyze("temperature-coefficients", cell, temperatures="295:305:5")
    assert found["activation_energy"] == pytest.approx(1.4 + 3 * k / e * 300, abs=1e-3)


def test_a_sweep_keeps_any_analysis_with_its_scalars_and_failures():
    vary = {"p.band_gap_slope": [0, -3e-3], "p.thickness": [0.2, 0.5]}
    swept = pv.sweep(diode(), vary, profile=True, bias="oc", temperatures=[300, 350, 900])
    cell = pv.load_device(diode(), {"p.thickness": 0.5})
    rows = swept.profile[swept.profile.design == 2]
    np.testing.assert_allclose(rows.fn, pv.profile(cell, "oc").fn, atol=1e-9)
    assert np.isfinite(swept.figures.activation_energy).tolist() == [True, True, False, False]
    assert "at temperature = 900" in swept.temperature_coefficients.error.iloc[-1]
    assert swept.jv is None


def test_replacing_a_sweep_removes_the_curves_of_any_analysis():
    pvopt("sweep cdte --vary CdTe.thickness=1,2 --suns-voc --losses --out s.csv")
    assert pv.read_record("s.csv")["scalars"] == {"ideality_factor": ""}
    assert Path("s_suns-voc.csv").is_file() and Path("s_losses.csv").is_file()
    pvopt("sweep cdte --vary CdTe.thickness=1,2 --out s.csv --overwrite")
    assert not list(Path().glob("s_*"))


def test_a_sweep_and_a_fit_of_format_1_open_plot_and_resume():
    for file in SAMPLES.glob("sweep*"):
        shutil.copy(file, file.name)
    stored = pv.read_table("sweep_qe.csv").numbers("qe")
    np.testing.assert_array_equal(plot("sweep.csv")["qe"].axes[0].lines[1].get_ydata(), stored[3:])
    settings = {"voltages": [0, 0.3, 0.6, 0.9], "out": "sweep.csv", "resume": True}
    vary = {"p.thickness": [0.3, 1.0]}
    assert pv.sweep(diode(), vary, wavelengths=[400, 600, 800], **settings).rows == 2
    with pytest.raises(pv.PvoptError, match="cannot resume"):
        pv.sweep(diode(), vary, **settings)
    fit = pv.load_fit(SAMPLES / "fit")
    (panel,) = plotting.fit_plot(fit).panels
    np.testing.assert_array_equal(panel.below.series[0].y, fit.curves.residual)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("simulate --intensities 0.1,1", "--intensities goes with --suns-voc"),
        ("simulate --qe --bias oc", "--bias goes with --losses or --profile"),
        ("simulate --suns-voc --intensities 0,1", "must be positive"),
        ("simulate --suns-voc --intensities 1:0.1:5:log", "positive and rising"),
        ("simulate --jv --voltages 0:1:101", "write 0:1:0.01"),
        ("simulate --jv --voltages a,b", "not a number"),
        ("simulate --profile --bias top", "not a voltage"),
        ("simulate --temperature-coefficients --temperatures 5,300", "at temperature = 5,"),
        ("sweep --vary temperature=300,310 --temperature-coefficients", "this sweep has too"),
        ("fit --vary series_resistance=0:1", "name a measurement"),
    ],
)
def test_mistakes_are_explained(command, cause):
    assert cause in pvopt(command, code=1)


class Scan(Analysis):
    """Two axes, a required option, an output for each layer, and a stacked plot."""

    axes: ClassVar = (Column("direction", text=True), Column("voltage", "V", option="voltages"))
    outputs: ClassVar = (Column("charge", "C"),)

    rate: float = Field(description="In V/s")
    voltages: Points = Field((0.0, 0.5, 1.0), description="In V")

    def outputs_of(self, device):
        return (*self.outputs, *(Column(it.name, "C") for it in device.layers))

    def compute(self, designs):
        voltage = np.r_[self.voltages[::-1], self.voltages]
        sign = np.repeat([-1, 1], len(self.voltages))
        shares = {
            it.name: np.outer(it.thickness * np.ones(len(designs)), 2 + voltage + sign * self.rate)
            for it in designs.batch.view.layers
        }
        axes = {"direction": np.where(sign < 0, "reverse", "forward"), "voltage": voltage}
        return Curves.on_grid(axes, {"charge": sum(shares.values())} | shares)

    def panels(self, cases):
        columns = cases[0].columns
        series = [plots.Series(columns["voltage"], columns[it], it, kind="area") for it in "np"]
        return [plots.Panel(self.axes[1].axis(), self.outputs[0].axis(), series)]


class Faulty(Scan):
    rate: float = 1.0

    def compute(self, designs):
        raise ZeroDivisionError("by zero")


@pytest.fixture
def scan_plugin(monkeypatch):
    class Plugin:
        @pv.hookimpl
        def pvopt_analyses(self):
            broken = pv.Component("broken", "It cannot be imported.", "no_such_module:Broken")
            faulty = pv.Component("faulty", "It raises.", f"{Scan.__module__}:Faulty")
            return [pv.Component("scan", "A scan.", f"{Scan.__module__}:Scan"), broken, faulty]

    pv.plugins.cache_clear()
    pv.plugins().register(Plugin(), "scans")
    pv.save_device(diode(), "diode.toml")
    yield
    pv.plugins.cache_clear()


def test_one_declaration_reaches_every_command(scan_plugin):
    check_analysis(Scan(rate=0.1))
    assert "--scan RATE" in pvopt("simulate --help")
    assert "cannot load" in pvopt("simulate --broken", code=1)
    for rate in (0.1, 0.9):
        pvopt(f"simulate diode.toml --set p.thickness=0.7 --scan {rate} --out {rate}.csv")
    assert plot("0.1.csv")["scan"].axes[0].dataLim.y1 == pytest.approx(3.1)  # the areas are stacked
    pvopt("sweep diode.toml --vary n.thickness=1,2 --scan 0.5 --voltages 0,1 --out s.csv")
    assert pv.read_table("s_scan.csv").numbers("n")[-1] == 2 * 3.5
    files = "--scan 0.1.csv@rate=0.1 --scan 0.9.csv@rate=0.9"
    found = pvopt(f"fit diode.toml {files} --vary p.thickness=0.1:1 --out fit --json")
    assert found["parameters"]["p.thickness"]["value"] == pytest.approx(0.7, rel=1e-4)
    pvopt("report fit")
    assert "--scan &#34;fit/measured-2.csv@rate=0.9&#34;" in Path("fit/report.html").read_text(
        "utf-8"
    )


def test_a_faulty_analysis_stops_no_other_figure(scan_plugin):
    figures = plot(diode())
    assert "jv" in figures and list(figures.omitted) == ["faulty"]
    assert "ZeroDivisionError" in figures.omitted["faulty"]


def test_the_conformance_check_finds_a_result_that_depends_on_the_batch():
    class Relative(Scan):
        def compute(self, designs):
            curves = super().compute(designs)
            curves.columns["charge"] /= curves.columns["charge"].max()
            return curves

    with pytest.raises(AssertionError, match="depends on its batch"):
        check_analysis(Relative(rate=0.1))


def test_a_command_imports_only_the_analysis_that_it_is_asked_for():
    script = (
        "import sys\n"
        "from pvopt_core.cli import main\n"
        "main(['simulate', '--qe', '--wavelengths', '400,500'], standalone_mode=False)\n"
        "unwanted = ('analyses.jv', 'analyses.profile', 'pandas', 'matplotlib', 'polars')\n"
        "assert not (found := [it for it in sys.modules if it.endswith(unwanted)]), found"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
