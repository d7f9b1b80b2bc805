// One thread for each row. Try `warplens fix examples/row_sums.cu --fix parallelize-loop --diff`.
__global__ void row_means(const float* in, float* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int c = 0; c < cols; ++c) {
    sum += in[row * cols + c];
  }
  out[row] = sum / (cols + 0.001);
}

void average_rows(const float* in, float* out, int rows, int cols) {
  const int threads = 128;
  row_means<<<(rows + threads - 1) / threads, threads>>>(in, out, rows, cols);
}
