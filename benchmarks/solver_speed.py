"""The solver's speed against DEVSIM's time for one curve, measured in the same run.

Run it on a quiet machine: python benchmarks/solver_speed.py [--million]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import solver_stacks as stacks

import pvopt_core as pv
from pvopt_drift.solver import edge_counts
from pvopt_drift.stack import Stack

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
PVOPT = [sys.executable, "-c", "from pvopt_core.cli import main; main()"]


def devsim_seconds() -> float:
    """The baseline."""
    script = Path(__file__).with_name("devsim_baseline.py")
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    return json.loads(printed.stdout.splitlines()[-1])["seconds"]


def in_python(job: Callable[[], Any], repeats: int = 5) -> float:
    """The median CPU seconds, after a first call."""
    seconds = []
    for _ in range(1 + repeats):
        start = time.process_time()
        job()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds[1:]))


def as_command(arguments: str, repeats: int = 3, **variables: str) -> float:
    """The least wall seconds of a whole process, in an empty folder."""
    seconds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            environment = os.environ | ONE_THREAD | variables
            start = time.perf_counter()
            command = [*PVOPT, *arguments.split()]
            subprocess.run(command, env=environment, capture_output=True, check=True)
            seconds.append(time.perf_counter() - start)
    return min(seconds)


def scattered(device: pv.Device, count: int) -> pv.Batch:
    """Designs with each thickness, doping and defect density within 30 % of the device's."""
    random = np.random.default_rng(0)
    known = pv.parameters(device).items()
    varied = {p: it.value for p, it in known if it.value and p.endswith(("ness", "density"))}
    return pv.Batch.of(device, {p: v * random.uniform(0.7, 1.3, count) for p, v in varied.items()})


def main() -> None:
    """Print the tables."""
    drift, cell = pv.create("simulator", "drift"), pv.load_device()
    designs, one = stacks.problem_designs(20_000, seed=0), pv.Batch(cell)
    voltages, wavelengths = np.arange(0, 0.83, 0.02), np.arange(300.0, 1000, 10)
    drift.simulate(one)
    baseline = min(devsim_seconds() for _ in range(5))  # noise must not flatter the ratios
    print(f"DEVSIM: {baseline:.3f} s a curve\n")
    print("| Job | Time | A design | Times DEVSIM |\n|---|--:|--:|--:|")

    def row(label: str, seconds: float, count: int = 1) -> float:
        each = seconds / count
        print(f"| {label} | {seconds:.3g} s | {each * 1e6:,.0f} µs | {baseline / each:,.0f} |")
        return each

    row("`pv.simulate(cell)`", in_python(lambda: pv.simulate(cell), 100))
    row("`pv.jv_curve(cell)`", in_python(lambda: pv.jv_curve(cell), 50))
    row("`pv.quantum_efficiency(cell)`", in_python(lambda: pv.quantum_efficiency(cell), 50))
    solve = row(
        "20,000 designs, the solver alone", in_python(lambda: drift.simulate(designs), 3), 20_000
    )
    some = designs[:2000]
    slopes = row(
        "2,000 gradients, 15 parameters", in_python(lambda: drift.gradients(some), 3), 2000
    )
    row("2,000 curves, 42 voltages", in_python(lambda: drift.currents(some, voltages), 1), 2000)
    spectra = in_python(lambda: drift.quantum_efficiency(some, wavelengths), 1)
    row("2,000 QE curves, 70 wavelengths", spectra, 2000)
    row("`pv.sample(n=20_000, jobs=1)`", in_python(lambda: pv.sample(n=20_000, jobs=1), 3), 20_000)
    sample = "sample --out table.csv"
    row("`pvopt sample -n 20000 --jobs 1`", as_command(f"{sample} -n 20000 --jobs 1"), 20_000)
    sizes = [100_000, *([1_000_000] if "--million" in sys.argv else [])]
    for count, jobs in ((count, jobs) for count in sizes for jobs in (1, 2)):
        options = f"-n {count} --jobs {jobs}"
        seconds = as_command(f"{sample} {options}", 3 if count < 1_000_000 else 1)
        row(f"`pvopt sample {options}`", seconds, count)
    if "--million" in sys.argv and sys.platform == "linux":
        import resource

        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"| Most memory of any process so far | {peak:.0f} MB | | |")
    grid = "--vary RbGeI3.thickness=0.1:1:200 --vary RbGeI3.band_gap=1.1:1.6:100"
    row(
        "`pvopt sweep`, 200 thicknesses × 100 gaps",
        as_command(f"sweep {grid} --jobs 1 --out table.csv"),
        20_000,
    )
    print(f"\nGradients cost {slopes / solve:.1f} solves.\n\n| Command | Time |\n|---|--:|")
    for arguments in ("--help", "simulate", "run --simulator scaps --optimizer gwo"):
        print(f"| `pvopt {arguments}` | {as_command(arguments):.2f} s |")
    with tempfile.TemporaryDirectory() as cache:
        seconds = as_command("simulate", 1, NUMBA_CACHE_DIR=cache)
        print(f"| `pvopt simulate`, compiling | {seconds:.1f} s |")

    print("\n| Stack | Nodes | Levels a node | Alone | Times DEVSIM ", end="")
    print("| In a batch | Times DEVSIM | Per node and level |")
    print("|---" + "|--:" * 7 + "|")
    others = (
        stacks.thick_silicon(),
        pv.load_device("cdte"),
        stacks.graded_cigs(),
        stacks.seven_layers(),
    )
    reference = 0.0
    for device in (cell, *others):
        nodes = edge_counts(Stack(device, drift.conventions, drift.optics))[:, 0] + 1
        levels = [
            max(1, sum(1 if it.distribution == "single" else it.levels for it in layer.defects))
            for layer in device.layers
        ]
        batch = scattered(device, 512)
        alone = in_python(lambda device=device: pv.simulate(device), 20)
        each = in_python(lambda batch=batch: drift.simulate(batch), 3) / len(batch)
        reference = reference or each / (nodes @ levels)
        print(
            f"| {device.name} | {nodes.sum():.0f} | {np.average(levels, weights=nodes):.1f} "
            f"| {alone * 1e3:.1f} ms | {baseline / alone:.0f} | {each * 1e6:.0f} µs "
            f"| {baseline / each:,.0f} | {each / (nodes @ levels) / reference:.1f}× |"
        )


if __name__ == "__main__":
    main()
