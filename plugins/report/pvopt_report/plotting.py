"""`plot`: the figures of anything, by name."""

import base64
import io
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

import pvopt_core as pv
from pvopt_report.engines import Engines
from pvopt_report.figures.analyses import Drawings
from pvopt_report.figures.catalogue import catalogue
from pvopt_report.figures.style import FORMATS, PrintFigure, house_style, rendered
from pvopt_report.saving import write_files
from pvopt_report.subjects import Subject, open_subject

_SCREEN_DPI = 170
_LARGE_PNG = 400_000  # bytes

log = logging.getLogger("pvopt")


def as_data_url(figure: Figure) -> str:
    """A figure as a PNG that a page can hold."""
    (png,) = rendered(figure, _SCREEN_DPI)
    if len(png) > _LARGE_PNG:  # a scatter plot, which a palette makes several times smaller
        file = io.BytesIO()
        Image.open(io.BytesIO(png)).convert("RGB").quantize().save(file, "png")
        png = file.getvalue()
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


class Gallery(dict[str, Figure]):
    """matplotlib figures by name. A notebook shows them all. A figure's label is its caption."""

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self._subject = subject
        self.omitted: dict[str, str] = {}
        """Why a figure could not be drawn, by name."""

    def save(
        self,
        out: str | Path | None = None,
        formats: str | Sequence[str] = (),
        *,
        dpi: int = 600,
        overwrite: bool = False,
    ) -> list[Path]:
        """Write each figure as `png` (the default), `svg` or `pdf`, and return the files.

        `out` is a folder, by default `figures` in the study's. If it is a file name such as
        `cell.pdf`, one figure is written there, and several as `cell-jv.pdf` and so on.
        """
        formats = [formats] if isinstance(formats, str) else list(formats)
        typed = Path(out).suffix[1:].lower() if out else ""
        is_file = typed in (*FORMATS, "jpg", "jpeg", "tif", "tiff", "eps")
        formats = list(dict.fromkeys([typed] * is_file + formats)) or ["png"]
        if unknown := [file_format for file_format in formats if file_format not in FORMATS]:
            raise pv.PvoptError(f'figures are written as {", ".join(FORMATS)}, not "{unknown[0]}".')
        target = Path(out) if out else self._subject.beside("figures", "plot")
        if not is_file and target.is_file():
            raise pv.PvoptError(f"{target} is a file. Give a folder, or a name such as jv.pdf.")
        contents: dict[Path, bytes] = {}
        for name, figure in self.items():
            if not is_file:
                stem = target / name
            else:
                stem = target.with_name(target.stem + f"-{name}" * (len(self) > 1))
            files = [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]
            contents |= dict(zip(files, rendered(figure, dpi, formats), strict=True))
        write_files(contents, overwrite)
        return list(contents)

    def _repr_html_(self) -> str:
        return "".join(
            f'<img src="{as_data_url(figure)}" width="{figure.get_figwidth() * 120:.0f}" '
            f'alt="{name}">'
            for name, figure in self.items()
        )


def _from_plugins(path: Path | None, omitted: dict[str, str], taken: Drawings) -> Drawings:
    drawings: Drawings = {}
    for record in pv.plugins().records("figure") if path else ():
        try:
            figures = pv.load_target(record.target)(path)
        except Exception as error:  # a broken plugin must not stop the other figures
            omitted[record.name] = str(error) or type(error).__name__
            continue
        for given, figure in figures.items():
            name = re.sub(r"[^a-z0-9_]+", "-", given.lower()).strip("-")[:80] or "figure"
            while name in taken or name in drawings:
                name += "_"
            drawings[name] = PrintFigure.wrap_plain(figure)
    return drawings


def draw(subject: Subject, engines: Engines, only: Sequence[str] = ()) -> Gallery:
    """The subject's figures. One that cannot be computed is left out, with a warning."""
    gallery = Gallery(subject)
    with house_style():
        drawings = catalogue(subject, engines, only)
        drawings |= _from_plugins(subject.path, gallery.omitted, drawings)
        if not drawings:
            reasons = list(gallery.omitted.values()) or [
                f"{subject.path}: holds no study or model that an installed plugin can draw."
                if subject.content is None
                else f"{subject.name}: has nothing to draw. A table needs a pce, voc, jsc or ff "
                "column, or the columns that `pvopt simulate` writes."
            ]
            raise pv.PvoptError(reasons[0])
        if absent := [name for name in only if name not in drawings]:
            raise pv.PvoptError(
                f'no figure "{absent[0]}". {subject.name} has: {", ".join(drawings)}.'
            )
        for name in only or drawings:
            try:
                gallery[name] = drawings[name]()
            except pv.PvoptError as error:
                if only:
                    raise
                gallery.omitted[name] = str(error)
    for name, reason in gallery.omitted.items():
        log.warning("No %s figure: %s", name, reason)
    return gallery


def plot(
    thing: Any = None,
    *,
    only: str | Sequence[str] = (),
    outputs: str | Sequence[str] = (),
    simulator: Any = None,
) -> Gallery:
    """Draw a device, table, run, comparison or fit, given as an object or a path.

    A list of devices, or a dict of them by label, is overlaid. The result holds matplotlib figures
    by name, all of them or `only` some; `save` writes them. `outputs` are those of a study to
    show, such as `["pce", "vmp"]`. Curves come from `simulator`, by default the study's own.
    """
    subject = open_subject(pv.load_device() if thing is None else thing, outputs)
    names = [only] if isinstance(only, str) else only
    return draw(subject, Engines(subject.record, simulator), names)
