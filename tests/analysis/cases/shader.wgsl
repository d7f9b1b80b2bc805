enable subgroups;

struct Body { position: vec3f, mass: f32, velocity: vec3f, spin: vec3f }
struct Sizes { rows: u32, cols: u32 }
@group(0) @binding(0) var<storage, read> bodies: array<Body>;
@group(0) @binding(1) var<storage, read> normals: array<vec3f>;
@group(0) @binding(2) var<storage, read> turns: array<mat2x2f>;
@group(0) @binding(3) var<storage, read_write> data: array<f32>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(5) var<uniform> sizes: Sizes;

override GROUP: u32 = 64;
override TWICE = 2 * GROUP;
var<workgroup> part: array<f32, TWICE>;
var<workgroup> large: array<f32, 4097>;
var<workgroup> total: atomic<u32>;
var<workgroup> flag: u32;

@compute @workgroup_size(GROUP)
fn layouts(@builtin(global_invocation_id) id: vec3u) {
  let mass = bodies[id.x].mass;  //! cost: 32 //! warning: uncoalesced-access //! says: subgroup
  let normal = normals[id.x];  //! cost: 16
  let turned = turns[0] * normal.xy;  //! cost: 1
  data[id.x] = mass * turned.x;  //! cost: 4
}

fn add(to: ptr<function, f32>, at: u32) {
  *to += part[at];  //! error: shared-out-of-bounds
}

@compute @workgroup_size(TWICE)
fn overruns(@builtin(local_invocation_index) t: u32) {
  part[t] = data[t];
  workgroupBarrier();
  var sum = 0.0;
  if t > 0 && part[t - 1] > 0 { sum = 1; }
  add(&sum, t + 1);
  data[t] = sum;
}

@compute @workgroup_size(128)
fn reduces(@builtin(local_invocation_index) t: u32, @builtin(subgroup_id) subgroup: u32) {
  let sum = subgroupAdd(data[t]);
  if subgroupElect() { part[subgroup] = sum; }  //! checked
  workgroupBarrier();
  var half = 2u;
  loop {
    if t < half { part[t] += part[t + half]; }
    workgroupBarrier();
    continuing { half /= 2; break if half == 0; }
  }
  data[t] = part[0];
}

@compute @workgroup_size(128)
fn races(@builtin(local_invocation_index) t: u32) {
  part[t] = data[t];
  workgroupBarrier();
  for (var half = 64u; half > 0; half >>= 1) {
    if t < half { part[t] += part[t + half]; }  //! error: missing-barrier //! says: workgroupBarrier()
  }
  if t == 0 { data[0] = part[0]; }
}

@compute @workgroup_size(128)
fn waits_for_storage(@builtin(local_invocation_index) t: u32) {
  part[t] = data[t];
  storageBarrier();
  data[t] = part[127 - t];  //! error: missing-barrier
}

// Atomics never race, and `workgroupUniformLoad` waits.
@compute @workgroup_size(128)
fn counts_up(@builtin(local_invocation_index) t: u32) {
  if atomicLoad(&total) < t { atomicMax(&total, t); }
  if t == 0 { flag = sizes.rows; }
  for (var round = workgroupUniformLoad(&flag); round > 0; round--) { workgroupBarrier(); }
  atomicStore(&counts[t], atomicLoad(&total));
}

@compute @workgroup_size(32, 16)  //! warning: invalid-launch //! says: maxComputeInvocationsPerWorkgroup
fn wide(@builtin(local_invocation_index) t: u32) { data[t] = 0; }

@compute @workgroup_size(64)  //! warning: invalid-launch //! says: maxComputeWorkgroupStorageSize
fn roomy(@builtin(local_invocation_index) t: u32) {
  large[t] = data[t];
  data[t] = large[t];
}

@compute @workgroup_size(1)  //! warning: partial-warp
fn thin(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= 2; }

@compute @workgroup_size(1)  //! no: partial-warp
fn once() { data[0] = 0; }
