#include "case.h"

#define TENTH 0.1
#define DAMPED(x) ((x) * 0.9 + 1.0)

// fixed, assuming: single precision is enough
__global__ void blends(float* a) { a[threadIdx.x] = (a[threadIdx.x] + 1.) * 2.5e-1 - 3.0; }

// fixed, assuming: single precision is enough
__global__ void through_a_macro(float* a) { a[threadIdx.x] = a[threadIdx.x] > TENTH ? 1.0f : a[threadIdx.x] * TENTH * 0.0f; }

// fixed, assuming: `T` is always a floating-point type
template <class T> __global__ void generic(T* a, T by) { a[threadIdx.x] = a[threadIdx.x] * by + 0.3; }

// refused: body of the macro `DAMPED`
__global__ void inside_a_macro(float* a) { a[threadIdx.x] = DAMPED(a[threadIdx.x]); }

// refused: outside the range of a float
__global__ void tiny(float* a) { a[threadIdx.x] = a[threadIdx.x] * 1e-60 * 1e60; }

int main() {
  blends<<<1, 64>>>(IN(float, 64));
  through_a_macro<<<1, 64>>>(IN(float, 64));
  generic<<<1, 64>>>(IN(float, 64), 0.0f);
  generic<<<1, 64>>>(IN(double, 64), 1.0);
  inside_a_macro<<<1, 64>>>(IN(float, 64));
  tiny<<<1, 64>>>(IN(float, 64));
}
