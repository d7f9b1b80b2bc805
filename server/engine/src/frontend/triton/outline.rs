//! Finds the `@triton.jit` functions of a Python file, from its lines.

use std::ops::Range;

use crate::vfs::Source;

#[derive(Clone)]
pub(super) struct JitFunction {
    pub name: Range<usize>,
    /// From `@triton.jit` to the end of its body.
    pub whole: Range<usize>,
}

pub(super) fn jit_functions(source: &Source) -> Vec<JitFunction> {
    let code = |line: u32| source.line(line).trim_start();
    let indent = |line: u32| source.line(line).len() - code(line).len();
    let (mut found, mut open_at, mut jit) = (Vec::<JitFunction>::new(), None, None);
    for line in (0..source.line_count()).filter(|&line| !code(line).is_empty() && !code(line).starts_with('#')) {
        let range = source.line_range(line);
        open_at = open_at.filter(|&outer| indent(line) > outer || code(line).starts_with(')'));
        if let Some(last) = found.last_mut().filter(|_| open_at.is_some()) {
            last.whole.end = range.end;
        } else if code(line).starts_with('@') {
            jit = jit.or(Some(range.start + indent(line))
                .filter(|_| ["@triton.jit", "@jit"].iter().any(|own| code(line).starts_with(own))));
        } else if let Some(rest) =
            code(line).strip_prefix("def ").or(code(line).strip_prefix("class ")).map(str::trim_start)
        {
            let (start, length) = (range.end - rest.len(), rest.find(['(', ' ']).unwrap_or(rest.len()));
            if let Some(jit) = jit.take() {
                found.push(JitFunction { name: start..start + length, whole: jit..range.end });
                open_at = Some(indent(line));
            }
        }
    }
    found
}

/// Whether two versions of a file have the same jitted functions on the same lines.
pub(super) fn have_same_functions(a: &Source, b: &Source) -> bool {
    let described = |source: &Source| {
        let describe = |own: JitFunction| (source.line_of(own.whole.start), source.text[own.whole].to_owned());
        jit_functions(source).into_iter().map(describe).collect::<Vec<_>>()
    };
    described(a) == described(b)
}
