//! Asynchronous copies, and the operations on matrices that the lanes of a warp hold together.
//!
//! No fix relies on what a product computes, or on which lane holds which element. So a digest of all that the warp puts
//! in stands for each result, and any change in an operand shows.

use std::ops::Range;

use warplens_ir::{Expr, Fragment, Scope, Type};

use super::access::Access;
use super::{Machine, Values};
use crate::number::{Leaf, from_real, leaves, put, scramble, width};
use crate::{Result, Stop};

const WORD: Leaf = Leaf { offset: 0, size: 4, ty: &Type::UNSIGNED };
const BYTE: Leaf = Leaf { offset: 0, size: 1, ty: &Type::Int { bytes: 1, signed: false } };
/// Each row that `ldmatrix` moves has four words, and each register takes its words from eight rows.
const ROW_WORDS: usize = 4;
const MATRIX_ROWS: usize = 8;

impl Machine<'_> {
    /// The copy lands at once. Arguments: the destination, the source, the bytes written, and perhaps the bytes read.
    pub(super) fn copy_piece(&mut self, arguments: &[Expr], threads: &[u32]) -> Result<()> {
        let columns = arguments.iter().map(|own| self.scalars(own, threads)).collect::<Result<Vec<_>>>()?;
        let [to, from, written, rest @ ..] = &columns[..] else { return Err(Stop::Unsupported) };
        for at in self.turns(threads.len()) {
            let (bytes, read) = (written[at], rest.first().unwrap_or(written)[at]);
            if bytes > 16 || !bytes.is_power_of_two() {
                return Err(Stop::Unsupported);
            }
            if !(to[at] | if read > 0 { from[at] } else { 0 }).is_multiple_of(bytes) {
                return Err(Stop::Fault(format!("copy {bytes} bytes at a misaligned address")));
            }
            let unit = if (bytes | read).is_multiple_of(WORD.size) { WORD } else { BYTE };
            for offset in (0..bytes).step_by(unit.size as usize) {
                let bits = if offset < read { self.word(threads[at], from[at] + offset, None, &unit)? } else { 0 };
                self.word(threads[at], to[at] + offset, Some(bits), &unit)?;
            }
        }
        Ok(())
    }

    /// `ldmatrix`, or with `registers` to store, `stmatrix`.
    pub(super) fn move_rows(&mut self, rows: u8, arguments: &[Expr], ty: &Type, threads: &[u32]) -> Result<Values> {
        let [address, registers @ ..] = arguments else { return Err(Stop::Unsupported) };
        let addresses = self.scalars(address, threads)?;
        let stored = registers.iter().map(|own| self.scalars(own, threads)).collect::<Result<Vec<_>>>()?;
        let (count, width) = (usize::from(rows) / MATRIX_ROWS, width(ty)?);
        let mut values = vec![0; threads.len() * width];
        if if stored.is_empty() { 2 * width < count } else { stored.len() != count } {
            return Err(Stop::Unsupported);
        }
        for warp in self.whole_warps(threads)? {
            for (lane, register) in (0..warp.len()).flat_map(|lane| (0..count).map(move |register| (lane, register))) {
                let (at, row) = (warp.start + lane, addresses[warp.start + register * MATRIX_ROWS + lane / ROW_WORDS]);
                if !row.is_multiple_of(16) {
                    return Err(Stop::Fault("move a row of a matrix at a misaligned address".into()));
                }
                let (address, stores) = (row + (lane % ROW_WORDS) as u64 * 4, stored.get(register).map(|own| own[at]));
                let bits = self.word(threads[at], address, stores, &WORD)?;
                stores.is_none().then(|| put(&mut values[at * width..], register as u64 * 4, 4, bits));
            }
        }
        Ok(values)
    }

    /// A wmma load, or with a share to store, a store. Arguments: the address, the leading dimension, and that share.
    pub(super) fn move_fragment(
        &mut self,
        fragment: Fragment,
        arguments: &[Expr],
        ty: &Type,
        threads: &[u32],
    ) -> Result<Values> {
        let [address, leading, share @ ..] = arguments else { return Err(Stop::Unsupported) };
        let (starts, leading) = (self.scalars(address, threads)?, self.scalars(leading, threads)?);
        let warps = self.whole_warps(threads)?.len();
        let (mut digests, (rows, length)) = (self.digests(share, threads, warps)?, fragment.extent());
        let row_words = length as u64 * u64::from(fragment.bits) / 32;
        for (warp, digest) in self.whole_warps(threads)?.into_iter().zip(&mut digests) {
            let pitch = leading[warp.start].wrapping_mul(fragment.bits.into()) / 8;
            for word in 0..rows as u64 * row_words {
                let offset = (word / row_words).wrapping_mul(pitch).wrapping_add(word % row_words * 4);
                let stores = (!share.is_empty()).then(|| plausible(scramble((*digest, word)), WORD.ty));
                let thread = threads[warp.start + word as usize % warp.len()];
                let bits = self.word(thread, starts[warp.start].wrapping_add(offset), stores, &WORD)?;
                stores.is_none().then(|| *digest = scramble((*digest, bits)));
            }
        }
        self.shares(&digests, ty)
    }

    /// What the lanes of each warp get from an operation on all their operands.
    pub(super) fn combine(&mut self, operands: &[Expr], ty: &Type, threads: &[u32]) -> Result<Values> {
        let warps = self.whole_warps(threads)?.len();
        let digests = self.digests(operands, threads, warps)?;
        self.shares(&digests, ty)
    }

    /// A function of a thread's own operands, where those or the result are vectors.
    pub(super) fn scrambled(&mut self, operands: &[Expr], ty: &Type, threads: &[u32]) -> Result<Values> {
        let digests = self.digests(operands, threads, threads.len())?;
        self.values_of(digests.into_iter(), ty)
    }

    /// The positions of each warp's threads. The lanes wait for each other, and all must be there.
    fn whole_warps(&mut self, threads: &[u32]) -> Result<Vec<Range<usize>>> {
        let lanes = self.warp_size as usize;
        let is_whole = |own: &[u32]| {
            own.len() == lanes && own[0].is_multiple_of(lanes as u32) && own[lanes - 1] - own[0] < lanes as u32
        };
        if lanes != ROW_WORDS * MATRIX_ROWS || !threads.chunks(lanes).all(is_whole) {
            return Err(Stop::Unsupported);
        }
        self.barrier(Scope::Warp, threads)?;
        Ok((0..threads.len()).step_by(lanes).map(|start| start..start + lanes).collect())
    }

    /// One for each of so many equal groups of the threads.
    fn digests(&mut self, operands: &[Expr], threads: &[u32], groups: usize) -> Result<Vec<u64>> {
        let mut digests = vec![0; groups];
        for operand in operands {
            let values = self.value(operand, threads)?;
            let each = values.chunks(values.len() / groups);
            digests.iter_mut().zip(each).for_each(|(digest, own)| *digest = scramble((*digest, own)));
        }
        Ok(digests)
    }

    fn shares(&mut self, digests: &[u64], ty: &Type) -> Result<Values> {
        let lanes = self.warp_size;
        self.values_of(digests.iter().flat_map(|digest| (0..lanes).map(move |lane| scramble((digest, lane)))), ty)
    }

    /// A value of the type for each seed.
    fn values_of(&mut self, seeds: impl Iterator<Item = u64>, ty: &Type) -> Result<Values> {
        let (width, leaves, mut values) =
            (width(ty)?, if *ty == Type::Void { Vec::new() } else { leaves(ty)? }, Vec::new());
        for seed in seeds {
            let start = values.len();
            values.resize(start + width, 0);
            for leaf in &leaves {
                put(&mut values[start..], leaf.offset, leaf.size, plausible(scramble((seed, leaf.offset)), leaf.ty));
            }
        }
        self.spend(values.len())?;
        Ok(values)
    }

    fn word(&mut self, thread: u32, address: u64, stores: Option<u64>, unit: &Leaf) -> Result<u64> {
        self.spend(0)?;
        self.access(Access { thread, address, stores, is_atomic: false }, unit)
    }
}

/// A small number of a type. A register may hold a float or two halves, and is an ordinary number as either.
fn plausible(random: u64, ty: &Type) -> u64 {
    if ty.is_float() { from_real((random % 17) as f64 - 8.0, ty) } else { 0x3c00_3c00 | random & 0x03ff_03ff }
}
