"""Stands in for the SCAPS program: obeys a script, and fails as `plan.json` tells it to.

A design is known by its first layer's thickness in nm. Unless the plan gives a file to replay,
its Jsc is a tenth of that number, so that a result shows whose it is.
"""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

PLAN = json.loads(Path("plan.json").read_text())
HEADER = """SCAPS 3.3.12 stand-in
Simulation of I-V curves
Single shot simulation #\t1

problem definition file :\tc:\\Scaps\\def\\{definition}

Calculation under illumination
Transmission of ND filter:\t{transmission}
Power from spectrum:\t{power}\tmW/cm2
Incident power on solar cell structure\t{incident}\tmW/cm2

Temperature\t{temperature}\tK

    v(V)\tjtot(mA/cm2)

"""
CURVE = """0.0\t{current}
1.0\t1.0

solar cell parameters deduced from calculated IV-curve:
Voc =\t{voc}\tVolt{remark}
Jsc =\t{jsc}\tmA/cm2
FF =\t{ff}\t%{remark}
eta =\t{pce}\t%
"""
CUT = "Convergence failure at V = 0.820000 Volt.\nI(V) calculation cut at V = 0.800000 Volt."
IGNORED = r"set (quitscript|errorhandling|script_display_mode)\.\w+|clear \w+|action (light|iv\..*)"


def trace(**event):
    with Path(PLAN["trace"]).open("a") as file:
        file.write(json.dumps(event) + "\n")


def log(message):
    with Path("SCAPSErrorLogFile.log").open("a") as file:
        file.write(PLAN.get("log") or f"SCAPS error message #1 written on\ttoday\n{message}\n\n")


def hang():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    loner = subprocess.Popen(child.args, start_new_session=True)
    trace(pids=[os.getpid(), child.pid, loner.pid])
    time.sleep(60)


def calculate(definition, spectrum, temperature, transmission, previous):
    text = Path("def", definition).read_text()
    for key, folder in (("absorptionfile.*", "absorption"), ("filterfile", "filter")):
        for name in re.findall(rf"^{key} : (.*)", text, re.MULTILINE):
            trace(**{folder: Path(folder, name).read_text()})
    nm = round(1e9 * float(re.search(r"^d : (\S+)", text, re.MULTILINE)[1]))
    fault = PLAN["faults"].get(str(nm)) or PLAN["faults"].get("all")
    if fault == "crash":
        os._exit(5)
    if fault == "hang":
        hang()
    if fault in ("extrapolated", "missing file"):
        log(CUT if fault == "extrapolated" else "Absorption file not found: a model is used")
    if fault == "stale":
        return previous or HEADER.replace("{definition}", "pvopt_earlier.def")
    if "replay" in PLAN:
        return PLAN["replay"]
    rows = [line.split() for line in Path("spectrum", spectrum).read_text().splitlines()]
    power = sum(float(row[1]) for row in rows if row[0] != ">") / 10
    transmission = 1 if fault == "ignores the filter" else transmission
    header = HEADER.format(
        definition=definition,
        transmission=transmission,
        power=power,
        incident=power * transmission,
        temperature=300 if fault == "ignores the temperature" else temperature,
    )
    voc, jsc, ff = PLAN.get("figures") or (0.9, nm / 10 * transmission, 80)
    pce = voc * jsc * ff / (power * transmission) + (fault == "wrong efficiency")
    remark = "\t(extrapolated)" if fault == "extrapolated" else ""
    curve = CURVE.format(current=-jsc, voc=voc, jsc=jsc, ff=ff, pce=pce, remark=remark)
    return header if fault == "header only" else header + curve


def main():
    script = Path("script", sys.argv[-1]).read_text().splitlines()
    trace(folder=str(Path.cwd()), script=script, prefix=os.environ.get("WINEPREFIX"))
    time.sleep(PLAN.get("delay", 0))
    state, result = {}, None
    for line in script:
        verb, noun, argument = [*line.split(" ", 2), ""][:3]
        if verb == "calculate":
            files = state["definitionfile"], state["spectrumfile"]
            temperature, percent = state["workingpoint.temperature"], state["intensity.T"]
            result = calculate(*files, temperature, float(percent) / 100, result)
        elif verb == "save":
            Path("results", argument).write_text(result, encoding="cp1252", newline="\r\n")
        elif not re.fullmatch(IGNORED, line):
            assert verb in ("load", "action"), line
            state[noun] = argument
    sys.exit(1)  # as the real program does after a good run


main()
