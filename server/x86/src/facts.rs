//! What a function and its loops are made of. These types are also the JSON.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::Problem;
use crate::instruction::Instruction;
use crate::loops::{self, Cycle};
use crate::operand::Class;
use crate::read::Routine;
use crate::remainder::Signature;
use crate::spills::{Slots, Spills};

#[derive(Debug, Serialize)]
pub struct Function {
    /// Demangled, without parameters.
    pub name: String,
    pub symbol: String,
    pub line: u32,
    #[serde(skip)]
    pub name_bytes: Range<usize>,
    #[serde(skip)]
    pub bytes: Range<usize>,
    #[serde(flatten)]
    pub counts: Counts,
    /// The widest floating-point arithmetic in a loop. It is 0 if that is scalar, or there is none.
    pub vector_bits: u32,
    /// By place.
    pub loops: Vec<Loop>,
    pub source: Option<SourceLine>,
}

#[derive(Debug, Serialize)]
pub struct Loop {
    pub label: String,
    pub line: u32,
    #[serde(skip)]
    pub label_bytes: Range<usize>,
    /// 1 for an outermost loop.
    pub depth: usize,
    pub innermost: bool,
    /// With its inner loops.
    #[serde(flatten)]
    pub counts: Counts,
    pub vector_bits: u32,
    /// It is scalar, and finishes a vectorised loop or stands in for it.
    pub remainder: bool,
    pub calls: u32,
    /// Without its inner loops.
    pub spills: Spills,
    pub source: Option<SourceLine>,
}

#[derive(Debug, Default, Serialize)]
pub struct Counts {
    pub instructions: u32,
    pub instructions_by_width: Instructions,
    pub registers: Registers,
    pub loads: u32,
    pub stores: u32,
    pub bytes_moved: u64,
    pub flops: u64,
    pub flop_per_byte: Option<f64>,
    /// The share of the FLOPs that vector instructions do.
    pub vectorized_share: Option<f64>,
}

#[derive(Debug, Default, Serialize)]
pub struct Instructions {
    pub scalar: u32,
    #[serde(rename = "128")]
    pub bits_128: u32,
    #[serde(rename = "256")]
    pub bits_256: u32,
    #[serde(rename = "512")]
    pub bits_512: u32,
}

/// The distinct registers of each class.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Registers {
    pub general: u32,
    pub vector: u32,
    pub mask: u32,
}

/// What `.loc` says.
#[derive(Debug, Serialize)]
pub struct SourceLine {
    pub path: String,
    pub line: u32,
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}:{}", self.path.rsplit(['/', '\\']).next().unwrap_or_default(), self.line)
    }
}

impl Counts {
    fn of(code: &[&Instruction]) -> Counts {
        let (mut counts, mut vector_flops, mut registers) = (Counts::default(), 0, FxHashSet::default());
        for instruction in code {
            let widths = &mut counts.instructions_by_width;
            *match instruction.bits() {
                128 => &mut widths.bits_128,
                256 => &mut widths.bits_256,
                512 => &mut widths.bits_512,
                _ => &mut widths.scalar,
            } += 1;
            registers.extend(instruction.registers().map(|own| (own.class, own.number)));
            if let Some(access) = instruction.access() {
                counts.loads += u32::from(access.reads);
                counts.stores += u32::from(access.writes);
                counts.bytes_moved += u64::from(access.bytes) * (u64::from(access.reads) + u64::from(access.writes));
            }
            if let Some(arithmetic) = instruction.arithmetic() {
                counts.flops += u64::from(arithmetic.flops);
                vector_flops += if arithmetic.bits > 0 { u64::from(arithmetic.flops) } else { 0 };
            }
        }
        let [general, vector, mask] = [Class::General, Class::Vector, Class::Mask]
            .map(|class| registers.iter().filter(|own| own.0 == class).count() as u32);
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        Counts {
            instructions: code.len() as u32,
            registers: Registers { general, vector, mask },
            flop_per_byte: ratio(counts.flops, counts.bytes_moved),
            vectorized_share: ratio(vector_flops, counts.flops),
            ..counts
        }
    }
}

impl Function {
    pub(crate) fn of(routine: &Routine, files: &FxHashMap<u32, String>, notices: &mut Vec<Problem>) -> Function {
        let (all, cycles, slots) =
            (&routine.instructions, loops::find(routine, notices), Slots::of(&routine.instructions));
        let home = all.iter().find_map(|own| own.source);
        let line = |(file, line): (u32, u32)| Some(SourceLine { path: files.get(&file)?.clone(), line });
        // The innermost loop that holds each instruction.
        let mut holders = vec![usize::MAX; all.len()];
        for (number, cycle) in cycles.iter().enumerate() {
            cycle.body.iter().for_each(|&at| holders[at] = number);
        }
        let code = |cycle: &Cycle| {
            let (before, after) = cycle.body.split_at(cycle.body.partition_point(|&at| at < cycle.entry));
            after.iter().chain(before).map(|&at| &all[at]).collect::<Vec<_>>()
        };
        let describe = |(number, cycle): (usize, &Cycle)| {
            let (code, own) = (
                code(cycle),
                cycle.body.iter().filter(|&&at| holders[at] == number).map(|&at| &all[at]).collect::<Vec<_>>(),
            );
            // Lines of the function's own file come before those of inlined headers.
            let sources = own
                .iter()
                .filter_map(|own| own.source)
                .filter(|source| Some(*source) != home || own.len() == code.len());
            let source = sources.min_by_key(|source| (Some(source.0) != home.map(|home| home.0), *source));
            let counts = Counts::of(&code);
            Loop {
                label: cycle.label.name.into(),
                line: cycle.label.line,
                label_bytes: cycle.label.bytes.clone(),
                depth: cycle.depth,
                innermost: own.len() == code.len(),
                vector_bits: code.iter().filter_map(|own| own.arithmetic()).map(|own| own.bits).max().unwrap_or(0),
                remainder: false,
                calls: code.iter().filter(|own| own.is_any(&["call"])).count() as u32,
                spills: slots.spills(&own, counts.registers),
                source: source.and_then(line),
                counts,
            }
        };
        let mut loops: Vec<Loop> = cycles.iter().enumerate().map(describe).collect();
        let mut vectorised: FxHashMap<Option<usize>, Vec<Signature>> = FxHashMap::default();
        for (_, cycle) in loops.iter().zip(&cycles).filter(|(own, _)| own.vector_bits > 0) {
            vectorised.entry(cycle.parent).or_default().push(Signature::of(&code(cycle)));
        }
        for (own, cycle) in
            loops.iter_mut().zip(&cycles).filter(|(own, _)| own.vector_bits == 0 && own.counts.flops > 0)
        {
            // An outer loop may have been copied for short rows, so the loops around count too.
            let mut around = std::iter::successors(Some(cycle.parent), |parent| Some(cycles[(*parent)?].parent));
            let signature = Signature::of(&code(cycle));
            own.remainder = around.any(|parent| {
                vectorised.get(&parent).is_some_and(|all| all.iter().any(|other| signature.may_finish(other)))
            });
        }
        loops.sort_by_key(|own| (own.line, own.depth));
        Function {
            name: demangled(routine.name.name),
            symbol: routine.name.name.into(),
            line: routine.name.line,
            name_bytes: routine.name.bytes.clone(),
            bytes: routine.name.bytes.start..all.last().map_or(routine.name.bytes.end, |last| last.bytes.end),
            counts: Counts::of(&Vec::from_iter(all)),
            vector_bits: loops.iter().map(|own| own.vector_bits).max().unwrap_or(0),
            loops,
            source: home.and_then(line),
        }
    }
}

fn demangled(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let cpp = || {
        cpp_demangle::Symbol::new(symbol)
            .ok()
            .filter(|_| symbol.trim_start_matches('_').starts_with('Z'))?
            .demangle_with_options(&options)
            .ok()
    };
    rustc_demangle::try_demangle(symbol)
        .ok()
        .map(|name| format!("{name:#}"))
        .or_else(cpp)
        .unwrap_or_else(|| symbol.into())
}
