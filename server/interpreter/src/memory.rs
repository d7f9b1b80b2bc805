//! Global and shared memory, in cells of four bytes that remember who last used them.
//!
//! No buffer's size is known, so global memory is filled as it is read. An address is a region and an offset in it.

use rustc_hash::FxHashMap;
use warplens_ir::{FloatKind, Type};

use crate::number::{from_real, scramble};

const OFFSET_BITS: u32 = 40;
/// A region starts in the middle of its addresses, so that an offset may be negative.
const ORIGIN: u64 = 1 << (OFFSET_BITS - 1);
/// The regions below this one are null and the program's variables. Those above it are in global memory.
pub const DYNAMIC_SHARED: u64 = 1 << 20;

pub fn start_of(region: u64) -> u64 {
    region << OFFSET_BITS | ORIGIN
}

pub fn region_of(address: u64) -> u64 {
    address >> OFFSET_BITS
}

/// An offset below the region's start wraps around.
pub fn offset_of(address: u64) -> u64 {
    address.wrapping_sub(start_of(region_of(address)))
}

/// The addresses of shared arrays fit in 32 bits, as assembly needs them to. Each has this many, and starts in the middle.
const WINDOW_BYTES: u64 = 1 << 20;

/// The start of the shared array with this number.
pub fn in_window(number: usize) -> u64 {
    (number as u64 + 1) * WINDOW_BYTES + WINDOW_BYTES / 2
}

/// An address as a region and an offset, if it lies in the window of the shared arrays with these regions.
pub fn out_of_window(address: u64, regions: &[u64]) -> u64 {
    let number = (address / WINDOW_BYTES).wrapping_sub(1) as usize;
    regions
        .get(number)
        .map_or(address, |&region| start_of(region).wrapping_add(address.wrapping_sub(in_window(number))))
}

/// The buffer that a key stands for, in both versions of a kernel.
pub fn allocation(key: impl std::hash::Hash) -> u64 {
    start_of(DYNAMIC_SHARED + 1 + scramble(key) % (1 << 22))
}

/// What global memory holds before a launch: small whole numbers, of the type that each is first read as.
pub struct Inputs {
    seed: u64,
    words: FxHashMap<u64, u32>,
}

impl Inputs {
    pub fn new(seed: u64) -> Inputs {
        Inputs { seed, words: FxHashMap::default() }
    }

    pub fn known(&self, word: u64) -> Option<u32> {
        self.words.get(&word).copied()
    }

    pub fn read(&mut self, word: u64, ty: &Type, size: u64) -> u32 {
        let seed = self.seed;
        let element = |address: u64| {
            let random = scramble((seed, address));
            match ty {
                Type::Pointer => allocation(address),
                Type::Bool => random % 2,
                Type::Float(_) => from_real((random % 17) as f64 - 8.0, ty),
                // A few are negative, as flags and missing indices are.
                Type::Int { signed: true, .. } => (random % 16).wrapping_sub(seed % 2),
                _ => random % 16,
            }
        };
        *self.words.entry(word).or_insert_with(|| match size {
            8 => (element(word / 2 * 8) >> (word % 2 * 32)) as u32,
            _ => (0..4)
                .step_by(size as usize)
                .fold(0, |bits, at| bits | (element(4 * word + at) as u32 & u32::MAX >> (32 - 8 * size)) << (8 * at)),
        })
    }
}

/// One access to some bytes of a cell.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    /// The thread's number in the grid.
    pub thread: u32,
    /// The barriers that the launch had passed.
    pub time: u32,
    /// One bit for each byte.
    pub bytes: u8,
    pub is_atomic: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub bits: u32,
    /// One bit for each byte that has been written, and for each that has a value.
    pub written: u8,
    pub known: u8,
    /// The float that the last store left here, or half of.
    pub float: Option<FloatKind>,
    pub writer: Stamp,
    /// The last two threads that read it.
    pub readers: [Stamp; 2],
}

/// The bits of the bytes in a mask.
pub fn bits_of(bytes: u8) -> u32 {
    (u32::from(bytes).wrapping_mul(0x0020_4081) & 0x0101_0101) * 0xff
}

/// By the address over four.
pub type Cells = FxHashMap<u64, Cell>;

/// What a launch has done to global memory.
#[derive(Default)]
pub struct Global {
    pub cells: Cells,
    /// The launch ran out of steps, so this is only the start of what it does.
    pub is_cut_short: bool,
    /// A block has passed a barrier after some of its threads had left.
    pub has_short_barrier: bool,
    /// For each region, the structs of which it has named a field: from the first address to past the last.
    pub structs: FxHashMap<u64, (u64, u64)>,
}

impl Global {
    /// For each region, the addresses that the launch has shown to exist.
    pub fn extents(&self) -> FxHashMap<u64, (u64, u64)> {
        let mut extents = self.structs.clone();
        self.cells.keys().for_each(|word| widen(&mut extents, 4 * word, 4));
        extents
    }
}

pub fn widen(extents: &mut FxHashMap<u64, (u64, u64)>, address: u64, size: u64) {
    let (low, high) = extents.entry(region_of(address)).or_insert((address, address));
    (*low, *high) = (address.min(*low), address.saturating_add(size).max(*high));
}
