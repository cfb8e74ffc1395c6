"""Draw overview.png, the README's figure, from the run that the README describes."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

import pvopt_core as pv
from pvopt_core import plots
from pvopt_core.analysis import Case
from pvopt_report.figures import drawing, searches, style
from pvopt_report.variables import Variable

run = pv.optimize("cs2tibr6-rbgei3-15d", simulator="scaps", optimizer="gwo", save=False)
cells = {"Start": run.problem.device, "Best": run.best_device}
pce = run.columns()["pce"]

with style.house_style():
    figure = style.canvas("", 9.0, 2.7)
    bands, history, jv = figure.subplots(1, 3)

    profile = pv.analyze("profile", cells["Best"], simulator="scaps", bias="oc")
    chart = profile.analysis.charts(None)[0]
    drawing.draw_panel(bands, chart.panels([Case(profile.columns)])[0], inches=2.4)
    bands.legend(loc="upper left", ncols=2)

    searches.draw_history(history, run, Variable("PCE", "%", pce), np.isfinite(pce))
    history.legend(loc="lower right")

    figures = {"Start": run.outcome.start, "Best": run.best}
    looks = {"Start": plots.Style(plots.GREY, "dashed"), "Best": plots.Style()}
    curves = {name: pv.analyze("jv", cell, simulator="scaps") for name, cell in cells.items()}
    cases = [
        Case(it.columns, f"{name}: {figures[name].pce:.1f} %", looks[name])
        for name, it in curves.items()
    ]
    drawing.draw_panel(jv, curves["Best"].analysis.panels(cases)[0])
    jv.legend(loc="lower left")

# A palette makes the file several times smaller.
image = Image.open(io.BytesIO(style.rendered(figure, 200)[0])).convert("RGB")
image.quantize(128).save(Path(__file__).with_name("overview.png"), optimize=True)
