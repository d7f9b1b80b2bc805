struct Body { float x, y, z, w, mass, charge; };
struct Image { float* pixels; int width, height; };

__global__ void strides(float* a, const int* at, int step, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float v = a[i];  //! cost: 4
  v += a[2 * i];  //! warning: uncoalesced-access //! cost: 8
  v += a[n - 1 - i];
  v += a[blockIdx.x];  //! cost: 1
  v += a[i / 2];  //! cost: 2
  v += a[i * step];  //! cost: unknown
  int j = at[i];
  v += a[j];  //! cost: unknown
  v += a[i + 3];  //! hint: misaligned-access //! cost: 5
  a[i ^ 1] = v;  //! cost: 4 //! no: misaligned-access //! error: global-race
}

__global__ void records(const Body* some, const Body* all, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = some[i].mass;  //! warning: uncoalesced-access
  Body body = all[i];  //! hint: uncoalesced-access //! cost: 24
  out[i] = v + body.x + body.charge;
}

__global__ void channels(const unsigned char* rgb, unsigned char* grey) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  for (int c = 0; c < 3; ++c) sum += rgb[3 * i + c];
  grey[i] = sum / 3;  //! cost: 1
}

__global__ void by_columns(Image image) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < image.width && y < image.height) {
    float v = image.pixels[y * image.width + x];  //! cost: 4
    image.pixels[x * image.height + y] = v;  //! warning: uncoalesced-access //! error: global-race
  }
}

__global__ void chunks(float* a, int n) {
  int each = (n + gridDim.x * blockDim.x - 1) / (gridDim.x * blockDim.x);
  float* mine = a + (blockIdx.x * blockDim.x + threadIdx.x) * each;
  for (int k = 0; k < each; ++k) *mine++ = 0.0f;  //! warning: uncoalesced-access
}

__global__ void embedding(const float* table, const int* tokens, float* out, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, token = tokens[i / width];
  out[i] = table[token * width + i % width];  //! no: uncoalesced-access
}

__global__ void sparse_rows(const int* starts, const float* values, float* out) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  float sum = 0.0f;
  for (int j = starts[row] + threadIdx.x % 32; j < starts[row + 1]; j += 32) sum += values[j];
  if (threadIdx.x % 32 == 0) out[row * 1024] = sum;  //! cost: 1
}

__global__ void vectors(const float* in, float4* out, int pitch) {
  out[threadIdx.x] = reinterpret_cast<const float4*>(in + blockIdx.x * pitch)[threadIdx.x];
  out[threadIdx.x] = reinterpret_cast<const float4*>(in + blockIdx.x * 130)[threadIdx.x];  //! error: misaligned-access
}

void run(float* a, float* b, int* at, Body* bodies, unsigned char* bytes, Image image, float4* quads, int n, int m) {
  strides<<<(n + 255) / 256, 256>>>(a, at, m, n);
  records<<<n, 128>>>(bodies, bodies + 128, a);
  channels<<<n, 128>>>(bytes, bytes + 4096);
  by_columns<<<dim3(n, m), dim3(32, 8)>>>(image);
  chunks<<<256, 128>>>(a, n);
  embedding<<<n, 256>>>(a, at, b, m);
  sparse_rows<<<n, 256>>>(at, a, b);
  vectors<<<n, 128>>>(a, quads, m);
}

struct Packet { int scale, payload[8]; };

// Each lane takes one scale, and the block's other loads take the payloads between them.
__global__ void packets(const Packet* in, int* out) {
  const Packet* mine = in + blockIdx.x * 32;
  int sum = mine[threadIdx.x % 32].scale;  //! found: uncoalesced-access
  sum += mine[threadIdx.x / 8].payload[threadIdx.x % 8];
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

// A stride in bytes that the host divides is still a free stride.
__global__ void tensor(float* a, int stride) { a[threadIdx.x * stride] = 0.0f; }  //! cost: unknown

// A pointer that both arms of a branch set, in a loop.
__global__ void either(const float* a, const float* b, float* out, int n, int m) {
  const float* from;
  for (int i = threadIdx.x; i < n; i += 256) {
    if (i < m && blockIdx.x < m) from = a + i; else from = b + i;
    out[i] = *from;  //! cost: 4
  }
}

void run_more(Packet* in, int* out, float* a, float* b, int n, int bytes) {
  packets<<<n, 256>>>(in, out);
  tensor<<<n, 256>>>(a, bytes / 4);
  either<<<n, 256>>>(a, b, a + 4096, n, bytes);
}

// A size given as its logarithm is sampled as a power of two, and a shift of 0 is a unit stride.
__global__ void powers(float* a, int log_width, int log_step) {
  for (int c = 0; c < 1 << log_width; ++c) a[(threadIdx.x << log_width) + c] = 0.0f;  //! warning: uncoalesced-access
  a[threadIdx.x << log_step] = 0.0f;  //! cost: unknown
}

// Four lanes share each 16-byte record, and a short loop takes the bytes of each lane's quarter.
__global__ void quarters(const unsigned char* in, int* out) {
  int sum = 0, record = threadIdx.x % 8, quarter = threadIdx.x / 8;
  for (int k = 0; k < 4; ++k) sum += in[blockIdx.x * 128 + 16 * record + 4 * quarter + k];  //! hint: vectorizable-access
  out[blockIdx.x * 32 + threadIdx.x] = sum;
}

void run_quarters(unsigned char* in, int* out, int n) { quarters<<<n, 32>>>(in, out); }

// Two more ways to deal an array out in chunks, and an index cut to a byte.
__global__ void dealt(float* a, float* b, float* c, int n, int m) {
  int t = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x, share = n / threads;
  int end = t == threads - 1 ? n : t * share + share;
  for (int i = t * share; i < end; ++i) a[i] = 0.0f;  //! found: uncoalesced-access
  for (long i = 1L * t * m / threads; i < (t + 1L) * m / threads; ++i) b[i] = 0.0f;  //! warning: uncoalesced-access
  c[(unsigned char)(t * 256)] = 0.0f;  //! cost: 1
}

void run_dealt(float* a, float* b, float* c, int n, int m) { dealt<<<64, 128>>>(a, b, c, n, m); }

// A window that is clipped to the input says nothing of the stride that moves it.
__global__ void dilated(const float* in, float* out, int stride, int dilation, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int k = 0; k < (n - x * stride) / dilation; ++k)
    sum += in[x * stride + k * dilation];  //! cost: unknown
  out[x] = sum;
}
