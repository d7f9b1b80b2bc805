//! Gives a launch one warp for each thread that it had.

use warplens_gpu::Gpu;

use crate::proof::Assumptions;
use crate::rewrite::LaunchText;
use crate::text::Binding;
use crate::{Edit, Result};

/// The blocks, and the threads in each, for a loop that any grid can run.
pub(super) const WHOLE_GRID: u32 = 256;
/// The threads of a block that has to be replaced, at most.
const LARGEST_BLOCK: u32 = 256;

/// With `trust`, a block that is not known is assumed to be whole warps.
pub(super) fn edits(
    text: &LaunchText,
    gpu: &Gpu,
    takes_any_grid: bool,
    trust: Option<&mut Assumptions>,
) -> Result<Vec<Edit>> {
    let (code, launch, lanes, warp) = (&text.code, &text.launch, gpu.warp_size(), gpu.words().warp);
    if takes_any_grid {
        return Ok([&launch.grid, &launch.block].map(|expr| text.set(expr, &[WHOLE_GRID.to_string()])).into());
    }
    let height_of = |run: &crate::Run| {
        let [_, y, z] = run.shape.block.as_ref()?;
        u32::try_from(y.known()? * z.known()?).ok()
    };
    let heights: Option<Vec<u32>> = text.runs.iter().map(height_of).collect();
    let unknown = || format!("the block of the launch on line {} is not known", code.line_number(launch.whole));
    let height = heights.and_then(|heights| heights.into_iter().max()).ok_or_else(unknown)?;
    let widths: Option<Vec<u32>> =
        text.runs.iter().map(|run| u32::try_from(run.shape.known_block()?[0]).ok()).collect();
    let (mut grid, mut sides) =
        (text.sides(&launch.grid, text.grid_rank())?, text.sides(&launch.block, text.block_rank())?);
    let block = sides[0].clone();
    let times = |side: &str, factor: &str| {
        if side == "1" { factor.to_owned() } else { format!("{} * {factor}", code.operand(side, Binding::Product)) }
    };
    let mut edits = Vec::from_iter(text.remark(&format!("One {warp} for each item.")));
    match (&widths, trust) {
        (Some(widths), _) if widths.iter().all(|width| width % lanes == 0) => {
            grid[0] = times(&grid[0], &lanes.to_string())
        }
        (None, Some(assumptions)) => {
            assumptions.add(&block, if lanes == 32 { "will be a multiple of 32" } else { "will be a multiple of 64" });
            grid[0] = times(&grid[0], &lanes.to_string());
        }
        _ => {
            let divides_all =
                |warps: &u32| widths.as_ref().is_some_and(|widths| widths.iter().all(|width| width % warps == 0));
            let warps = (2..=LARGEST_BLOCK / lanes / height.max(1)).rfind(divides_all).unwrap_or(1);
            let threads =
                if block == "1" { grid[0].clone() } else { times(&grid[0], &code.operand(&block, Binding::Prefix)) };
            grid[0] = if warps == 1 { threads } else { format!("{threads} / {warps}") };
            sides[0] = (warps * lanes).to_string();
            edits.push(text.set(&launch.block, &sides));
        }
    }
    edits.push(text.set(&launch.grid, &grid));
    Ok(edits)
}
