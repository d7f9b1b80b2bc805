//! `tile-loop`: cuts a loop into tiles, and has the block load each tile's re-read operands into shared memory once.
//!
//! Each thread still runs the same iterations in the same order, on the same values, so even rounding is kept. The last
//! tile is shorter and never padded, and only elements that some thread would have read are loaded.
//!
//! For an uncoalesced access, the tiles hold the [`rows`] that the threads walk instead.

mod emit;
mod hoist;
mod operands;
mod rows;
mod staging;
mod uses;

use warplens_ir::Stmt;
use warplens_ir::visit::Node;
use warplens_warp::LaunchShape;
use warplens_warp::sym::Sym;

use super::successes;
use crate::query::{Assumptions, Body, CountedLoop, Probes};
use crate::rewrite::{Conjunct, Region};
use crate::source::{Writer, listed};
use crate::{Candidate, Edit, Gain, Result, Run, Subject};
use hoist::Hoisted;
use operands::{Operands, Wanted};
use uses::Search;

/// Longer tiles take shared memory and save nothing more.
const LONGEST_TILE: u32 = 256;
const SHORTEST_TILE: u32 = 8;
/// The elements of each thread's row that a tile holds. Eight floats are still a whole sector.
const ROW_TILES: [u32; 3] = [32, 16, 8];

/// The blocks that the tiled code must serve.
struct Blocks {
    all: Vec<[u32; 3]>,
    /// The longest side along each axis.
    most: [u32; 3],
}

/// All that is proven about the loop in one run.
struct Plan<'b, 'a> {
    body: &'b Body<'a>,
    counted: CountedLoop<'a>,
    region: Region<'a>,
    hoisted: Hoisted,
    operands: Operands<'a>,
    blocks: &'b Blocks,
}

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    if !subject.witness().facts.accesses.iter().any(|access| access.span == subject.span) {
        return tiling(subject, Wanted::Shared);
    }
    tiling(subject, Wanted::AllRows(subject.span)).or_else(|_| tiling(subject, Wanted::Row(subject.span)))
}

fn tiling(subject: &Subject, wanted: Wanted) -> Result<Vec<Candidate>> {
    let mut assumes = Vec::new();
    let mut all = subject.largest_blocks(&mut assumes)?;
    // Tiles that are sized for another build's blocks serve this one's too, if those are no larger.
    if let Some(sized_for) = subject.original.map(|original| original.largest_blocks(&mut Vec::new())).transpose()? {
        let fits = |block: &[u32; 3]| (0..3).all(|axis| sized_for.iter().any(|most| block[axis] <= most[axis]));
        ensure!(all.iter().all(fits), "the block is larger than the tiles are sized for");
        all = sized_for;
    }
    let blocks = Blocks { most: [0, 1, 2].map(|axis| all.iter().map(|block| block[axis]).max().unwrap_or(1)), all };
    let longest = blocks.most[0].max(blocks.most[1]).clamp(SHORTEST_TILE, LONGEST_TILE);
    let natural = blocks.most[0].clamp(SHORTEST_TILE, LONGEST_TILE);
    let mut lengths = vec![natural, longest, (natural / 2).max(SHORTEST_TILE), (natural / 4).max(SHORTEST_TILE)];
    if wanted.row().is_some() {
        ensure!(blocks.most[1..] == [1, 1], "the block has more than one dimension");
        lengths = ROW_TILES.into();
    } else if subject.runs.iter().any(|run| run.facts.block.is_guess()) {
        lengths.truncate(1);
    }
    lengths.dedup();
    let mut layouts = emit::Layouts::new();
    subject.same_for_all_blocks(|run, shape| {
        let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
        let plan = Plan::new(subject, (run, shape), &body, &blocks, wanted, &mut assumptions)?;
        let assumes = [assumes.clone(), assumptions.into_sentences()].concat();
        let title = format!("Tile {} through shared memory", listed(&plan.operands.array_names(), "and"));
        let candidate = |&length: &u32| {
            let edits = emit::edits(subject, &plan, length, &mut layouts)?;
            Ok(Candidate { title: title.clone(), assumes: assumes.clone(), gain: Gain::Global, edits })
        };
        successes(lengths.iter().map(candidate), "")
    })
}

impl<'b, 'a> Plan<'b, 'a> {
    fn new(
        subject: &Subject,
        (run, shape): (Run, &LaunchShape),
        body: &'b Body<'a>,
        blocks: &'b Blocks,
        wanted: Wanted,
        assumptions: &mut Assumptions,
    ) -> Result<Self> {
        let stmt = body.innermost_loop(subject.span);
        ensure!(stmt.is_some() || wanted.row().is_none(), "the access is not in a loop of the kernel's own body");
        let counted = CountedLoop::new(
            body,
            stmt.ok_or("the loop is in a function, whose other callers may not bring every thread")?,
        )?;
        ensure!(counted.step > 0, "the loop counts down");
        let (region, hoisted) = unguard(body, &counted)?;
        let mut observed = Probes::default().run(run.kernel, shape, subject.gpu)?;
        let (id, record, context) = observed.the_loop(counted.repeat.head)?;
        ensure!(record.early_exit == Sym::FALSE, "a thread can leave the loop early, and would miss its barriers");
        ensure!(
            observed.is_reached_together(&context, |head| region.has_guard(head)),
            "only some threads reach the loop, under a condition that cannot be moved after it"
        );
        observed.require_no_cooperation(record.events.clone(), "the loop")?;
        let trace = &mut observed.trace;
        let search = Search { body, counted: &counted, trace, id, counter: record.counter };
        let operands = Operands::find(search, wanted, blocks, &hoisted, assumptions)?;
        Ok(Plan { body, counted, region, hoisted, operands, blocks })
    }
}

/// How a loop gets out from under its guards, so that all threads can run its head.
fn unguard<'a>(body: &Body<'a>, counted: &CountedLoop<'a>) -> Result<(Region<'a>, Hoisted)> {
    let region = Region::around(body, counted.stmt)?;
    body.require_no_local_types(region.range(body).start..body.code.range(counted.stmt.span).end)?;
    let hoisted = Hoisted::new(body, &region)?;
    for id in body.effects(Node::Stmt(counted.stmt)).declares.into_iter().filter(|&id| body.declaration(id).is_some()) {
        let hides = |(_, guard): (_, Conjunct)| {
            body.code.uses(body.name(id), body.code.range(guard.test.span)).next().is_some()
        };
        ensure!(!region.conjuncts().any(hides), "the loop's `{}` hides the one that its guard tests", body.name(id));
    }
    for limit in [counted.start, counted.bound(body)?.0] {
        let sources = body.sources(Node::Expr(limit), counted.stmt.span);
        let is_shared =
            sources.thread_axes() == [false; 3] && sources.variables.is_disjoint(&hoisted.guarded_variables);
        let text = body.code.of(limit.span);
        ensure!(is_shared, "`{text}` differs between threads, so they would not reach the same barriers");
        ensure!(
            !body.effects(Node::Expr(limit)).loads || region.conjuncts().next().is_none(),
            "`{text}` is read only by the threads that pass the guard"
        );
    }
    Ok((region, hoisted))
}

/// Moves the guards around the outermost loop that has some into its body, one step nearer to the loop to be tiled.
pub(super) fn sink_guards<'a>(body: &Body<'a>, outer: &[&'a Stmt]) -> Option<Edit> {
    let is_guarded =
        |stmt: &&&'a Stmt| Region::around(body, stmt).is_ok_and(|region| region.conjuncts().next().is_some());
    let counted = CountedLoop::new(body, outer.iter().find(is_guarded)?).ok()?;
    let ((region, hoisted), code, rounds) = (unguard(body, &counted).ok()?, &body.code, &counted.repeat.body);
    let limits = [counted.start, counted.bound(body).ok()?.0];
    // A barrier in the rounds would come to stand under the guards.
    let is_free = limits.iter().all(|limit| body.effects(Node::Expr(limit)).is_pure());
    (is_free && !body.effects(Node::Stmt(rounds)).collective).then_some(())?;
    let flag = hoisted.tests_all_guards(&region).then(|| body.names().fresh(&["active"]));
    let (own, (inner, indent)) = (code.range(counted.stmt.span), body.contents(rounds));
    let repeat = |passed: &[String], writer: &mut Writer| {
        let above = code.trivia_in(code.with_comments(own.clone()).start..own.start);
        above.for_each(|trivia| writer.paste(code.slice(trivia), code.indent_at(own.start)));
        writer.open(code.of(counted.repeat.head));
        writer.guarded(passed, |writer| writer.paste(inner, indent));
        writer.close();
        Ok(())
    };
    code.joined(&hoisted.around(body, &region, flag.as_deref(), |_| (), repeat).ok()?)
}
