//! `warplens report`: the kernel cards, in the terminal or as a page.

use std::path::PathBuf;

use warplens_engine::report::Report;
use warplens_engine::vfs::Destination;
use warplens_engine::{Analysis, Error, Keep, Notice, RunGroup, did_you_mean, paths};

use super::inputs::Inputs;
use crate::args::{Common, Format, Profiles};
use crate::cards::{self, Detail};
use crate::{Outcome, Status, html, output};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders; `-` is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Show only this kernel, with the lanes of its wasteful accesses drawn
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Write one self-contained page, with plots, to this file
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    html: Option<PathBuf>,
    #[command(flatten)]
    profiles: Profiles,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    let page = args.html.as_ref().map(|path| Destination::new(path, html::KIND)).transpose()?;
    let mut inputs = Inputs::profiled(&args.paths, None, &args.profiles, common)?;
    let name = args.kernel.as_deref().map(plain_name);
    let mut analysis = inputs.analyze(name, args.format == Format::Json, Keep::Facts);
    if let Some(wanted) = args.kernel.as_deref().filter(|wanted| wanted.contains('<')) {
        analysis.retain_runs(|run| run.kernel.instance.replace(' ', "") == wanted.replace(' ', ""));
    }
    if let Some(wanted) = &args.kernel
        && analysis.runs.is_empty()
        && analysis.function_count() == 0
        && inputs.status == Status::Clean
    {
        return Err(no_such_kernel(wanted, &inputs.analyze(None, false, Keep::Findings)));
    }
    match (page, args.format) {
        (Some(page), _) => {
            page.write(html::render(&analysis))?;
            output::remark(&format!("Wrote {}.", paths::display(page.path())));
        }
        (None, Format::Json) => output::print_json(&Report::new(&analysis, &inputs.engine.config_here().gpu.id))?,
        (None, Format::Text) => output::print(&terminal(&analysis, args.kernel.is_some()))?,
    }
    Ok(inputs.finish(analysis, Status::Clean))
}

pub(super) fn no_such_kernel(wanted: &str, all: &Analysis) -> Error {
    let near = did_you_mean(wanted, all.runs.iter().map(|run| &*run.kernel.instance));
    Error::new(format!("there is no kernel `{wanted}`{near}"))
}

/// `copy` from `ns::copy<float>`.
pub(super) fn plain_name(typed: &str) -> &str {
    let name = typed.split('<').next().unwrap_or(typed);
    name.rsplit("::").next().unwrap_or(name).trim()
}

fn terminal(analysis: &Analysis, with_pictures: bool) -> String {
    let mut cards = Vec::new();
    let mut entries: Vec<_> = analysis.files.iter().flat_map(|file| analysis.groups(&file.path)).collect();
    let measured = |entry: &RunGroup| entry.run().profiled().map_or(0.0, |profiled| profiled.total_microseconds);
    entries.sort_by(|a, b| measured(b).total_cmp(&measured(a)));
    for entry in entries {
        cards.push(cards::kernel::card(&entry, analysis, Detail::Full));
        if with_pictures {
            cards.extend(cards::access::wasteful(entry.run()));
        }
    }
    cards.extend(cards::beside_kernels(analysis));
    let none = cards.is_empty().then(|| {
        format!("No kernels were found: {}.\n", analysis.why_no_kernels().unwrap_or("none is defined in these files"))
    });
    let note = |notice: &Notice| {
        format!("{}: note: {}\n", output::gaps::place(&notice.site), output::printable(&notice.message))
    };
    let notes = Some(analysis.notices().map(note).collect::<String>()).filter(|notes| !notes.is_empty());
    cards.iter().map(cards::Card::terminal).chain(none).chain(notes).collect::<Vec<_>>().join("\n")
}
