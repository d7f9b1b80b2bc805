#include "case.h"

#define SIDE 1 << 5
#define ID (threadIdx.y * 32 + threadIdx.x)

// fixed
__global__ void square(float* a) {
  __shared__ float tile[2][SIDE][SIDE];
  tile[1][threadIdx.y][threadIdx.x] = a[ID];
  __syncthreads();
  a[ID] = tile[1][threadIdx.x][threadIdx.y];
}

// fixed
__global__ void row_pointer(float* a) {
  __shared__ float tile[32][32];
  float* row = tile[threadIdx.y];
  row[threadIdx.x] = a[ID];
  __syncthreads();
  a[ID] = tile[threadIdx.x][threadIdx.y];
}

// fixed
__global__ void vectors(const float4* in, float* out) {
  __shared__ __align__(16) float tile[32][32];
  *reinterpret_cast<float4*>(&tile[threadIdx.x][4 * threadIdx.y]) = in[ID];
  __syncthreads();
  out[ID] = tile[threadIdx.y][threadIdx.x];
}

// fixed
__global__ void flat(float* a) {
  __shared__ float tile[32 * 32];
  for (int i = ID; i < 1024; i += 1024) tile[i] = a[i];
  __syncthreads();
  a[ID] = tile[threadIdx.x * 32 + threadIdx.y];
}

// refused: across its rows
__global__ void runs_over_rows(float* a) {
  __shared__ float tile[32][32];
  tile[0][ID] = a[ID];
  __syncthreads();
  a[ID] = tile[threadIdx.x][threadIdx.y];
}

// refused: as a whole
__global__ void cast(float* a) {
  __shared__ float tile[32][32];
  ((float*)tile)[ID] = a[ID];
  __syncthreads();
  a[ID] = tile[threadIdx.x][threadIdx.y];
}

// refused: sizeof
__global__ void measured(float* a) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = a[ID];
  __syncthreads();
  a[ID] = tile[threadIdx.x][threadIdx.y] + sizeof(tile[0]);
}

// refused: dynamic shared memory
__global__ void dynamic(float* a) {
  extern __shared__ float cells[];
  cells[ID] = a[ID];
  __syncthreads();
  a[ID] = cells[threadIdx.x * 32 + threadIdx.y];
}

int main() {
  const dim3 block(32, 32);
  square<<<1, block>>>(IN(float, 1024));
  row_pointer<<<1, block>>>(IN(float, 1024));
  vectors<<<1, dim3(32, 8)>>>(IN(float4, 256), IN(float, 256));
  flat<<<1, block>>>(IN(float, 1024));
  runs_over_rows<<<1, block>>>(IN(float, 1024));
  cast<<<1, block>>>(IN(float, 1024));
  measured<<<1, block>>>(IN(float, 1024));
  dynamic<<<1, block, 4096>>>(IN(float, 1024));
}
