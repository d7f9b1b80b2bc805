//! Findings as GitHub Actions annotations.

use warplens_base::Severity;
use warplens_engine::text::Columns;
use warplens_engine::{Analysis, Diagnostic, paths};

pub fn render(analysis: &Analysis) -> String {
    analysis.findings().map(annotation).collect()
}

fn annotation(finding: &Diagnostic) -> String {
    let command = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "notice",
    };
    let (start, end) = (finding.site.start(Columns::Characters), finding.site.end(Columns::Characters));
    // GitHub takes columns only within one line.
    let columns = if start.line == end.line {
        format!(",col={},endColumn={}", start.column + 1, end.column + 1)
    } else {
        String::new()
    };
    format!(
        "::{command} file={},line={},endLine={}{columns},title=warplens ({})::{}\n",
        escape(&paths::display(finding.site.path())).replace(':', "%3A").replace(',', "%2C"),
        start.line + 1,
        end.line + 1,
        finding.rule.name(),
        escape(&finding.full_message()),
    )
}

/// A line end would let text from the source start a workflow command of its own.
fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
