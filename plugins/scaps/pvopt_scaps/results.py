"""Read what SCAPS computed: `.iv`, `.qe` and `.eb` files, with one calculation or thousands."""

import logging
import math
import re
from collections import Counter
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np

import pvopt_core as pv
from pvopt_scaps.syntax import NUMBER

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 1024 * 2**20
VOLTAGE, CURRENT = "voltage (V)", "current (mA/cm2)"

_QE_NAMES = {"lambda(nm)": "wavelength (nm)", "QE(%)": "qe (%)"}
_TITLE = re.compile(r"\nSCAPS [^\n]*\nSimulation of ")
_START = re.compile(r"\n(?:Single shot|Batch) simulation\b")
_HEADER = r"\n *((?:{})\t[^\n]*)\n"
_MAIN_TABLE = re.compile(_HEADER.format(r"v\(V\)|lambda\(nm\)|i"))
_INTERFACE_TABLE = re.compile(_HEADER.format("IF"))
_TABLE_END = re.compile(r"\n *[A-Za-z]")
_NOT_A_NUMBER = re.compile(r"|.*(nan|inf|ind).*", re.IGNORECASE)


@dataclass(frozen=True)
class Calculation:
    """One block of a result file."""

    text: str
    place: str
    """The file and the block's number, for messages."""

    @property
    def definition(self) -> str:
        """The name of the definition file that SCAPS had loaded, without its folder."""
        found = re.search(r"\nproblem definition file *:\s*([^\n]*)", self.text)
        return PureWindowsPath(found[1].strip()).name if found else ""

    @property
    def temperature(self) -> float:
        """[K]"""
        return self._number("Temperature")

    @property
    def incident_power(self) -> float:
        """[mW/cm²]; NaN in the dark and under a given G(x)."""
        return self._number("Incident power on solar cell structure")

    @property
    def powers(self) -> list[float]:
        """The header's two incident powers [mW/cm²]. A contact's filter can make them differ."""
        filtered = self._number("Power from spectrum") * self._number("Transmission of ND filter:")
        return [power for power in (self.incident_power, filtered) if power > 0]

    @property
    def is_lit(self) -> bool:
        """Whether there was light or a given G(x)."""
        return "Calculation under illumination" in self.text

    @cached_property
    def parameters(self) -> dict[str, float | str]:
        """What a batch varied, under SCAPS's own labels, such as `CdTe (L2)>>thickness[µm]`."""
        listed: dict[str, float | str] = {}
        for line in self.text.partition("**Batch parameters**")[2].split("\n")[1:]:
            if ":" not in line:
                break
            label, _, typed = line.partition(":\t") if ":\t" in line else line.rpartition(":")
            label, typed = " ".join(label.split()), typed.strip()
            value = _float(typed) if NUMBER.fullmatch(typed) else PureWindowsPath(typed).name
            listed[label if listed.get(label, value) == value else f"{label} (again)"] = value
        return listed

    @property
    def headers(self) -> list[str]:
        """Those of `table`."""
        return self._table(_MAIN_TABLE)[0]

    @property
    def table(self) -> "pd.DataFrame":
        """The J-V, QE or bulk table, with SCAPS's own headers and signs."""
        return _frame(self.columns())

    @property
    def interfaces(self) -> "pd.DataFrame":
        """The interface table of a band diagram."""
        return _frame(self._columns(_INTERFACE_TABLE))

    @property
    def curve(self) -> "pd.DataFrame":
        """The J-V curve in pvopt's convention: forward bias and photocurrent are positive."""
        return _frame(self.curve_columns())

    @property
    def figures(self) -> pv.Figures | None:
        """What SCAPS deduced; None if `error` gives a reason not to trust it."""
        return None if self.error else self._deduced

    @cached_property
    def error(self) -> str:
        """Why this calculation has no trustworthy figures; empty if it has."""
        rows = self._table(_MAIN_TABLE)[1]
        if not rows:
            return "SCAPS wrote no curve"
        if not self.is_lit:
            return "the curve is a dark one"
        if "extrapolated" in self.text.partition("solar cell parameters")[2].lower():
            return "SCAPS's sweep missed open or short circuit, so its figures are extrapolated"
        pce, voc, jsc, ff = astuple(self._deduced)
        if not math.isfinite(pce + voc + jsc + ff):
            return "SCAPS deduced no figures from the curve"
        if not (voc > 0 and jsc > 0 and 0 < ff <= 100):
            return f"SCAPS's figures are impossible (Voc {voc:g} V, Jsc {jsc:g}, FF {ff:g} %)"
        swept = (abs(self._cells(row.split("\t")[:1], 1)[0]) for row in (rows[0], rows[-1]))
        if voc > max(swept) + 1e-6:
            return f"SCAPS's Voc of {voc:g} V lies beyond its sweep"
        products = [voc * jsc * ff / power for power in self.powers]
        if products and not any(
            math.isclose(pce, product, rel_tol=5e-3, abs_tol=2e-4) for product in products
        ):
            return f"SCAPS's efficiency of {pce:g} % is not Voc × Jsc × FF ({products[0]:.4g} %)"
        return ""

    def columns(self) -> pv.Columns:
        """`table`, as arrays."""
        return self._columns(_MAIN_TABLE)

    def curve_columns(self) -> pv.Columns:
        """`curve`, as arrays."""
        columns = self.columns()
        if not {"v(V)", "jtot(mA/cm2)"} <= columns.keys():
            raise pv.PvoptError(f"{self.place}: holds no J-V curve.")
        voltage, current, *rest = columns.values()
        # After a convergence failure, SCAPS can fill the remaining rows with blanks or zeros.
        solved = np.isfinite(current) & (np.any([current, *rest], axis=0) | (voltage == 0))
        voltage, current = voltage[solved], current[solved]
        if not re.search(r"generated by the cell: *= *\+", self.text):
            current = -current
        if self.is_lit and len(voltage) and current[np.argmin(abs(voltage))] < 0:
            voltage, current = -voltage, -current  # V was applied to the n side
        order = np.argsort(voltage, kind="stable")
        return {VOLTAGE: voltage[order] + 0.0, CURRENT: current[order] + 0.0}

    @cached_property
    def _deduced(self) -> pv.Figures:
        pce, voc, jsc, ff = (self._number(f"{name} =") for name in ("eta", "Voc", "Jsc", "FF"))
        if voc < 0:  # V was applied to the n side
            voc, jsc = -voc, abs(jsc)
        if "collection efficiency" in self.text:  # a given G(x) counts as 100 mW/cm² per sun
            pce = voc * jsc * ff / (self._number("Transmission of attenuation filter:") or math.nan)
        return pv.Figures(pce, voc, jsc, ff)

    def _number(self, label: str) -> float:
        found = re.search(rf"\n{re.escape(label)}[ \t]+({NUMBER.pattern})\s", self.text)
        return _float(found[1]) if found else math.nan

    def _table(self, header: re.Pattern[str]) -> tuple[list[str], list[str]]:
        found = header.search(self.text)
        if not found:
            return [], []
        end = _TABLE_END.search(self.text, found.end() - 1)
        rows = self.text[found.end() : end.start() if end else None].split("\n")
        return [name.strip() for name in found[1].strip().split("\t")], list(
            filter(str.strip, rows)
        )

    def _columns(self, header: re.Pattern[str]) -> pv.Columns:
        names, rows = self._table(header)
        words = [row.split("\t") for row in rows]
        # A spreadsheet drops the blanks that follow a convergence failure.
        # A single short row means that the file was truncated.
        if sum(len(row) == 1 for row in words) > 1:
            words = [row + [""] * len(names) if len(row) == 1 else row for row in words]
        cells = np.array([self._cells(row, len(names)) for row in words])
        return dict(zip(names, cells.T, strict=False))

    def _cells(self, words: list[str], count: int) -> list[float]:
        try:
            cells = [_float(word) for word in words[:count]]
        except ValueError:
            cells = []
        if len(cells) != count:
            row = " ".join(" ".join(words).split())[:60]
            raise pv.PvoptError(f'{self.place}: the row "{row}" is damaged or cut short.')
        return cells


def _float(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        if _NOT_A_NUMBER.fullmatch(word.strip()):
            return math.nan
        raise


def _frame(columns: pv.Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(columns)


def calculations_in(text: str, name: str) -> list[Calculation]:
    """The calculations in a result's text, with tabs between cells; none if it is not SCAPS's."""
    # A spreadsheet quotes the cells that hold commas.
    before, *blocks = _START.split(f"\n{text}\n".replace('"', ""))
    if not blocks and _TITLE.search(before):
        raise pv.PvoptError(f"{name}: holds no SCAPS calculation.")
    return [Calculation(block, f"{name}: calculation {n}") for n, block in enumerate(blocks, 1)]


def read_calculations(path: str | Path) -> list[Calculation]:
    """Every calculation in an `.iv`, `.qe` or `.eb` file, with its parameters and curves."""
    if calculations := calculations_in(pv.read_text(path, MAX_BYTES), str(path)):
        return calculations
    raise pv.PvoptError(f"{path}: holds no SCAPS calculation.")


def read_result(path: Path) -> pv.Table | None:
    """The table of a result file. None if SCAPS did not write it: instruments use `.iv` too."""
    return result_table(pv.read_text(path, MAX_BYTES), str(path))


def result_table(text: str, name: str) -> pv.Table | None:
    """The table of a result's text, with tabs between cells; None if it is not SCAPS's.

    One J-V calculation gives its curve, and several give a row of parameters and figures each.
    Quantum efficiencies and band diagrams follow one another.
    """
    calculations = calculations_in(text, name)
    if not calculations or "\t" not in calculations[0].text:
        return None
    headers = next(filter(None, (calculation.headers for calculation in calculations)), [])
    for needed in ("QE(%)", "Ec(eV)"):
        if needed in headers:
            return pv.Table.of(_stacked(calculations, needed), name)
    if len(calculations) == 1:
        return pv.Table.of(calculations[0].curve_columns(), name)
    figures = {
        figure: [getattr(calculation.figures, figure, math.nan) for calculation in calculations]
        for figure in pv.FIGURES
    }
    errors = [calculation.error for calculation in calculations]
    if failures := Counter(filter(None, errors)):
        reason, count = failures.most_common(1)[0]
        logging.getLogger("pvopt").warning(
            "%s: %d of its %d calculations have no figures. In %d of them, %s.",
            *(name, failures.total(), len(errors), count, reason),
        )
    return pv.Table.of(_what_varies(calculations) | figures | {"error": errors}, name)


def _what_varies(calculations: list[Calculation]) -> dict[str, Any]:
    labels = dict.fromkeys(
        label for calculation in calculations for label in calculation.parameters
    )
    columns = {
        label: [calculation.parameters.get(label, math.nan) for calculation in calculations]
        for label in labels
    }
    listed = " ".join(labels).lower()
    for title, name, batch_label in (
        ("temperature", "temperature", r"temperature|\[k\]"),
        ("incident power (mW/cm2)", "incident_power", "illumination"),
    ):
        values = [getattr(calculation, name) for calculation in calculations]
        if len(set(filter(math.isfinite, values))) > 1 and not re.search(batch_label, listed):
            columns[title] = values
    return columns


def _stacked(calculations: list[Calculation], needed: str) -> dict[str, Any]:
    tables = [calculation.columns() for calculation in calculations]
    filled = [table for table in tables if needed in table]
    if not filled:
        raise pv.PvoptError(f'{calculations[0].place}: has no rows under "{needed}".')
    columns: dict[str, Any] = {}
    if len(tables) > 1:
        lengths = [len(table.get(needed, ())) for table in tables]
        each = {"calculation": range(1, len(tables) + 1), **_what_varies(calculations)}
        columns = {name: np.repeat(values, lengths) for name, values in each.items()}
    for name in filled[0]:
        if all(name in table for table in filled):
            columns[_QE_NAMES.get(name, name)] = np.concatenate([table[name] for table in filled])
    return columns
