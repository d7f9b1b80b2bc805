//! The kernel's own arrays: the shared memory that it declares, and the per-thread arrays that leave the registers.

use warplens_base::Span;
use warplens_ir::{Kernel, Storage, Unroll, VarId};

use crate::facts::{Access, AccessKind, Array, Space};
use crate::sym::{Deps, Node, Sym, Var};
use crate::trace::{LocalIndexing, Trace};

/// An array that is written at a run-time index stays in registers below this size.
const WRITTEN_BYTES: u64 = 32;
/// One that is only read so stays there up to this size, as a chain of selects.
const READ_BYTES: u64 = 256;
/// The compiler unrolls constant loops up to about this length without being asked.
const UNROLLED_TRIPS: i64 = 256;

/// Static shared variables that are used, laid out one after another. The compiler drops the others.
pub fn static_shared(kernel: &Kernel, trace: &Trace, arrays: &[Array]) -> u64 {
    let written = |array: &Array| trace.accesses().any(|found| trace.buffer(found.2).variable == Some(array.variable));
    let used = arrays.iter().filter(|array| array.space == Space::Shared && (array.read || written(array)));
    used.map(|array| kernel.program.variable(array.variable))
        .filter(|variable| variable.storage == Storage::Shared)
        .fold(0u64, |end, variable| {
            let align = variable.align.or(variable.ty.align()).unwrap_or(1).max(1);
            end.checked_next_multiple_of(align).unwrap_or(end).saturating_add(variable.ty.exact_size().unwrap_or(0))
        })
}

fn array(kernel: &Kernel, id: VarId, space: Space, read: bool, forced_by: Option<Span>) -> Array {
    let variable = kernel.program.variable(id);
    let (name, bytes) = (variable.name.clone(), variable.ty.exact_size());
    Array { variable: id, name, span: variable.span, space, bytes, read, forced_by }
}

pub fn shared(kernel: &Kernel, trace: &Trace) -> Vec<Array> {
    let mut arrays = Vec::new();
    for &id in &trace.shared_variables {
        let dynamic = kernel.program.variable(id).storage == Storage::DynamicShared;
        let Some(at) =
            trace.buffers.iter().position(|buffer| if dynamic { buffer.dynamic } else { buffer.variable == Some(id) })
        else {
            continue;
        };
        let (buffer, mut own) = (&trace.buffers[at], trace.accesses().filter(|found| found.2.buffer as usize == at));
        let read = own.any(|(_, _, access)| access.kind != AccessKind::Store || buffer.holds_scratch)
            || buffer.escaped
            || is_hidden(trace, at);
        // A collective asks for storage even where it needs none.
        if read || !buffer.holds_scratch {
            arrays.push(array(kernel, id, Space::Shared, read, None));
        }
    }
    arrays
}

/// The per-thread arrays that a run-time index forces out of registers.
pub fn in_local_memory(kernel: &Kernel, trace: &Trace) -> Vec<Array> {
    let mut arrays: Vec<Array> = Vec::new();
    for indexing in large_indexings(kernel, trace) {
        if arrays.iter().all(|array| array.variable != indexing.variable) && is_run_time(indexing, trace) {
            arrays.push(array(kernel, indexing.variable, Space::Local, true, Some(indexing.span)));
        }
    }
    arrays
}

/// The indexed uses of arrays that are too large for a chain of selects.
fn large_indexings<'t>(kernel: &Kernel, trace: &'t Trace) -> impl Iterator<Item = &'t LocalIndexing> {
    let parameters = &kernel.program.function(kernel.program.entry).parameters;
    trace.local_indexing.iter().filter(move |indexing| {
        let variable = kernel.program.variable(indexing.variable);
        let least = if indexing.kind == AccessKind::Load { READ_BYTES + 1 } else { WRITTEN_BYTES };
        let large = variable.ty.exact_size().is_some_and(|size| size >= least) && variable.storage == Storage::Local;
        large && !variable.span.is_built_in() && !parameters.contains(&indexing.variable)
    })
}

/// Whether the buffer's address went into a computation that was not followed, such as a swap or a table of pointers.
fn is_hidden(trace: &Trace, buffer: usize) -> bool {
    trace.arena.find(Var::Base(buffer as u32)).is_some() && trace.inexact
}

/// Whether an index is shown to stay a variable after the compiler has unrolled what it can.
fn is_run_time(indexing: &LocalIndexing, trace: &Trace) -> bool {
    let arena = &trace.arena;
    let is_size = |sym: Sym| {
        let mut symbols = Vec::new();
        arena.symbols(sym, &mut symbols);
        symbols.iter().any(|symbol| !trace.constants.contains(symbol) && !arena.has(*symbol, Deps::UNKNOWN))
    };
    let open_loop = indexing.context.loops.iter().map(|&id| &trace.loops[id as usize]).any(|repeat| {
        let stays = match (repeat.most_trips, repeat.unroll) {
            (Some(_), _) if repeat.is_sized_by_launch && !arena.has(repeat.condition, Deps::THREAD) => true,
            (Some(trips), Unroll::By(1)) => trips > 1,
            // Each copy of the body chooses among a few elements, which selects can do.
            (Some(trips), Unroll::By(factor)) => trips / i64::from(factor.max(1)) > 2 * i64::from(factor),
            (Some(trips), Unroll::Unspecified) => trips > UNROLLED_TRIPS,
            (Some(_), Unroll::Fully) => false,
            (None, _) => is_size(repeat.condition) && !matches!(arena.node(repeat.condition), Node::All(_)),
        };
        stays && arena.mentions(indexing.offset, repeat.counter)
    });
    let unclear = arena.has(indexing.offset, Deps::UNKNOWN) && !arena.has(indexing.offset, Deps::THREAD);
    !unclear
        && (open_loop
            || arena.has(indexing.offset, Deps::THREAD | Deps::BLOCK | Deps::DATA)
            || is_size(indexing.offset))
}

/// The run-time-indexed accesses of the arrays in local memory.
pub fn local_accesses(trace: &Trace, arrays: &[Array]) -> Vec<Access> {
    let mut accesses: Vec<Access> = Vec::new();
    for indexing in &trace.local_indexing {
        let Some(array) = arrays.iter().find(|array| array.variable == indexing.variable) else { continue };
        if accesses.iter().all(|known| (known.span, known.kind) != (indexing.span, indexing.kind)) {
            accesses.push(Access {
                span: indexing.span,
                calls: indexing.context.calls.clone(),
                array: array.name.clone(),
                space: Space::Local,
                kind: indexing.kind,
                bytes: indexing.ty.size().unwrap_or(4).min(16) as u32,
                pieces: 1,
                element: indexing.ty.clone(),
                atomic: None,
                scratch: false,
                is_matrix_row: false,
                in_fragment: false,
                requests: 1.0,
                cost: Err("the compiler lays out local memory".into()),
                cause: 0,
            });
        }
    }
    accesses
}
