from pathlib import Path

import pytest

import pvopt_core as pv


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("model A, value of parameter 1", "model A, value of paramter 1", "misspelt"),
        ("model A, value of parameter 2 :", "model A, tail : 0.05\n> ", "misspelt"),
        ("[m^2]", "[cm^2]", "in SI"),
        ("e+00 [eV]", "e+03 [meV]", "in SI"),
        ("[m/s]", "cm/s", "in SI"),
        ("e+02 K", "e+01 C", "must be in K"),
    ],
)
def test_a_line_that_would_be_misread_is_refused(old, new, message):
    pv.save_device("mapbi3", "cell.scaps")
    text = pv.read_text("cell.scaps")
    assert old in text
    Path("cell.scaps").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(pv.PvoptError, match=message):
        pv.load_device("cell.scaps")
