//! Chooses how a new tile lies in shared memory, so that none of its accesses has a bank conflict.

use warplens_gpu::{Gpu, active_lanes};
use warplens_ir::Type;

use crate::source::{Binding, Code};

/// The row and the column that a thread `[x, y]` of a block touches, if any.
pub type Walk<'a> = &'a dyn Fn([u32; 3], [u32; 2]) -> Option<[u32; 2]>;

/// Element `[row][column]` lies at `row * (columns + padding) + (column + row * rotation) % columns`. Padding spreads a
/// column over the banks. Where a warp also covers several short rows, only a rotation serves both accesses.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Layout {
    pub padding: u32,
    pub rotation: u32,
}

impl Layout {
    /// The first walk stores, and the second loads.
    pub fn choose(gpu: &Gpu, blocks: &[[u32; 3]], element: &Type, columns: u32, walks: [Walk; 2]) -> Layout {
        let paddings = (0..=columns.min(16)).map(|padding| Layout { padding, rotation: 0 });
        let rotations = [1, 2, 4].map(|rotation| Layout { padding: 0, rotation });
        let cost = |layout: &Layout| {
            let of_block =
                |&block| (0..2).map(|at| layout.passes(gpu, block, element, columns, walks[at], at == 0)).sum::<u32>();
            blocks.iter().map(of_block).sum::<u32>()
        };
        paddings.chain(rotations).min_by_key(cost).unwrap_or_default()
    }

    fn passes(self, gpu: &Gpu, block: [u32; 3], element: &Type, columns: u32, walk: Walk, is_store: bool) -> u32 {
        let (size, piece) = (element.size().unwrap_or(4) as i64, element.align().unwrap_or(4).min(16) as u32);
        let address = |thread: u32| {
            let [row, column] = walk(block, [thread % block[0], thread / block[0]])?;
            Some(i64::from(row * (columns + self.padding) + (column + row * self.rotation) % columns) * size)
        };
        let lanes: Vec<Option<i64>> = (0..block[0] * block[1]).map(address).collect();
        let of_warp = |warp: &[Option<i64>]| {
            let mut addresses: Vec<i64> = warp.iter().map(|address| address.unwrap_or(0)).collect();
            addresses.resize(gpu.warp_size() as usize, 0);
            gpu.shared_cost(&addresses, active_lanes(warp), piece, is_store).count
        };
        lanes.chunks(gpu.warp_size() as usize).map(of_warp).sum()
    }

    /// The last extent in the tile's declaration.
    pub fn extent(self, columns: &str) -> String {
        if self.padding == 0 { columns.to_owned() } else { format!("{columns} + {}", self.padding) }
    }

    pub fn subscripts(self, code: &Code, [row, column]: [&str; 2], columns: &str) -> String {
        match self.rotation {
            0 => format!("[{row}][{column}]"),
            1 => format!("[{row}][({column} + {row}) % {columns}]"),
            by => format!("[{row}][({column} + {by} * {}) % {columns}]", code.operand(row, Binding::Prefix)),
        }
    }

    /// What to say after the declaration.
    pub fn remark(self) -> &'static str {
        if self.rotation > 0 { " // Rotating each row avoids bank conflicts." } else { "" }
    }
}
