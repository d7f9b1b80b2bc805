// A tiled transpose with two faults. Try `warplens check examples/transpose.wgsl`, and then `warplens fix`.
struct Shape { rows: u32, cols: u32 }

@group(0) @binding(0) var<uniform> shape: Shape;
@group(0) @binding(1) var<storage, read> source: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;

const SIDE = 32u;
var<workgroup> tile: array<array<f32, SIDE>, SIDE>;

@compute @workgroup_size(32, 8)
fn transpose_tiled(@builtin(local_invocation_id) at: vec3u, @builtin(workgroup_id) group: vec3u) {
  for (var y = at.y; y < SIDE; y += 8u) {
    tile[y][at.x] = source[(group.y * SIDE + y) * shape.cols + group.x * SIDE + at.x];
  }
  // Nothing waits for the other invocations, and a column of the tile lies in one bank.
  for (var y = at.y; y < SIDE; y += 8u) {
    result[(group.x * SIDE + y) * shape.rows + group.y * SIDE + at.x] = tile[at.x][y];
  }
}
