import base64
import csv
import html
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem, diode
from pvopt_report import report, wording
from pvopt_report.page import build
from pvopt_report.page.latex import escaped
from pvopt_report.plotting import Gallery


@pytest.fixture
def without_figures(monkeypatch):
    monkeypatch.setattr(build, "draw", lambda subject, engines: Gallery(subject))


def page_of(*arguments, **options):
    return report(*arguments, **options).read_text(encoding="utf-8")


def part(page, name):
    return html.unescape(re.search(f'id="{name}">(.*?)</', page, re.DOTALL)[1])


def parameters(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_run_gets_one_self_contained_page(pvopt):
    Path("problem.toml").write_text(
        'device = "cs2tibr6-rbgei3"\n[vary]\n'
        '"RbGeI3.defect_density" = {min=1e13, max=1e17, log=true}'
    )
    pvopt("run", "problem.toml", "--simulator", "scaps", "--budget", 30, "--out", "run")
    pvopt("report", "run")
    page, run = Path("run/report.html").read_text(encoding="utf-8"), pv.load_run("run")
    assert page.count("<img") >= 11 and "<script" not in page
    assert all(it.startswith("data:") for it in re.findall(r'(?:src|href)="([^"]*)', page))
    summary = pv.summarize(run.best_device, simulator="scaps")
    for expected in (
        f"{run.best.pce:.2f}",
        f"{summary.limit.voc:.3f}",
        "on its lower bound",
        *summary.assumptions,
        *summary.warnings,
    ):
        assert expected in html.unescape(page)
    engine = run.record["engine"]
    assert engine["name"] in part(page, "methods") and engine["spectrum"] in part(page, "methods")
    download = base64.b64decode(re.search(r"text/csv;base64,([^\"]*)", page)[1])
    assert download == Path("run/report_parameters.csv").read_bytes()
    rows = {row[0]: row[1:] for row in reversed(parameters("run/report_parameters.csv"))}
    assert rows["Band gap (eV)"] == ["3.6", "3.3", "1.8", "1.31", "3.1"]
    assert float(rows["Defect density (cm⁻³)"][3]) == pytest.approx(*run.best.design.values())


@pytest.mark.parametrize(
    ("command", "out", "result"),
    [
        (
            "run problem.toml --optimizer pso -O population=5 --budget 12 --seed 3",
            "a b",
            "trials.csv",
        ),
        (
            "compare problem.toml --optimizers de,sa -O de.population=6 "
            "--repeats 2 --budget 8 --jobs 1",
            "c",
            "finals.csv",
        ),
        ("sample problem.toml -n 5 --seed 2 --method sobol", "$s.csv", "sample.csv"),
        (
            "sweep cell.toml --vary p.thickness=0.1:1:3:log --vary back.metal=Au,Ni "
            "--qe --voltages=-0.1:0.5:0.2",
            "w.csv",
            "sweep.csv",
        ),
        ("simulate cell.toml --designs designs.csv", "d.csv", "designs.csv"),
        ("fit cell.toml --curve jv.csv@0.9 --vary series_resistance=0:5", "f", "curves.csv"),
    ],
)
def test_the_repeat_command_gives_the_same_results(pvopt, without_figures, command, out, result):
    pv.save_device(diode(), "cell.toml")
    Path("problem.toml").write_text(
        'device = "cell.toml"\n[vary]\n"p.thickness" = {min=0.1, max=1}'
    )
    Path("designs.csv").write_text("p.thickness\n0.4\n0.5\n")
    pvopt("simulate", "cell.toml", "--jv", "--voltages", "0:0.8:0.1", "--out", "jv.csv")
    pvopt(*command.split(), "--simulator", "scaps", "--set", "n.thickness=0.05", "--out", out)
    for source in ("cell.toml", "problem.toml", "designs.csv", "jv.csv"):
        Path(source).unlink()
    program, *arguments = shlex.split(part(page_of(out), "repeat"))
    pvopt(*arguments)
    first = pv.read_table(Path(out, result) if Path(out).is_dir() else out).to_pandas()
    again = pv.read_table(next(Path("runs").glob(f"*/{result}"))).to_pandas()
    numbers = first.select_dtypes("number").columns
    assert program == "pvopt" and len(numbers) > 1
    np.testing.assert_allclose(again[numbers], first[numbers], rtol=1e-12)


def test_a_study_made_with_python_objects_gets_no_command(without_figures):
    page = page_of(pv.optimize(bowl_problem(), simulator=Bowl(), optimizer="random", budget=9))
    assert 'id="repeat"' not in page and "only Python" in page
    assert "a paraboloid, for tests" in part(page, "methods")


@pytest.mark.parametrize("names", [("<script>", "=1+1"), ("Layer", r"50%_\input{x}")])
def test_names_stay_text(renamed, without_figures, names):
    page = page_of(renamed(*names), "cell.html")
    assert "<script" not in page and all(html.escape(name) in page for name in names)
    rows = parameters("cell_parameters.csv")
    assert [cell.removeprefix("'") for cell in rows[0]] == ["Layer", *names]
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert r"\input" not in Path("cell_parameters.tex").read_text(encoding="utf-8")


@given(st.text("\\{}$&#^_%~<>[\n aα⁻³₂"))
def test_latex_holds_only_our_own_commands(name):
    ours = r"\\text(backslash|asciitilde|asciicircum|less|greater)\{\}|\\[{}$&#_%]|\{\[\}"
    rest = re.sub(rf"{ours}|\$(\\alpha|[_^]\{{[-\d]+\}})\$", "", escaped(name))
    assert set(rest) <= set(" a")


@given(st.floats(-1e30, 1e30).filter(lambda it: it == 0 or abs(it) > 1e-30))
def test_a_printed_number_reads_back(value):
    plain = {raised: digit for digit, raised in wording.SUPERSCRIPTS.items()} | {ord("−"): "-"}
    text = re.sub("(×|^)10(?=[⁻⁰¹²³⁴-⁹])", lambda it: "e" if it[1] else "1e", wording.number(value))
    assert float(text.translate(plain)) == pytest.approx(value, rel=5.1e-4, abs=0)


def test_only_chemical_formulas_are_subscripted():
    kept = "P3HT PTB7 PM6 Y6 layer2 CdTe1 N2200 CuIn0.7Ga0.3Se2 ETL2"
    assert wording.formula(f"Cs2TiBr6/MAPbI3 {kept}") == f"Cs₂TiBr₆/MAPbI₃ {kept}"


def test_graded_values_are_tabulated_as_graded(without_figures):
    data = diode().model_dump(mode="json")
    data["layers"][1] |= {
        "band_gap": {"a": 1.0, "b": 1.7},
        "composition": {"front": 0.2, "back": 0.5},
    }
    report(pv.Device.parse(data), "cell.html")
    rows = parameters("cell_parameters.csv")
    assert ["Band gap (eV)", "1.4", "1 (y = 0) to 1.7 (y = 1)"] in rows
    assert ["Composition y", "0", "0.2 (front) to 0.5 (back)"] in rows


def test_an_edited_file_is_not_overwritten_unasked(without_figures):
    report(diode(), "cell.html")
    Path("cell_parameters.tex").write_text("my edits")
    with pytest.raises(pv.PvoptError, match="--overwrite"):
        report(diode(), "cell.html")
    assert Path("cell_parameters.tex").read_text() == "my edits"


def test_an_unfinished_run_says_so(without_figures):
    run = pv.optimize(bowl_problem(), simulator=Bowl(), optimizer="random", budget=20)
    (run.folder / "result.json").unlink()
    assert "unfinished" in page_of(run.folder)


def test_a_huge_run_gives_a_small_page():
    run = pv.optimize(
        bowl_problem(), simulator=Bowl(), optimizer="random", budget=100_000, save=False
    )
    page = page_of(run, "huge.html")
    assert len(page) < 1.5e6 and "a random 3,000 of 100,000" in page
    assert f"{run.failed:,} of 100,000 designs gave no figures" in page


def test_a_fit_s_report_sets_measured_beside_fitted_figures():
    cell = pv.load_device(diode(), {"series_resistance": 2})
    curve = pv.jv_curve(cell)
    measured = pv.Measurement("lab", curve.voltage.values, curve.current.values)
    fit = pv.fit(diode(), measured, {"series_resistance": "0:5"}, out="fit")
    page = Path(report(fit)).read_text("utf-8")
    listing = page[page.index("Curve 1: lab") :]
    for side in ("Measured", "Fitted"):
        assert (
            f"{pv.simulate(cell).jsc:.2f}" in listing[listing.index(side) :].partition("</tr>")[0]
        )


def test_a_stand_ins_assumptions_are_not_given_as_the_studys(without_figures):
    pv.optimize(bowl_problem(), simulator=Bowl(), budget=5, out="toy")
    pv.optimize(bowl_problem(), budget=5, out="solver")
    assert "lifetimes" in page_of("solver") and "lifetimes" not in page_of("toy")
