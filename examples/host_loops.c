// Two loops on the host. gcc vectorises the first, and cannot vectorise the second.
//   gcc -O3 -g -S examples/host_loops.c && warplens report host_loops.s && warplens check host_loops.s

void scale(float* restrict y, const float* restrict x, float a, int n) {
  for (int i = 0; i < n; ++i) y[i] = a * x[i];
}

float smooth(const float* x, int n) {
  float level = 0;
  for (int i = 0; i < n; ++i) level = 0.5f * level + x[i];
  return level;
}
