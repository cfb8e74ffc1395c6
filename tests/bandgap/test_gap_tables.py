"""Tables of formulas and gaps as researchers save them."""

import pandas as pd
import pytest

import pvopt_bandgap as bandgap
import pvopt_core as pv


def test_gaps_are_converted_and_an_average_is_left_out(halides):
    table = pd.DataFrame({"Formula": halides.Formula, "Eg (meV)": 1e3 * halides["Eg (eV)"]})
    table.loc[len(table)] = ["Mean", 3000]
    assert bandgap.load_dataset(table).gaps == pytest.approx(bandgap.load_dataset(halides).gaps)


@pytest.mark.parametrize("header", ["gap (nm)", "gap (Ha)", "log gap"])
def test_a_gap_in_another_measure_is_refused(halides, header):
    with pytest.raises(pv.PvoptError, match="gap"):
        bandgap.load_dataset(halides.rename(columns={"Eg (eV)": header}))


def test_a_sheet_can_be_named(halides, run):
    with pd.ExcelWriter("book.xlsx") as book:
        halides[:2].to_excel(book, sheet_name="Few", index=False)
        halides.to_excel(book, sheet_name="All", index=False)
    assert len(bandgap.load_dataset("book.xlsx", sheet="All").gaps) == len(halides)
    assert len(run("predict", "--table", "book.xlsx", "--sheet", "All", "--json").json) == 48
