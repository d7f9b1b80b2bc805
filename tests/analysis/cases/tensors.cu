// PyTorch's accessors, and GLM's types, without their headers.
#include <glm/glm.hpp>
#include <torch/extension.h>

using Matrix = torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits>;
#define VIEW(tensor) tensor.packed_accessor32<float, 2, torch::RestrictPtrTraits>()

__global__ void columns(Matrix checked, Matrix made, Matrix copied, Matrix like, Matrix any, Matrix turned, Matrix open) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y;
  float v = checked[row][column];  //! cost: 8 //! found: uncoalesced-access
  v += made[row][column];  //! cost: 16 //! warning: uncoalesced-access
  v += copied[row][column];  //! cost: 32 //! warning: uncoalesced-access
  v += like[row][column];  //! cost: 8 //! found: uncoalesced-access
  v += any[row][column];  //! cost: unknown
  v += turned[row][column];  //! cost: unknown
  if (column < open.size(1)) v += open[row][column];  //! warning: uncoalesced-access
  made[0][row] = v;  //! cost: 4 //! error: global-race
}

void run(const torch::Tensor& checked, at::Tensor strided, torch::Tensor any, std::vector<int64_t> sizes) {
  TORCH_CHECK(checked.is_cuda() && checked.is_contiguous(), "not contiguous");
  TORCH_CHECK(checked.size(1) == 2 && strided.sizes()[1] == 64 && any.size(1) == 64);
  const int rows = checked.size(0);
  auto made = torch::zeros({rows, 4}, checked.options());
  torch::Tensor like = torch::empty_like(checked), turned = checked.new_empty({64, 64}), open = at::empty(sizes, any.options());
  turned.t_();
  if (made.scalar_type() != checked.scalar_type()) return;
  columns<<<dim3(rows / 256, 2), 256>>>(VIEW(checked), VIEW(made), VIEW(strided.contiguous()), VIEW(like), VIEW(any), VIEW(turned), VIEW(open));
}

__global__ void shade(const glm::vec4* turns, const glm::vec3* points, const glm::mat3* frames, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float w = turns[i].w;  //! cost: 16 //! warning: uncoalesced-access
  glm::vec3 p = points[i], light(1.0f, 0, 2);  //! cost: 12 //! checked
  glm::mat3 m = glm::mat3(1.0f) * glm::transpose(frames[0]), n(p.x, 0, 0, 0, p.y, 0, 0, 0, w);  //! checked
  m[0][1] = glm::length(p - light);  //! checked
  p += 2.0f * glm::normalize(glm::cross(m * p, -light)) / w + (0.5f * n)[2];  //! checked
  p = glm::max(glm::clamp(p, 0.0f, 1.0f), glm::vec3(glm::vec4(p, 1) * glm::abs(w)));  //! checked
  glm::ivec2 at = glm::ivec2(i, 0) * 8;
  out[at.x] = glm::dot(p, light);  //! cost: 32 //! warning: uncoalesced-access //! checked
}

void run(glm::vec4* turns, glm::vec3* points, glm::mat3* frames, float* out) { shade<<<640, 128>>>(turns, points, frames, out); }
