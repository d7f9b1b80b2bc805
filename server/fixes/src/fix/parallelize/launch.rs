//! Gives a launch one warp for each thread that it had.

use warplens_gpu::Gpu;

use crate::rewrite::LaunchText;
use crate::source::Binding;
use crate::{Edit, Result};

/// The blocks, and the threads in each, for a loop that any grid can run.
pub(super) const WHOLE_GRID: u32 = 256;
/// The threads of a block that has to be replaced, at most.
const LARGEST_BLOCK: u32 = 256;

pub(super) fn edits(text: &LaunchText, gpu: &Gpu, takes_any_grid: bool) -> Result<Vec<Edit>> {
    let (code, launch, lanes, warp) = (&text.code, &text.launch, gpu.warp_size(), gpu.words().warp);
    let line = code.line_number(launch.whole);
    ensure!(
        !matches!(
            code.word_after(code.range(launch.whole).start),
            "cudaLaunchCooperativeKernel" | "hipLaunchCooperativeKernel"
        ),
        "the cooperative launch on line {line} may not grow beyond the blocks that fit on the GPU at once"
    );
    if takes_any_grid {
        [&launch.grid, &launch.block].into_iter().try_for_each(|expr| text.require_repeatable(expr))?;
        return Ok([&launch.grid, &launch.block].map(|expr| text.set(expr, &[WHOLE_GRID.to_string()])).into());
    }
    let height_of = |run: &crate::Run| {
        let [_, y, z] = run.shape.block.as_ref()?;
        u32::try_from(y.known()? * z.known()?).ok()
    };
    let heights: Option<Vec<u32>> = text.runs.iter().map(height_of).collect();
    let unknown = || format!("the block of the launch on line {line} is not known");
    let height = heights.and_then(|heights| heights.into_iter().max()).ok_or_else(unknown)?;
    let widths: Option<Vec<u32>> =
        text.runs.iter().map(|run| u32::try_from(run.shape.known_block()?[0]).ok()).collect();
    let mut edits = Vec::from_iter(text.remark(&format!("One {warp} for each item.")));
    let (mut grid, mut sides) = (text.grid_sides(1, &mut edits)?, text.sides(&launch.block, 1)?);
    let block = code.operand(&sides[0], Binding::Prefix);
    let times = |side: &str, factor: &str| {
        if side == "1" { factor.to_owned() } else { format!("{} * {factor}", code.operand(side, Binding::Product)) }
    };
    match &widths {
        Some(widths) if widths.iter().all(|width| width % lanes == 0) => grid[0] = times(&grid[0], &lanes.to_string()),
        Some(widths) => {
            let divides_all = |warps: &u32| widths.iter().all(|width| width % warps == 0);
            let warps = (2..=LARGEST_BLOCK / lanes / height.max(1)).rfind(divides_all).unwrap_or(1);
            let threads = if block == "1" { grid[0].clone() } else { times(&grid[0], &block) };
            grid[0] = if warps == 1 { threads } else { format!("{threads} / {warps}") };
            sides[0] = (warps * lanes).to_string();
            edits.push(text.set(&launch.block, &sides));
        }
        // `<<<g, b>>>` becomes `<<<g * 32, b>>>` if `b` is whole warps, and otherwise `<<<g * b, 32>>>`.
        None => {
            text.require_repeatable(&launch.block)?;
            grid[0] = times(&grid[0], &format!("({block} % {lanes} ? {block} : {lanes})"));
            sides[0] = format!("{block} % {lanes} ? {lanes} : {block}");
            edits.push(text.set(&launch.block, &sides));
        }
    }
    edits.push(text.set(&launch.grid, &grid));
    Ok(edits)
}
