//! x86-64 assembly as gcc, clang and rustc write it: what each function and loop is made of.
//!
//! ```text
//! text -> read (functions, labels, `.loc`) -> instruction (what one does) -> loops (the control-flow graph) -> facts
//! ```
//!
//! Counts are static: each instruction counts once, however often it runs.
//!
//! Internal to warplens: this crate has no stable API.

mod facts;
mod instruction;
mod loops;
mod operand;
mod read;
mod remainder;
mod spills;

use std::ops::Range;

pub use facts::{Counts, Function, Instructions, Loop, Registers, SourceLine};
pub use spills::Spills;

#[derive(Default)]
pub struct Listing {
    pub functions: Vec<Function>,
    /// Lines that are malformed.
    pub errors: Vec<Problem>,
    /// What was not followed.
    pub notices: Vec<Problem>,
}

pub struct Problem {
    pub bytes: Range<usize>,
    pub message: String,
}

impl Listing {
    pub fn read(text: &str) -> Listing {
        let read::File { routines, files, errors, mut notices } = read::file(text);
        let functions = routines.iter().map(|routine| Function::of(routine, &files, &mut notices)).collect();
        Listing { functions, errors, notices }
    }
}

/// Whether it names a register that only x86 has.
pub fn is_x86(text: &str) -> bool {
    let words = text.split(|next: char| !next.is_ascii_alphanumeric());
    words.into_iter().any(|word| {
        matches!(word, "rax" | "eax" | "rdi" | "edi" | "rsi" | "rcx" | "rsp" | "rip" | "xmm0" | "ymm0" | "zmm0")
    })
}

/// Whether it has one of the marks that compilers leave and people do not write.
pub fn is_compiler_output(text: &str) -> bool {
    ["\t.ident\t", "\t.addrsig", "\n.Lfunc_end0:", "\n.LFE", "-- Begin function"].iter().any(|mark| text.contains(mark))
}
