"""Prints times.csv: the time and DRAM traffic of each launch in kernels/, on this machine's GPU.

    python3 record_times.py > times.csv
"""

import csv
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nsight import HERE, build, timed


def main():
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["file", "instance", "microseconds", "dram_bytes", "registers", "instructions", "clock_mhz"])
    sources = sorted(HERE.glob("kernels/*.cu"))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        programs = list(pool.map(lambda source: build(source, Path(scratch, source.stem)), sources))
        for source, program in zip(sources, programs, strict=True):
            table.writerows([source.name, *launch] for launch in timed([program])[1])


if __name__ == "__main__":
    main()
