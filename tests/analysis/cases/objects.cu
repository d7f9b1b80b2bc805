// Captures, destructors and casts between classes, each of which decides an index or a barrier.
__global__ void copied(float* a) {
  __shared__ float s[128];
  int i = threadIdx.x, j = i;
  auto before = [=] { return i; };
  auto moved = [j]() mutable { return j += 64; };
  auto after = [=, &i] { return i; };
  i += 64;
  a[moved()] = 0;
  s[before()] = s[j] = a[i];
  __syncthreads();
  a[i] = s[after()];  //! error: shared-out-of-bounds
}

struct Phase {
  __device__ ~Phase() { __syncthreads(); }
};

__global__ void destroyed(float* a) {
  __shared__ float s[128];
  {
    Phase filling;
    s[threadIdx.x] = a[threadIdx.x];
  }
  a[threadIdx.x] = s[127 - threadIdx.x];
}

struct First { int x[4]; };
struct Second { int y; };
struct Both : First, Second {};

__global__ void downcast(int* a) {
  __shared__ Both both;
  Second* second = &both;
  static_cast<Both*>(second)->y = 1;
  static_cast<Both&>(*second).y = 1;
  __syncthreads();
  a[threadIdx.x] = both.y;
}

void run(float* a) {
  copied<<<1024, 128>>>(a);
  destroyed<<<1024, 128>>>(a);
  downcast<<<1024, 128>>>((int*)a);
}

// One overload of a call operator calls another by name.
struct Pitched {
  int pitch;
  __device__ int operator()(int row, int column) const { return row * pitch + column; }
  __device__ int operator()(int2 place) const { return operator()(place.y, place.x); }  //! checked
};
__global__ void by_operator_name(float* out) {
  out[Pitched{64}(make_int2(threadIdx.x, blockIdx.x))] = 0.0f;  //! cost: 4
}
