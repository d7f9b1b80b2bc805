//! The sections that are cards and no more: functions in assembly, and rankings of Triton's configurations.

use warplens_engine::Analysis;

use super::markup::{Html, html};
use crate::cards::{self, Card};

pub(super) fn sections(analysis: &Analysis) -> Html {
    let section = |card: &Card| {
        let rows: Html = card.labelled().map(|(label, text)| html!("<tr><th>{}<td>{}\n", label, text)).collect();
        let (subject, title) = card.heading();
        html!("<section><h2><code>{}</code> {}</h2><table>{}</table></section>\n", subject, title, rows)
    };
    cards::beside_kernels(analysis).iter().map(section).collect()
}
