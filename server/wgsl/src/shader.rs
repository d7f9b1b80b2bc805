//! One version of a WGSL file: its compute entry points, and what is wrong with it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::{Anchor, Anchors, Span};
use warplens_ir::{Kernel, Name};

use crate::compile::{Compiled, Problem};
use crate::items::{self, Item};
use crate::lower;
use crate::tokens::{Token, extent, tokens};

pub struct Shader {
    pub(crate) text: Arc<str>,
    anchors: Anchors,
    pub entry_points: Vec<Arc<EntryPoint>>,
    /// The functions that are no entry points.
    pub functions: Vec<(Name, Span)>,
    /// By place.
    pub problems: Vec<Problem>,
    /// By the anchors of the items that were compiled together.
    groups: FxHashMap<Vec<Anchor>, Arc<Group>>,
}

/// What became of an entry point with all that it uses, or of the items that none uses.
struct Group {
    entry_point: Option<Arc<EntryPoint>>,
    problems: Vec<Problem>,
}

pub struct EntryPoint {
    pub kernel: Kernel,
    /// The `@workgroup_size` attribute.
    pub size_span: Span,
    /// A side is absent where an `override` with no default gives it.
    pub workgroup_size: [Option<i64>; 3],
    /// Whether it asks which invocation or workgroup it is.
    pub reads_position: bool,
    /// Another after each change of the code that it uses.
    pub revision: Anchor,
}

impl Shader {
    /// `earlier` is the last version of the same file.
    pub fn read(text: Arc<str>, earlier: Option<&Shader>) -> Shader {
        let tokens = tokens(&text);
        let mut items = items::split(&tokens);
        items.retain(|item| !matches!(item.keyword(), "requires" | "diagnostic"));
        items.sort_by_key(|item| item.keyword() != "enable");
        let ranges = items.iter().map(|item| extent(item.tokens));
        let anchors = Anchors::new(&text, ranges, earlier.map(|earlier| &earlier.anchors));
        let span = |at: usize, part: &[Token]| {
            let (start, range) = (items[at].tokens[0].start, extent(part));
            Span::new(anchors.of(at), (range.start - start) as u32, (range.end - start) as u32)
        };

        let (mut groups, mut entry_points, mut problems) = (FxHashMap::default(), Vec::new(), Vec::new());
        for (root, members) in group(&items) {
            let key: Vec<Anchor> = members.iter().map(|&at| anchors.of(at)).collect();
            let known = earlier.and_then(|earlier| earlier.groups.get(&key)).cloned();
            let group = known.unwrap_or_else(|| {
                let mut compiled = Compiled::new(&text, members.iter().map(|&at| (items[at], anchors.of(at))));
                let entry_point = root.and_then(|at| {
                    let (item, name) = (items[at], items[at].name()?);
                    let (whole, name_span) = (span(at, item.tokens), span(at, &[name]));
                    let size = item.attribute("workgroup_size").map_or(name_span, |size| span(at, size));
                    let lowered = lower::entry_point(&compiled, name.text, [whole, name_span, size]);
                    let message = format!("`{}` could not be read, so it is not analysed", name.text);
                    let problem = Problem { span: name_span, message, is_syntax_error: false };
                    compiled.problems.extend(lowered.is_none().then_some(problem));
                    lowered.map(Arc::new)
                });
                Arc::new(Group { entry_point, problems: compiled.problems })
            });
            entry_points.extend(group.entry_point.clone());
            problems.extend(group.problems.iter().cloned());
            groups.insert(key, group);
        }
        problems.sort_by_key(|problem| anchors.range(problem.span).map(|range| range.start));
        problems.dedup_by_key(|problem| problem.span);
        // A template, or code for a preprocessor, is not meant to be WGSL as it stands.
        if !problems.is_empty()
            && (tokens.iter().any(Token::is_preprocessor_line) || tokens.windows(3).any(is_placeholder))
        {
            problems.iter_mut().for_each(|problem| problem.is_syntax_error = false);
        }
        let is_stage =
            |item: &Item| ["compute", "vertex", "fragment"].iter().any(|stage| item.attribute(stage).is_some());
        let functions = items.iter().enumerate().filter(|(_, item)| item.keyword() == "fn" && !is_stage(item));
        let functions = functions.filter_map(|(at, item)| Some((item.name()?.text.into(), span(at, &[item.name()?]))));
        Shader { functions: functions.collect(), text: text.clone(), anchors, entry_points, problems, groups }
    }

    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        self.anchors.range(span)
    }
}

/// `{NAME}`, alone or in `${NAME}` or `{{NAME}}`.
fn is_placeholder(three: &[Token]) -> bool {
    three[0].text == "{"
        && three[1].is_word()
        && three[2].text == "}"
        && three[2].start == three[0].end() + three[1].text.len()
}

/// Each compute entry point with the items that it uses, itself last. Then the items that none of them uses.
fn group(items: &[Item]) -> Vec<(Option<usize>, Vec<usize>)> {
    let mut named: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (at, item) in items.iter().enumerate() {
        item.name().into_iter().for_each(|name| named.entry(name.text).or_default().push(at));
    }
    let uses = |item: &Item| item.mentions().filter_map(|word| named.get(word)).flatten().copied().collect();
    let uses: Vec<Vec<usize>> = items.iter().map(uses).collect();
    let directives = items.iter().take_while(|item| item.keyword() == "enable").count();
    let closure = |mut pending: Vec<usize>| {
        let mut members: FxHashSet<usize> = (0..directives).collect();
        while let Some(at) = pending.pop() {
            if members.insert(at) {
                pending.extend(&uses[at]);
            }
        }
        Vec::from_iter(members)
    };
    let (mut groups, mut is_used) = (Vec::new(), vec![false; items.len()]);
    for root in (0..items.len()).filter(|&at| items[at].attribute("compute").is_some()) {
        let mut members = closure(vec![root]);
        members.sort_by_key(|&at| (at == root, at));
        members.iter().for_each(|&at| is_used[at] = true);
        groups.push((Some(root), members));
    }
    if is_used.contains(&false) {
        let mut members = closure((0..items.len()).filter(|&at| !is_used[at]).collect());
        members.sort_unstable();
        groups.push((None, members));
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO: &str = "@group(0) @binding(0) var<storage, read_write> a: array<f32>;
@compute @workgroup_size(64)
fn first(@builtin(local_invocation_index) i: u32) {
  if (i < 8u) {
    a[i] = 1.0;
  }
}
@compute @workgroup_size(64)
fn second(@builtin(local_invocation_index) i: u32) { a[i] = 2.0; }
";

    #[test]
    fn an_edit_recompiles_only_the_entry_points_that_use_it() {
        let before = Shader::read(TWO.into(), None);
        let after = Shader::read(TWO.replace("1.0", "10.0").into(), Some(&before));
        let is_same = |at: usize| Arc::ptr_eq(&before.entry_points[at], &after.entry_points[at]);
        assert_eq!([is_same(0), is_same(1)], [false, true]);
    }

    #[test]
    fn no_cut_in_one_function_costs_the_next() {
        let body = TWO.find("fn first").unwrap()..TWO.rfind("\n@compute").unwrap();
        for (start, end) in body.clone().flat_map(|start| [1, 7, 999].map(|cut| (start, body.end.min(start + cut)))) {
            let text = [&TWO[..start], &TWO[end..]].concat();
            let shader = Shader::read(text.as_str().into(), None);
            let is_read = shader.entry_points.iter().any(|entry| &*entry.kernel.name == "second");
            assert!(is_read || !shader.problems.is_empty() && start == body.start, "{text}");
        }
    }
}
