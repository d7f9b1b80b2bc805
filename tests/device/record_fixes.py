"""Prints fixes.csv: each kernel in fixes/, timed on this machine's GPU before and after the fix that its file is named for.

    python3 record_fixes.py WARPLENS GPU > fixes.csv

It stops if a fixed program leaves other results.
"""

import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nsight import HERE, build, timed


def both_versions(name, scratch):
    warplens, gpu = sys.argv[1:]
    copy = Path(scratch, name)
    shutil.copytree(HERE, copy / "tests/device")
    shutil.copytree(HERE.parents[1] / "examples", copy / "examples")
    source = copy / f"tests/device/fixes/{name}.cu"
    before = build(source, copy / "before")
    example = copy / "examples/tensor_cores.cu"
    subprocess.run([warplens, "fix", "--fix", name, source, example, "--gpu", gpu], stdout=sys.stderr, check=True)
    return before, build(source, copy / "after")


def main():
    names = sorted(source.stem for source in HERE.glob("fixes/*.cu"))
    print("fix,kernel,before_microseconds,after_microseconds")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        programs = list(pool.map(lambda name: both_versions(name, scratch), names))
        for name, (before, after) in zip(names, programs, strict=True):
            (expected, old), (digest, new) = timed([before]), timed([after])
            assert digest == expected, f"{name} changed the results"
            for slow, fast in zip(old, new, strict=True):
                print(name, slow.kernel, slow.microseconds, fast.microseconds, sep=",", flush=True)


if __name__ == "__main__":
    main()
