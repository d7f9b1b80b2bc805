//! Baselines: the findings that a project has accepted, so that only new ones fail.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use warplens_rules::WORTH_A_WARNING;

use crate::model::{Analysis, Diagnostic, FileAnalysis};
use crate::vfs::{self, Destination, Error, OutputKind, Result, paths};

/// What a finding is known by. It has no line number, so it holds while code moves or is indented.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Key {
    /// From the baseline's folder.
    path: String,
    kernel: Option<String>,
    rule: String,
    /// The code that the finding stands on, without its spaces.
    code: String,
}

#[derive(Serialize, Deserialize)]
struct Accepted {
    #[serde(flatten)]
    key: Key,
    count: usize,
    /// The most that any of them saved. Files from before the time model lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    saves: Option<f64>,
}

/// An accepted finding comes back once the time that it wastes, against the rest, has grown so many times.
const MUCH_COSTLIER: f64 = 2.0;

impl Accepted {
    fn covers(&self, finding: &Diagnostic) -> bool {
        let waste = |share: f64| share / (1.0 - share).max(1e-3);
        let has_grown = |(old, new): (f64, f64)| new >= WORTH_A_WARNING && waste(new) > MUCH_COSTLIER * waste(old);
        self.count > 0 && !self.saves.zip(finding.saves).is_some_and(has_grown)
    }
}

#[derive(Serialize, Deserialize)]
struct Baseline {
    version: u32,
    findings: Vec<Accepted>,
}

pub const KIND: OutputKind = OutputKind { name: "a baseline", recognises: is_baseline };

/// Another tool's file may have `version` and `findings` too, so a baseline is one that has nothing else.
fn is_baseline(text: &str) -> bool {
    let fields = serde_json::from_str::<HashMap<String, IgnoredAny>>(text);
    fields.is_ok_and(|fields| fields.len() == 2) && serde_json::from_str::<Baseline>(text).is_ok()
}

fn key(file: &FileAnalysis, finding: &Diagnostic, folder: Option<&Path>) -> Key {
    let code = finding.site.text().lines().next().unwrap_or_default();
    let inside = folder.filter(|folder| file.path.starts_with(folder) && folder.starts_with(file.config.root()));
    Key {
        path: inside
            .map_or_else(|| file.config.relative_path(&file.path), |folder| paths::relative_to(&file.path, folder)),
        // A device function's finding must not become new when another kernel starts to call it.
        kernel: finding.kernel.as_deref().filter(|_| finding.is_in_kernel).map(str::to_owned),
        rule: finding.rule.name().to_owned(),
        code: code.split_whitespace().collect(),
    }
}

/// Accepts every finding: lists them in the file, takes them out, and says how many those were.
pub fn write(destination: &Destination, analysis: &mut Analysis) -> Result<usize> {
    let (path, mut counts) = (destination.path(), BTreeMap::new());
    for file in &analysis.files {
        for finding in &file.findings {
            let (count, saves): &mut (usize, Option<f64>) =
                counts.entry(key(file, finding, path.parent())).or_default();
            (*count, *saves) = (*count + 1, finding.saves.map(|own| own.max(saves.unwrap_or(0.0))));
        }
    }
    let findings = counts.into_iter().map(|(key, (count, saves))| Accepted { key, count, saves }).collect();
    let json = serde_json::to_string_pretty(&Baseline { version: 1, findings }).expect("a baseline is plain data");
    destination.write(json + "\n")?;
    Ok(analysis.files.iter_mut().map(|file| std::mem::take(&mut file.findings).len()).sum())
}

/// Takes the accepted findings out, and says how many those were.
pub fn subtract(path: &Path, analysis: &mut Analysis) -> Result<usize> {
    let path = paths::normalize(path);
    let baseline: Baseline = serde_json::from_str(&vfs::read_any_size(&path)?)
        .map_err(|error| Error::in_file(&path, format!("is not a baseline from --write-baseline: {error}")))?;
    let mut left: HashMap<_, _> =
        baseline.findings.into_iter().map(|accepted| (accepted.key.clone(), accepted)).collect();
    let before = analysis.findings().count();
    for file in &mut analysis.files {
        let mut findings = std::mem::take(&mut file.findings);
        findings.retain(|finding| {
            let accepted = left.get_mut(&key(file, finding, path.parent())).filter(|known| known.covers(finding));
            accepted.map(|known| known.count -= 1).is_none()
        });
        file.findings = findings;
    }
    Ok(before - analysis.findings().count())
}

/// A name for each finding that is stable in the same way, for tools that track findings themselves.
pub fn fingerprints(file: &FileAnalysis) -> Vec<String> {
    let mut seen = HashMap::new();
    let fingerprint = |finding| {
        let key = key(file, finding, None);
        let text = format!("{}/{}/{}", key.kernel.as_deref().unwrap_or_default(), key.rule, key.code);
        format!("{text}/{}", *seen.entry(key).and_modify(|count| *count += 1).or_insert(1))
    };
    file.findings.iter().map(fingerprint).collect()
}
