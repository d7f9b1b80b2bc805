"""Builds a program for the GPU of this machine, and reads its kernels' counters with Nsight Compute."""

import csv
import subprocess
import tempfile
from collections import namedtuple
from pathlib import Path

HERE = Path(__file__).parent


def build(source, program):
    flags = ["-O3", "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a"]
    subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
    return program


def profile(command, metrics):
    """What the program prints, and for each launch its kernel and the metrics. The GPU keeps its own clocks."""
    with tempfile.NamedTemporaryFile("r") as log:
        options = ["--clock-control=none", "--cache-control=none", "--csv", "--page=raw", "--print-units=base"]
        options += ["--kernel-name=regex:^(?!harness_)", f"--metrics={','.join(metrics)}", f"--log-file={log.name}"]
        ran = subprocess.run(["ncu", *options, *command], text=True, stdout=subprocess.PIPE, check=True)
        _units, *launches = csv.DictReader(line for line in log if line.startswith('"'))
    return ran.stdout, [
        (row["Kernel Name"].removeprefix("void ").split("(")[0], [float(row[name].replace(",", "")) for name in metrics])
        for row in launches
    ]


Launch = namedtuple("Launch", "kernel microseconds dram_bytes registers instructions clock_mhz")


def timed(command):
    """What the program prints, and its launches."""
    metrics = ["gpu__time_duration.sum", "dram__bytes.sum", "launch__registers_per_thread", "smsp__inst_executed.sum"]
    printed, launches = profile(command, [*metrics, "sm__cycles_elapsed.max"])
    return printed, [
        Launch(kernel, round(nanoseconds / 1e3, 1), *map(round, counts), round(cycles / nanoseconds * 1e3))
        for kernel, (nanoseconds, *counts, cycles) in launches
    ]
