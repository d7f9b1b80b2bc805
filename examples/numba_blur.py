"""Two common losses in Numba. Try `warplens check examples/numba_blur.py --gpu rtx4090`, and then `warplens fix`."""

import numpy as np
from numba import cuda


@cuda.jit
def blur(image, result):
    # Neighbouring threads differ in the first value of `cuda.grid`, which belongs in the last index.
    row, column = cuda.grid(2)
    if row < image.shape[0] and column + 8 < image.shape[1]:
        # A Python float is a float64, and so the whole sum is.
        total = 0.0
        for step in range(8):
            total += image[row, column + step]
        result[row, column] = total / 8


if __name__ == "__main__":
    image = cuda.to_device(np.ones((4096, 4096), np.float32))
    blur[(128, 512), (32, 8)](image, cuda.device_array_like(image))
