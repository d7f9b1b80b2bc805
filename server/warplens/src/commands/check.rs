//! `warplens check`: findings, for people and for CI.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;
use warplens_base::{Rule, Severity};
use warplens_engine::report::Report;
use warplens_engine::vfs::Destination;
use warplens_engine::{Error, Keep, baseline, find_rule, paths};

use super::inputs::Inputs;
use crate::args::{Common, Profiles};
use crate::output::listing::{Choice, Listing};
use crate::output::progress::Bar;
use crate::output::{self, github, sarif, summary, text};
use crate::{Outcome, Status};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show only this many findings: errors first, then by the time saved
    #[arg(long, value_name = "N", conflicts_with = "write_baseline")]
    top: Option<NonZeroUsize>,
    /// Check only this rule, and show all its findings. It may be given several times
    #[arg(long = "rule", value_name = "RULE", value_delimiter = ',', value_parser = find_rule, conflicts_with = "write_baseline")]
    rules: Vec<Rule>,
    #[command(flatten)]
    profiles: Profiles,
    /// The least severity that makes the exit status 1
    #[arg(long, value_enum, default_value_t, value_name = "SEVERITY")]
    fail_on: FailOn,
    /// Work out each finding's fixes too, which takes longer
    #[arg(long)]
    with_fixes: bool,
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept all present findings, by listing them in this file
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// The file that standard input stands for, which decides its language, headers and settings
    #[arg(long, value_name = "FILE")]
    stdin_filename: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    /// One line for each finding
    Concise,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum FailOn {
    Error,
    #[default]
    Warning,
    Hint,
    Never,
}

impl FailOn {
    fn includes(self, severity: Severity) -> bool {
        match self {
            FailOn::Error => severity >= Severity::Error,
            FailOn::Warning => severity >= Severity::Warning,
            FailOn::Hint => true,
            FailOn::Never => false,
        }
    }
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    let new_baseline = args.write_baseline.as_ref().map(|path| Destination::new(path, baseline::KIND)).transpose()?;
    let mut inputs = Inputs::profiled(&args.paths, args.stdin_filename.as_deref(), &args.profiles, common)?;
    let is_json = args.format == Format::Json;
    let mut analysis = inputs.analyze(None, is_json, if is_json { Keep::Facts } else { Keep::Findings });
    analysis.retain_findings(|finding| args.rules.is_empty() || args.rules.contains(&finding.rule));
    let accepted = match (&new_baseline, &args.baseline) {
        (Some(file), _) if inputs.status == Status::Failed => {
            return Err(Error::in_file(
                file.path(),
                "was not written, since it would lack the findings of those files",
            ));
        }
        (Some(file), _) => {
            let count = baseline::write(file, &mut analysis)?;
            output::remark(&format!("Wrote {} to {}.", output::count(count, "finding"), paths::display(file.path())));
            count
        }
        (None, Some(path)) => baseline::subtract(path, &mut analysis)?,
        (None, None) => 0,
    };
    // Both tell of the whole run, however little of it is shown.
    let flagged = analysis.findings().any(|finding| args.fail_on.includes(finding.severity));
    let totals = summary::totals(&analysis, accepted);
    if let Some(most) = args.top {
        analysis.retain_costliest(most.get());
    }
    let choice = match args.top {
        Some(_) => Choice::Ranked,
        None if args.rules.is_empty() && args.format == Format::Text => Choice::BySize,
        None => Choice::All,
    };
    if args.with_fixes {
        inputs.engine.fill_offers(&mut analysis, &Bar::new());
    }
    match args.format {
        Format::Text => {
            let listing = Listing::new(&analysis, choice);
            output::print_excerpts(&text::render(&listing))?;
            output::print(&summary::render(&analysis, &listing, &totals, args.with_fixes))?
        }
        Format::Concise => {
            output::print(&text::concise(&Listing::new(&analysis, choice)))?;
            output::remark(totals.trim_end());
        }
        Format::Json => output::print_json(&Report::new(&analysis, &inputs.engine.config_here().gpu.id))?,
        Format::Sarif => output::print_json(&sarif::render(&analysis))?,
        Format::Github => output::print_raw(github::render(&analysis).as_bytes())?,
    }
    Ok(inputs.finish(analysis, if flagged { Status::Flagged } else { Status::Clean }))
}
