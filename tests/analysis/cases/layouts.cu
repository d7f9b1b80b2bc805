// Accesses whose place follows from a layout, a cast or a dispatched type.
#pragma pack(push, 4)
struct Edge {
  int id;
  double weight;
};
#pragma pack(pop)

struct Cell {
  unsigned low : 12, high : 20;
};

__global__ void packed(int* ids, Cell* cells) {
  __shared__ Edge edges[128];
  edges[threadIdx.x].id = 1;  //! cost: 1
  __syncthreads();
  ids[threadIdx.x] = edges[127 - threadIdx.x].id;
  cells[threadIdx.x].high += 1;  //! cost: 4 //! error: global-race
  Cell own = {threadIdx.x, 7};
  ids[own.low] = 0;
}

__global__ void short_spelling(float* a) {
  __shared__ float __attribute((aligned(128))) tile[128][32];
  tile[threadIdx.x][0] = a[threadIdx.x];  //! warning: bank-conflict
  __syncthreads();
  a[threadIdx.x] = tile[0][threadIdx.x % 32];  //! error: uninitialized-shared
}

template <class T> __global__ void casts(const void* raw, float* out) {
  typedef float wide;
  wide first = (wide)((const T*)raw)[threadIdx.x];  //! cost: 4
  wide second = 2 * (wide)((const int2*)raw + 64)->x;  //! cost: 1
  out[threadIdx.x] = first + second;
}

__global__ void copies(const char* in, float* out) {
  char first;
  memcpy(&first, in + threadIdx.x * 256, sizeof first);  //! warning: uncoalesced-access
  float value;
  memcpy(&value, in + threadIdx.x * 4 + 1, 4);
  int bits;
  std::memcpy(&bits, &value, sizeof bits);
  memset(out + 128 + threadIdx.x, 0, 4);  //! found: uncoalesced-access
  out[threadIdx.x] = first + bits;
  __shared__ float s[128];
  memcpy(&s[threadIdx.x + 1], &value, 4);  //! error: shared-out-of-bounds
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];  //! error: uninitialized-shared
}

template <class T> __global__ void dispatched(T* data) {
  extern __shared__ char raw[];
  ((T*)raw)[threadIdx.x] = data[threadIdx.x];  //! error: shared-out-of-bounds
  __syncthreads();
  data[threadIdx.x] = ((T*)raw)[0];
}

void run(float* a, int* ids, Cell* cells, at::Tensor data) {
  packed<<<1024, 128>>>(ids, cells);
  short_spelling<<<1024, 128>>>(a);
  casts<int><<<1024, 128>>>(ids, a);
  copies<<<1024, 128>>>((char*)ids, a);
  AT_DISPATCH_FLOATING_TYPES(data.scalar_type(), "run", [&] { dispatched<<<1024, 128, 128 * sizeof(float)>>>(data.data_ptr<scalar_t>()); });
}
