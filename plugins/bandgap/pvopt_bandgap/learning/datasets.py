"""The two official data sets, and users' own tables of formulas and gaps."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pvopt_core as pv
from pvopt_bandgap import tables
from pvopt_bandgap.chemistry.formulas import composition, composition_groups

FEWEST_COMPOSITIONS = 20
MAX_ROWS = 200_000
MAX_GAP = 25.0  # eV: above that of any solid

_SITE_COLUMNS = ("a_1", "a_2", "b_1", "b_2")
_MISPRINT = "GaAs0.1P0.9G1128"

log = logging.getLogger("pvopt")


class Source(NamedTuple):
    """Where an official data set is published."""

    file_name: str
    url: str
    sha256: str
    kind: str


SOURCES = {
    # Pilania et al., Sci. Rep. 6, 19375 (2016)
    "double-perovskites": Source(
        "double_perovskites_gap.json.gz",
        "https://ndownloader.figshare.com/files/13309157",
        "746072db995ec46f44b67c3f55fccdc24a7ec6233be1b96cc52dab8db4bf0ba4",
        "GLLB-SC",
    ),
    # Zhuo et al., J. Phys. Chem. Lett. 9, 1668 (2018)
    "experimental": Source(
        "expt_gap.json.gz",
        "https://ndownloader.figshare.com/files/13464434",
        "2d0980e3533c1ba6ad6e392a88f08cfcf2d311d4b7fe6eb0b0c8e876211dfda3",
        "measured",
    ),
}


@dataclass(frozen=True)
class Dataset:
    """Formulas with their gaps [eV]."""

    name: str
    kind: str
    """How the gaps were found, such as `measured` or `GLLB-SC`."""
    formulas: np.ndarray
    gaps: pv.Floats
    groups: np.ndarray
    """A number that the rows of one composition share."""
    folds: np.ndarray | None = None


def load_dataset(
    source: Any = "double-perovskites",
    *,
    formula_column: str | None = None,
    gap_column: str | None = None,
    fold_column: str | None = None,
    kind: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> Dataset:
    """`double-perovskites`, `experimental`, or a file or DataFrame of formulas and gaps [eV].

    The official sets are read from the folder in `PVOPT_DATA`, or else downloaded once.
    `sheet` and `header_row` are as in `pv.read_table`.
    """
    if isinstance(source, Dataset):
        return source
    if isinstance(source, str) and (name := source.lower().replace("_", "-")) in SOURCES:
        table, kind = pv.Table.of(_official(name), name), kind or SOURCES[name].kind
    elif isinstance(source, str) and not Path(source).suffix and not Path(source).exists():
        raise pv.PvoptError(f'no data set "{source}". Give {", ".join(SOURCES)} or a table file.')
    else:
        table = pv.read_table(source, sheet=sheet, header_row=header_row).without_summaries()
    if len(table) > MAX_ROWS:
        raise pv.PvoptError(f"{table.name}: has more than the limit of {MAX_ROWS:,} rows.")
    formulas = _formulas(table, tables.formula_column(table, formula_column))
    column = tables.find_column(table, gap_column, ("gap", r"\be_?g(?![a-z])"), "--gap-column")
    gaps, groups = _gaps(table, column), composition_groups(formulas)
    if (count := len(set(groups))) < FEWEST_COMPOSITIONS:
        raise pv.PvoptError(
            f"{table.name}: has {count} compositions, but needs at least {FEWEST_COMPOSITIONS}."
        )
    if not np.ptp(gaps):
        raise pv.PvoptError(f'{table.name}: the column "{column}" is constant.')
    folds = table.text(fold_column) if fold_column else None
    name = Path(table.name).name
    return Dataset(name, kind or f"as in {name}", np.array(formulas, object), gaps, groups, folds)


def _formulas(table: pv.Table, column: str) -> list[str]:
    """The formulas, with their sites named if the columns a_1, a_2, b_1 and b_2 give them."""
    formulas = tables.read_formulas(table, column)[0]
    if not {name.lower() for name in table.columns}.issuperset(_SITE_COLUMNS):
        return formulas
    named = []
    for row, (a1, a2, b1, b2) in enumerate(zip(*map(table.text, _SITE_COLUMNS), strict=True)):
        anion = re.search(r"[A-Z][a-z]?[6₆]$", formulas[row])
        named.append(f"{a1}{a2}/{b1}{b2}/{anion[0] if anion else ''}")
        tables.check_formula(named[-1], table, column, row)
        if composition(named[-1]) != composition(formulas[row]):
            raise pv.PvoptError(f"{table.place(column, row)}: differs from its sites, {named[-1]}.")
    return named


def _gaps(table: pv.Table, column: str) -> pv.Floats:
    gaps = table.numbers(column, "eV")
    if re.search(r"(?<![a-z])(ha|hartree|ry|rydberg|k?j|kcal)\b", column, re.IGNORECASE):
        raise pv.PvoptError(f'{table.name}: the column "{column}" must be in eV.')
    if len(bad := np.flatnonzero(~((gaps >= 0) & (gaps <= MAX_GAP)))):
        row = bad[0]
        found = "is empty" if np.isnan(gaps[row]) else f"is {gaps[row]:g}"
        raise pv.PvoptError(
            f"{table.place(column, row)}: {found}, but must be 0 to {MAX_GAP:g} eV."
        )
    return gaps


def _official(name: str) -> pd.DataFrame:
    frame = pd.read_json(fetch(SOURCES[name]), orient="split", precise_float=True)
    if name != "experimental":
        return frame
    frame = frame[frame["formula"] != _MISPRINT]
    merged = frame.groupby(composition_groups(frame["formula"].tolist()))
    log.info("Left out the misprint %s, and took the median of repeated measurements.", _MISPRINT)
    return merged.agg({"formula": "first", "gap expt": "median"})


def fetch(source: Source) -> Path:
    """The checked file: in `PVOPT_DATA` if that is set, and else in the user's cache."""
    import pooch

    if folder := os.environ.get("PVOPT_DATA"):
        path = Path(folder, source.file_name)
        if not path.is_file():
            raise pv.PvoptError(f"{path}: no such file in PVOPT_DATA. It is at {source.url}")
        if pooch.file_hash(str(path)) != source.sha256:
            raise pv.PvoptError(f"{path}: its SHA-256 is not that of {source.url}")
        return path
    try:
        cache = pooch.os_cache("pvopt")
        return Path(pooch.retrieve(source.url, source.sha256, source.file_name, cache))
    except (OSError, ValueError) as error:
        cause = "its SHA-256 is wrong" if "SHA256" in str(error) else type(error).__name__
        raise pv.PvoptError(
            f"cannot download {source.url} ({cause}). Save it as {source.file_name} in a folder, "
            "and set PVOPT_DATA to that folder."
        ) from None
