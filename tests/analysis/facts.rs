//! Patterns, counts and intensities, against values derived on paper and costs measured on a GPU.

use serde_json::{Value, json};

use crate::support::Project;

fn kernel(source: &str) -> Value {
    Project::new(&[("k.cu", source)]).check(&["k.cu"])["files"][0]["kernels"][0].clone()
}

#[track_caller]
fn assert_intensity(kernel: &Value, expected: [f64; 2]) {
    let found = [0, 1].map(|side| kernel["roofline"]["intensity"][side].as_f64().unwrap());
    assert!(found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 0.01), "{found:?}");
}

const ADD: &str = "__global__ void k(const float* a, const float* b, float* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
void run(float* a, float* b, float* c) { k<<<512, 256>>>(a, b, c, 131072); }";

const NAIVE_PRODUCT: &str = "__global__ void k(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * 32 + threadIdx.y, col = blockIdx.x * 32 + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int i = 0; i < n; ++i) sum += a[row * n + i] * b[i * n + col];
  c[row * n + col] = sum;
}
void run(float* a, float* b, float* c, int size) { k<<<dim3(size / 32, size / 32), dim3(32, 32)>>>(a, b, c, size); }";

const TILED_PRODUCT: &str = "__global__ void k(const float* a, const float* b, float* c, int n) {
  __shared__ float p[32][32], q[32][32];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, col = blockIdx.x * 32 + x;
  float sum = 0.0f;
  for (int t = 0; t < n; t += 32) {
    p[y][x] = a[row * n + t + x];
    q[y][x] = b[(t + y) * n + col];
    __syncthreads();
    for (int i = 0; i < 32; ++i) sum += p[y][i] * q[i][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}
void run(float* a, float* b, float* c) { k<<<dim3(40, 40), dim3(32, 32)>>>(a, b, c, 1280); }";

const STENCIL: &str = "__global__ void k(const float* in, float* out) {
  int i = 8 + blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 0.25f * (in[i - 1] + in[i] + in[i + 1]);
}
void run(float* a, float* b) { k<<<4096, 256>>>(a, b); }";

#[test]
fn vector_addition_does_one_flop_for_twelve_bytes() {
    assert_intensity(&kernel(ADD), [1.0 / 12.0; 2]);
}

#[test]
fn a_naive_product_reaches_a_sixth_of_its_size() {
    // In each round a warp requests 1 + 4 sectors: 5 bytes a thread for 2 FLOPs. Once each, it is 2n^3 / 12n^2.
    let product = kernel(&NAIVE_PRODUCT.replace(", int size) {", ") { int size = 1536;"));
    assert_intensity(&product, [2.0 * 1536.0 / (5.0 * 1536.0 + 4.0), 1536.0 / 6.0]);
    let card = Project::new(&[("k.cu", NAIVE_PRODUCT)]).run(&["report", "k.cu"]).stdout;
    assert!(card.contains("n / 6"), "{card}");
}

#[test]
fn a_tiled_product_requests_eight_bytes_for_each_64_flops() {
    assert_intensity(&kernel(TILED_PRODUCT), [2.0 * 1280.0 / (8.0 * 40.0 + 4.0), 1280.0 / 6.0]);
}

#[test]
fn a_stencil_counts_its_input_once() {
    // 3 FLOPs. Requests of 5 + 4 + 5 + 4 sectors are 18 bytes a thread; once each, 4 bytes in and 4 out.
    assert_intensity(&kernel(STENCIL), [3.0 / 18.0, 3.0 / 8.0]);
}

#[test]
fn patterns_come_from_accesses_and_recurrences() {
    let body = |body: &str| {
        let start = "__global__ void k(const float* a, const int* at, float* b, int n) { __shared__ float s[256];";
        let index = "int t = threadIdx.x + 32 * threadIdx.y, i = blockIdx.x * 256 + t;";
        format!(
            "{start} {index} {body} }}\nvoid run(float* a, int* at, float* b, int n) {{ k<<<n, dim3(32, 8)>>>(a, at, b, n); }}"
        )
    };
    let cases = [
        (ADD.to_owned(), "elementwise"),
        (NAIVE_PRODUCT.to_owned(), "matrix-product"),
        (TILED_PRODUCT.to_owned(), "matrix-product"),
        (STENCIL.to_owned(), "stencil"),
        (body("b[i] = a[at[i]];"), "gather"),
        (body("atomicAdd(&b[at[i]], 1.0f);"), "histogram"),
        (body("b[threadIdx.x * n + threadIdx.y] = a[threadIdx.y * n + threadIdx.x];"), "transpose"),
        (body("float m = 0; for (int r = 0; r < n; ++r) m = fmaxf(m, a[r * n + i]); b[i] = m;"), "reduction"),
        (
            body(
                "s[t] = a[i]; for (int h = 128; h; h /= 2) { __syncthreads(); if (t < h) s[t] += s[t + h]; } b[i] = s[t];",
            ),
            "reduction",
        ),
        (body("float m = 0; for (int r = 0; r < n; ++r) b[r * n + i] = m += a[r * n + i];"), "scan"),
        (
            body(
                "s[t] = a[i]; for (int h = 1; h < 256; h *= 2) { __syncthreads(); float v = t >= h ? s[t - h] : 0; __syncthreads(); s[t] += v; } b[i] = s[t];",
            ),
            "scan",
        ),
    ];
    for (source, pattern) in cases {
        assert_eq!(kernel(&source)["patterns"], json!([pattern]), "{source}");
    }
}

#[test]
fn a_kernel_lists_what_it_uses() {
    let product = kernel(TILED_PRODUCT);
    assert_eq!(product["builtins"], json!(["threadIdx.x", "threadIdx.y", "blockIdx.x", "blockIdx.y"]));
    assert_eq!((&product["barriers"], &product["shared_bytes"]["static"]), (&json!(2), &json!(8192)));
    assert_eq!(product["complexity"], json!({"loop_depth": 2, "branches": 0}));
}

/// The counts in Nsight Compute 2026.1's sample reports, recorded on an RTX A4500. Those of the Sobel filter include
/// the image's border, where requests cost less: 5.97 sectors against 6 away from it.
#[test]
fn costs_equal_those_that_nsight_compute_measured() {
    let source = "__global__ void k(double3* points, double* values, const uchar4* image, float* matrix) {
  __shared__ float square[32][32], padded[32][33];
  int t = threadIdx.y * 16 + threadIdx.x, i = blockIdx.x * 256 + t, lane = t % 32, warp = t / 32;
  int pixel = (blockIdx.y * 16 + threadIdx.y) * 1024 + blockIdx.x * 16 + threadIdx.x;
  double3 point = points[i];
  points[i] = point;
  values[i] = 0;
  int sum = image[pixel].x;
  sum += image[pixel + 1].x;
  sum += image[pixel + 1024].x;
  sum += image[pixel + 1023].x;
  float v = matrix[(blockIdx.y * 8 + warp) * 8192 + blockIdx.x * 32 + lane];
  square[warp][lane] = v;
  __syncthreads();
  v += square[lane][warp];
  v += padded[lane][warp];
}
void run(double3* p, double* d, uchar4* image, float* m) { k<<<dim3(64, 64), dim3(16, 16)>>>(p, d, image, m); }";
    let measured = [24.0, 24.0, 8.0, 4.0, 5.97, 3.996, 5.96, 4.0, 1.0, 32.0, 1.0];
    let ideal = [8.0, 8.0, 8.0, 1.0, 1.0, 1.0, 1.0, 4.0, 1.0, 1.0, 1.0];
    let accesses = kernel(source)["accesses"].as_array().unwrap().clone();
    assert_eq!(accesses.len(), measured.len());
    for (access, (measured, ideal)) in accesses.iter().zip(measured.into_iter().zip(ideal)) {
        assert!(
            (access["per_request"].as_f64().unwrap() - measured).abs() < 0.05 && access["ideal"] == ideal,
            "{access}"
        );
    }
}

#[test]
fn a_pointer_to_rows_of_unknown_length_stays_in_its_array() {
    let kernel = kernel(
        "template <int Width> __device__ void add(float (*rows)[Width][2], int row, float value) {
  float* pair = rows[row][0];
  pair[0] += value;
}
template <int Width> __global__ void k(const float* in, float* out) {
  float sums[2][Width][2];
  add<Width>(sums, 1, in[threadIdx.x]);
  out[threadIdx.x] = sums[1][0][0];
}",
    );
    let arrays: Vec<_> = kernel["accesses"].as_array().unwrap().iter().map(|access| &access["array"]).collect();
    assert_eq!(arrays, ["in", "out"]);
}

#[test]
fn elements_of_unknown_size_force_no_array_out_of_registers() {
    let kernel = kernel(
        "__global__ void k(unsigned* out) {
  unsigned words[8] = {};
  for (int i = 0; i < 4; ++i) ((FromAnotherHeader*)words)[i] = out[i];
  out[threadIdx.x] = words[0];
}",
    );
    assert!(kernel["accesses"].as_array().unwrap().iter().all(|access| access["space"] != "local"));
}
