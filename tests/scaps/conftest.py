from pathlib import Path

import pytest

import pvopt_core as pv


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).with_name("samples")


@pytest.fixture
def told(monkeypatch):
    """The warnings that the user has been shown."""
    told = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, text, *args: told.append(text % args))
    return told


@pytest.fixture
def edited(samples):
    """Load the sample definition with pieces of its text replaced."""

    def load(*replacements, actions=None, general=None):
        text = (samples / "by_hand.def").read_text()
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new, 1)
        path = Path("cell.def" if actions is None else "cell.scaps")
        if actions is not None:
            blocks = {"problem definition file": text, "action list file": actions}
            blocks |= {"general SCAPS settings file": general} if general else {}
            text = "".join(f">> begin of {k}\n{v}\n>> end of {k}\n" for k, v in blocks.items())
        path.write_text(text, encoding="cp1252", newline="\r\n")
        return pv.load_device(path)

    return load
