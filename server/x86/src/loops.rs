//! Finds loops in the control-flow graph.
//!
//! A loop is a strongly connected set of instructions. Its inner loops are those that remain once the edges back to its
//! entry are cut. This needs no dominators, and finds loops with several entries too (Steensgaard, 1993).

use rustc_hash::FxHashMap;

use crate::Problem;
use crate::operand::Operand;
use crate::read::{Label, Routine};

/// Loops inside one another. Deeper ones count as part of the loop around them.
const MAX_DEPTH: usize = 32;

pub(crate) struct Cycle<'a> {
    /// The first in it that is jumped to.
    pub label: &'a Label<'a>,
    /// Positions of instructions, in order.
    pub body: Vec<usize>,
    pub entry: usize,
    pub parent: Option<usize>,
    pub depth: usize,
}

/// Outer loops come before those in them.
pub(crate) fn find<'a>(routine: &'a Routine<'a>, notices: &mut Vec<Problem>) -> Vec<Cycle<'a>> {
    let (mut successors, targets) = graph(routine, notices);
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, all) in successors.iter().enumerate() {
        all.iter().for_each(|&to| predecessors[to].push(from));
    }
    let (mut cycles, mut pending) = (Vec::<Cycle>::new(), vec![(None::<usize>, Vec::from_iter(0..successors.len()))]);
    while let Some((parent, region)) = pending.pop() {
        let depth = parent.map_or(1, |parent| cycles[parent].depth + 1);
        for body in components(&region, &successors, &predecessors) {
            let Some(&label) = body.iter().find_map(|at| targets.get(at)) else { continue };
            if depth > MAX_DEPTH {
                let message =
                    format!("loops pass the limit of {MAX_DEPTH} inside one another, so this one is not told apart");
                notices.push(Problem { bytes: label.bytes.clone(), message });
                continue;
            }
            let is_inside = |at: &usize| body.binary_search(at).is_ok();
            let entry = body.iter().copied().find(|&at| !predecessors[at].iter().all(is_inside)).unwrap_or(body[0]);
            for from in predecessors[entry].extract_if(.., |from| is_inside(from)) {
                successors[from].retain(|&to| to != entry);
            }
            pending.push((Some(cycles.len()), body.clone()));
            cycles.push(Cycle { label, body, entry, parent, depth });
        }
    }
    cycles
}

/// The successors of each instruction, and the labels that are jumped to.
fn graph<'a>(
    routine: &'a Routine<'a>,
    notices: &mut Vec<Problem>,
) -> (Vec<Vec<usize>>, FxHashMap<usize, &'a Label<'a>>) {
    let (all, mut named) = (&routine.instructions, FxHashMap::<&str, Vec<&Label>>::default());
    routine.labels.iter().for_each(|label| named.entry(label.name).or_default().push(label));
    // `1b` and `1f` are the nearest label `1` before and after.
    let resolve = |name: &str, from: usize| {
        let numbered = |direction| {
            named.get(name.strip_suffix(direction)?).filter(|_| name.starts_with(|first: char| first.is_ascii_digit()))
        };
        let first_after = |labels: &[&Label]| labels.partition_point(|label| label.at <= from);
        let before = || numbered('b').and_then(|labels| labels.get(first_after(labels).checked_sub(1)?));
        let after = || numbered('f').and_then(|labels| labels.get(first_after(labels)));
        named.get(name).and_then(|labels| labels.first()).or_else(before).or_else(after).copied()
    };
    let (mut successors, mut targets, mut indirect) = (vec![Vec::new(); all.len()], FxHashMap::default(), Vec::new());
    for (at, instruction) in all.iter().enumerate() {
        successors[at].extend(Some(at + 1).filter(|&next| next < all.len() && instruction.falls_through()));
        match instruction.operands.first().filter(|_| instruction.is_jump()) {
            // Any other label is that of another function, or of this one's cold part.
            Some(Operand::Immediate(name)) => {
                successors[at].extend(
                    resolve(name.trim_matches('"'), at).map(|label| targets.entry(label.at).or_insert(label).at),
                );
            }
            Some(_) => indirect.push(at),
            None => {}
        }
    }
    // A jump through a table may lead to whatever nothing else leads to.
    let cases: Vec<usize> =
        (1..all.len()).filter(|at| !all[at - 1].falls_through() && !targets.contains_key(at)).collect();
    if indirect.len() * cases.len() > 1 << 20 {
        let message =
            "this function passes the limit of a million edges from jump tables, which are not followed".into();
        notices.push(Problem { bytes: routine.name.bytes.clone(), message });
    } else {
        indirect.into_iter().for_each(|at| successors[at].extend(cases.iter().filter(|&&case| case > at)));
    }
    (successors, targets)
}

/// The strongly connected components of a region that hold a cycle, by Kosaraju's algorithm.
fn components(region: &[usize], successors: &[Vec<usize>], predecessors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    // Adds the unseen nodes that a root leads to, each after all that it leads to.
    let walk = |root: usize, edges: &[Vec<usize>], seen: &mut [bool], order: &mut Vec<usize>| {
        let mut is_new =
            |node: &usize| region.binary_search(node).is_ok_and(|at| !std::mem::replace(&mut seen[at], true));
        let mut stack = Vec::from_iter(is_new(&root).then(|| (root, edges[root].iter())));
        while let Some((node, rest)) = stack.last_mut() {
            match rest.find(|next| is_new(next)) {
                Some(&next) => stack.push((next, edges[next].iter())),
                None => {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
    };
    let (mut seen, mut order, mut found) = (vec![false; region.len()], Vec::new(), Vec::new());
    region.iter().for_each(|&root| walk(root, successors, &mut seen, &mut order));
    seen.fill(false);
    for root in order.into_iter().rev() {
        let mut component = Vec::new();
        walk(root, predecessors, &mut seen, &mut component);
        component.sort_unstable();
        found.extend(
            (component.len() > 1 || component == [root] && successors[root].contains(&root)).then_some(component),
        );
    }
    found
}
