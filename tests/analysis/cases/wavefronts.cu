// Checked against a GPU with 64 lanes.
namespace cub = hipcub;

// A wavefront has 64 lanes, so the second wavefront's first thread is the one to overwrite a total.
__global__ void totals(float* a) {
  __shared__ cub::BlockReduce<float, 128>::TempStorage storage;
  float sum = cub::BlockReduce<float, 128>(storage).Sum(a[threadIdx.x]);  //! checked
  a[threadIdx.x] = cub::BlockReduce<float, 128>(storage).Sum(sum);  //! error: missing-barrier //! says: thread 64
}

__global__ void thirty_two(float* a, unsigned* votes) {
  int lane = threadIdx.x % 32;
  float v = a[threadIdx.x];  //! cost: 4
  v += __shfl_down_sync(0xffffffff, v, 1);  //! warning: warp-size-assumption
  v += __shfl(v, 0);  //! warning: warp-size-assumption
  v += __shfl(v, 0, 32);
  unsigned cut = __ballot(v > 0.0f);  //! warning: warp-size-assumption
  if (lane == 0) votes[threadIdx.x / 32] = cut;
}

__global__ void any_width(float* a, unsigned long long* votes) {
  float v = a[threadIdx.x];
  for (int distance = warpSize / 2; distance > 0; distance /= 2) v += __shfl_down(v, distance);
  unsigned long long all = __ballot(__shfl(v, 0) > 0.0f);
  if (threadIdx.x % warpSize == 0) votes[threadIdx.x / warpSize] = all;
}

void run(float* a, unsigned* votes, unsigned long long* wide, int n) {
  thirty_two<<<n, 256>>>(a, votes);
  any_width<<<n, 96>>>(a, wide);  //! found: partial-warp
}
