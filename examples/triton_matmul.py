"""Compiles four configurations of a Triton kernel, which needs no GPU. The largest does not fit an RTX 3090.

python examples/triton_matmul.py && warplens check examples/triton_matmul.py
"""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a, b, c, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, n, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows[:, None] * n + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns[None, :])
        total += tl.dot(left, right)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


if __name__ == "__main__":
    aligned = {(position,): [["tt.divisibility", 16]] for position in range(4)}
    for tile, warps, stages in [
        ((128, 256, 64), 8, 4),
        ((128, 128, 32), 4, 3),
        ((64, 64, 32), 4, 3),
        ((32, 32, 32), 2, 2),
    ]:
        constants = dict(zip(["ROWS", "COLUMNS", "DEPTH"], tile, strict=True))
        signature = {"a": "*fp16", "b": "*fp16", "c": "*fp16", "n": "i32"} | dict.fromkeys(constants, "constexpr")
        source = ASTSource(matmul, signature, constants, aligned)
        triton.compile(source, GPUTarget("cuda", 86, 32), {"num_warps": warps, "num_stages": stages})
