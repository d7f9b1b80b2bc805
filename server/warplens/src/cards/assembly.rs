//! The card of a function in x86-64 assembly, and of a loop in it.

use warplens_x86::{Counts, Function, Loop};

use super::{Card, figure};
use crate::output::count;

pub fn function(function: &Function, place: &str) -> Card {
    let source = function.source.as_ref().map(|source| format!(", from {source}")).unwrap_or_default();
    let mut card = Card::new(&function.name, format!("{place}{source}"));
    add_counts(&mut card, &function.counts);
    let line = |own: &Loop| format!("{} on line {}, at depth {}: {}", own.label, own.line, own.depth, headline(own));
    card.rows("loops", function.loops.iter().map(line));
    card
}

pub fn of_loop(repeat: &Loop) -> Card {
    let source = repeat.source.as_ref().map(|source| format!(" from {source}")).unwrap_or_default();
    let mut card = Card::new(&repeat.label, format!("a loop{source}"));
    card.row("loop", headline(repeat));
    add_counts(&mut card, &repeat.counts);
    card
}

/// "256-bit vectors, 7 instructions, 0.167 FLOP/byte".
pub fn headline(repeat: &Loop) -> String {
    let (counts, spills) = (&repeat.counts, repeat.spills.stores + repeat.spills.reloads);
    let width = match repeat.vector_bits {
        0 if counts.flops == 0 => "no floating point".into(),
        0 if repeat.remainder => "a scalar remainder".into(),
        0 => "scalar".into(),
        bits => format!("{bits}-bit vectors"),
    };
    let parts = [
        Some(width),
        Some(count(counts.instructions, "instruction")),
        intensity(counts),
        (spills > 0).then(|| count(spills, "spill")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn intensity(counts: &Counts) -> Option<String> {
    counts.flop_per_byte.filter(|_| counts.flops > 0).map(|ratio| format!("{} FLOP/byte", figure(ratio)))
}

fn add_counts(card: &mut Card, counts: &Counts) {
    let listed = |parts: &[(u32, &str)]| {
        parts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|(number, kind)| format!("{number} {kind}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (widths, registers) = (&counts.instructions_by_width, counts.registers);
    let widths = [
        (widths.scalar, "scalar"),
        (widths.bits_128, "of 128 bits"),
        (widths.bits_256, "of 256 bits"),
        (widths.bits_512, "of 512 bits"),
    ];
    card.row("code", format!("{}: {}", count(counts.instructions, "instruction"), listed(&widths)));
    let registers = listed(&[(registers.general, "general"), (registers.vector, "vector"), (registers.mask, "mask")]);
    card.rows("registers", Some(registers).filter(|all| !all.is_empty()));
    card.row(
        "memory",
        format!(
            "{} and {}, of {}",
            count(counts.loads, "load"),
            count(counts.stores, "store"),
            count(counts.bytes_moved, "byte")
        ),
    );
    let flops = |share: f64| {
        let ratio = intensity(counts).map(|ratio| format!(", {ratio}")).unwrap_or_default();
        format!("{}, {}% vectorised{ratio}", counts.flops, figure(100.0 * share))
    };
    card.rows("FLOPs", counts.vectorized_share.map(flops));
}
