import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem, diode
from pvopt_report import plot
from pvopt_report.page.findings import merit

DEVICE_FIGURES = ["stack", "alignment", "jv", "qe", "bands", "carriers", "losses"]
DEVICE_FIGURES += ["suns-voc", "temperature-coefficients"]


def words(figure):
    return " ".join(it.get_text() for it in figure.findobj(mpl.text.Text)).replace("\n", " ")


def bowl_run(budget=60, **settings):
    problem = bowl_problem(**settings)
    return pv.optimize(problem, simulator=Bowl(), optimizer="random", budget=budget, save=False)


def test_a_device_shows_what_the_solver_computed(tidy):
    figures = plot("cs2tibr6-rbgei3")
    assert list(figures)[: len(DEVICE_FIGURES)] == DEVICE_FIGURES  # plugins may add more
    assert not figures.omitted
    np.testing.assert_array_equal(figures["jv"].axes[0].lines[0].get_xydata(), pv.jv_curve())
    assert f"{pv.simulate().pce:.2f}" in words(figures["jv"])
    assert "−5.21" in words(figures["alignment"])  # RbGeI3's valence band in the paper's Table 1
    lines = {it.get_label(): it.get_ydata() for it in figures["bands"].axes[1].lines}
    splitting = lines[r"$E_\mathrm{Fn}$"][0] - lines[r"$E_\mathrm{Fp}$"][-1]
    assert splitting == pytest.approx(pv.simulate().voc, abs=5e-3)
    tidy(figures)


def test_a_wafer_with_thin_long_named_layers_stays_legible(tidy, renamed):
    cell = renamed("phosphorus-diffused emitter with a long name", "boron-doped base")
    cell = pv.load_device(
        cell, {f"{it.name}.thickness": d for it, d in zip(cell.layers, (0.01, 300), strict=True)}
    )
    figures = plot(cell, only=["stack", "alignment", "bands", "losses"])
    assert figures["bands"].axes[0].get_xlabel() == "Depth (µm), not to scale"
    tidy(figures)


def test_a_dark_cell_has_a_dark_curve_and_no_losses():
    figures = plot(pv.load_device(diode(), {"light.intensity": 0}))
    assert "losses" not in figures and not figures.omitted
    assert figures["jv"].axes[0].get_yscale() == "log"


def test_a_run_with_constraints_failures_and_two_objectives(tidy):
    run = bowl_run(maximize="pce", minimize="total_thickness", constraints="voc >= 1.0")
    figures = plot(run, only=["history", "pareto", "parameters"])
    assert "Failed" in words(figures["history"]) and "Breaks a constraint" in words(
        figures["history"]
    )
    front = figures["pareto"].axes[0]
    np.testing.assert_array_equal(
        front.lines[0].get_xydata(), run.pareto[["total_thickness", "pce"]]
    )
    assert front.get_xlabel() == "Total thickness (µm)"
    star = figures["parameters"].axes[0].lines[0].get_xydata()
    assert star.tolist() == [[run.best.design["n.thickness"], run.best.pce]]
    tidy(figures)


def test_a_run_without_a_usable_design_still_has_a_history():
    assert list(plot(bowl_run(constraints="voc >= 5"))) == ["history", "parameters"]


def test_curves_from_a_stand_in_say_so():
    assert "not by the study's engine" in words(plot(bowl_run(), only="jv")["jv"])
    own = pv.optimize(bowl_problem(), simulator="scaps", optimizer="random", budget=3, save=False)
    figure = plot(own, only="jv")["jv"]
    assert "Computed by" not in words(figure)
    expected = pv.jv_curve(own.best_device, simulator="scaps")
    np.testing.assert_array_equal(figure.axes[0].lines[-1].get_xydata(), expected)
    assert "Computed by" in words(plot(own, only="jv", simulator="drift")["jv"])


def test_a_record_cannot_start_a_program(monkeypatch):
    run = bowl_run()
    run.record["simulator"] = {"name": "scaps-exe", "options": {"home": "."}}
    monkeypatch.setattr(subprocess, "Popen", None)
    assert "not the SCAPS program" in words(plot(run, only="jv")["jv"])


def test_a_comparison_draws_medians_and_every_final_value(tidy):
    comparison = pv.compare(
        bowl_problem(), ["pso", "random"], repeats=3, budget=40, simulator=Bowl(), jobs=1
    )
    figures = plot(comparison.folder)
    finals = comparison.histories["pso"][:, -1]
    assert figures["convergence"].axes[0].lines[0].get_ydata()[-1] == np.median(finals)
    np.testing.assert_array_equal(
        figures["boxes"].axes[0].collections[0].get_offsets()[:, 1], finals
    )
    tidy(figures)


def test_a_sweep_on_disk_has_maps_slices_and_its_curves(tidy):
    vary = {"p.thickness": "0.2:1:4", "p.defect_density": "1e13:1e17:5:log"}
    table = pv.sweep(diode(), vary, jv=True, qe=True, jobs=1, out="sweep.csv")
    assert list(plot(table, only="qe")) == ["qe"]
    figures = plot("sweep.csv", only=["map", "sweep-2", "jv"])
    assert figures["map"].axes[0].get_yscale() == "log"
    assert "p defect density (cm⁻³)" in words(figures["map"])
    rows = table.to_pandas()
    held = rows[rows["p.thickness"] == table.best["p.thickness"]]
    drawn = figures["sweep-2"].axes[0].lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, held[["p.defect_density", "pce"]])
    assert [len(it.lines) for it in figures["jv"].axes] == [4, 5]
    tidy(figures)


def test_a_chart_of_materials_puts_each_value_in_its_own_cell(tidy):
    table = pd.DataFrame(
        {
            "ETL": ["ZnO", "TiO2"] * 3,
            "HTL": np.repeat(["NiO", "CuI", "P3HT"], 2),
            "pce": [11, 12, 13, np.nan, 15, 16.0],
        }
    )
    figures = plot(table.iloc[[5, 0, 3, 2, 1, 4]], only=["map", "sweep"])
    axes = figures["map"].axes[0]
    across, down = (
        [it.get_text() for it in ticks]
        for ticks in (axes.get_xticklabels(), axes.get_yticklabels())
    )
    cells = {
        (across[it.get_position()[0]], down[it.get_position()[1]]): it.get_text()
        for it in axes.texts
    }
    assert cells["TiO₂", "NiO"] == "12.00" and cells["ZnO", "P3HT"] == "15.00"
    assert "1 of 6 designs failed" in words(figures["map"])
    tidy(figures)


def test_a_table_as_a_user_saved_it_keeps_its_own_units():
    text = "My results\n\nd (nm);Eta (%);V_oc (mV)\n100;10,5;900\n200;12,5;880\n400;13;870\n"
    Path("mine.csv").write_text(text, encoding="cp1252")
    figure = plot("mine.csv")["sweep"]
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[100, 10.5], [200, 12.5], [400, 13]]
    assert figure.axes[1].get_ylabel().endswith("(mV)") and figure.axes[1].get_xlabel() == "d (nm)"


def test_only_a_parameter_path_is_given_a_unit_that_it_does_not_state():
    for heading, label in {
        "thickness": "thickness",
        "CdTe.thickness": "CdTe thickness (µm)",
    }.items():
        assert plot({heading: [1, 2], "pce": [3, 4]})["sweep"].axes[0].get_xlabel() == label


def test_a_sample_is_a_cloud(tidy):
    figures = plot(pv.sample(bowl_problem(), 50, simulator=Bowl()))
    assert list(figures) == ["parameters", "spread"]
    assert "n band gap (eV)" in words(figures["parameters"])
    tidy(figures)


@pytest.mark.parametrize(
    ("flag", "name"), [("jv", "jv"), ("profile", "bands"), ("losses", "losses")]
)
def test_the_tables_of_simulate_are_drawn(pvopt, flag, name):
    pvopt("simulate", f"--{flag}", "--out", "table.csv")
    assert name in plot("table.csv")


def test_a_fit_shows_its_residuals(tidy):
    truth = pv.load_device(diode(), {"series_resistance": 3})
    measured = [
        pv.load_measurement(
            pv.jv_curve(truth, np.linspace(0, 0.9, 19), dark=not suns), suns, current_unit="mA/cm2"
        )
        for suns in (1, 0)
    ]
    fit = pv.fit(diode(), measured, {"series_resistance": "0:10"}, save=False)
    figures = plot(fit, only="fit")
    lit = fit.curves[fit.curves["intensity"] == 1]
    np.testing.assert_array_equal(figures["fit"].axes[2].lines[0].get_ydata(), lit["residual"])
    assert figures["fit"].axes[1].get_yscale() == "log"
    tidy(figures)


def test_names_are_never_mathtext_or_markup(renamed):
    cell = renamed("$x_", "_<b>$\\frac{\x07")
    table = pv.sweep(cell, {"$x_.thickness": [0.1, 0.2]}, simulator=Bowl())
    for thing, only in ((cell, ["stack", "alignment", "bands", "losses"]), (table, "sweep")):
        for file in plot(thing, only=only).save(only[0], "svg"):
            ElementTree.parse(file)
            assert "$x_" in file.read_text(encoding="utf-8")


def test_files_are_print_quality_and_never_overwritten_unasked(pvopt):
    command = ["plot", "--only", "stack", "--format", "png,svg,pdf", "--out", "figures"]
    files = json.loads(pvopt(*command, "--json"))["files"]
    with Image.open(files[0]) as image:
        assert image.width == 3.4 * 600
    assert b"/Type3" not in Path(files[2]).read_bytes()  # journals refuse such fonts
    pvopt(*command)  # the same figures again are no loss
    before = [Path(it).read_bytes() for it in files]
    assert "--overwrite" in pvopt(*command, "--set", "ZnO.thickness=0.2", code=1)
    assert before == [Path(it).read_bytes() for it in files]
    pvopt(*command, "--set", "ZnO.thickness=0.2", "--overwrite")
    assert before[1] != Path(files[1]).read_bytes()
    pvopt("plot", "--only", "stack", "--out", "one.svg")
    assert Path("one.svg").is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nothing.csv"], "no such file"),
        (["cs2tibr6"], "Did you mean"),
        (["."], "holds no study"),
        (["other.csv"], "needs a pce"),
        (["--only", "iv"], "has: stack, alignment"),
        (["--only", "stack", "--out", "a.jpg"], "png, svg, pdf"),
    ],
)
def test_mistakes_are_explained(pvopt, arguments, cause):
    Path("other.csv").write_text("a,b\n1,2\n")
    assert cause in pvopt("plot", *arguments, code=1)


def test_plugins_add_figures_in_the_house_style(monkeypatch):
    def draw(path):
        figure = Figure()
        figure.add_subplot().set_xlabel(path.name)
        return {"../My Figure": figure}

    targets = {"good": draw, "broken": lambda path: 1 / 0}
    records = [pv.Component(name, "", name) for name in targets]
    monkeypatch.setattr(pv.plugins(), "records", lambda kind: records)
    monkeypatch.setattr(pv, "load_target", targets.get)
    Path("model").mkdir()
    figures = plot("model")
    assert list(figures.omitted) == ["broken"]
    assert figures["my-figure"].axes[0].xaxis.label.get_size() == 8
    assert figures["my-figure"]._repr_png_().startswith(b"\x89PNG")
    assert figures.save(formats="svg") == [Path("model/figures/my-figure.svg")]


def test_drawing_needs_no_pyplot_and_leaves_the_users_style_alone():
    script = (
        "import sys, matplotlib, pvopt_report\n"
        "matplotlib.rcParams['text.usetex'] = True\n"
        "assert '<img' in pvopt_report.plot(only='stack')._repr_html_()\n"
        "assert matplotlib.rcParams['text.usetex'] and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_several_devices_are_overlaid(pvopt, tidy):
    cells = {"thin": diode(), "thick": pv.load_device(diode(), {"p.thickness": 1.0})}
    for name, cell in cells.items():
        pv.save_device(cell, f"{name}.toml")
    figures = plot(["thin.toml", "thick.toml"], only=["jv", "bands", "losses", "suns-voc"])
    for line, (name, cell) in zip(figures["jv"].axes[0].lines, cells.items(), strict=True):
        assert line.get_label() == name
        np.testing.assert_array_equal(line.get_xydata(), pv.jv_curve(cell))
    ideality = pv.analyze("suns-voc", cells["thick"])["ideality_factor"]
    assert f"thick: Ideality factor {ideality:.3g}" in words(figures["suns-voc"])
    tidy(figures)
    pvopt("plot", "thin.toml", "thick.toml", "--only", "qe", "--out", "qe.svg")
    assert "thick" in Path("qe.svg").read_text("utf-8")


class Costed(Bowl):
    def outputs(self, device):
        return {"cost": "$/m²", "vmp": "V"}

    def simulate(self, batch):
        results = super().simulate(batch)
        cost = 10 * batch.view.layers[1].thickness + np.zeros(len(batch))
        return pv.Results(results.values, results.errors, {"cost": cost, "vmp": results["voc"] / 2})


def test_a_simulators_own_outputs_are_shown_and_never_taken_for_inputs(tidy):
    table = pv.sweep(diode(), {"p.thickness": [0.2, 0.85, 1.0]}, simulator=Costed())
    figures = plot(table)
    assert [it.get_ylabel() for it in figures["sweep"].axes[4:]] == [r"Cost (\$/m²)"]
    np.testing.assert_allclose(figures["sweep"].axes[4].lines[0].get_ydata(), [2, 8.5, 10])
    tidy(figures)
    assert list(plot(dict(table))) == ["sweep"]  # without its record
    chosen = plot(table, outputs=["cost", "Vmp"])["sweep"]
    assert [it.get_ylabel() for it in chosen.axes] == [r"Cost (\$/m²)", "Vmp (V)"]
    with pytest.raises(pv.PvoptError, match="has: pce, voc, jsc, ff, vmp, cost"):
        plot(table, outputs="price")
    sample = pv.sample(bowl_problem(), 20, simulator=Costed())
    assert list(plot(sample)) == ["parameters", "parameters-cost", "spread"]


def test_a_run_shows_a_simulators_own_outputs():
    run = pv.optimize(bowl_problem(), simulator=Costed(), optimizer="random", budget=20, save=False)
    axes = plot(run, only="parameters-cost")["parameters-cost"].axes[0]
    assert axes.lines[0].get_ydata()[0] == run.best["cost"]
    (row,) = merit({"Best": run.best}, run.record["outputs"]).rows
    assert merit({"Best": run.best}, run.record["outputs"]).header[5:] == ["Cost ($/m²)"]
    assert float(row[5]) == pytest.approx(run.best["cost"], rel=1e-3)


def test_figures_without_units_are_drawn_in_the_units_of_their_axes():
    voc, jsc, ff = (
        np.array([800.0, 815, 830]),
        np.array([20.0, 21, 22]),
        np.array([0.7, 0.72, 0.73]),
    )
    columns = {"time": [1, 2, 3], "PCE": voc * jsc * ff / 1e5, "Voc": voc, "Jsc": -jsc, "FF": ff}
    pv.write_table("lab.csv", columns)
    figure = next(iter(plot("lab.csv").values()))
    drawn = {axes.get_ylabel(): axes.lines[0].get_ydata()[0] for axes in figure.axes}
    assert sorted(drawn.values()) == pytest.approx([0.8, 11.2, 20, 70])
