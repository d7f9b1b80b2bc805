__global__ void fill(float* a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 0.0f; }  //! error: global-out-of-bounds
__global__ void __launch_bounds__(64) narrow(float* a) { a[threadIdx.x] = 0.0f; }
__global__ void stage(float* a) {
  extern __shared__ float s[];
  a[threadIdx.x] = s[threadIdx.x];  //! error: uninitialized-shared
}

__global__ void crowded(float* a) {  //! found: low-occupancy
  __shared__ float s[12000];
  a[threadIdx.x] = s[threadIdx.x];  //! error: uninitialized-shared
}

int next_power(int n) {
  int power = 1;
  while (power < n) power *= 2;
  return power;
}

void shapes(float* a, int n) {
  fill<<<n, 100>>>(a);  //! warning: partial-warp
  fill<<<n, 250>>>(a);
  fill<<<1, 1>>>(a);  //! no: partial-warp //! no: small-grid
  fill<<<8, 256>>>(a);  //! hint: small-grid
  fill<<<n, next_power(1500)>>>(a);  //! error: invalid-launch
  fill<<<dim3(1, 70000), 64>>>(a);  //! error: invalid-launch
  fill<<<100 / 256, 256>>>(a);  //! error: invalid-launch
  switch (n) {
    case 8: fill<<<4096, n>>>(a); break;
    case 64: fill<<<4096, n>>>(a);
  }
  fill<<<n, n < 100 ? n : 1024>>>(a);
  narrow<<<n, 128>>>(a);  //! error: invalid-launch
  stage<<<n, 1024, 300000>>>(a);  //! error: invalid-launch
  stage<<<n, 1024, 65536>>>(a);  //! warning: invalid-launch
  cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  stage<<<n, 1024, 65536>>>(a);
  crowded<<<n, 128>>>(a);
}

void transfers(float* device, float* host, int n, int steps) {
  for (int step = 0; step < steps; ++step) {
    float* scratch;
    cudaMalloc(&scratch, n * sizeof(float));  //! hint: transfer-in-loop
    cudaMemcpy(device, host, n * sizeof(float), cudaMemcpyHostToDevice);  //! hint: transfer-in-loop
    fill<<<n, 256>>>(scratch);
    cudaFree(scratch);
  }
  for (int step = 0; step < steps; ++step) {
    host[0] = step;
    cudaMemcpy(device, host, n * sizeof(float), cudaMemcpyHostToDevice);  //! no: transfer-in-loop
    fill<<<n, 256>>>(device);
  }
  for (int k = 0; k < n; ++k)
    cudaMemcpy(&host[k], &device[k], sizeof(float), cudaMemcpyDeviceToHost);  //! hint: transfer-in-loop
}
