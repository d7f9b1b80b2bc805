//! `warplens diff`: the kernels that got slower between two reports, and the errors that are new.

mod changes;
mod pairs;
mod saved;

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;
use warplens_engine::Error;

use self::changes::Change;
use self::pairs::Pair;
use self::saved::Report;
use crate::args::Format;
use crate::cards::figure;
use crate::output::{self, BOLD, count, printable};
use crate::{Outcome, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The output of `warplens check --format json` before the change
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// The same, after it
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
    /// Fail too on more registers, less occupancy or a costlier access, even where the time stays the same
    #[arg(long)]
    strict: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Worse<'a> {
    path: &'a str,
    line: u32,
    kernel: &'a str,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct NewError<'a> {
    path: &'a str,
    line: u32,
    rule: &'a str,
    message: &'a str,
}

pub fn run(args: &Args) -> Outcome {
    let (old, new) = (Report::read(&args.old)?, Report::read(&args.new)?);
    let (pairs, old_gpus, new_gpus) = (pairs::pairs(&old, &new), old.gpus(), new.gpus());
    let errors = new_errors(&old, &new, &pairs);
    if pairs.is_empty() && errors.is_empty() {
        let [before, now] = [&old, &new].map(|report| count(report.kernels().count(), "kernel"));
        return Err(Error::new(format!(
            "nothing could be compared: the reports have {before} and {now}, and none in common"
        )));
    }
    let times = |pair: &Pair<'_>| pair.old.time.is_some() && pair.new.time.is_some() && old_gpus == new_gpus;
    if old_gpus != new_gpus && !pairs.is_empty() {
        output::warning(&format!("the reports are for different GPUs: {old_gpus} before, and {new_gpus} now"));
    } else if !pairs.iter().all(times) {
        output::warning(
            &"some kernels have no time in one report, so their registers, occupancy and accesses are compared",
        );
    }
    let mut worse = Vec::new();
    for pair @ &Pair { path, old, new } in &pairs {
        let timed = old.time.as_ref().zip(new.time.as_ref()).filter(|_| times(pair));
        let mut changes = Vec::from_iter(timed.and_then(|(old, new)| changes::time(old, new)));
        // What else got worse explains a longer time.
        if args.strict || timed.is_none() || !changes.is_empty() {
            changes.extend(changes::resources(old, new));
        }
        worse.extend((!changes.is_empty()).then_some(Worse { path, line: new.line, kernel: &new.instance, changes }));
    }
    let unpaired = new.kernels().count() - pairs.len();
    match args.format {
        Format::Json => output::print_json(&serde_json::json!({
            "version": 1, "compared": pairs.len(), "not_compared": unpaired, "worse": worse, "new_errors": errors
        }))?,
        Format::Text => output::print(&describe(&worse, &errors, pairs.len(), unpaired))?,
    }
    Ok(if worse.is_empty() && errors.is_empty() { Status::Clean } else { Status::Flagged })
}

/// The errors beyond as many as each kernel had of each rule.
fn new_errors<'a>(old: &Report, new: &'a Report, pairs: &[Pair]) -> Vec<NewError<'a>> {
    let former: HashMap<&str, &str> = pairs.iter().map(|pair| (&*pair.new.name, &*pair.old.name)).collect();
    let mut known = HashMap::<_, usize>::new();
    old.errors().for_each(|(_, error)| *known.entry((error.kernel.as_deref(), &*error.rule)).or_default() += 1);
    let mut errors = Vec::new();
    for (path, error) in new.errors() {
        let kernel = error.kernel.as_deref().map(|name| former.get(name).copied().unwrap_or(name));
        match known.get_mut(&(kernel, &*error.rule)).filter(|left| **left > 0) {
            Some(left) => *left -= 1,
            None => errors.push(NewError { path, line: error.line, rule: &error.rule, message: &error.message }),
        }
    }
    errors
}

fn describe(worse: &[Worse], errors: &[NewError], compared: usize, unpaired: usize) -> String {
    let kernel = |worse: &Worse| {
        let change = |change: &Change| {
            format!("  {}: {} -> {}\n", printable(&change.what), figure(change.old), figure(change.new))
        };
        let changes: String = worse.changes.iter().map(change).collect();
        format!("{BOLD}{}{BOLD:#} at {}:{}\n{changes}\n", printable(worse.kernel), printable(worse.path), worse.line)
    };
    let error = |error: &NewError| {
        printable(&format!("{}:{}: new error[{}]: {}", error.path, error.line, error.rule, error.message)) + "\n"
    };
    let verdict = if worse.is_empty() { "none".into() } else { worse.len().to_string() };
    let new =
        (unpaired > 0).then(|| format!("Not compared: {} that the old report lacks.\n", count(unpaired, "kernel")));
    let total = format!("Compared {}: {verdict} got worse.\n", count(compared, "kernel"));
    worse.iter().map(kernel).chain(errors.iter().map(error)).chain([total]).chain(new).collect()
}
