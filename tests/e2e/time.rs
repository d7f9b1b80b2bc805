//! `predict`, and what the time model decides elsewhere.

use serde_json::Value;

use crate::support::Project;

const TILED: &str = include_str!("time/tiled.cu");
const REGISTER_TILED: &str = include_str!("time/register_tiled.cu");
const COPY: &str = "
    template <typename T, int STEP> __global__ void copy(const T* in, T* out, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i] = in[i * STEP];
    }
    void run(float* in, float* out, int n) { copy<float, 1><<<(n + 255) / 256, 256>>>(in, out, n); }";

fn predict(source: &str, options: &[&str]) -> Vec<Value> {
    let ran = Project::new(&[("a.cu", source)]).run(&[&["predict", "a.cu", "--format", "json"], options].concat());
    assert_eq!(ran.status, 0, "{ran:?}");
    serde_json::from_str::<Value>(&ran.stdout).unwrap()["predictions"].as_array().unwrap().clone()
}

fn number(prediction: &Value, field: &str) -> f64 {
    prediction["time"][field].as_f64().unwrap()
}

#[test]
fn a_copy_runs_near_the_bandwidth() {
    let copy = &predict(COPY, &[])[0];
    assert_eq!((&copy["time"]["bottleneck"], &copy["time"]["assumes"][0]), (&"dram".into(), &"n = 16777216".into()));
    assert_eq!(number(copy, "footprint_bytes"), 8.0 * 16777216.0);
    // An A100 streams 1,360 to 1,490 GB/s, and a fifth less is within the usual error.
    assert!((1090e3..1500e3).contains(&(number(copy, "dram_bytes") / number(copy, "microseconds"))), "{copy}");
}

#[test]
fn a_scattered_request_waits_for_its_slowest_sector() {
    let latency = |index: &str| {
        let source = format!(
            "__global__ void k(float* a) {{ int i = blockIdx.x * 64 + threadIdx.x; a[{index}] += 1; }}
            void run(float* a) {{ k<<<64, 64>>>(a); }}"
        );
        predict(&source, &[])[0]["time"]["units"]["latency"].as_f64().unwrap()
    };
    // Eight warps share each sector of a column, and none of them gets it sooner for that.
    assert!(latency("i % 64 * 64 + i / 64") >= latency("i"));
}

#[test]
fn even_shares_add_up_to_the_whole() {
    let source = "__global__ void k(float* a) {
          const int id = blockIdx.x * 64 + threadIdx.x;
          for (int i = 2160 * id / 4096; i < 2160 * (id + 1) / 4096; ++i) a[i] *= 3;
        }
        void run(float* a) { k<<<64, 64>>>(a); }";
    let flops = predict(source, &[])[0]["time"]["flops"]["fp32"].as_f64().unwrap();
    assert!((flops / 2160.0 - 1.0).abs() < 0.05, "{flops}");
}

#[test]
fn a_side_that_is_not_used_does_not_shrink_the_side_that_shares_its_value() {
    let square = "__global__ void k(float* a) { a[blockIdx.x * 64 + threadIdx.x] = 0; }
        void run(float* a, int side) { k<<<dim3(side, side), 64>>>(a); }";
    assert_eq!(predict(square, &[])[0]["grid"], serde_json::json!([128, 128, 1]));
}

#[test]
fn a_described_launch_replaces_the_files_own() {
    let launch = ["--kernel", "copy<double, 4>", "--block", "128", "--grid", "8192", "--arg", "n=500000"];
    let [copy] = &predict(COPY, &launch)[..] else { panic!() };
    assert_eq!((&copy["instance"], &copy["block"][0]), (&"copy<double, 4>".into(), &128.into()));
    // The guard stops half of the grid. Each thread reads a sector, and writes 8 bytes.
    assert!((number(copy, "footprint_bytes") / (40.0 * 500000.0) - 1.0).abs() < 0.001, "{copy}");
    assert_eq!(copy["time"]["assumes"], Value::Array(Vec::new()));
    let time = |more: &[&str]| number(&predict(COPY, &[&launch, more].concat())[0], "microseconds");
    assert!(time(&["--blocks-per-sm", "1"]) > 2.0 * time(&[]));
    assert!(time(&["--cache", "warm"]) < time(&[]));
}

#[test]
fn footprints_are_the_distinct_sectors() {
    let cases = [
        (include_str!("time/arms.cu"), 33_554_432.0),
        (include_str!("time/gather.cu"), 8_392_704.0),
        (include_str!("time/guard.cu"), 800_000.0),
        (include_str!("time/halo.cu"), 134_479_872.0),
        (include_str!("time/sparse.cu"), 150_994_944.0),
    ];
    for (source, bytes) in cases {
        let found = number(&predict(source, &[])[0], "footprint_bytes");
        assert!((found / bytes - 1.0).abs() < 0.002, "{found} for {source}");
    }
}

#[test]
fn each_step_of_a_product_leads_to_the_next() {
    let naive = "
        __global__ void product(const float* a, const float* b, float* c, int n) {
          int row = blockIdx.x * 32 + threadIdx.x, col = blockIdx.y * 32 + threadIdx.y;
          float sum = 0;
          for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
          c[row * n + col] = sum;
        }
        void run(float* a, float* b, float* c) { product<<<dim3(128, 128), dim3(32, 32)>>>(a, b, c, 4096); }";
    let coalesced = naive.replace("int row =", "int col =").replace(", col =", ", row =");
    let ladder = [naive, &coalesced, TILED, REGISTER_TILED].map(|source| predict(source, &[]).remove(0));
    let steps: Vec<_> = ladder[..3].iter().map(|rung| rung["time"]["next_step"]["id"].as_str().unwrap()).collect();
    assert_eq!(steps, ["uncoalesced-access", "tiling-opportunity", "register-tile"]);
    assert!(ladder.is_sorted_by(|a, b| number(a, "microseconds") > number(b, "microseconds")));
}

#[test]
fn a_sweep_lists_the_fastest_first() {
    let source = "#define PAD 0 // words
        constexpr int SIDE = 32;
        __global__ void flip(float* a) {
          __shared__ float tile[SIDE][SIDE + PAD];
          float* own = a + blockIdx.x * SIDE * SIDE + threadIdx.y * SIDE + threadIdx.x;
          tile[threadIdx.y][threadIdx.x] = *own;
          __syncthreads();
          *own = tile[threadIdx.x][threadIdx.y];
        }
        void run(float* a) { flip<<<(1 << 24) / (SIDE * SIDE), dim3(SIDE, SIDE)>>>(a); }";
    let all = predict(source, &["--sweep", "PAD=0,1", "--sweep", "SIDE=2,32,64"]);
    let labels: Vec<String> =
        all.iter().map(|one| format!("{}/{}", one["sweep"]["SIDE"], one["sweep"]["PAD"]).replace('"', "")).collect();
    assert_eq!(labels[..2], ["32/1", "32/0"]);
    assert!(all.len() == 6 && all[4..].iter().all(|one| one["sweep"]["SIDE"] == "64" && one["invalid"].is_string()));
}

#[test]
fn mistakes_name_their_cause() {
    let project = Project::new(&[("a.cu", COPY)]);
    for (options, cause) in [
        (["--kernel", "cop"], "there is no kernel `cop`"),
        (["--sweep", "TILE=1,2"], "no macro or constant `TILE`"),
        (["--block", "0"], "not a number from 1 to 1024"),
        (["--arg", "n"], "not a name with a number"),
    ] {
        let ran = project.run(&[&["predict", "a.cu"], &options[..]].concat());
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn a_grid_comment_gives_the_launch() {
    let source =
        "// warplens: block(128), grid(1000)\n__global__ void k(float* a) { a[blockIdx.x * 128 + threadIdx.x] = 0; }";
    assert_eq!(number(&predict(source, &[])[0], "footprint_bytes"), 512_000.0);
}

fn conflicted(rounds: u32) -> String {
    format!(
        "__global__ void k(const float* in, float* out) {{
          __shared__ float s[32][32];
          float sum = 0;
          for (int k = 0; k < 512; ++k) sum += in[(blockIdx.x * 512 + k) * 32 + threadIdx.x];
          for (int k = 0; k < {rounds}; ++k) {{ s[threadIdx.x][k % 32] = sum; __syncwarp(); }}
          out[blockIdx.x * 32 + threadIdx.x] = s[0][threadIdx.x];
        }}
        void run(float* a, float* b) {{ k<<<8192, 32>>>(a, b); }}"
    )
}

#[test]
fn severity_follows_the_saving_and_a_baseline_notices_it_grow() {
    let project = Project::new(&[("a.cu", &conflicted(1))]);
    let conflict = |options: &[&str]| {
        let findings = project.check(options)["files"][0]["findings"].as_array().unwrap().clone();
        findings.into_iter().find(|finding| finding["rule"] == "bank-conflict")
    };
    let small = conflict(&[]).unwrap();
    assert!(small["severity"] == "hint" && small["saves"].as_f64() < Some(0.05), "{small}");
    project.run(&["check", "--write-baseline", "accepted.json"]);
    assert_eq!(conflict(&["--baseline", "accepted.json"]), None);
    project.write("a.cu", conflicted(4096));
    let large = conflict(&["--baseline", "accepted.json"]).unwrap();
    assert!(large["severity"] == "warning" && large["saves"].as_f64() > Some(0.5), "{large}");
}

#[test]
fn diff_compares_times_and_errors() {
    let project = Project::new(&[]);
    let racy = TILED.replacen("__syncthreads();", "", 1);
    let (doubled, other) = (COPY.replace("float, 1>", "float, 8>"), "__global__ void x() {}\n__global__ void y() {}");
    for (name, source) in [
        ("slow", TILED),
        ("fast", REGISTER_TILED),
        ("racy", &racy),
        ("copy", COPY),
        ("strided", &doubled),
        ("other", other),
    ] {
        project.write("a.cu", source);
        project.write(name, project.check(&[]).to_string());
    }
    for (old, new, status) in [
        ("slow", "fast", 0),
        ("fast", "slow", 1),
        ("slow", "racy", 1),
        ("racy", "slow", 0),
        ("copy", "strided", 1),
        ("copy", "other", 2),
    ] {
        assert_eq!(project.run(&["diff", old, new]).status, status, "{old} to {new}");
    }
    assert_eq!(project.run(&["diff", "slow", "fast", "--strict"]).status, 1);
}

#[test]
fn files_from_before_the_time_model_still_open() {
    let baseline = r#"{"version": 1, "findings": [
        {"path": "a.cu", "kernel": "k", "rule": "bank-conflict", "code": "s[threadIdx.x][k%32]", "count": 1}]}"#;
    let old = include_str!("time/report_without_times.json");
    let project = Project::new(&[("a.cu", &conflicted(4096)), ("accepted.json", baseline), ("old.json", old)]);
    assert!(!project.check(&["--baseline", "accepted.json"]).to_string().contains("\"rule\":\"bank-conflict"));
    for (source, status) in [(TILED.to_owned(), 0), (TILED.replace("right[k][x]", "right[x][k]"), 1)] {
        project.write("a.cu", source);
        project.write("new.json", project.check(&[]).to_string());
        assert_eq!(project.run(&["diff", "old.json", "new.json"]).status, status);
    }
}
