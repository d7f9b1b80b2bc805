// Accesses to the shared memory of other blocks are free of races where cluster barriers set them apart.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

#define CLUSTERED(name, ...)                                 \
  __global__ void name(const float* in, float* out, int n) { \
    __shared__ float row[128];                               \
    cg::cluster_group cluster = cg::this_cluster();          \
    int t = threadIdx.x;                                     \
    float sum = 0.0f;                                        \
    __VA_ARGS__;                                             \
    out[blockIdx.x * 128 + t] = sum;                         \
  }                                                          \
  void run_##name(const float* in, float* out, int n) { name<<<1024, 128>>>(in, out, n); }
#define FILL row[t] = in[t]
#define OTHER cluster.map_shared_rank(row, cluster.block_rank() ^ 1)
#define SYNC cluster.sync()

CLUSTERED(reads, FILL; SYNC; sum = OTHER[t] + row[t]; SYNC; FILL)  //! checked
CLUSTERED(adds, FILL; SYNC; atomicAdd(&OTHER[t], 1.0f); SYNC; sum = row[t])  //! checked
CLUSTERED(rounds, for (int i = 0; i < n; ++i) { FILL; SYNC; sum += OTHER[t]; SYNC; })  //! checked
CLUSTERED(if_any, if (cluster.num_blocks() > 1) { FILL; SYNC; if (t == 0) sum = OTHER[0]; SYNC; })  //! checked

CLUSTERED(block_barrier, FILL; __syncthreads(); sum = OTHER[t]; SYNC)  //! unchecked
CLUSTERED(leaves, FILL; SYNC; sum = OTHER[t])  //! unchecked
CLUSTERED(refills, FILL; SYNC; sum = OTHER[t]; FILL; SYNC)  //! unchecked
CLUSTERED(next_round, for (int i = 0; i < n; ++i) { FILL; SYNC; sum += OTHER[t]; } SYNC)  //! unchecked
CLUSTERED(sometimes, FILL; if (n > 4) SYNC; sum = OTHER[t]; SYNC)  //! unchecked
CLUSTERED(stores, SYNC; OTHER[t] = in[t]; SYNC; sum = row[t])  //! unchecked
CLUSTERED(split, cluster.barrier_arrive(); FILL; cluster.barrier_wait(); sum = OTHER[t]; SYNC)  //! unchecked

__global__ void by_cluster(const float* in, float* out, int rows) {
  cg::grid_group grid = cg::this_grid();
  for (int row = grid.cluster_rank(); row < rows; row += grid.num_clusters())  //! checked
    out[row * 128 + threadIdx.x] = in[row * 128 + threadIdx.x];  //! cost: 4
}
void run(const float* in, float* out, int rows) { by_cluster<<<1024, 128>>>(in, out, rows); }
