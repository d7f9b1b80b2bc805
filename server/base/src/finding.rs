//! What a rule reports.

use serde::{Deserialize, Serialize};

use crate::{Rule, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Hint,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Hint => "hint",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// Another place that explains a finding: the launch, a call, or the other side of a race.
#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    pub span: Span,
    /// The count, the ideal and the cause, in the user's own names.
    pub message: String,
    /// What it costs, such as "2x the memory traffic". Never a speed-up.
    pub impact: String,
    pub suggestion: String,
    pub related: Vec<Related>,
    /// For a performance finding: the share of the kernel's time, its launch aside, that the cure would remove.
    pub saves: Option<f64>,
    /// The same in microseconds, which ranks findings. A defect has more than any saving.
    pub weight: f64,
    /// Findings of one rule and one run that have the same number share a cause. The first that is not suppressed
    /// stands for them all.
    pub cause: Option<u32>,
}

impl Finding {
    /// A finding with its rule's usual severity.
    pub fn new(rule: Rule, span: Span, message: impl Into<String>) -> Finding {
        Finding {
            rule,
            severity: rule.severity(),
            span,
            message: message.into(),
            impact: String::new(),
            suggestion: String::new(),
            related: Vec::new(),
            saves: None,
            weight: 0.0,
            cause: None,
        }
    }

    pub fn severity(mut self, severity: Severity) -> Finding {
        self.severity = severity;
        self
    }

    pub fn impact(mut self, impact: impl Into<String>) -> Finding {
        self.impact = impact.into();
        self
    }

    pub fn suggest(mut self, suggestion: impl Into<String>) -> Finding {
        self.suggestion = suggestion.into();
        self
    }

    pub fn related(mut self, span: Span, message: impl Into<String>) -> Finding {
        if !span.is_built_in() {
            self.related.push(Related { span, message: message.into() });
        }
        self
    }

    pub fn cause(mut self, cause: u32) -> Finding {
        self.cause = Some(cause);
        self
    }

    pub fn weight(mut self, weight: f64) -> Finding {
        self.weight = weight;
        self
    }
}
