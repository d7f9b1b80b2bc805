// Inline PTX: its accesses cost what those of C++ do, and its arithmetic is followed.
#include <cstdint>

__device__ uint32_t lane_id() {
  uint32_t id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}

__global__ void addresses(const float* in, float* out) {
  __shared__ alignas(128) float tile[32 * 32];
  uint32_t base = __cvta_generic_to_shared(tile), converted;
  asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }" : "=r"(converted) : "l"(tile));
  int x = lane_id(), y = threadIdx.y;
  float a, b, c, d;
  asm volatile("st.shared.f32 [%0], %1;" ::"r"(base + y * 128 + x * 4), "f"(1.0f));  //! cost: 1 //! checked
  __syncthreads();
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(a) : "r"(converted + x * 128 + y * 4));  //! cost: 32 //! warning: bank-conflict
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(b) : "r"((base + x * 128 + y * 4) ^ (x * 4)));  //! cost: 1
  uint32_t at = base + x * 128;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(c) : "r"(at ^ (at >> 5 & 124)));  //! cost: 1
  asm volatile("ld.shared.f32 %0, [%1 + %2];" : "=f"(d) : "r"(base + x * 4), "n"(4096 - 64));  //! error: shared-out-of-bounds
  out[y * 32 + x] = a + b + c + d;
}
void run_addresses(const float* in, float* out) { addresses<<<1, dim3(32, 32)>>>(in, out); }

__global__ void guards(const float* in, float* out) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float4 v = {};
  const float* from = in + 4 * i;
  asm("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];" : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(from));  //! cost: 16
  asm("{\n.reg .pred p;\nsetp.ne.b32 p, %2, 0;\n@p st.global.f32 [%0], %1;\n}" ::"l"(out + i), "f"(v.x), "r"(int(lane_id() < 8)));  //! cost: 1
  asm("{ .reg .pred p; setp.ge.u32 p, %1, 16; @p bra OVER; red.global.add.f32 [%0], 0f3f800000; OVER: }" ::"l"(out + 4096 + i), "r"(lane_id()));  //! cost: 2
}
void run_guards(const float* in, float* out) { guards<<<16, 256>>>(in, out); }

__global__ void arithmetic(float* out) {
  __shared__ float words[8192];
  uint32_t lane = lane_id(), a, b, c, d = lane;
  for (int i = threadIdx.x; i < 8192; i += 32) words[i] = i;
  __syncthreads();
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(a) : "r"(lane * 32), "n"(0x60), "n"(1), "n"((0xf0 & 0xcc) | 0xaa));
  asm("prmt.b32 %0, %1, 0, 0x4404;" : "=r"(b) : "r"(lane));
  asm("bfe.u32 %0, %1, 1, 3;" : "=r"(c) : "r"(lane));
  asm("mad.lo.u32 %0, %0, 33, 1;" : "+r"(d));
  float sum = words[a];  //! cost: 4 //! found: bank-conflict
  sum += words[b];  //! cost: 32 //! found: bank-conflict
  sum += words[c * 32];  //! cost: 8 //! found: bank-conflict
  sum += words[d];  //! cost: 1
  out[lane] = sum;
}
void run_arithmetic(float* out) { arithmetic<<<1, 32>>>(out); }

// A barrier that counts one warp orders no others, and one that counts the block is `__syncthreads`.
template <int THREADS> __global__ void counted(float* out) {
  __shared__ float values[128];
  values[threadIdx.x] = out[threadIdx.x];
  asm volatile("bar.sync %0, %1;" ::"r"(THREADS == 32 ? 1 + threadIdx.x / 32 : 1), "n"(THREADS));  //! checked
  if (THREADS == 32) out[threadIdx.x] = values[127 - threadIdx.x];  //! error: missing-barrier
  else out[threadIdx.x] = values[127 - threadIdx.x];
}
void run_counted(float* out) {
  counted<32><<<1, 128>>>(out);
  counted<128><<<1, 128>>>(out);
}

// An address that comes from elsewhere is not taken for global memory.
__global__ void foreign(uint32_t at, float* out) {
  float v;
  asm volatile("ld.shared.f32 %0, [%1];" : "=f"(v) : "r"(at + threadIdx.x * 128));  //! unchecked
  out[threadIdx.x] = v;
}
