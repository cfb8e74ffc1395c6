from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pvopt_core as pv
from pvopt_core.testing import Bowl, bowl_problem, diode


def sample(n=None, **settings):
    return pv.sample(bowl_problem(), n, simulator=Bowl(), **settings)


def test_a_latin_hypercube_has_one_design_in_each_stratum():
    table = sample(200, seed=4)
    for name, span in bowl_problem().vary.items():
        strata = np.floor((table[name] - span.min) / (span.max - span.min) * 200)
        assert sorted(strata) == list(range(200))


@pytest.mark.parametrize(
    ("method", "rows"),
    [("factorial", 16), ("plackett-burman", 8), ("box-behnken", 25), ("central-composite", 25)],
)
def test_classical_designs_are_orthogonal_and_span_the_ranges(method, rows):
    designs = sample(method=method).iloc[:, :4]
    assert len(designs) == rows
    np.testing.assert_allclose(designs.corr(), np.eye(4), atol=1e-12)
    assert designs["n.band_gap"].agg(["min", "max"]).tolist() == [1, 2]


@pytest.mark.parametrize(("method", "out"), [("lhs", "table.csv"), ("sobol", "table.parquet")])
def test_a_stopped_sample_resumes_to_the_same_table(method, out, tmp_path):
    def stop(done, total):
        if done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sample(300, method=method, out=out, progress=stop)
    with pytest.raises(pv.PvoptError, match="not finished"):
        sample(300, method=method, out=out)
    with pytest.raises(pv.PvoptError, match="began with seed"):
        sample(300, method=method, out=out, resume=True, seed=1)
    steps = []
    table = sample(
        300, method=method, out=out, resume=True, jobs=2, progress=lambda *it: steps.append(it)
    )
    assert steps[0][0] > 120 and table.failed > 0
    pd.testing.assert_frame_equal(table.to_pandas(), sample(300, method=method), check_exact=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == [out, f"{out}.json"]
    assert sample(300, method=method, out=out, resume=True) == table
    with pytest.raises(pv.PvoptError, match="already exists"):
        sample(300, method=method, out=out)


def test_a_sweep_covers_its_grid():
    vary = {
        "n.thickness": "100nm:0.3um:3",
        "p.defect_density": "1e14:1e16:3:log",
        "n.band_gap": "1,2",
    }
    table = pv.sweep(diode(), vary, simulator=Bowl())
    assert len(table.drop_duplicates(list(vary))) == 18
    assert set(table["n.thickness"]) == {0.1, 0.2, 0.3}
    assert set(table["p.defect_density"]) == {1e14, 1e15, 1e16}


def test_a_sweep_keeps_curves_that_agree_with_its_figures():
    vary = {"p.band_gap": [1.1, 1.4], "back.metal": "Au,Ni"}
    figures, jv, qe = pv.sweep(diode(), vary, jv=True, qe=True)
    for number, row in enumerate(figures.itertuples(), 1):
        curve = jv[jv.design == number]
        assert curve.current.iloc[0] == pytest.approx(row.jsc, rel=1e-3)
        assert curve.current.iloc[-1] < 0 < curve.current.iloc[-2]
    assert qe.wavelength.max() > 1240 / 1.1


def test_a_designs_table_matches_single_simulations():
    Path("designs.csv").write_text(
        "case;P.thickness;back.work_function;n.material;PCE\n"
        "a;500nm;;;1\nb;;5,3;CdS;2\nc;-1;;;3\nd;;;;4\n"
    )
    table = pv.simulate_designs(diode(), "designs.csv")
    changes = [{"p.thickness": 0.5}, {"back.work_function": 5.3, "n.material": "CdS"}, {}]
    expected = [pv.simulate(diode(), it).pce for it in changes]
    np.testing.assert_allclose(table.pce[[0, 1, 3]], expected, rtol=1e-6)
    assert np.isnan(table.pce[2]) and "must be positive" in table.error[2]
    assert table.case.tolist() == list("abcd") and table.given_PCE.tolist() == list("1234")


@pytest.mark.parametrize(
    "column",
    ["p.thicknes", "q.thickness", "thickness", "p_thickness", "temprature"],
)
def test_a_column_that_looks_like_a_path_is_refused(column):
    with pytest.raises(pv.PvoptError, match="no parameter"):
        pv.simulate_designs(diode(), {"n.thickness": [0.1], column: [1]}, simulator=Bowl())


@pytest.mark.parametrize("column", ["case", "Sample No.", "scaps_voc", "run 1.2", "notes"])
def test_other_columns_pass_through(column):
    table = pv.simulate_designs(diode(), {"n.thickness": [0.1], column: ["x"]}, simulator=Bowl())
    assert table[column].tolist() == ["x"]


def test_a_first_row_that_changes_no_number_is_still_a_design():
    for first in ("A,,", "W,,", "base,CdS,-"):
        Path("designs.csv").write_text(f"case,n.material,p.thickness\n{first}\nB,,0.4\n")
        assert len(pv.simulate_designs(diode(), "designs.csv", simulator=Bowl())) == 2


def test_a_set_value_survives_a_change_of_material(pvopt):
    fixed = {"ZnO.donor_density": 1e12}
    expected = pv.simulate(changes=fixed | {"ZnO.material": "TiO2"}).pce
    swept = pvopt(
        "sweep", "--set", "ZnO.donor_density=1e12", "--vary", "ZnO.material=TiO2", "--json"
    )
    problem = {"device": "cs2tibr6-rbgei3", "set": fixed}
    run = pv.optimize(problem | {"vary": {"ZnO.material": {"choices": ["TiO2"]}}}, budget=1)
    assert [swept["best"]["pce"], run.best.pce] == pytest.approx([expected] * 2)


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"light.side": "back,rear"}, "'rear'"),
        ({"back.metal": "Au,Ni", "BACK.metal": "Al"}, "cannot both be given"),
        ({"back.metal": "Au", "back.work_function": "5"}, "cannot both be given"),
        ({"p.defect1.levels": "0,3"}, "levels is 0"),
    ],
)
def test_a_bad_sweep_leaves_nothing(vary, message, tmp_path):
    with pytest.raises(pv.PvoptError, match=message):
        pv.sweep(diode(), vary, simulator=Bowl(), out="sweep.csv")
    assert not list(tmp_path.iterdir())


def test_a_flat_band_contact_sweeps_beside_metals():
    swept = pv.sweep(vary={"back.metal": "flatband,Al"})
    assert swept.pce[0] == pytest.approx(pv.simulate(changes={"back.work_function": None}).pce)


def test_replacing_a_table_takes_its_record_and_curves_along(tmp_path):
    pv.sweep(diode(), {"p.thickness": [1]}, jv=True, out="table.csv")
    pv.write_table("table.csv", {"a": [1]}, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_results_survive_a_second_round_trip():
    table = {"n.thickness": [0.1], "pce": [1.0], "given_pce": [2.0]}
    result = pv.simulate_designs(diode(), table, simulator=Bowl())
    assert (result.given_given_pce[0], result.given_pce[0]) == (1, 2)
