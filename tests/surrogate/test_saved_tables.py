"""Training tables as researchers save them."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pvopt_core as pv
from pvopt_surrogate import predict, train


@pytest.fixture
def clean():
    rng = np.random.default_rng(0)
    d, shunt = rng.integers(500, 3000, 60), rng.integers(1000, 9000, 60)
    voc, jsc, ff = 0.8 + d / 5e4, 20 + d / 1e3 + rng.normal(0, 0.02, 60), 70 + shunt / 1e3
    figures = {"PCE": voc * jsc * ff / 100, "Voc": voc, "Jsc": jsc, "FF": ff}
    return pd.DataFrame({"d": d, "Rsh": shunt} | figures)


def quick(table, **settings):
    return train(table, "quadratic", save=False, **settings)


def spans(model):
    return [(it.min, it.max) for it in model.card.inputs]


@pytest.mark.parametrize("column", ["PCE", "FF"])
def test_the_percent_format_of_a_workbook_gives_percentages(clean, column):
    clean.assign(**{column: clean[column] / 100}).to_excel("book.xlsx", index=False)
    book = openpyxl.load_workbook("book.xlsx")
    for cell in list(book.active.columns)[list(clean).index(column)][1:]:
        cell.number_format = "0.00%"
    book.save("book.xlsx")
    assert predict(quick("book.xlsx"), clean[:3])[column].values == pytest.approx(
        clean[column][:3], abs=0.1
    )


@pytest.mark.parametrize(
    ("column", "typed"),
    [
        ("d", lambda it: f"{it} nm"),
        ("d", lambda it: f"{it}nm"),
        ("Rsh", lambda it: f"{it:,}".replace(",", " ")),
        ("Rsh", lambda it: f"{it:,}".replace(",", "\u202f")),
        ("Rsh", lambda it: f"{it / 1e3}×10³"),
        ("PCE", lambda it: f"{it}%" if it > 14 else it),
        ("Voc", lambda it: f"{1e3 * it} mV"),
    ],
    ids=range(7),
)
def test_typed_numbers_are_numbers(clean, column, typed):
    clean.assign(**{column: clean[column].map(typed)}).to_csv("table.csv", index=False)
    model, reference = quick("table.csv"), quick(clean)
    assert spans(model) == spans(reference)
    np.testing.assert_allclose(model.rows.test_results, reference.rows.test_results)


@pytest.mark.parametrize("form", ["{} ± 5", "~{}", "{}D+00"])
def test_what_is_nearly_a_number_is_no_category(clean, form):
    with pytest.raises(pv.PvoptError, match=r'row 1, column "Rsh": .* is not a number'):
        quick(clean.assign(Rsh=clean.Rsh.map(form.format)))


def test_designs_to_predict_may_have_another_unit(clean):
    model = quick(clean.rename(columns={"d": "d (nm)"}))
    expected = predict(model, {"d (nm)": [1500], "Rsh": [2000]}).PCE[0]
    assert predict(model, {"d (µm)": [1.5], "Rsh": [2000]}).PCE[0] == pytest.approx(expected)
    assert predict(model, changes={"d": "1.5um", "Rsh": 2000}).PCE[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Pout (mW/cm2)", lambda it: it.PCE),
        ("score", lambda it: (it.PCE * 10).round(2)),
        ("best", lambda it: it.PCE.round(1)),
        ("merit", lambda it: it.Voc * it.Jsc),
        ("deficit", lambda it: 1.5 - it.Voc),
        ("rank", lambda it: it.PCE.rank()),
        ("incident_power", lambda it: 50 + it.d % 7),
    ],
)
def test_a_column_that_restates_a_result_is_no_input(clean, name, values):
    model = quick(clean.assign(**{name: values(clean)}))
    assert [it.name for it in model.card.inputs] == ["d", "Rsh"]


def test_an_input_that_alone_decides_a_result_stays(clean):
    suns = np.random.default_rng(1).uniform(0.1, 1, 60)
    model = quick(clean.assign(suns=suns, Jsc=22 * suns))
    assert [it.name for it in model.card.inputs] == ["d", "Rsh", "suns"]


@pytest.mark.parametrize("levels", [[0, 0.01, 0.1, 1], [0, 1e14, 1e15, 1e16], [0, 1, 10, 500]])
def test_a_range_shows_its_zeros(clean, command, levels):
    clean.assign(x=levels * 15).to_csv("table.csv", index=False)
    shown = command("surrogate train table.csv --model quadratic")
    assert f"0, and {levels[1]:g} to {levels[-1]:g}" in shown


def test_rows_with_a_warning_and_totals_do_not_train(clean, caplog):
    table = clean.assign(case=[f"c{it}" for it in range(60)], warning="")
    table.loc[:2, ["PCE", "warning"]] = 45.0, "beats detailed balance"
    table.loc[60] = [*clean.sum(), "Total", ""]
    table.to_csv("table.csv", index=False)
    model = quick("table.csv")
    assert model.card.rows["failed"] == 3 and "3 of 60 rows have a warning" in caplog.text
    assert spans(model) == spans(quick(clean[3:])) and model.scores.rmse["PCE"] < 0.1


@pytest.mark.parametrize(("name", "sign"), [("PCE", 1), ("Voc", 1), ("Jsc", -1)])
def test_no_figure_is_predicted_past_zero(name, sign):
    x = np.linspace(0, 1, 40)
    model = quick({"x": x, name: sign * (0.01 + np.maximum(x - 0.4, 0) ** 3)})
    assert (sign * model.surrogate.predict(x[:, None])).min() < 0
    assert (sign * predict(model, {"x": x})[name]).min() == 0
    assert (sign * model.evaluate(x[:, None])).min() == 0


def test_the_commands_take_a_sheet(clean, command):
    with pd.ExcelWriter("book.xlsx") as book:
        clean[:5].to_excel(book, sheet_name="First", index=False)
        clean.to_excel(book, sheet_name="All", index=False, startrow=2)
    command("surrogate train book.xlsx --model quadratic --sheet All --header-row 3 --out model")
    command("surrogate predict model book.xlsx --sheet 2 --out all.csv")
    assert len(pv.read_table("all.csv")) == 60
