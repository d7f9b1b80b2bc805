// Values keep their meaning through references, calls, early returns and loops.
struct Cursor {
  float* at;
  int step;
  __device__ void advance() { at += step; }
};

__device__ void split(int index, int width, int& row, int& col) {
  row = index / width;
  col = index - row * width;
}

__device__ int clamp(int value, int low, int high) {
  if (value < low) return low;
  if (value > high) return high;
  return value;
}

__global__ void values(float* a, float* b, int width, int n, bool first) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, row, col;
  split(i, width, row, col);
  a[row * width + col] = 0;  //! cost: 4
  a[clamp(threadIdx.x % 32, 8, 15)] = 0;  //! cost: 1
  (first ? a : b)[i] = 0;  //! cost: 4

  Cursor cursor{a + i, 1024};
  for (int k = 0; k < n; ++k, cursor.advance()) *cursor.at = 0;  //! cost: 4

  int offsets[2];
  for (int k = 0; k < 2; ++k) offsets[k] = i + 64 * k;
  a[offsets[1]] = 0;  //! cost: 4

  int j = threadIdx.x;
  while (j < n) j += 128;
  int place = i;
  switch (blockIdx.y) {
    case 0: place += 32; break;
    case 1: place += 32;
    default: place += 64;
  }
  a[place] = 0;  //! cost: 4

  do {
    b[i] = 0;  //! cost: 4
    i += 4096;
  } while (i < n);
}

void run(float* a, float* b, int width, int n, bool first) { values<<<dim3(n, 3), 128>>>(a, b, width, n, first); }
