//! Tries a refused fix again after an edit that prepares the kernel for it, and joins the two into one fix.

use std::sync::Arc;

use warplens_fixes::FixId;
use warplens_interpreter::Latitude;

use super::{Asked, Built, trial_run};
use crate::db::Engine;
use crate::model::{Analysis, Diagnostic, Edit, Fix};
use crate::vfs::Site;

impl Engine {
    /// Nothing if the edit loses the finding, or is seen to change the results. Both engines get their texts back.
    pub(super) fn build_prepared(
        &self,
        editor: &Engine,
        (before, finding): (&Analysis, &Diagnostic),
        edit: &Edit,
        asked: Asked,
    ) -> Option<Built> {
        let (old, worst) = (&edit.site.source, &finding.runs[0]);
        let set = |source: Arc<_>| [self, editor].iter().for_each(|engine| engine.set_source(Arc::clone(&source)));
        set(old.edited(edit.site.range.clone(), &edit.text));
        let after = self.analyze_kernel(worst);
        let [was, is] = [before, &after].map(|analysis| {
            let mut alike: Vec<_> = analysis.findings().filter(|own| own.rule == finding.rule).collect();
            alike.sort_by_key(|own| own.site.key());
            alike
        });
        let at = was.iter().position(|own| own.site.key() == finding.site.key()).filter(|_| was.len() == is.len());
        let at = at.or_else(|| is.iter().position(|own| own.site.text() == finding.site.text()));
        // Before an index is reordered, its values may be dealt out anew.
        let deals = asked.ids.contains(&FixId::ReorderFlatIndex);
        let latitude = Latitude { crosses_blocks: deals, reorders_sums: deals, ..Latitude::default() };
        let holds = || trial_run::require_same_results(before, &after, worst, latitude).is_ok();
        let built = at.filter(|_| holds()).map(|at| self.build_fixes(editor, is[at], asked));
        set(old.clone());
        let rebased = |fixes: Vec<Fix>| fixes.into_iter().map(|fix| joined(edit, fix)).collect();
        built.map(|built| Built { outcomes: built.outcomes.into_iter().map(|own| own.map(rebased)).collect(), ..built })
    }
}

/// Each edit that prepares for some of these fixes, with those fixes.
pub(super) fn grouped(edits: impl Iterator<Item = (FixId, Edit)>) -> Vec<(Edit, Vec<FixId>)> {
    let mut groups: Vec<(Edit, Vec<FixId>)> = Vec::new();
    for (id, edit) in edits {
        match groups.iter_mut().find(|(own, _)| (own.site.key(), &own.text) == (edit.site.key(), &edit.text)) {
            Some((_, ids)) => ids.push(id),
            None => groups.push((edit, vec![id])),
        }
    }
    groups
}

/// A fix of the prepared text as one of the original. The edits that touch the preparation's become one with it.
fn joined(preparation: &Edit, mut fix: Fix) -> Fix {
    let Site { source, range: old, .. } = &preparation.site;
    let new = old.start..old.start + preparation.text.len();
    let back = |at: usize| if at >= new.end { at - new.end + old.end } else { at };
    let touches = |edit: &mut Edit| {
        edit.site.is_in(&source.path) && edit.site.range.start <= new.end && new.start <= edit.site.range.end
    };
    let touching: Vec<Edit> = fix.edits.extract_if(.., touches).collect();
    let start = touching.iter().map(|edit| edit.site.range.start).fold(new.start, usize::min);
    let end = touching.iter().map(|edit| edit.site.range.end).fold(new.end, usize::max);
    let prepared = source.edited(old.clone(), &preparation.text);
    let mut text = prepared.text[start..end].to_owned();
    for edit in touching.iter().rev() {
        text.replace_range(edit.site.range.start - start..edit.site.range.end - start, &edit.text);
    }
    for edit in fix.edits.iter_mut().filter(|edit| edit.site.is_in(&source.path)) {
        edit.site = Site::new(source.clone(), back(edit.site.range.start)..back(edit.site.range.end));
    }
    fix.edits.push(Edit { site: Site::new(source.clone(), start..back(end)), text });
    fix.edits.sort_by(|a, b| a.site.key().cmp(&b.site.key()));
    fix
}
