// A model of the CUDA and HIP runtimes and of C's headers: as much as decides a launch or an address.

#define __cplusplus 201703L
#define __linux__ 1
#define __GNUC__ 12
#define __x86_64__ 1
#define __FILE__ ""
#define __func__ ""
#define __FUNCTION__ ""
#define __PRETTY_FUNCTION__ ""
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define CUDART_VERSION 12080
#define CUDA_VERSION 12080
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION 60400000
#define CUDART_CB
#define CUDARTAPI
#define __CUDA_ALIGN__(bytes) __align__(bytes)

#define NULL 0
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-07f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define INFINITY 1e999f
#define CUDART_INF_F INFINITY
#define NAN nanf(0)
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LN2 0.6931471805599453
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#define CUDART_PI_F 3.141592654f

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) kernel<<<grid, block, bytes, stream>>>(__VA_ARGS__)

enum cudaError_t { cudaSuccess };
enum hipError_t { hipSuccess };
enum cudaMemcpyKind { cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault };
enum hipMemcpyKind { hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice, hipMemcpyDefault };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };
enum hipFuncAttribute { hipFuncAttributeMaxDynamicSharedMemorySize = 8, hipFuncAttributePreferredSharedMemoryCarveout };
struct CUstream_st {};
typedef CUstream_st *cudaStream_t, *hipStream_t, *CUstream;
typedef void *cudaEvent_t, *hipEvent_t, *cudaArray_t;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t, hipTextureObject_t, hipSurfaceObject_t, CUdeviceptr, CUtexObject;
typedef unsigned uint;
typedef unsigned short ushort;
typedef unsigned long ulong;
struct cudaLaunchConfig_t { dim3 gridDim, blockDim; size_t dynamicSmemBytes; void *stream, *attrs; unsigned numAttrs; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };
struct cudaExtent { size_t width, height, depth; };
typedef cudaPitchedPtr hipPitchedPtr;
typedef cudaExtent hipExtent;
#define __builtin_nontemporal_store(value, address) __stcs(address, value)

typedef float2 cuComplex, cuFloatComplex, cufftComplex, hipFloatComplex, hipComplex;
typedef double2 cuDoubleComplex, cufftDoubleComplex, hipDoubleComplex;
typedef float cufftReal;
#define make_cuComplex make_float2
#define make_cuFloatComplex make_float2
#define make_cuDoubleComplex make_double2
template <class C> auto cuCreal(C a) { return a.x; }
template <class C> auto cuCimag(C a) { return a.y; }
template <class C> C cuCadd(C a, C b) { return {a.x + b.x, a.y + b.y}; }
template <class C> C cuCsub(C a, C b) { return {a.x - b.x, a.y - b.y}; }
template <class C> C cuCmul(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
template <class C> C cuConj(C a) { return {a.x, -a.y}; }
template <class C> C cuCfma(C a, C b, C c) { return cuCadd(cuCmul(a, b), c); }
template <class C> auto cuCabs(C a) { return hypot(a.x, a.y); }
template <class C> C cuCdiv(C a, C b) { auto s = b.x * b.x + b.y * b.y; C p = cuCmul(a, cuConj(b)); return {p.x / s, p.y / s}; }
#define cuConjf cuConj
#define cuCfmaf cuCfma
#define cuCabsf cuCabs
#define cuCdivf cuCdiv
#define cuCrealf cuCreal
#define cuCimagf cuCimag
#define cuCaddf cuCadd
#define cuCsubf cuCsub
#define cuCmulf cuCmul

// The formats of 8 and 4 bits. Their values never matter, only their sizes.
template <class Bits, class Value, int Format> struct __nv_packed {
  Bits __x;
  __nv_packed() = default;
  template <class T> __nv_packed(T value) : __x(__nv_cvt_to_bits<Bits>(value)) {}
  operator Value() const { return __nv_cvt_from_bits<Value>(__x); }
};
typedef __nv_packed<unsigned char, float, 0> __nv_fp8_e4m3, __hip_fp8_e4m3;
typedef __nv_packed<unsigned char, float, 1> __nv_fp8_e5m2, __hip_fp8_e5m2;
typedef __nv_packed<unsigned char, float, 2> __nv_fp4_e2m1;
typedef __nv_packed<unsigned char, float, 3> __nv_fp8_e8m0;
typedef __nv_packed<unsigned char, float, 4> __nv_fp6_e2m3;
typedef __nv_packed<unsigned char, float, 6> __hip_fp8_e4m3_fnuz;
typedef __nv_packed<unsigned char, float, 5> __nv_fp6_e3m2;
typedef __nv_packed<unsigned char, float, 7> __hip_fp8_e5m2_fnuz;
typedef __nv_packed<unsigned char, float2, 3> __nv_fp4x2_e2m1;
typedef __nv_packed<unsigned short, float4, 4> __nv_fp4x4_e2m1;
typedef __nv_packed<unsigned short, float2, 0> __nv_fp8x2_e4m3;
typedef __nv_packed<unsigned short, float2, 1> __nv_fp8x2_e5m2;
typedef __nv_packed<unsigned, float4, 0> __nv_fp8x4_e4m3;
typedef __nv_packed<unsigned, float4, 1> __nv_fp8x4_e5m2;
typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
template <class T> struct __nv_raw { unsigned short x; __nv_raw() = default; __nv_raw(T value) : x(__half_as_ushort(value)) {} operator T() const { return __nv_cvt_from_bits<T>(x); } };
template <class T> struct alignas(4) __nv_raw2 { unsigned short x, y; operator T() const { return __nv_cvt_from_bits<T>(x, y); } };
typedef __nv_raw<half> __half_raw;
typedef __nv_raw<nv_bfloat16> __nv_bfloat16_raw;
typedef __nv_raw2<half2> __half2_raw;
typedef __nv_raw2<nv_bfloat162> __nv_bfloat162_raw;

// Libraries that are opaque by design: whatever is not declared in them is taken on trust.
namespace nvcuda { namespace wmma {} }
namespace rocwmma {}
namespace rocprim {}
namespace thrust {}
// HIP code often makes one of these names an alias of the other.
namespace __cub {}
namespace cub { using namespace __cub; }
namespace hipcub { using namespace __cub; }
namespace glm {}
#define CUB_WARP_THREADS(architecture) __warp_lanes()
#define CUB_PTX_WARP_THREADS __warp_lanes()
#define HIPCUB_WARP_THREADS __warp_lanes()
#define HIPCUB_DEVICE_WARP_THREADS __warp_lanes()
#define CUB_PTX_ARCH 0
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
