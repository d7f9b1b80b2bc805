//! `warplens explain`: the rules' manual.

use warplens_base::Rule;
use warplens_engine::{Error, find_rule, manual};

use crate::cards::wrap;
use crate::output::{self, BOLD};
use crate::{Outcome, Status};

#[derive(clap::Args)]
pub struct Args {
    /// A rule's name, such as bank-conflict
    rule: Option<String>,
    /// Print every page, as one Markdown document
    #[arg(long, conflicts_with = "rule")]
    all: bool,
}

pub fn run(args: &Args) -> Outcome {
    let text = match &args.rule {
        Some(name) => styled(&manual::page(find_rule(name).map_err(Error::new)?)),
        None if args.all => manual::book(),
        None => {
            let row =
                |&rule: &Rule| vec![rule.name().to_owned(), rule.severity().name().to_owned(), manual::summary(rule)];
            let rows: Vec<_> = Rule::ALL.iter().map(row).collect();
            output::table(&["rule", "severity", "finds"], &rows, usize::MAX)
                + "\n`warplens explain RULE` shows one in full.\n"
        }
    };
    output::print(&text).map(|()| Status::Clean)
}

/// Markdown for a terminal: bold headings, and code indented in place of its fences.
fn styled(page: &str) -> String {
    let mut in_code = false;
    let style = |line: &str| {
        let is_fence = line.starts_with("```");
        in_code ^= is_fence;
        match line.strip_prefix('#') {
            _ if is_fence => String::new(),
            _ if in_code => format!("    {line}\n"),
            Some(heading) => format!("{BOLD}{}{BOLD:#}\n", heading.trim_start_matches(['#', ' '])),
            None => wrap(line, 100).join("\n") + "\n",
        }
    };
    page.lines().map(style).collect()
}
