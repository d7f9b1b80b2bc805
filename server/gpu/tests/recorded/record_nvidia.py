"""Prints nvidia.csv: the answers of NVIDIA's occupancy calculator, cuda_occupancy.h, to seeded random questions.

    python3 record_nvidia.py CUDA_INCLUDE_FOLDER > nvidia.csv

Needs g++. The committed answers are from CUDA 13.2.
"""

import csv
import random
import subprocess
import sys
import tempfile
from pathlib import Path

CASES_PER_ARCHITECTURE = 100
PROPERTIES = [
    "max_warps_per_sm",
    "max_registers_per_block",
    "registers_per_sm",
    "max_shared_per_block_default",
    "shared_bytes_per_sm",
    "max_shared_per_block_optin",
    "reserved_shared_per_block",
]
ORACLE = r"""
#include <cuda_occupancy.h>
#include <iostream>
int main() {
  cudaOccDeviceProp gpu;
  cudaOccFuncAttributes kernel;
  cudaOccDeviceState state;
  int capability, warps, threads;
  while (std::cin >> capability >> warps >> gpu.regsPerBlock >> gpu.regsPerMultiprocessor >> gpu.sharedMemPerBlock
         >> gpu.sharedMemPerMultiprocessor >> gpu.sharedMemPerBlockOptin >> gpu.reservedSharedMemPerBlock >> threads
         >> kernel.numRegs >> kernel.sharedSizeBytes >> kernel.maxDynamicSharedSizeBytes >> kernel.numBlockBarriers) {
    gpu.computeMajor = capability / 10, gpu.computeMinor = capability % 10;
    gpu.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
    gpu.maxThreadsPerMultiprocessor = 32 * warps, gpu.warpSize = 32, gpu.numSms = 1;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads,
                                                kernel.maxDynamicSharedSizeBytes)) return 1;
    std::cout << result.activeBlocksPerMultiprocessor << ',' << (result.limitingFactors & 15) << '\n';
  }
}
"""


def question(rng: random.Random, most_shared: int) -> list[int]:
    threads = rng.choice([32 * rng.randint(1, 8), 32 * rng.randint(1, 32), rng.randint(1, 1056)])
    registers = rng.choice([rng.randint(0, 40), rng.randint(16, 80), rng.randint(16, 255)])
    static = rng.choice([0, rng.randint(0, 4096), rng.randint(0, 49152)])
    dynamic = rng.choice([0, 0, 0, rng.randint(0, most_shared), most_shared - static + rng.randint(0, 1)])
    return [threads, registers, static, dynamic, rng.choice([1, 1, 1, rng.randint(2, 16)])]


def main() -> None:
    rng = random.Random(1)
    table = Path(__file__).parents[2] / "data" / "nvidia.csv"
    print("arch,threads,registers,static_shared,dynamic_shared,barriers,blocks,limiting_factors")
    with tempfile.TemporaryDirectory() as folder:
        oracle = f"{folder}/oracle"
        subprocess.run(["g++", "-I", sys.argv[1], "-x", "c++", "-", "-o", oracle], input=ORACLE, text=True, check=True)
        for arch in csv.DictReader(table.read_text().splitlines()):
            gpu = [arch["arch"].removeprefix("sm_"), *(arch[name] for name in PROPERTIES)]
            cases = [question(rng, int(arch["max_shared_per_block_optin"])) for _ in range(CASES_PER_ARCHITECTURE)]
            lines = "\n".join(" ".join(map(str, [*gpu, *case])) for case in cases)
            for case, answer in zip(
                cases, subprocess.check_output(oracle, input=lines, text=True).split(), strict=True
            ):
                print(arch["arch"], *case, answer, sep=",")


if __name__ == "__main__":
    main()
