//! The action that tunes a kernel. The search takes seconds, so the action holds a command and not its edit.

use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{CodeAction, CodeActionParams, Command, MessageType};
use warplens_engine::{Ladder, Tuning};

use super::actions::{changed_lines, workspace_edit};
use super::state::{Snapshot, State};
use crate::cards::time::duration;

pub const KIND: &str = "refactor.rewrite.warplens";
/// `{uri, kernel}` applies the fastest chain of safe fixes, and gives `{message}` with its steps.
pub const COMMAND: &str = "warplens.tune";

/// Offered on the line of a kernel's name.
pub fn action(snapshot: &Snapshot, params: &CodeActionParams) -> Option<CodeAction> {
    let mut runs = snapshot.analysis.runs.iter().filter(|run| run.name.is_in(snapshot.path()));
    let run = runs.find(|run| run.name.line() - 1 == params.range.start.line && run.launch.is_some())?;
    let (title, name) =
        (format!("Tune `{}`: apply the fastest chain of safe fixes", run.kernel.name), &run.kernel.name);
    let argument = json!({"uri": params.text_document.uri, "kernel": name});
    let command = Some(Command::new(title.clone(), COMMAND.into(), Some(vec![argument])));
    Some(CodeAction { title, kind: Some(KIND.into()), command, ..CodeAction::default() })
}

pub fn run(state: &State, snapshot: &Snapshot, kernel: Option<&str>) -> Result<Value> {
    let tuned = snapshot.engine.fork().tune(&snapshot.path().to_owned(), Tuning { kernel, assuming: false });
    let tuned = tuned.map_err(|error| Error::invalid_params(error.to_string()))?;
    if tuned.ladders.is_empty() {
        return Err(Error::invalid_params("`kernel` must name a kernel of the document"));
    }
    let edits: Vec<_> = tuned.changes.values().flat_map(|(old, new)| changed_lines(old, new)).collect();
    let edit = workspace_edit(state, &edits).ok_or_else(Error::content_modified)?;
    let message = tuned.ladders.iter().map(summary).collect::<Vec<_>>().join("\n");
    let (client, shown) = (state.client.clone(), message.clone());
    // Not awaited: some editors answer only once this command has.
    state.runtime.spawn(async move {
        if edits.is_empty() || client.apply_edit(edit).await.is_ok_and(|answer| answer.applied) {
            client.show_message(MessageType::INFO, shown).await;
        }
    });
    Ok(json!({"message": message}))
}

fn summary(ladder: &Ladder) -> String {
    let name = ladder.kernel.text();
    let Some(original) = ladder.original.filter(|_| !ladder.steps.is_empty()) else {
        return format!("{name}: no chain of safe fixes is predicted to be faster.");
    };
    let steps: Vec<_> =
        ladder.steps.iter().map(|(fix, time)| format!("{} after {}", duration(*time), fix.id)).collect();
    format!("{name}: predicted {} as written, {}.", duration(original), steps.join(", "))
}
