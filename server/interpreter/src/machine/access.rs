//! Loads and stores, with the checks for overruns, misalignment and races.

use warplens_ir::{Place, PlaceKind, Storage, Type, VarId};

use super::{Machine, Values};
use crate::memory::{
    DYNAMIC_SHARED, Stamp, allocation, bits_of, in_window, offset_of, out_of_window, region_of, start_of, widen,
};
use crate::number::{Leaf, get, leaves, put, width, wrap};
use crate::{Result, Stop};

/// The cost of one thread's access to a cell.
const STEPS_PER_ACCESS: usize = 4;

/// Where a place is, in each of the threads that name it.
pub(super) enum Target {
    /// All of a scalar variable of the thread's own.
    Register(VarId),
    Memory(Values),
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub thread: u32,
    pub address: u64,
    pub stores: Option<u64>,
    pub is_atomic: bool,
}

impl Machine<'_> {
    pub(super) fn target(&mut self, place: &Place, threads: &[u32]) -> Result<Target> {
        match place.kind {
            PlaceKind::Var(id) if self.is_private(id) && !place.ty.is_aggregate() => Ok(Target::Register(id)),
            _ => self.addresses(place, threads).map(Target::Memory),
        }
    }

    pub(super) fn addresses(&mut self, place: &Place, threads: &[u32]) -> Result<Values> {
        match &place.kind {
            PlaceKind::Var(id) => {
                let variable = self.program.variable(*id);
                let start = match variable.storage {
                    Storage::DynamicShared => in_window(0),
                    Storage::Shared
                        if let Some(at) = self.window.iter().position(|&own| own == u64::from(id.0) + 1) =>
                    {
                        in_window(at)
                    }
                    Storage::Constant | Storage::Global if !self.is_private(*id) => allocation(&variable.name),
                    _ => start_of(u64::from(id.0) + 1),
                };
                Ok(vec![start; threads.len()])
            }
            PlaceKind::Deref(pointer) => self.scalars(pointer, threads),
            PlaceKind::Field(whole, offset) => {
                let starts = self.addresses(whole, threads)?;
                for &start in starts.iter().filter(|&&start| region_of(start) > DYNAMIC_SHARED) {
                    widen(&mut self.global.structs, start, whole.ty.size().unwrap_or(0));
                }
                Ok(starts.into_iter().map(|start| start.wrapping_add(*offset)).collect())
            }
            PlaceKind::Index(array, index) => {
                let starts = self.addresses(array, threads)?;
                self.offset(starts, index, place.ty.size().ok_or(Stop::Unsupported)? as i64, threads)
            }
        }
    }

    pub(super) fn load(&mut self, target: &Target, ty: &Type, threads: &[u32]) -> Result<Values> {
        let mut values = match target {
            Target::Register(id) => self.local(*id)?.gather(threads),
            Target::Memory(addresses) => {
                let mut values = vec![0; threads.len() * width(ty)?];
                self.transfer(addresses, ty, threads, &mut values, false)?;
                values
            }
        };
        values.iter_mut().for_each(|bits| *bits = wrap(*bits, ty));
        Ok(values)
    }

    pub(super) fn store(&mut self, target: &Target, ty: &Type, threads: &[u32], values: &[u64]) -> Result<()> {
        match target {
            Target::Register(id) => self.local(*id)?.scatter(threads, values),
            Target::Memory(addresses) => self.transfer(addresses, ty, threads, &mut values.to_vec(), true),
        }
    }

    /// The positions of so many threads, in the order in which they use memory.
    pub(super) fn turns(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let is_reversed = self.order.is_reversed;
        (0..count).map(move |at| if is_reversed { count - 1 - at } else { at })
    }

    fn transfer(
        &mut self,
        addresses: &[u64],
        ty: &Type,
        threads: &[u32],
        values: &mut [u64],
        stores: bool,
    ) -> Result<()> {
        let (width, leaves, align) = (width(ty)?, leaves(ty)?, ty.align().unwrap_or(1).clamp(1, 16));
        if values.len() != width * threads.len() {
            return Err(Stop::Unsupported);
        }
        self.spend(threads.len() * leaves.len() * STEPS_PER_ACCESS)?;
        for at in self.turns(threads.len()) {
            if !addresses[at].is_multiple_of(align) {
                return Err(Stop::Fault(format!("access {align} bytes at a misaligned address")));
            }
            let words = &mut values[at * width..][..width];
            for leaf in &leaves {
                let (address, stores) =
                    (addresses[at].wrapping_add(leaf.offset), stores.then(|| get(words, leaf.offset, leaf.size)));
                let bits = self.access(Access { thread: threads[at], address, stores, is_atomic: false }, leaf)?;
                put(words, leaf.offset, leaf.size, bits);
            }
        }
        Ok(())
    }

    /// Gives what the scalar holds afterwards.
    pub(super) fn access(&mut self, access: Access, leaf: &Leaf) -> Result<u64> {
        let access = Access { address: out_of_window(access.address, &self.window), ..access };
        let (program, region, offset) = (self.program, region_of(access.address), offset_of(access.address));
        let variable = region.checked_sub(1).and_then(|at| program.variables.get(at as usize));
        let name = || match variable {
            Some(variable) => format!("`{}`", variable.name),
            None => if region == DYNAMIC_SHARED { "dynamic shared memory" } else { "global memory" }.into(),
        };
        if !offset.is_multiple_of(leaf.size) {
            return Err(Stop::Unsupported);
        }
        if region <= DYNAMIC_SHARED {
            let size = match variable {
                Some(variable) => variable.ty.size().ok_or(Stop::Unsupported)?,
                None if region == DYNAMIC_SHARED => self.launch.shared_bytes,
                None => return Err(Stop::Fault("follow a null or stray pointer".into())),
            };
            if offset.saturating_add(leaf.size) > size {
                return Err(Stop::Fault(format!("overrun {}", name())));
            }
        }
        if variable.is_some() && self.is_private(VarId(region as u32 - 1)) {
            let words = self.local(VarId(region as u32 - 1))?.of_mut(access.thread);
            access.stores.into_iter().for_each(|bits| put(words, offset, leaf.size, bits));
            return Ok(get(words, offset, leaf.size));
        }
        let mut bits = 0;
        for half in 0..leaf.size.div_ceil(4) {
            let stores = access.stores.map(|bits| bits >> (32 * half));
            let part = self.access_cell(Access { address: access.address + 4 * half, stores, ..access }, leaf);
            bits |= u64::from(part.ok_or_else(|| Stop::Fault(format!("race on {}", name())))?) << (32 * half);
        }
        Ok(bits)
    }

    /// Nothing if the access races with an earlier one. Storing the value that a cell already has is no race.
    fn access_cell(&mut self, access: Access, leaf: &Leaf) -> Option<u32> {
        let (word, first, garbage) = (access.address / 4, access.address % 4, self.garbage() as u32);
        let (bytes, is_global) = (((1u8 << leaf.size.min(4)) - 1) << first, region_of(access.address) > DYNAMIC_SHARED);
        let (mask, start) = (bits_of(bytes), self.block as u32 * self.threads);
        let now = Stamp { thread: start + access.thread, time: self.time, bytes, is_atomic: access.is_atomic };
        let conflicts = |earlier: &Stamp| {
            let is_ordered = |other: u32| {
                let warp = other / self.warp_size;
                earlier.time < self.block_barrier
                    || warp == access.thread / self.warp_size && earlier.time < self.warp_barriers[warp as usize]
            };
            earlier.bytes & bytes != 0
                && earlier.thread != now.thread
                && !(earlier.is_atomic && now.is_atomic)
                && !Some(earlier.thread.wrapping_sub(start))
                    .is_some_and(|other| other < self.threads && is_ordered(other))
        };
        let cell = if is_global { &mut self.global.cells } else { &mut self.shared }.entry(word).or_default();
        match access.stores.map(|bits| (bits as u32) << (8 * first) & mask) {
            Some(bits) => {
                let is_change = cell.known & bytes != bytes || cell.bits & mask != bits;
                if is_change && (conflicts(&cell.writer) || cell.readers.iter().any(conflicts)) {
                    return None;
                }
                (cell.bits, cell.written, cell.known) =
                    (cell.bits & !mask | bits, cell.written | bytes, cell.known | bytes);
                (cell.writer, cell.float) = (now, if let Type::Float(kind) = leaf.ty { Some(*kind) } else { None });
            }
            None if conflicts(&cell.writer) => return None,
            None => {
                if cell.known & bytes != bytes {
                    let initial = if is_global { self.inputs.read(word, leaf.ty, leaf.size) } else { garbage };
                    (cell.bits, cell.known) = (cell.bits & bits_of(cell.known) | initial & !bits_of(cell.known), 0xf);
                }
                cell.readers = [now, cell.readers[usize::from(cell.readers[0].thread == now.thread)]];
            }
        }
        Some((cell.bits & mask) >> (8 * first))
    }
}
