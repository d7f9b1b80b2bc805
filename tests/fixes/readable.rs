//! Fixed code reads as a person would write it.

use crate::text::fixed;

#[test]
fn a_padding_is_added_to_the_one_that_is_there() {
    let source = "\
#define K 31
__global__ void turn(float* a) {
  __shared__ float tile[32][K + 1];
  tile[threadIdx.y][threadIdx.x] = a[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  a[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
";
    assert_eq!(fixed("a.cu", source, &["--fix", "pad-shared-array"]), source.replace("[K + 1]", "[K + 2]"));
}

#[test]
fn a_dim3_is_not_wrapped_in_another() {
    let kernel = "\
__global__ void halve(float* a, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) a[row * cols + col] *= 0.5f;
}
";
    for (block, [x, y]) in [("dim3(32, 8)", [32, 8]), ("dim3(sides)", [32, 8]), ("dim3(8, 32)", [8, 32])] {
        let host = format!(
            "void run(float* a, int rows, int cols) {{
  dim3 grid((rows + {x} - 1) / {x}, (cols + {y} - 1) / {y}), sides(32, 8);
  hipLaunchKernelGGL(halve, dim3(grid), {block}, 0, 0, a, rows, cols);
}}"
        );
        let text = fixed("a.hip", &format!("{kernel}{host}"), &["--fix", "swap-thread-axes"]);
        assert!(!text.contains(&host) && !text.contains("dim3(dim3"), "{text}");
    }
}

#[test]
fn no_subscript_is_written_twice() {
    let source = "\
__global__ void deal(float* a) {
  __shared__ float line[1024];
  int t = threadIdx.x;
  for (int j = 0; j < 4; ++j) line[(t << 2) + j] = a[256 * j + t];
  __syncthreads();
  a[t] = line[(t << 2) ^ 3] - line[1020 - (t << 2)];
}
void run(float* a) { deal<<<1, 256>>>(a); }
";
    for id in ["pad-shared-array", "swizzle-shared-array"] {
        let text = fixed("a.cu", source, &["--fix", id]);
        for subscript in ["(t << 2) + j", "(t << 2) ^ 3", "1020 - (t << 2)"] {
            assert_eq!(text.matches(subscript).count(), 1, "{text}");
        }
        assert!(text.lines().count() <= source.lines().count() + 2, "{text}");
    }
}
