import math

import numpy as np
from numba import cuda, float32

N = 4096
THREADS = 256


@cuda.jit
def rows(image):
    x, y = cuda.grid(2)
    image[y, x] = 0  # //! cost: 4


@cuda.jit
def fortran(image):
    x, y = cuda.grid(2)
    image[y, x] = 0  # //! cost: 32 //! warning: uncoalesced-access //! says: cuda.threadIdx.x


@cuda.jit(device=True)
def place(matrix, t):
    if t >= matrix.shape[1]:
        return matrix[0], 0
    return matrix[1], t


@cuda.jit
def through_rows(matrix):
    row, at = place(matrix, cuda.threadIdx.x)
    row[at] = 0  # //! cost: 4 //! checked


# Python's negative indices and remainders stay in bounds.
@cuda.jit("void(float32[::1])")
def ring(values):
    staged, t = cuda.shared.array(THREADS, float32), cuda.threadIdx.x
    staged[t] = values[t]
    cuda.syncthreads()
    total = staged[t - 1] + staged[(t - 3) % THREADS] + staged[(t - 3) % 100]
    values[t] = total + staged[t + 1]  # //! error: shared-out-of-bounds


@cuda.jit
def reduces(values):
    staged, t = cuda.shared.array(THREADS, float32), cuda.threadIdx.x
    staged[t] = values[t]
    cuda.syncthreads()
    half = cuda.blockDim.x // 2
    while half > 0:
        if t < half:
            staged[t] += staged[t + half]  # //! error: missing-barrier //! says: cuda.syncthreads()
        half //= 2
    if t == 0:
        cuda.atomic.add(values, 0, staged[0])


@cuda.jit
def accumulates(values, wide):
    i = cuda.grid(1)
    total = 0.0  # //! warning: double-precision //! says: np.float32
    single = float32(0.0)  # //! no: double-precision
    wanted = 0.0  # //! no: double-precision
    x = values[i]
    for _ in range(1000):
        total = total * x + x
        single = single * x + x
        wanted += x
    values[i] = total
    values[i] += single
    wide[i] = wanted


@cuda.jit
def reuses_a_name(values):
    i = cuda.grid(1)
    v = 0  # //! no: double-precision
    values[i + v] = 1
    v = values[i]
    values[i] = v * v * v**2 + math.sqrt(v)
    values[i] = values[i] * 0.5  # //! no: double-precision


# warplens: block(256)
@cuda.jit
def launched_elsewhere(values):
    staged, t = cuda.shared.array(128, float32), cuda.threadIdx.x
    staged[t] = values[t] * 0.1  # //! error: shared-out-of-bounds //! hint: double-precision


@cuda.jit
def unknown_call(values):
    values[0] = np.somewhere.unknown(values[1])  # //! unchecked


def main():
    square = np.zeros((N, N), dtype=np.float32)
    grid = (math.ceil(square.shape[1] / 32), N // 8)
    rows[grid, (32, 8)](cuda.to_device(square))
    fortran[grid, (32, 8)](cuda.to_device(np.asfortranarray(square)))
    through_rows[N, THREADS](square)
    values = cuda.device_array(N * THREADS, "float32")
    for kernel in (ring, reduces, reuses_a_name):
        kernel[N, THREADS](values)
    accumulates[N, THREADS](values, cuda.device_array(N * THREADS))
    rows[grid, (64, 32)](square)  # //! error: invalid-launch
