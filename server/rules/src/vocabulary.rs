//! Rules are worded for CUDA C++. This gives their findings in the terms of a kernel's own language.

use warplens_base::Finding;
use warplens_ir::Dialect;

/// A term with its translation. A plural follows its singular.
type Terms = &'static [(&'static str, &'static str)];

const WGSL_PROSE: Terms = &[
    ("a thread", "an invocation"),
    ("thread", "invocation"),
    ("block", "workgroup"),
    ("warp", "subgroup"),
    ("kernel", "shader"),
    ("global or shared memory", "a storage buffer or workgroup memory"),
    ("shared memory", "workgroup memory"),
    ("global memory", "storage"),
    ("global accesses", "storage accesses"),
    ("constant memory", "uniform memory"),
    ("local memory", "private memory"),
    ("with shuffles", "with `subgroupAdd`"),
];
const WGSL_CODE: Terms = &[
    ("__syncthreads()", "workgroupBarrier()"),
    ("__syncwarp()", "workgroupBarrier()"),
    ("threadIdx", "local_invocation_id"),
    ("blockIdx", "workgroup_id"),
    ("gridDim", "num_workgroups"),
    ("float2", "vec2f"),
    ("float4", "vec4f"),
    ("int2", "vec2i"),
    ("int4", "vec4i"),
    ("uint2", "vec2u"),
    ("uint4", "vec4u"),
];
const NUMBA_CODE: Terms = &[
    ("__syncthreads()", "cuda.syncthreads()"),
    ("__syncwarp()", "cuda.syncwarp()"),
    ("__launch_bounds__", "launch_bounds"),
    ("threadIdx", "cuda.threadIdx"),
    ("blockIdx", "cuda.blockIdx"),
];

/// Text between backticks is code, where only CUDA's own names change.
pub fn translate(dialect: Dialect, text: &str) -> String {
    let (prose, code): (Terms, Terms) = match dialect {
        Dialect::Cuda | Dialect::Ptx => return text.into(),
        Dialect::Wgsl => (WGSL_PROSE, WGSL_CODE),
        Dialect::Numba => (&[], NUMBA_CODE),
    };
    let parts =
        text.split('`').enumerate().map(|(at, part)| replace_words(part, if at % 2 == 0 { prose } else { code }));
    parts.collect::<Vec<_>>().join("`")
}

fn replace_words(mut rest: &str, terms: Terms) -> String {
    let (mut done, is_word) = (String::new(), |next: char| next == '_' || next.is_alphanumeric());
    while let Some(first) = rest.chars().next() {
        let ends_word = |after: &&str| !after.strip_prefix('s').unwrap_or(after).starts_with(is_word);
        let term = terms.iter().find_map(|(own, new)| Some((*new, rest.strip_prefix(own).filter(ends_word)?)));
        let (new, after) = term.filter(|_| !done.ends_with(is_word)).unwrap_or(rest.split_at(first.len_utf8()));
        done.push_str(new);
        rest = after;
    }
    done
}

pub(crate) fn translate_finding(dialect: Dialect, mut finding: Finding) -> Finding {
    let related = finding.related.iter_mut().map(|related| &mut related.message);
    for text in related.chain([&mut finding.message, &mut finding.impact, &mut finding.suggestion]) {
        *text = translate(dialect, text);
    }
    finding
}

#[test]
fn users_names_and_longer_words_stay() {
    let text = "a thread of 2 warps blocked `block`: put `__syncthreads()`";
    assert_eq!(
        translate(Dialect::Wgsl, text),
        "an invocation of 2 subgroups blocked `block`: put `workgroupBarrier()`"
    );
}
