//! Findings, notices and mistakes in the settings, as diagnostics.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use tower_lsp::lsp_types::{self as lsp, DiagnosticSeverity, PublishDiagnosticsParams, Url};
use warplens_base::Severity;
use warplens_engine::vfs::Site;
use warplens_engine::{Diagnostic, Error, Run, is_settings_file, skipped_in};

use super::rule_pages;
use super::state::{Snapshot, State};
use crate::output::{self, count};

pub fn convert(state: &State, finding: &Diagnostic) -> lsp::Diagnostic {
    let peer = &state.peer;
    let severity = match finding.severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Hint => DiagnosticSeverity::HINT,
    };
    let related = |(site, message): &(Site, String)| related(state, site, message);
    let link = peer.rule_links.then(|| rule_pages::link(finding.rule)).flatten();
    lsp::Diagnostic {
        code: Some(lsp::NumberOrString::String(finding.rule.name().into())),
        code_description: link.map(|href| lsp::CodeDescription { href }),
        related_information: peer.related_information.then(|| finding.related.iter().filter_map(related).collect()),
        ..plain(peer.range(&finding.site), severity, finding.full_message())
    }
}

fn related(state: &State, site: &Site, message: &str) -> Option<lsp::DiagnosticRelatedInformation> {
    let location = lsp::Location::new(state.uri(site.path())?, state.peer.range(site));
    Some(lsp::DiagnosticRelatedInformation { location, message: message.to_owned() })
}

/// One hint for all that was skipped in a kernel, on the most pressing place. Half-typed code must not look like a fault.
fn skipped(state: &State, runs: &[Arc<Run>]) -> Option<lsp::Diagnostic> {
    const MOST_RELATED: usize = 20;
    let (gaps, name) = (skipped_in(runs.iter().map(|run| &**run)), &runs[0].name);
    let (first, others) = gaps.split_first()?;
    let is_here = first.site.is_in(name.path());
    let place = if is_here { String::new() } else { format!(", at {}", output::gaps::place(&first.site)) };
    let more = if others.is_empty() { String::new() } else { format!(" (and {})", count(others.len(), "more place")) };
    let listed = gaps.iter().skip(usize::from(is_here)).take(MOST_RELATED);
    let listed = listed.filter_map(|gap| related(state, &gap.site, &gap.reason));
    let range = state.peer.range(if is_here { &first.site } else { name });
    Some(lsp::Diagnostic {
        related_information: state.peer.related_information.then(|| listed.collect()),
        ..plain(range, DiagnosticSeverity::HINT, format!("{}{place}{more}", first.message()))
    })
}

fn plain(range: lsp::Range, severity: DiagnosticSeverity, message: String) -> lsp::Diagnostic {
    lsp::Diagnostic { range, severity: Some(severity), source: Some("warplens".into()), message, ..Default::default() }
}

fn on_its_line(error: &Error, severity: DiagnosticSeverity, message: String) -> lsp::Diagnostic {
    let line = error.line.unwrap_or(1).saturating_sub(1);
    // A column past the end of a line means its end.
    plain(lsp::Range::new(lsp::Position::new(line, 0), lsp::Position::new(line, 1000)), severity, message)
}

pub struct Publisher {
    state: Arc<State>,
    /// The last message for each document.
    sent: HashMap<Url, Vec<u8>>,
    /// The mistakes shown in each settings file.
    mistakes: BTreeMap<Option<PathBuf>, Vec<lsp::Diagnostic>>,
}

impl Publisher {
    pub fn new(state: Arc<State>) -> Publisher {
        Publisher { state, sent: HashMap::new(), mistakes: BTreeMap::new() }
    }

    pub fn publish(&mut self, uri: &Url, snapshot: &Snapshot, earlier: Option<&Snapshot>) {
        if !is_settings_file(snapshot.path()) {
            self.send(uri, self.of_document(snapshot), Some(snapshot.document.version));
        }
        self.publish_mistakes();
        // After an edit the editor asks again by itself.
        let is_unedited = earlier.is_some_and(|earlier| Arc::ptr_eq(earlier.source(), snapshot.source()));
        let has_changed = |earlier: &Snapshot| {
            let config = |snapshot: &Snapshot| snapshot.file().map(|file| Arc::as_ptr(&file.config));
            earlier.settings != snapshot.settings
                || config(earlier) != config(snapshot)
                || !earlier.analysis.has_same_runs(&snapshot.analysis)
        };
        if is_unedited && earlier.is_some_and(has_changed) {
            self.refresh_marks();
            if self.state.peer.follows_figures {
                let message = json!({"jsonrpc": "2.0", "method": "warplens/figuresChanged", "params": {"uri": uri}});
                self.state.output.send(message.to_string().as_bytes());
            }
        }
    }

    pub fn clear(&mut self, uri: &Url) {
        if self.sent.contains_key(uri) && !super::server::file_path(uri).is_some_and(|path| is_settings_file(&path)) {
            self.send(uri, Vec::new(), None);
            self.sent.remove(uri);
        }
        self.publish_mistakes();
    }

    fn of_document(&self, snapshot: &Snapshot) -> Vec<lsp::Diagnostic> {
        let Some(file) = snapshot.file() else { return Vec::new() };
        let information = DiagnosticSeverity::INFORMATION;
        let notices = file
            .notices
            .iter()
            .map(|notice| plain(self.state.peer.range(&notice.site), information, notice.message.clone()));
        // An error with no line is about the whole file, and is worded to follow the file's name.
        let error = file.error.iter().map(|error| {
            let message = if error.line.is_none() { error.to_string() } else { error.message.clone() };
            on_its_line(error, DiagnosticSeverity::ERROR, message)
        });
        let findings = snapshot.shown().map(|finding| convert(&self.state, finding));
        let kernels = snapshot.analysis.runs.chunk_by(|a, b| a.is_same_kernel(b));
        let skipped =
            kernels.filter(|runs| runs[0].name.is_in(&file.path)).filter_map(|runs| skipped(&self.state, runs));
        findings.chain(notices).chain(skipped).chain(error).collect()
    }

    /// They stand in the settings file, which may not be open, so a new one is also said aloud.
    fn publish_mistakes(&mut self) {
        let mut found = BTreeSet::new();
        for snapshot in self
            .state
            .snapshots
            .iter()
            .filter(|snapshot| snapshot.file().is_some() || is_settings_file(snapshot.path()))
        {
            let config = snapshot.engine.config(snapshot.path());
            found.extend(config.errors.iter().map(|error| (error.clone(), true)));
            found.extend(config.warnings.iter().map(|warning| (warning.clone(), false)));
        }
        let mut now: BTreeMap<_, Vec<_>> = self.mistakes.keys().map(|path| (path.clone(), Vec::new())).collect();
        for (error, is_error) in found {
            let severity = if is_error { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
            let diagnostic = on_its_line(&error, severity, error.message.clone());
            let is_open = error.path.as_deref().is_some_and(|path: &Path| self.state.document_at(path).is_some());
            if !is_open && !self.mistakes.get(&error.path).is_some_and(|known| known.contains(&diagnostic)) {
                self.state.warn(error.to_string());
            }
            now.entry(error.path).or_default().push(diagnostic);
        }
        for (path, diagnostics) in &now {
            if let Some(uri) = path.as_deref().and_then(|path| self.state.uri(path)) {
                let version = self.state.documents.get(&uri).map(|document| document.version);
                self.send(&uri, diagnostics.clone(), version);
            }
        }
        now.retain(|_, diagnostics| !diagnostics.is_empty());
        self.mistakes = now;
    }

    /// Goes straight to the output: it is sent on every keystroke, and tower-lsp would build a JSON tree of it first.
    fn send(&mut self, uri: &Url, diagnostics: Vec<lsp::Diagnostic>, version: Option<i32>) {
        #[derive(Serialize)]
        struct Notification {
            jsonrpc: &'static str,
            method: &'static str,
            params: PublishDiagnosticsParams,
        }
        let params = PublishDiagnosticsParams { uri: uri.clone(), diagnostics, version };
        let Ok(message) =
            serde_json::to_vec(&Notification { jsonrpc: "2.0", method: "textDocument/publishDiagnostics", params })
        else {
            return;
        };
        if self.sent.get(uri) != Some(&message) {
            self.state.output.send(&message);
            self.sent.insert(uri.clone(), message);
        }
    }

    fn refresh_marks(&self) {
        let state = self.state.clone();
        self.state.runtime.spawn(async move {
            if state.peer.refreshes_lenses {
                state.client.code_lens_refresh().await.ok();
            }
            if state.peer.refreshes_hints {
                state.client.inlay_hint_refresh().await.ok();
            }
        });
    }
}
