//! `parallelize-loop`: gives each thread's work to a whole warp, whose lanes share out the iterations of its loops.
//!
//! Outside those loops all lanes compute the same values, so they stay together. Reductions end in shuffles, and
//! what is stored once is stored by lane 0. The launch has exactly one warp for each thread that it had.

mod emit;
mod index;
mod launch;
mod loops;
mod memory;
mod order;
mod winners;

use warplens_base::Span;
use warplens_gpu::Vendor;
use warplens_ir::visit::Node;
use warplens_warp::{LaunchShape, Space};

use crate::query::{Assumptions, Body, Probes, general_shapes, tree, unseen_callers};
use crate::rewrite::launches;
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

/// The kernel's new text, and what its launches must do.
#[derive(PartialEq)]
struct Rewritten {
    edits: Vec<Edit>,
    assumptions: Assumptions,
    /// One thread ran one loop, whose iterations now go to a grid of any size.
    takes_any_grid: bool,
    loops: usize,
    /// The code has shuffles or `__syncwarp()`, which are specific to a vendor and a warp size.
    joins_lanes: bool,
}

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let is_alone =
        subject.runs.iter().all(|run| [run.shape.known_grid(), run.shape.known_block()] == [Some([1; 3]); 2]);
    let Rewritten { mut edits, assumptions, takes_any_grid, loops, joins_lanes } =
        subject.same_for_all_runs(|run| rewrite(subject, run, is_alone))?;
    let (mut assumes, gpu) = (assumptions.into_sentences(), subject.gpu);
    for text in &launches(subject, &mut assumes)? {
        edits.extend(launch::edits(text, gpu, takes_any_grid)?);
    }
    assumes.extend(unseen_callers(subject, is_alone));
    // HIP code is built for either vendor, and AMD's wavefronts come in two widths.
    assumes.extend(match gpu.vendor {
        Vendor::Nvidia if joins_lanes && subject.view.is_hip() => Some("it is built for NVIDIA GPUs only".into()),
        Vendor::Amd if joins_lanes && gpu.warp_size() == 64 => Some("it runs only on wavefronts of 64 lanes".into()),
        _ => None,
    });
    let (what, warp) = (if loops == 1 { "loop" } else { "loops" }, gpu.words().warp);
    let title = match takes_any_grid {
        true => "Spread the loop over a whole grid".into(),
        false => format!("Spread each thread's {what} over a {warp}"),
    };
    Ok(Candidate { title, assumes, gain: Gain::Global, edits })
}

/// The finding, or else the first use of its array in a loop, as for `best = a[i * n]` before a loop over that row.
fn site_in_loop(subject: &Subject, body: &Body) -> Option<Span> {
    let places = || tree::places(Node::Stmt(body.root)).filter(|place| place.variable().is_none());
    let array = places().find(|place| place.span == subject.span).and_then(tree::base_variable);
    let others = places().filter(|place| array.is_some() && tree::base_variable(place) == array);
    let mut sites = [subject.site()].into_iter().chain(others.map(|place| place.span));
    sites.find(|&site| body.path_to(site).into_iter().any(tree::is_loop))
}

fn rewrite(subject: &Subject, run: Run, is_alone: bool) -> Result<Rewritten> {
    let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
    let site = site_in_loop(subject, &body).ok_or("the finding is not in a loop of the kernel's own body")?;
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
    observed.require_no_cooperation(0..observed.trace.events.len(), "the kernel")?;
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
    let is_one_map = matches!(&shared[..], [only] if !only.joins()) && order.is_empty() && indices.is_empty();
    let takes_any_grid = is_alone && is_one_map;
    let edits = emit::edits(&body, subject.gpu, &shared, &order, &indices, takes_any_grid)?;
    let joins_lanes = !order.waits.is_empty() || shared.iter().any(loops::SharedLoop::joins);
    Ok(Rewritten { edits, assumptions, takes_any_grid, loops: shared.len(), joins_lanes })
}
