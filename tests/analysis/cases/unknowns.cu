// What is not known stays unknown, and is the witness of nothing.
#include <cub/cub.cuh>
#include <thrust/device_vector.h>

__global__ void add(double* total) {
  if (threadIdx.x == 0) atomicAdd(total, 1.0);
}

void offsets(thrust::device_vector<double> sums) {
  auto third = sums.data().get() + 2;
  add<<<1024, 128>>>(sums.data().get() + 1);
  add<<<1024, 128>>>((double*)(third + 1));
}

struct Line {
  float at[64];
  __device__ float& operator[](int i) { return at[i]; }
};

__global__ void references(float* a) {
  extern __shared__ int pool[];
  Line& line = *thrust::device_ptr<Line>((Line*)pool).get();
  const Line& same = lookup(pool);
  Line* again = &lookup(pool);
  line[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = same.at[threadIdx.x] + again->at[threadIdx.x];
}

struct Room {
  cub::BlockRunLengthDecode<int, 128, 1, 1>::TempStorage scan;
  int copy[128];
};

struct OnMissing : Missing {
  float rest[4];
};

__global__ void after_a_library_member(int4* a, OnMissing* b) {
  extern __shared__ char bytes[];
  Room& room = *reinterpret_cast<Room*>(bytes);
  room.copy[threadIdx.x] = a->x;
  __syncthreads();
  a[threadIdx.x] = ((int4*)room.copy)[threadIdx.x % 32];  //! error: global-race
  a[128] = *(int4*)b->rest;
}

template <bool Wide> struct Width { static constexpr int value = 8; };
template <> struct Width<true> { static constexpr int value = 128; };

__global__ void undecided_specialization(float* a) {
  __shared__ float s[Width<FROM_ANOTHER_HEADER>::value];
  s[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = s[127 - threadIdx.x];
}

__global__ void counters(unsigned* a, Tensor tensor) {
  unsigned rotated[8], read[8], stepped[8];  //! no: local-memory-array
#pragma unroll
  for (int p = 0; p < 8; p++) {
    rotated[p] = cuda::std::rotl(a[threadIdx.x], p);
    read[p] = tensor(p);
  }
  int q = 0;
#pragma unroll
  while (q < 8) {
    stepped[q] = helper(q);
    ++q;
  }
  a[threadIdx.x] = rotated[1] + read[2] + stepped[3];
}

void run(float* a) {
  references<<<1024, 64, sizeof(Line)>>>(a);
  after_a_library_member<<<1024, 128, 516>>>((int4*)a, 0);
  undecided_specialization<<<1024, 128>>>(a);
  counters<<<1024, 128>>>((unsigned*)a, {});
}

template <class T> struct Lanes { static constexpr int count = 1; };
template <> struct Lanes<float> { static constexpr int count = 2; };
__device__ int shift(int) { return 200; }
__device__ int shift(float) { return 0; }

// `real` may well be `float`.
__global__ void undecided_type(float* a, real x) {
  __shared__ float same[std::is_same_v<real, float> ? 128 : 64], wide[64 * Lanes<real>::count], s[128];
  same[threadIdx.x] = wide[threadIdx.x] = a[threadIdx.x];
  s[threadIdx.x + shift(x)] = 0;
  __syncthreads();
  a[threadIdx.x] = same[0] + wide[0] + s[0];
}

void run_undecided(float* a) { undecided_type<<<1024, 128>>>(a, 0); }
