// cuRAND, Thrust and groups of active lanes.
#include <cooperative_groups.h>
#include <curand_kernel.h>
#include <thrust/complex.h>
namespace cg = cooperative_groups;

__global__ void draw(curandState* states, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  curand_init(7, i, 0, &states[i]);  //! checked //! no: uncoalesced-access
  out[i] = curand_uniform(&states[i]);  //! checked //! no: uncoalesced-access
  curandStatePhilox4_32_10_t own;
  curand_init(7, i, 0, &own);  //! checked
  out[curand(&own) % 4096] = curand_normal4(&own).w;  //! cost: unknown //! checked
}

// Each draw depends on the one before it.
__global__ void walk(float* out, int n) {
  curandState own;
  curand_init(7, threadIdx.x, 0, &own);
  for (int i = 0; i < n; ++i) out[i * 131 + threadIdx.x] = curand_normal(&own);  //! no: serial-loop
}

__global__ void rotate(thrust::complex<double>* a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  thrust::complex<double> z = a[i];  //! cost: 16
  z /= thrust::exp(z) + thrust::complex<float>(1, 2);  //! checked
  auto both = thrust::make_tuple(2 * i, thrust::abs(z));
  a[thrust::plus<int>()(thrust::get<0>(both), 0)] = z * thrust::get<1>(both);  //! cost: 32 //! warning: uncoalesced-access //! checked //! error: global-race
}

__device__ int size_of(cg::thread_group group) { return group.size(); }

__global__ void compact(const int* in, int* count, int* out) {
  int v = in[blockIdx.x * blockDim.x + threadIdx.x], first = 0;
  v += cg::exclusive_scan(cg::tiled_partition<32>(cg::this_thread_block()), v);  //! checked
  if (v <= 0) return;
  cg::coalesced_group active = cg::coalesced_threads();
  if (active.thread_rank() == 0) first = atomicAdd(count, size_of(active));  //! checked
  out[active.shfl(first, 0) + active.thread_rank()] = cg::reduce(cg::binary_partition(active, v > 9), v, cg::plus<int>());  //! checked
}

template <class T> __device__ T step(int);
template <> __device__ short step(int) { return 8; }
template <> __device__ int step(int) { return 1; }

__global__ void specialized(float* a) {
  a[threadIdx.x * step<int>(0)] = 0;  //! cost: 4
  a[threadIdx.x * step<short>(0)] = 0;  //! cost: 32 //! warning: uncoalesced-access
}

void run(curandState* states, float* a, thrust::complex<double>* z, int* b) {
  draw<<<640, 128>>>(states, a);
  rotate<<<640, 128>>>(z);
  compact<<<640, 128>>>(b, b, b);
  specialized<<<640, 128>>>(a);
}
