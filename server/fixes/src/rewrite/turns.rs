//! Has the threads of a block take turns over work of which each owned a run of `length` slots.
//!
//! Slot `s` belongs to thread `s / length`. Thread `t` takes the slots `t`, `t + blockDim.x` and so on.

use std::ops::Range;

use warplens_ir::{Axis, Builtin};

use super::Copier;
use crate::query::Body;
use crate::source::{Names, Writer};

/// Copies code from a range to its start, as the owner of a slot would run it.
pub fn for_owners<'b, 'a>(
    body: &'b Body<'a>,
    names: &Names<'a>,
    range: Range<usize>,
    slot: &str,
    length: &str,
) -> Copier<'b, 'a> {
    Copier::new(body, names, Some("owner"), range.start, range)
        .replacing_builtin(Builtin::ThreadIdx(Axis::X), &format!("{slot} / {length}"))
}

/// Opens the loop over a thread's slots. Its length is plain to the compiler, which can then overlap the loads.
pub fn open_turns(writer: &mut Writer, counter_type: &str, [turn, slot]: [&str; 2], length: &str) {
    writer.open(&format!("for ({counter_type} {turn} = 0; {turn} < {length}; ++{turn})"));
    writer.line(format!("const unsigned {slot} = {turn} * blockDim.x + threadIdx.x;"));
}
