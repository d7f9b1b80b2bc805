//! `parallelize-loop`: gives each thread's work to a whole warp, whose lanes share out the rounds of its loops.
//!
//! Outside those loops all lanes compute the same values, so they stay together. Reductions end in shuffles, and
//! what is stored once is stored by lane 0. The launch has exactly one warp for each thread that it had.

mod emit;
mod index;
mod launch;
mod loops;
mod memory;
mod order;

use warplens_ir::visit::Node;
use warplens_warp::{LaunchShape, Space};

use super::successes;
use crate::proof::{Assumptions, Body, Probes, general_shapes, tree, unseen_blocks};
use crate::rewrite::launches;
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

/// The kernel's new text, and what its launches must do.
#[derive(PartialEq)]
struct Rewritten {
    edits: Vec<Edit>,
    assumptions: Assumptions,
    /// One thread ran one loop, whose rounds now go to a grid of any size.
    takes_any_grid: bool,
    loops: usize,
}

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    let is_alone =
        subject.runs.iter().all(|run| [run.shape.known_grid(), run.shape.known_block()] == [Some([1; 3]); 2]);
    let kernel = subject.agreed(|run| rewrite(subject, run, is_alone))?;
    let launches = launches(subject)?;
    let candidate = |trusts_block: bool| {
        let (mut edits, mut assumptions) = (kernel.edits.clone(), kernel.assumptions.clone());
        for text in &launches {
            edits.extend(launch::edits(
                text,
                subject.gpu,
                kernel.takes_any_grid,
                trusts_block.then_some(&mut assumptions),
            )?);
        }
        let (what, warp) = (if kernel.loops == 1 { "loop" } else { "loops" }, subject.gpu.words().warp);
        let (title, threads) = match kernel.takes_any_grid {
            true => ("Spread the loop over a whole grid".into(), launch::WHOLE_GRID * launch::WHOLE_GRID),
            false => (format!("Spread each thread's {what} over a {warp}"), subject.gpu.warp_size()),
        };
        let assumes = [assumptions.into_words(), unseen_blocks(subject)].concat();
        Ok(Candidate { title, assumes, gain: Gain::Global { threads: threads.into() }, edits })
    };
    let mut found = successes([false, true].map(candidate), "")?;
    found.dedup();
    Ok(found)
}

fn rewrite(subject: &Subject, run: Run, is_alone: bool) -> Result<Rewritten> {
    let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
    let site = subject.site();
    ensure!(body.path_to(site).into_iter().any(tree::is_loop), "the finding is not in a loop of the kernel's own body");
    let mut probes = Probes::default();
    let starts = loops::watch(&body, &mut probes);
    let shape = general_shapes(run).remove(0);
    // In a block of one, `threadIdx.x` would be a constant, and the proofs would not show what follows from it.
    let shape = LaunchShape {
        block: shape.block.filter(|_| run.facts.block.threads() > 1),
        annotated_block: Some([2, 1, 1]),
        ..shape
    };
    let mut observed = probes.run(run.kernel, &shape, subject.gpu)?;
    observed.require_solitary(0..observed.trace.events.len(), "the kernel")?;
    ensure!(
        observed.trace.buffers.iter().all(|buffer| buffer.space != Space::Shared),
        "the kernel uses shared memory, which is laid out for its present threads"
    );
    ensure!(
        body.effects(Node::Stmt(body.root)).builtins_in_calls.is_empty(),
        "a function that the kernel calls reads the thread's index"
    );

    let shared = loops::choose(&body, &mut observed, site, &starts, &mut assumptions)?;
    let order = order::Order::new(&body, &mut observed, &shared, &mut assumptions)?;
    let indices = index::find(subject, run, &body)?;
    let is_one_map = matches!(&shared[..], [only] if only.totals.is_empty() && only.stored.is_empty())
        && order.is_empty()
        && indices.is_empty();
    let takes_any_grid = is_alone && is_one_map;
    let edits = emit::edits(&body, subject.gpu, &shared, &order, &indices, takes_any_grid)?;
    Ok(Rewritten { edits, assumptions, takes_any_grid, loops: shared.len() })
}
