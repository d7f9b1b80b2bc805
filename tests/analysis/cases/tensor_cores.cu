// ldmatrix, stmatrix and wmma take part in costs, races and overruns.
#include <mma.h>
using namespace nvcuda;

#define LOAD1(p) asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "+r"(r.x) : "r"(unsigned(__cvta_generic_to_shared(p))))
#define LOAD4(p) asm volatile("ldmatrix.sync.aligned.x4.trans.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(unsigned(__cvta_generic_to_shared(p))))
#define STORE4(p) asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"l"(p), "r"(r.x), "r"(r.y), "r"(r.z), "r"(r.w))

__global__ void rows(uint4* out) {
  __shared__ alignas(16) half wide[16][64], narrow[16][32], padded[16][72];
  int lane = threadIdx.x % 32, row = lane % 16, column = lane / 16 * 8;
  uint4 r = out[lane];
  STORE4(&padded[row][column]);  //! cost: 4 //! checked
  LOAD4(&wide[row][column]);  //! cost: 32 //! warning: bank-conflict //! says: from 128 to 144 bytes //! says: `row % 8`
  LOAD4(&narrow[row][column]);  //! cost: 16 //! found: bank-conflict //! says: from 64 to 80 bytes //! says: `row / 2 % 4`
  LOAD4(&padded[row][column]);  //! cost: 4
  LOAD4(&padded[0][0]);  //! cost: 4
  LOAD1(&padded[lane][0]);  //! cost: 1
  LOAD4(&padded[lane][0]);  //! error: shared-out-of-bounds
  LOAD1(&padded[lane][4]);  //! error: misaligned-access
  out[lane] = r;
}
void run_rows(uint4* out) { rows<<<1, 32>>>(out); }

__global__ void exchange(uint4* out) {
  __shared__ uint4 tile[64];
  uint4 r = out[threadIdx.x];
  tile[threadIdx.x] = r;
  LOAD4(&tile[threadIdx.x]);
  LOAD4(&tile[63 - threadIdx.x]);  //! error: missing-barrier
  out[threadIdx.x] = r;
}
void run_exchange(uint4* out) { exchange<<<1, 64>>>(out); }

// One iteration of the inner loop moves on to the next stage, so the stages are known and their races checked.
__global__ void stages(uint4* out, int* lock) {
  __shared__ uint4 tile[4][64];
  uint4 r = out[threadIdx.x];
  for (int stage = 0; stage < 4;) {
    for (int k = 0; k < 2; k++) {
      if (k == 0) {
        tile[stage][threadIdx.x] = r;
        stage++;
      }
      LOAD4(&tile[stage - 1][63 - threadIdx.x]);  //! error: missing-barrier
    }
  }
  if (threadIdx.x == 0) {
    int state;
    do asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(state) : "l"(lock)); while (state != 1);  //! checked
  }
  __syncthreads();
  out[threadIdx.x] = r;
}
void run_stages(uint4* out, int* lock) { stages<<<1, 64>>>(out, lock); }

__global__ void fragments(const half* in, float* out) {
  __shared__ alignas(32) half tight[32][64], loose[32][72];
  __shared__ alignas(32) nv_bfloat16 brain[16][72];
  __shared__ alignas(32) float sums[16][24];
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
  wmma::fragment<wmma::matrix_b, 32, 8, 16, half, wmma::col_major> thin;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, nv_bfloat16, wmma::row_major> other;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c;
  wmma::fill_fragment(c, 0.0f);
  wmma::load_matrix_sync(a, &tight[0][16], 64);  //! cost: 32 //! warning: bank-conflict //! says: new leading dimension
  wmma::load_matrix_sync(b, &loose[0][16], 72);  //! cost: 4 //! checked
  wmma::load_matrix_sync(thin, &loose[0][0], 72);  //! cost: 2
  wmma::load_matrix_sync(other, &brain[0][0], 72);  //! cost: 1
  wmma::load_matrix_sync(b, &loose[24][0], 72);  //! error: shared-out-of-bounds
  wmma::load_matrix_sync(a, in, 4096);  //! cost: 8
  wmma::mma_sync(c, a, b, c);  //! checked
  for (int i = 0; i < c.num_elements; i++) c.x[i] *= 2;
  wmma::store_matrix_sync(&sums[0][0], c, 24, wmma::mem_row_major);  //! cost: 2
  wmma::store_matrix_sync(out, c, 4096, wmma::mem_row_major);  //! cost: 8
  wmma::store_matrix_sync(out + 16, c, 4096, wmma::mem_col_major);  //! cost: 4
}
void run_fragments(const half* in, float* out) { fragments<<<1, 32>>>(in, out); }
