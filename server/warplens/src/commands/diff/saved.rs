//! What `diff` reads of a saved report, of any release.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use warplens_engine::{Error, Result, vfs};

#[derive(Deserialize)]
pub struct Report {
    pub files: Vec<File>,
}

#[derive(Deserialize)]
pub struct File {
    pub path: String,
    pub gpu: String,
    pub kernels: Vec<Kernel>,
    pub findings: Vec<Finding>,
}

#[derive(Deserialize)]
pub struct Kernel {
    pub name: String,
    pub instance: String,
    pub line: u32,
    pub block: Block,
    pub registers: Registers,
    pub occupancy: Occupancy,
    pub accesses: Vec<Access>,
    /// Reports from before the time model lack it.
    pub time: Option<Time>,
}

#[derive(Deserialize, PartialEq)]
pub struct Block {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

#[derive(Deserialize)]
pub struct Registers {
    pub count: u32,
    pub range: [u32; 2],
    pub source: String,
    pub spill_bytes: Option<u32>,
}

#[derive(Deserialize)]
pub struct Occupancy {
    pub percent: f64,
    pub limited_by: Vec<String>,
}

#[derive(Deserialize)]
pub struct Access {
    pub array: String,
    pub space: String,
    pub kind: String,
    pub per_request: Option<f64>,
    pub ideal: Option<f64>,
}

#[derive(Deserialize)]
pub struct Time {
    pub microseconds: f64,
    pub elements: f64,
    pub nanoseconds_per_element: Option<f64>,
}

#[derive(Deserialize)]
pub struct Finding {
    pub rule: String,
    pub severity: String,
    pub kernel: Option<String>,
    pub line: u32,
    pub message: String,
}

impl Report {
    pub fn read(path: &Path) -> Result<Report> {
        serde_json::from_str(&vfs::read_any_size(path)?).map_err(|error| {
            Error::in_file(path, format!("is not the output of `warplens check --format json`: {error}"))
        })
    }

    pub fn kernels(&self) -> impl Iterator<Item = (&str, &Kernel)> {
        self.files.iter().flat_map(|file| file.kernels.iter().map(move |kernel| (file.path.as_str(), kernel)))
    }

    pub fn errors(&self) -> impl Iterator<Item = (&str, &Finding)> {
        let findings =
            self.files.iter().flat_map(|file| file.findings.iter().map(move |finding| (file.path.as_str(), finding)));
        findings.filter(|(_, finding)| finding.severity == "error")
    }

    pub fn gpus(&self) -> String {
        let gpus = self.files.iter().filter(|file| !file.kernels.is_empty()).map(|file| file.gpu.as_str());
        Vec::from_iter(gpus.collect::<BTreeSet<_>>()).join(", ")
    }
}
