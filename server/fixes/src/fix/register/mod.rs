//! `register-tile`: one block does the work of several neighbouring blocks, and does once what they would do alike.
//!
//! Blocks are independent, so their statements may be interleaved. A variable gets one copy for each merged block along
//! the axes of the grid that it varies with. In a tiled product the left tile varies with `y` and the right one with
//! `x`, so 4 + 4 shared loads feed 4 x 4 multiply-adds. Each result is computed in the same order as before.

mod edges;
mod emit;
mod plan;

use warplens_ir::Axis;

use super::successes;
use crate::query::{Body, unseen_callers};
use crate::rewrite::launches;
use crate::source::Binding;
use crate::{Candidate, Gain, Result, Subject};
use edges::Edges;
use plan::Plan;

/// The blocks that are merged along `x` and `y`, the most promising first.
const FACTORS: [[u32; 2]; 6] = [[4, 4], [8, 8], [2, 2], [4, 1], [1, 4], [2, 1]];
const AXES: [Axis; 2] = [Axis::X, Axis::Y];

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    successes(FACTORS.map(|factors| candidate(subject, factors)), "")
}

fn candidate(subject: &Subject, factors: [u32; 2]) -> Result<Candidate> {
    let threads = subject.runs.iter().map(|run| run.facts.block.threads()).max().unwrap_or(0);
    let mut edits = subject.same_for_all_runs(|run| {
        let body = Body::new(run.kernel, subject.view)?;
        let edges = Edges::observe(subject, run, &body)?;
        let plan = Plan::new(&body, factors, &edges.within_bounds)?;
        let limits = edges.limits(&body, &plan)?;
        emit::edits(&body, &plan, &limits, threads)
    })?;
    let mut assumes = Vec::new();
    ensure!(subject.runs.iter().all(|run| run.shape.known_block().is_some()), "the launch's block is not known");
    for text in launches(subject, &mut assumes)? {
        let mut sides = text.grid_sides(if factors[1] > 1 { 2 } else { 1 }, &mut edits)?;
        for (side, factor) in sides.iter_mut().zip(factors).filter(|own| own.1 > 1) {
            *side = format!("({} + {}) / {factor}", text.code.operand(side, Binding::Sum), factor - 1);
        }
        edits.push(text.set(&text.launch.grid, &sides));
    }
    assumes.extend(unseen_callers(subject, true));
    let title = match factors {
        [1, count] | [count, 1] => format!("Give each thread {count} results"),
        [x, y] => format!("Give each thread {y} x {x} results"),
    };
    Ok(Candidate { title, assumes, gain: Gain::Global, edits })
}
