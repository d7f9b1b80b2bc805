- id: warplens
  name: warplens
  description: Finds slow memory accesses, races and bad launches in CUDA and HIP kernels.
  entry: warplens check
  language: python
  files: \.(cu|cuh|hip|ptx|wgsl)$
  # One process checks its files in parallel, and ties launches to the kernels of other files.
  require_serial: true
