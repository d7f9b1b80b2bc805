//! An analysis as plain data: the JSON of `check`, and what cards and pages are drawn from.

use serde::Serialize;
use warplens_base::{Category, Rule, Severity};
use warplens_gpu::{Bound, Occupancy};
use warplens_ir::Name;
use warplens_warp::Access;

pub use warplens_ptx::{Statistics, Traffic};

use super::time::TimeReport;
use crate::model::{Profiled, Run};
use crate::vfs::Site;

#[derive(Serialize)]
pub struct Report<'a> {
    pub version: u32,
    /// That of the first file. Each file names its own.
    pub gpu: String,
    pub files: Vec<FileReport<'a>>,
}

#[derive(Serialize)]
pub struct FileReport<'a> {
    pub path: String,
    pub gpu: &'a str,
    pub error: Option<String>,
    pub device_functions: Vec<Named>,
    pub kernels: Vec<KernelReport<'a>>,
    /// For x86-64 assembly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub functions: Option<&'a [warplens_x86::Function]>,
    /// For Triton: those of each kernel, the fastest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub configurations: Vec<crate::model::Configuration<'a>>,
    pub findings: Vec<FindingReport<'a>>,
    pub notices: Vec<Remark>,
}

#[derive(Serialize)]
pub struct Named {
    pub name: Name,
    pub line: u32,
}

#[derive(Serialize)]
pub struct Location {
    pub path: String,
    pub line: u32,
    pub column: u32,
}

#[derive(Serialize)]
pub struct Remark {
    #[serde(flatten)]
    pub location: Location,
    pub message: String,
}

#[derive(Serialize)]
pub struct KernelReport<'a> {
    #[serde(skip)]
    pub run: &'a Run,
    pub name: &'a str,
    pub instance: &'a str,
    pub gpu: &'a str,
    pub line: u32,
    pub attributes: &'a [Name],
    pub parameters: Vec<Parameter<'a>>,
    pub launch_bounds: Option<LaunchBounds>,
    pub block: Block,
    pub launches: Vec<Location>,
    /// Of the whole kernel, past the limit on variants.
    pub variants_not_analysed: usize,
    pub shared_bytes: SharedBytes,
    pub builtins: Vec<String>,
    pub calls: &'a [Name],
    pub barriers: u32,
    pub patterns: Vec<&'static str>,
    pub complexity: Complexity,
    pub registers: Registers,
    pub occupancy: &'a Occupancy,
    /// Absent where the GPU's rates are not known.
    pub time: Option<TimeReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<&'a Profiled>,
    pub roofline: RooflineReport,
    pub coalesced_ratio: Option<f64>,
    pub skipped: Vec<Skipped>,
    pub accesses: Vec<AccessReport<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ptx: Option<Statistics>,
}

#[derive(Serialize)]
pub struct Parameter<'a> {
    pub name: &'a str,
    #[serde(rename = "type")]
    pub ty: &'a str,
}

#[derive(Serialize)]
pub struct LaunchBounds {
    pub max_threads: u32,
    pub min_blocks: Option<u32>,
}

#[derive(Serialize)]
pub struct Block {
    pub x: u32,
    pub y: u32,
    pub z: u32,
    pub source: &'static str,
}

#[derive(Serialize)]
pub struct SharedBytes {
    #[serde(rename = "static")]
    pub fixed: u64,
    pub dynamic: Option<u64>,
}

#[derive(Serialize)]
pub struct Complexity {
    pub loop_depth: u32,
    pub branches: u32,
}

#[derive(Serialize)]
pub struct Registers {
    pub count: u32,
    pub range: [u32; 2],
    /// `estimate` or `compiler`.
    pub source: &'static str,
    pub spill_bytes: Option<u32>,
    pub stack_bytes: Option<u32>,
}

/// A figure is absent where the kernel moves no memory, or the GPU's rates are not known.
#[derive(Serialize)]
pub struct RooflineReport {
    pub intensity: Option<[f64; 2]>,
    pub attainable_gflops: Option<[f64; 2]>,
    pub bound: Option<Bound>,
    pub ridge: Option<f64>,
    pub formula: Option<String>,
    pub flops_per_thread: FlopsReport,
    pub operations: Vec<OperationsReport>,
    pub bytes_per_thread: [f64; 2],
    pub min_seconds: Option<f64>,
    pub tensor_cores_not_counted: bool,
}

#[derive(Serialize)]
pub struct FlopsReport {
    pub fp16: f64,
    pub fp32: f64,
    pub fp64: f64,
    pub tensor: f64,
}

/// The operations of one type, and the GPU's peak for it in 10⁹ a second.
#[derive(Serialize)]
pub struct OperationsReport {
    pub r#type: &'static str,
    pub per_thread: f64,
    pub peak_gops: Option<f64>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    pub path: String,
    pub line: u32,
    pub reason: Name,
}

#[derive(Serialize)]
pub struct AccessReport<'a> {
    /// As the entry's first run has it. The figures below cover all its runs.
    #[serde(skip)]
    pub facts: &'a Access,
    #[serde(skip)]
    pub site: Site,
    #[serde(flatten)]
    pub location: Location,
    pub array: &'a str,
    pub space: &'static str,
    pub kind: &'static str,
    pub bytes: u32,
    pub per_request: Option<f64>,
    pub range: Option<[f64; 2]>,
    pub ideal: Option<f64>,
    pub basis: Option<&'static str>,
    pub unknown: Option<&'a str>,
    /// For PTX with line information, where it was compiled from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Location>,
}

#[derive(Serialize)]
pub struct FindingReport<'a> {
    pub rule: Rule,
    pub severity: Severity,
    pub category: Category,
    pub kernel: Option<&'a str>,
    /// The instantiation whose figures the message gives: the worst of those that have the finding.
    pub instance: Option<&'a str>,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    pub message: &'a str,
    pub impact: &'a str,
    pub suggestion: &'a str,
    /// The share of the kernel's time that its cure would remove. A defect has none.
    pub saves: Option<f64>,
    pub saves_microseconds: Option<f64>,
    /// Its place among all findings of the run, from 1 for the costliest.
    pub rank: usize,
    pub related: Vec<Remark>,
    pub fixes: Vec<FixReport<'a>>,
    pub refusals: Vec<RefusalReport<'a>>,
}

#[derive(Serialize)]
pub struct FixReport<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub safety: &'static str,
    pub assumes: &'a [String],
    pub edits: Vec<EditReport<'a>>,
}

/// Puts `text` in the place of what stands from the location up to the end, which is not included.
#[derive(Serialize)]
pub struct EditReport<'a> {
    #[serde(flatten)]
    pub location: Location,
    pub end_line: u32,
    pub end_column: u32,
    pub text: &'a str,
}

#[derive(Serialize)]
pub struct RefusalReport<'a> {
    pub id: &'a str,
    pub reason: &'a str,
}
