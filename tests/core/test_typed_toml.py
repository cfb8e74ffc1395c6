"""TOML as people paste and type it."""

from pathlib import Path

import pytest

import pvopt_core as pv
from pvopt_core.files.text import read_toml


def parsed(text):
    Path("file.toml").write_text(text, "utf-8")
    return read_toml("file.toml")


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u2009", "\u200b"])
def test_a_pasted_space_is_a_space_except_in_text(space):
    text = f'{space}a{space}={space}[1,{space}2]{space}\nname = "x{space}y"\n'
    assert parsed(text) == {"a": [1, 2], "name": f"x{space}y"}


@pytest.mark.parametrize(
    "path", [r"C:\Users\me\cell.def", r"data\new\table.csv", r"\\server\share\x.def", r"..\b.toml"]
)
def test_a_windows_path_keeps_its_backslashes(path):
    doubled = path.replace("\\", "\\\\")
    text = f'a = "{path}"\nb = {{ file = \'{path}\' }}\nc = ["{doubled}"]'
    assert parsed(text) == {"a": path, "b": {"file": path}, "c": [path]}


def test_a_code_fence_is_dropped():
    assert parsed("```toml\na = 1\n```\n") == {"a": 1}


def test_escapes_in_prose_still_work():
    assert parsed(r'name = "a\tb \u00b5 \"c\""') == {"name": 'a\tb µ "c"'}


@pytest.mark.parametrize(
    ("line", "hint"),
    [("a = “x”", "straight quotes"), ("a = 0,5", "decimal point"), ("a = 500 nm", "in quotes")],
)
def test_a_common_slip_gets_its_remedy(line, hint):
    with pytest.raises(pv.PvoptError, match=f"line 1.*{hint}"):
        parsed(line)
