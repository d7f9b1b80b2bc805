"""Prints requests.csv: what seeded random requests of one warp cost on this machine's GPU.

    python3 record_requests.py > requests.csv
"""

import random
import subprocess
import tempfile
from pathlib import Path

from nsight import HERE, build, profile

WINDOW = 32768
REPEATS = 64
# All requests are timed. The profiler is slow, and counts one in so many.
PROFILED = 4
METRICS = ["l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", "l1tex__t_sectors_pipe_lsu.sum"]
# How many requests of each width.
OPERATIONS = {
    "ld.shared": {1: 20, 2: 20, 4: 30, 8: 200, 16: 250},
    "st.shared": {1: 20, 2: 20, 4: 30, 8: 100, 16: 120},
    "atom.shared": {4: 40},
    "ldmatrix": {4: 30, 8: 50, 16: 100},
    "ldmatrix.trans": {4: 10, 8: 20, 16: 30},
    "stmatrix": {4: 10, 8: 20, 16: 30},
    "ld.global": {1: 20, 2: 20, 4: 60, 8: 60, 16: 60},
    "st.global": {1: 10, 2: 10, 4: 30, 8: 30, 16: 30},
    "ld.const": {4: 20},
    "cp.async.to": {4: 15, 8: 20, 16: 50},
    "cp.async.from": {4: 15, 8: 20, 16: 50},
}


def elements(chance):
    pitch, step = chance.choice([1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 34, 64]), chance.choice([0, 1, 1, 1, 2, 4])
    width, start = chance.choice([1, 2, 4, 8, 16]), chance.choice([0, 0, 0, 1, 3])
    weights = [chance.choice([0, 0, 1, 2, 4, 8, 16, 32, pitch]) for _ in range(5)]
    pool = [chance.randrange(96) for _ in range(chance.choice([2, 4, 8, 32]))]
    element = chance.choice([
        lambda lane: lane * pitch,
        lambda lane: lane // width * pitch + lane % width * step,
        lambda lane: lane % width * pitch + lane // width * step,
        lambda lane: lane % width * pitch + (lane // width ^ lane % 8),
        lambda lane: sum(weight for bit, weight in enumerate(weights) if lane >> bit & 1),
        lambda lane: sum(weight for bit, weight in enumerate(weights) if lane >> bit & 1),
        lambda lane: chance.choice(pool),
    ])
    return [start + element(lane) for lane in range(32)]


def request(chance, operation, width):
    is_matrix = "matrix" in operation
    partial = [chance.getrandbits(32) | 1, (1 << chance.randrange(1, 32)) - 1, 0x55555555, 0x0F0F0F0F, 0x00010001]
    active = 0xFFFFFFFF if is_matrix or chance.random() < 0.75 else chance.choice(partial)
    offsets = " ".join(str(element * (16 if is_matrix else width) % WINDOW) for element in elements(chance))
    return operation, str(width), f"{active:08x}", offsets


def main():
    chance = random.Random(1)
    wanted = [(name, width) for name, widths in OPERATIONS.items() for width, n in widths.items() for _ in range(n)]
    requests = list(dict.fromkeys(request(chance, *kind) for kind in wanted))
    given = "".join(" ".join(row) + "\n" for row in requests)
    with tempfile.TemporaryDirectory() as scratch:
        program = build(HERE / "requests.cu", Path(scratch, "requests"))
        cycles = subprocess.run([program], input=given, text=True, capture_output=True, check=True).stdout.split()
        _, launches = profile([program, "count"], METRICS, "".join(given.splitlines(True)[::PROFILED]))
    print("operation,bytes,active,offsets,wavefronts,sectors,cycles")
    for at, (row, taken) in enumerate(zip(requests, cycles, strict=True)):
        counts = ["", ""] if at % PROFILED else [round(count / REPEATS) for count in launches[at // PROFILED][1]]
        print(*row, *counts, taken, sep=",")


if __name__ == "__main__":
    main()
