"""Tables that are written as Excel workbooks."""

import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape

import pvopt_core as pv
from pvopt_core.files import xlsx_export
from pvopt_core.testing import Bowl, bowl_problem, diode


def cells(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


@given(
    st.sampled_from(["=1+1", "#N/A", "@a", "+1", "007", "_x0041_", "a\x07"])
    | st.text("a=<&_ \n", min_size=1)
)
def test_text_stays_text(text):
    pv.write_table("a.xlsx", {text: [text]}, overwrite=True)
    assert [(it.data_type, unescape(it.value)) for (it,) in cells("a.xlsx")] == [("s", text)] * 2


def test_numbers_and_empty_cells():
    table = {"x": [1.5e-17, np.nan, np.inf], "n": [1, None, 3], "ok": [True, False, True]}
    pv.write_table("a.xlsx", table)
    assert [[it.value for it in row] for row in cells("a.xlsx")[1:]] == [
        [1.5e-17, 1, True],
        [None, None, False],
        ["inf", 3, True],
    ]


def test_a_sample_holds_what_it_does_in_memory():
    written = pv.sample(bowl_problem(), 300, simulator=Bowl(), out="a.xlsx")
    expected = pv.sample(bowl_problem(), 300, simulator=Bowl())
    pd.testing.assert_frame_equal(written.to_pandas(), expected, rtol=1e-15)
    assert pv.read_record("a.xlsx")["n"] == 300


def test_commands_write_workbooks(pvopt):
    pvopt("simulate", "cdte", "--jv", "--out", "jv.xlsx")
    pvopt("sweep", "cdte", "--vary", "CdTe.thickness=1,2", "--jv", "--out", "sweep.xlsx")
    pvopt("convert", "sweep_jv.xlsx", "again.xlsx")
    assert cells("jv.xlsx")[1][1].value == pytest.approx(pv.simulate("cdte").jsc, rel=1e-3)
    assert len(cells("again.xlsx")) == len(cells("sweep_jv.xlsx")) > 20


def never(done, total):
    raise AssertionError("the work has begun")


@pytest.mark.parametrize(
    "write",
    [
        lambda: pv.write_table("a.xlsx", {"x": np.zeros(2**20)}),
        lambda: pv.sample(bowl_problem(), 2**20, simulator=Bowl(), out="a.xlsx", progress=never),
        lambda: pv.sweep(
            diode(),
            {"p.thickness": "1:2:11000"},
            voltages=np.arange(100) / 100,
            out="a.xlsx",
            progress=never,
        ),
    ],
)
def test_more_rows_than_a_sheet_has_are_refused_at_once(write):
    with pytest.raises(pv.PvoptError, match=r"a(_jv)?\.xlsx: .* holds 1,048,575"):
        write()
    assert not list(Path().iterdir())


def test_curves_of_unknown_length_are_refused_with_the_first_piece(monkeypatch):
    monkeypatch.setattr(xlsx_export, "MAX_ROWS", 50)
    with pytest.raises(pv.PvoptError, match=r"a_jv\.xlsx: would have"):
        pv.sweep(diode(), {"p.thickness": "1:2:20"}, jv=True, out="a.xlsx", progress=never)
    assert not list(Path().iterdir())


def test_text_is_not_cut_short():
    with pytest.raises(pv.PvoptError, match='"notes" is longer'):
        pv.write_table("a.xlsx", {"notes": ["x" * 40_000]})


def test_memory_does_not_grow_with_the_rows():
    def peak(pieces):
        frames = (
            pl.DataFrame({"x": np.arange(200.0), "text": [f"{piece} {it}" for it in range(200)]})
            for piece in range(pieces)
        )
        with Path("a.xlsx").open("wb") as file:
            tracemalloc.start()
            xlsx_export.write_workbook(frames, file)
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return most

    assert peak(3) * 1.5 > peak(30)
