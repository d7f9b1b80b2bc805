//! The CUDA that is measured: mostly tuned kernels, each different, with a flawed one now and then.

use std::path::Path;

use crate::support::{CONFLICT, Project};

const TUNED: &str = "\
constexpr int kSide = 16;

__device__ float clamped(const float* image, int x, int y, int width, int height) {
  return image[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
}

__global__ void blur(const float* __restrict__ in, float* __restrict__ out, int width, int height) {
  __shared__ float halo[kSide + 2][2 * kSide + 2];
  const int left = blockIdx.x * 2 * kSide, top = blockIdx.y * kSide;
  for (int y = threadIdx.y; y < kSide + 2; y += kSide)
    for (int x = threadIdx.x; x < 2 * kSide + 2; x += 2 * kSide)
      halo[y][x] = clamped(in, left + x - 1, top + y - 1, width, height);
  __syncthreads();
  float sum = SEED;
  for (int dy = 0; dy < 3; ++dy)
    for (int dx = 0; dx < 3; ++dx) sum += halo[threadIdx.y + dy][threadIdx.x + dx];
  const int column = left + threadIdx.x, row = top + threadIdx.y;
  if (column < width && row < height) out[row * width + column] = sum / 9.0f;
}

template <int Threads> __global__ void total(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float part[Threads];
  float own = SEED;
  for (int i = blockIdx.x * Threads + threadIdx.x; i < n; i += gridDim.x * Threads) own += in[i];
  part[threadIdx.x] = own;
  __syncthreads();
  for (int half = Threads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}

void smooth(float* a, float* b, int width, int height) {
  dim3 block(2 * kSide, kSide), grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
  blur<<<grid, block>>>(a, b, width, height);
  total<256><<<1024, 256>>>(b, a, width * height);
}
";

/// What is typed, key by key, so that most states are half typed.
pub const TYPED: &str = " float edge = in[(top + 1) * width + left]; if (edge < 0) { sum = fabsf(edge); } /* why */";

pub fn file(lines: usize, seed: usize) -> String {
    let part = |index: usize| {
        let flawed = if index % 4 == 3 { CONFLICT } else { "" };
        format!("namespace part{index} {{\n{}{flawed}}}\n", TUNED.replace("SEED", &format!("{}.0f", seed + index)))
    };
    let mut text = String::new();
    for index in 0.. {
        if text.lines().count() >= lines {
            break;
        }
        text += &part(index);
    }
    text
}

/// The end of a line in a kernel in the middle of the file.
pub fn cursor(text: &str) -> usize {
    let middle = text.floor_char_boundary(text.len() / 2);
    let line = middle + text[middle..].find("float sum = ").unwrap();
    line + text[line..].find('\n').unwrap()
}

/// Files of 200 lines, ten to a folder.
pub fn workspace(files: usize) -> Project {
    let project = Project::new(&[]);
    (0..files).for_each(|index| project.write(&format!("sample{}/file{index}.cu", index / 10), file(200, index)));
    project
}

/// The names of the files under a folder, relative to it.
pub fn files_in(folder: &Path) -> Vec<String> {
    let (mut names, mut pending) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_file() {
            names.push(path.strip_prefix(folder).unwrap().display().to_string());
        } else if path.is_dir() && !path.is_symlink() && !path.ends_with(".git") {
            pending.extend(std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        }
    }
    names
}

/// One workspace that holds a folder several times over.
pub fn copies(folder: &Path, count: usize) -> Project {
    let project = Project::new(&[]);
    for name in files_in(folder) {
        let bytes = std::fs::read(folder.join(&name)).unwrap();
        (0..count).for_each(|copy| project.write(&format!("copy{copy}/{name}"), &bytes));
    }
    project
}
