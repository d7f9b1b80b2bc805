"""Scores the register estimates against the compiler's counts, on any CUDA sources.

    python3 tests/registers/score.py WARPLENS NVCC [-I FOLDER ...] PATH...

Each instantiation that nvcc compiles is compared. A kernel counts once in all, however many instantiations it has.
"""

import json
import subprocess
import sys
from collections import Counter
from typing import Any

Key = tuple[str, int, str]


def registers(command: list[str]) -> dict[Key, dict[str, Any]]:
    report = json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)
    return {
        (file["path"], kernel["line"], kernel["instance"]): kernel["registers"]
        for file in report["files"]
        for kernel in file["kernels"]
    }


def quantile(weighted: list[tuple[float, float]], share: float) -> float:
    left = share * sum(weight for _, weight in weighted)
    for value, weight in sorted(weighted):
        left -= weight
        if left <= 0:
            return value
    return max(weighted)[0]


def main() -> None:
    warplens, nvcc, *arguments = sys.argv[1:]
    check = [warplens, "check", "--format", "json", *arguments]
    estimates = registers(check)
    compiled = registers([*check, "--compiler", nvcc])
    counts = {key: found["count"] for key, found in compiled.items() if found["source"] == "compiler"}
    if not counts:
        sys.exit("no kernel was compiled")
    instantiations = Counter(key[:2] for key in counts)
    errors, inside = [], 0.0
    for key, count in counts.items():
        weight, (low, high) = 1 / instantiations[key[:2]], estimates[key]["range"]
        errors.append((abs(estimates[key]["count"] - count) / count, weight))
        inside += weight * (low <= count <= high)
    print(f"{len(instantiations)} kernels in {len(counts)} instantiations")
    print(f"error: median {quantile(errors, 0.5):.0%}, 90th percentile {quantile(errors, 0.9):.0%}")
    print(f"inside the range: {inside / len(instantiations):.0%}")


if __name__ == "__main__":
    main()
