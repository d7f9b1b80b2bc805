__constant__ float weights[64];

__global__ void banks(float* out, int pitch) {
  __shared__ float plain[32][32], padded[32][33], quads[1024];
  __shared__ char bytes[1024];
  __shared__ float forgotten[32];  //! hint: unused-shared-memory
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  float v = plain[lane][warp];  //! warning: bank-conflict //! cost: 32
  v += padded[lane][warp];  //! cost: 1
  v += plain[lane][warp ^ lane];  //! cost: 1
  v += plain[warp][0];  //! cost: 1
  v += bytes[threadIdx.x];  //! cost: 1
  v += padded[0][2 * lane];  //! found: bank-conflict //! cost: 2
  for (int k = 0; k < 4; ++k) v += quads[4 * threadIdx.x + k];  //! hint: bank-conflict //! error: uninitialized-shared
  v += quads[lane * pitch];  //! cost: unknown
  v += weights[warp];  //! cost: 1
  v += weights[lane % 2];  //! cost: 2
  v += weights[lane];  //! warning: constant-serialization //! cost: 32
  out[blockIdx.x * 256 + threadIdx.x] = v;
}

__global__ void atomics(const float* in, float* total, int* count) {
  float v = in[blockIdx.x * 256 + threadIdx.x];
  atomicAdd(total, v);  //! warning: atomic-contention
  atomicAdd(count, 1);
  atomicAdd(total + 32 + threadIdx.x, v);
  if (threadIdx.x % 32 == 0) atomicAdd(total + 1, v);
  if (v > 100.0f) atomicAdd(total + 2, v);
}

void run(float* a, float* b, int* count, int n) {
  banks<<<4096, 256>>>(a, n);
  atomics<<<4096, 256>>>(a, b, count);
}

struct FourInts { int part[4]; };

// The address is known to be a multiple of 16, so the struct moves in one piece.
__global__ void struct_at_aligned_offset(int* out) {
  __shared__ int4 staged[256];
  FourInts mine = *reinterpret_cast<FourInts*>(&staged[threadIdx.x ^ 32]);  //! cost: 4
  out[threadIdx.x] = mine.part[0] * mine.part[1] + mine.part[2] * mine.part[3];
}
