//! Finds each kernel's old self. Paths may differ, since the two reports may come from two checkouts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::saved::{Kernel, Report};

pub struct Pair<'a> {
    pub path: &'a str,
    pub old: &'a Kernel,
    pub new: &'a Kernel,
}

/// An instantiation that is gone pairs with a new one of its template, and the only kernel that a file lost with the
/// only one that it gained.
pub fn pairs<'a>(old: &'a Report, new: &'a Report) -> Vec<Pair<'a>> {
    let mut pairs = by_key(old.kernels(), new.kernels(), new, |kernel| &kernel.instance);
    let left = |pairs: &[Pair<'a>]| {
        let taken: HashSet<*const Kernel> =
            pairs.iter().flat_map(|pair| [pair.old, pair.new].map(std::ptr::from_ref)).collect();
        [old, new]
            .map(|report| Vec::from_iter(report.kernels().filter(|own| !taken.contains(&std::ptr::from_ref(own.1)))))
    };
    let [gone, added] = left(&pairs);
    pairs.extend(by_key(gone.into_iter(), added.into_iter(), new, |kernel| &kernel.name));
    let [gone, added] = left(&pairs);
    for only in added.chunk_by(|a, b| a.0 == b.0) {
        if let (&[(path, new)], &[&(_, old)]) =
            (only, &Vec::from_iter(gone.iter().filter(|own| own.0 == only[0].0))[..])
        {
            pairs.push(Pair { path, old, new });
        }
    }
    pairs
}

fn by_key<'a>(
    old: impl Iterator<Item = (&'a str, &'a Kernel)>,
    new: impl Iterator<Item = (&'a str, &'a Kernel)>,
    report: &Report,
    key: fn(&Kernel) -> &String,
) -> Vec<Pair<'a>> {
    let mut namesakes: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    old.for_each(|(path, kernel)| namesakes.entry(key(kernel)).or_default().push((path, kernel)));
    let pair = |(path, new): (&'a str, &'a Kernel)| {
        let likeness = |&&(old_path, old): &&(&str, &Kernel)| {
            let folders = old_path.rsplit('/').zip(path.rsplit('/')).take_while(|(a, b)| a == b).count();
            let arguments = old.instance.split(',').zip(new.instance.split(',')).filter(|(a, b)| a == b).count();
            (folders, arguments, old.block == new.block, Reverse(old.line.abs_diff(new.line)))
        };
        let &(old_path, old) = namesakes.get(key(new).as_str())?.iter().max_by_key(likeness)?;
        // A namesake in a file that is still there is another kernel, not this one before it moved.
        let is_another =
            old_path != path && report.kernels().any(|(own, kernel)| own == old_path && key(kernel) == key(new));
        (!is_another).then_some(Pair { path, old, new })
    };
    new.filter_map(pair).collect()
}
