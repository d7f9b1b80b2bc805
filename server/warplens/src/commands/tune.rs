//! `warplens tune`: applies the chain of fixes with the least predicted time, and shows each step.

use std::path::PathBuf;

use warplens_engine::vfs::write_sources;
use warplens_engine::{Error, Ladder, Tuning, paths};

use super::inputs::Inputs;
use crate::args::Common;
use crate::cards::time::duration;
use crate::output::{self, BOLD};
use crate::{Outcome, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The file whose kernels to tune. Launches in other files are edited with them
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Tune this kernel alone [default: every kernel of the file]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Also use the fixes that have to assume something
    #[arg(long)]
    assuming: bool,
    /// Print the changes, and write nothing
    #[arg(long)]
    diff: bool,
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    if args.path.is_dir() {
        return Err(Error::new("tune takes a single file"));
    }
    if !args.diff && args.path.as_os_str() == "-" {
        return Err(Error::new("standard input cannot be rewritten; add --diff to see its fixes"));
    }
    let inputs = Inputs::gather(std::slice::from_ref(&args.path), None, common)?;
    let Some(path) = inputs.files.first().filter(|_| inputs.status != Status::Failed) else {
        return Ok(Status::Failed);
    };
    let tuned = inputs.engine.tune(path, Tuning { kernel: args.kernel.as_deref(), assuming: args.assuming })?;
    if let Some(name) = args.kernel.as_ref().filter(|_| tuned.ladders.is_empty()) {
        return Err(Error::new(format!("{} defines no kernel `{name}`", paths::display(path))));
    }
    let changes = tuned.changes.values();
    if args.diff {
        output::print_raw(changes.map(|(old, new)| output::patch::diff(old, new)).collect::<String>().as_bytes())?;
    } else {
        write_sources(changes.map(|(old, new)| (&**old, &*new.text)))?;
    }
    tuned.ladders.iter().for_each(tell);
    if tuned.changes.is_empty() {
        output::remark("Nothing was changed: no chain of fixes is predicted to be faster.");
        return Ok(Status::Flagged);
    }
    if !args.diff {
        let files: Vec<_> = tuned.changes.keys().map(|path| paths::display(path)).collect();
        output::remark(&format!("Changed {}.", files.join(", ")));
    }
    Ok(Status::Clean)
}

fn tell(ladder: &Ladder) {
    let site = &ladder.kernel;
    output::remark(&format!("{}:{}: {BOLD}{}{BOLD:#}", paths::display(site.path()), site.line(), site.text()));
    let Some(original) = ladder.original else { return output::remark("  its time cannot be predicted") };
    let rung =
        |time: f64, text: &str| output::remark(&format!("  {:>8}  {:>5.1}x  {text}", duration(time), original / time));
    rung(original, "as written");
    ladder.steps.iter().for_each(|(fix, time)| rung(*time, &format!("{}: {}", fix.id, fix.title)));
    let withheld = ladder.withheld.iter().map(|fix| format!("  not used without --assuming: {}", fix.title));
    let refused = ladder.refusals.iter().filter(|_| ladder.steps.is_empty());
    let mut notes: Vec<_> =
        withheld.chain(refused.map(|own| format!("  refused: {}: {}", own.id, own.reason))).collect();
    notes.sort();
    notes.dedup();
    notes.iter().for_each(|note| output::remark(note));
}
