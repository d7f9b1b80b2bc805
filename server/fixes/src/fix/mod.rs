//! One module for each fix.

mod barrier;
mod guard;
mod interleave;
mod literals;
mod pad;
mod parallelize;
mod portable;
mod prepare;
mod register;
mod reorder;
mod restrict;
mod stage;
mod stream;
mod stride;
mod swap;
mod swizzle;
mod tile;
mod transpose;
mod vectorize;
mod wait;
mod widen;

use warplens_ir::{ExprKind, Intrinsic};

use crate::query::{Uncompiled, tree, with_aliases};
use crate::{Candidate, FixId, Result, Run, Subject};
pub use prepare::preparation;

/// The ways in which a fix can be made, the best first. There is at least one, or else a reason.
pub fn candidates(id: FixId, subject: &Subject) -> Result<Vec<Candidate>> {
    let moves_work = matches!(
        id,
        FixId::SwapThreadAxes
            | FixId::GridStrideLoop
            | FixId::ParallelizeLoop
            | FixId::TileLoop
            | FixId::TransposeThroughTile
            | FixId::RegisterTile
            | FixId::ReorderFlatIndex
            | FixId::StageRecords
            | FixId::VectorizeAccess
    );
    if moves_work {
        require_plain_operations(subject)?;
    }
    if let Some(syntax) = subject.view.syntax() {
        return portable::candidates(id, subject, syntax);
    }
    let keeps_arms =
        moves_work && id != FixId::RegisterTile || matches!(id, FixId::InterleaveElements | FixId::SwizzleSharedArray);
    let needs_all_arms =
        matches!(id, FixId::RegisterTile | FixId::AddBarrier | FixId::AddAsyncWait | FixId::AddBoundsGuard);
    if !keeps_arms && !needs_all_arms {
        return build(id, subject);
    }
    let uncompiled: Result<Vec<_>> = subject.runs.iter().map(|run| Uncompiled::of(run.kernel, subject.view)).collect();
    let uncompiled = uncompiled?;
    uncompiled.iter().filter(|_| needs_all_arms).try_for_each(Uncompiled::require_none)?;
    let admit = |mut candidate: Candidate| {
        let premises: Result<Vec<_>> = uncompiled.iter().map(|own| own.admit(&candidate.edits)).collect();
        candidate.assumes.extend(premises?.into_iter().flatten().next());
        Ok(candidate)
    };
    successes(build(id, subject)?.into_iter().map(admit), "")
}

fn build(id: FixId, subject: &Subject) -> Result<Vec<Candidate>> {
    match id {
        // These keep the order of each thread's global accesses, so aliasing does not matter to them.
        FixId::AddBarrier => barrier::candidates(subject),
        FixId::FloatLiterals => Ok(vec![literals::candidate(subject)?]),
        FixId::PadSharedArray => pad::candidates(subject),
        FixId::SwapThreadAxes => swap::candidates(subject),
        FixId::SwizzleSharedArray => swizzle::candidates(subject),
        FixId::RegisterTile => register::candidates(subject),
        FixId::InterleaveElements => knowing_aliases(subject, interleave::candidates),
        FixId::ReorderFlatIndex => knowing_aliases(subject, reorder::candidates),
        FixId::StageRecords => Ok(vec![knowing_aliases(subject, stage::candidate)?]),
        FixId::VectorizeAccess => Ok(vec![knowing_aliases(subject, vectorize::candidate)?]),
        // These repair a defect where it stands.
        FixId::AddAsyncWait => Ok(vec![wait::candidate(subject)?]),
        FixId::AddBoundsGuard => Ok(vec![guard::candidate(subject)?]),
        FixId::PassStream => Ok(vec![stream::candidate(subject)?]),
        FixId::WidenIndex => Ok(vec![widen::candidate(subject)?]),
        FixId::AddRestrict => Ok(vec![knowing_aliases(subject, restrict::candidate)?]),
        FixId::GridStrideLoop => Ok(vec![knowing_aliases(subject, stride::candidate)?]),
        FixId::ParallelizeLoop => Ok(vec![knowing_aliases(subject, parallelize::candidate)?]),
        FixId::TileLoop => knowing_aliases(subject, tile::candidates),
        FixId::TransposeThroughTile => Ok(vec![knowing_aliases(subject, transpose::candidate)?]),
    }
}

fn require_plain_operations(subject: &Subject) -> Result<()> {
    ensure!(
        !subject.runs.iter().any(has_special_operations),
        "the kernel has assembly, matrix, texture or asynchronous operations, which cannot be rewritten"
    );
    Ok(())
}

/// Whether some of its accesses or thread indices are not spelt out as C++.
fn has_special_operations(run: &Run) -> bool {
    use Intrinsic::{Assembly, FragmentLoad, FragmentStore, Mma, SurfaceWrite, TextureRead};
    tree::all_expressions(&run.kernel.program).any(|expr| {
        matches!(
            expr.kind,
            ExprKind::Intrinsic(
                Assembly
                    | FragmentLoad(_)
                    | FragmentStore(_)
                    | Mma(_)
                    | TextureRead { .. }
                    | SurfaceWrite
                    | Intrinsic::Copy(_)
                    | Intrinsic::Mbarrier(_)
                    | Intrinsic::RemoteAddress,
                _
            )
        )
    })
}

/// Builds a fix under launches in which arguments that may alias share an allocation.
fn knowing_aliases<T>(subject: &Subject, build: fn(&Subject) -> T) -> T {
    let shapes: Vec<_> = subject.runs.iter().map(|&run| with_aliases(run, subject.view)).collect();
    let runs = subject.runs.iter().zip(&shapes).map(|(run, shape)| Run { shape, ..*run }).collect();
    build(&Subject { runs, ..*subject })
}

/// All that succeed, or else the first reason.
fn successes<T>(attempts: impl IntoIterator<Item = Result<T>>, otherwise: &str) -> Result<Vec<T>> {
    let (mut found, mut reason) = (Vec::new(), None);
    for attempt in attempts {
        match attempt {
            Ok(success) => found.push(success),
            Err(why) => reason = reason.or(Some(why)),
        }
    }
    if found.is_empty() { Err(reason.unwrap_or_else(|| otherwise.into())) } else { Ok(found) }
}

/// The first that succeeds, or else the first reason. The attempts after it are not made.
fn first_success<T>(attempts: impl IntoIterator<Item = Result<T>>, otherwise: &str) -> Result<T> {
    let mut reason = None;
    let success = attempts.into_iter().find_map(|attempt| attempt.map_err(|why| _ = reason.get_or_insert(why)).ok());
    success.ok_or_else(|| reason.unwrap_or_else(|| otherwise.into()))
}
