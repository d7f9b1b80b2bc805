// A streaming kernel that moves 2 bytes a lane asks for only 64 bytes a request; 16 bytes a lane needs an eighth of the requests.
#include <cuda_fp16.h>

__global__ void product(const __half* a, const __half* b, __half* out, int width) {
  size_t row = (size_t)blockIdx.x * width;
  for (int c = threadIdx.x; c < width; c += blockDim.x)
    out[row + c] = __hmul(a[row + c], b[row + c]);  //! hint: narrow-access
}

struct alignas(16) Eight { __half2 pair[4]; };

__global__ void product_wide(const Eight* a, const Eight* b, Eight* out, int packs) {
  size_t row = (size_t)blockIdx.x * packs;
  for (int c = threadIdx.x; c < packs; c += blockDim.x) {
    Eight x = a[row + c], y = b[row + c];  //! no: narrow-access
    for (int k = 0; k < 4; ++k) x.pair[k] = __hmul2(x.pair[k], y.pair[k]);
    out[row + c] = x;  //! no: narrow-access
  }
}

void launch(const __half* a, const __half* b, __half* out, int rows) {
  product<<<rows, 1024>>>(a, b, out, 8192);
  product_wide<<<rows, 1024>>>((const Eight*)a, (const Eight*)b, (Eight*)out, 1024);
}
