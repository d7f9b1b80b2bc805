//! Code actions: a finding's fixes, ignoring it, its rule's page, and all safe fixes at once.

use std::sync::Arc;

use serde_json::json;
use tower_lsp::lsp_types::{
    self as lsp, CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, WorkspaceEdit,
};
use warplens_base::Rule;
use warplens_engine::vfs::{Site, Source};
use warplens_engine::{Diagnostic, Edit, Fix, Offers, Selection};

use super::state::{Snapshot, State};
use super::{commands, diagnostics};

pub const FIX_ALL: &str = "source.fixAll.warplens";

pub fn list(state: &State, snapshot: &Snapshot, params: &CodeActionParams) -> Vec<CodeActionOrCommand> {
    let is_asked_for = |kind: &str| {
        let covers = |asked: &CodeActionKind| {
            kind.strip_prefix(asked.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        params.context.only.as_ref().map(|only| only.iter().any(covers))
    };
    let mut actions = Vec::new();
    if is_asked_for("quickfix").unwrap_or(true) {
        // By line, since Helix sends no diagnostics unless the cursor is on one.
        let (first, last) = (params.range.start.line, params.range.end.line);
        let last = if last > first && params.range.end.character == 0 { last - 1 } else { last };
        let is_here = |site: &Site| {
            site.is_in(snapshot.path()) && site.line() - 1 <= last && first <= site.source.line_of(site.range.end)
        };
        // A launch is pointed at by every finding of its kernel.
        let points_here = |finding: &Diagnostic| {
            let is_launch =
                |site: &Site| finding.runs.iter().flat_map(|run| &run.launch).any(|own| own.site.key() == site.key());
            finding.related.iter().any(|(site, _)| is_here(site) && !is_launch(site))
        };
        let mut here = current_offers(snapshot, |finding| is_here(&finding.site) || points_here(finding));
        here.sort_by_key(|(finding, _)| !is_here(&finding.site));
        actions.extend(here.iter().flat_map(|(finding, offers)| fixes(state, finding, offers)));
        here.retain(|(finding, _)| is_here(&finding.site));
        actions.extend(here.iter().filter_map(|(finding, _)| ignore(state, finding)));
        actions.extend(here.iter().filter(|_| state.peer.shows_documents).map(|(finding, _)| explain(finding.rule)));
        actions.extend(here.iter().filter(|_| state.peer.disabled_actions).flat_map(|(_, offers)| refused(offers)));
    }
    if is_asked_for(super::tune::KIND).unwrap_or(true) {
        actions.extend(super::tune::action(snapshot, params));
    }
    // It builds every fix in the file, so it is worked out only when it is asked for by name.
    if is_asked_for(FIX_ALL).unwrap_or(false) {
        actions.extend(fix_all(state, snapshot));
    }
    // Two findings on a line may have one cure.
    let mut distinct: Vec<CodeAction> = Vec::new();
    for action in actions {
        if !distinct.iter().any(|known| (&known.title, &known.edit) == (&action.title, &action.edit)) {
            distinct.push(action);
        }
    }
    distinct.into_iter().map(CodeActionOrCommand::CodeAction).collect()
}

/// A snapshot keeps its offers, but one that edits launches is wrong once another launch has reached the disk.
fn current_offers(snapshot: &Snapshot, wanted: impl Fn(&Diagnostic) -> bool) -> Vec<(&Diagnostic, Offers)> {
    let (engine, kept) = (&snapshot.engine, snapshot.offers(wanted).collect::<Vec<_>>());
    if kept.iter().any(|(_, offers)| offers.rest_on_other_files()) {
        engine.recount();
    }
    let current = |finding, offers: &Offers| match engine.still_hold(offers) {
        true => offers.clone(),
        false => engine.contained_offers(finding, None),
    };
    kept.into_iter().map(|(finding, offers)| (finding, current(finding, offers))).collect()
}

fn quick_fix(state: &State, finding: &Diagnostic, title: String, edits: &[Edit]) -> Option<CodeAction> {
    Some(CodeAction {
        title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(vec![diagnostics::convert(state, finding)]),
        edit: Some(workspace_edit(state, edits)?),
        ..CodeAction::default()
    })
}

fn fixes(state: &State, finding: &Diagnostic, offers: &Offers) -> Vec<CodeAction> {
    // Editors apply a preferred fix without showing its title, and so without showing what it assumes.
    let action = |(index, fix): (usize, &Fix)| {
        Some(CodeAction {
            is_preferred: Some(index == 0 && fix.is_safe()),
            ..quick_fix(state, finding, fix.title.clone(), &fix.edits)?
        })
    };
    offers.fixes.iter().enumerate().filter_map(action).collect()
}

fn ignore(state: &State, finding: &Diagnostic) -> Option<CodeAction> {
    let title = format!("Ignore this {} finding", finding.rule.name());
    quick_fix(state, finding, title, &[finding.ignoring_edit()])
}

fn explain(rule: Rule) -> CodeAction {
    let title = format!("Explain {}", rule.name());
    let command = lsp::Command::new(title.clone(), commands::SHOW_RULE.into(), Some(vec![json!({"rule": rule})]));
    CodeAction { title, kind: Some(CodeActionKind::QUICKFIX), command: Some(command), ..CodeAction::default() }
}

fn refused(offers: &Offers) -> impl Iterator<Item = CodeAction> {
    offers.refusals.iter().filter(|_| offers.fixes.is_empty()).map(|refusal| CodeAction {
        title: format!("Cannot apply {}", refusal.id),
        kind: Some(CodeActionKind::QUICKFIX),
        disabled: Some(lsp::CodeActionDisabled { reason: refusal.reason.clone() }),
        ..CodeAction::default()
    })
}

fn fix_all(state: &State, snapshot: &Snapshot) -> Option<CodeAction> {
    // Most saves have nothing to fix, and a fork would analyse the file from nothing to find that out.
    current_offers(snapshot, |_| true).iter().find(|(_, offers)| offers.fixes.iter().any(Fix::is_safe))?;
    let fixed = snapshot.engine.fork().fix_all(&[snapshot.path().to_owned()], Selection::default()).ok()?;
    let edits: Vec<_> = fixed.changes.values().flat_map(|(old, new)| changed_lines(old, new)).collect();
    let edit = workspace_edit(state, &edits).filter(|_| !edits.is_empty())?;
    let title = "Apply all safe warplens fixes".into();
    Some(CodeAction { title, kind: Some(FIX_ALL.into()), edit: Some(edit), ..CodeAction::default() })
}

/// Small edits keep the editor's cursor, folds and marks in place.
pub fn changed_lines(old: &Arc<Source>, new: &Source) -> Vec<Edit> {
    let bytes = |source: &Source, lines: std::ops::Range<usize>| {
        source.line_range(lines.start as u32).start..source.line_range(lines.end as u32).start
    };
    let diff = similar::TextDiff::from_lines(&*old.text, &*new.text);
    let changes = diff.ops().iter().filter(|change| change.tag() != similar::DiffTag::Equal);
    let edit = |change: &similar::DiffOp| Edit {
        site: Site::new(old.clone(), bytes(old, change.old_range())),
        text: new.text[bytes(new, change.new_range())].to_owned(),
    };
    changes.map(edit).collect()
}

/// Nothing if one of its documents has been edited since the fix was built.
pub fn workspace_edit(state: &State, edits: &[Edit]) -> Option<WorkspaceEdit> {
    let mut files = Vec::new();
    for (source, edits) in Edit::by_file(edits) {
        let open = state.document_at(&source.path).map(|(_, document)| document);
        if open.as_ref().is_some_and(|document| document.source.text != source.text) {
            return None;
        }
        let edits: Vec<_> =
            edits.iter().map(|edit| lsp::TextEdit::new(state.peer.range(&edit.site), edit.text.clone())).collect();
        files.push((state.uri(&source.path)?, open.map(|document| document.version), edits));
    }
    if !state.peer.versioned_edits {
        return Some(WorkspaceEdit::new(files.into_iter().map(|(uri, _, edits)| (uri, edits)).collect()));
    }
    let versioned = |(uri, version, edits): (_, _, Vec<_>)| lsp::TextDocumentEdit {
        text_document: lsp::OptionalVersionedTextDocumentIdentifier { uri, version },
        edits: edits.into_iter().map(lsp::OneOf::Left).collect(),
    };
    let document_changes = Some(lsp::DocumentChanges::Edits(files.into_iter().map(versioned).collect()));
    Some(WorkspaceEdit { document_changes, ..WorkspaceEdit::default() })
}
