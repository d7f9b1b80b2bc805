//! What a fix is given, and what it gives back.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use warplens_base::{Anchor, Span};
use warplens_gpu::Gpu;
use warplens_ir::{Axis, Builtin, Kernel, Program, Variable};
use warplens_warp::{KernelFacts, Launch, LaunchShape, Space, trace};

/// The error is the reason for refusing a fix, worded for the user.
pub type Result<T> = std::result::Result<T, String>;

/// The source around a kernel and its launches.
pub trait View {
    fn item(&self, anchor: Anchor) -> Option<Item>;

    /// Whether a macro or anything at namespace scope has this name, where the kernel stands.
    fn declares(&self, name: &str) -> bool;

    /// The value of `__cplusplus`, if the build names a standard.
    fn cplusplus(&self) -> Option<u32>;

    /// The texts of the kernel's translation unit.
    fn files(&self) -> Vec<Arc<str>>;

    /// The host code that holds a launch, if it is C++.
    fn host(&self, launch: &Launch) -> Option<Arc<Program>>;

    /// Whether the text of a launch starts another kernel too, such as an overload.
    fn is_shared(&self, launch: &Launch) -> bool;

    /// What must be assumed for the runs to stand for every launch. Refuses where another launch is in sight.
    fn unseen_launches(&self) -> Result<Option<String>>;

    /// Whether the kernel's code is written for HIP, alone or beside CUDA.
    fn is_hip(&self) -> bool;

    /// Present if the kernel is not written in C++. Its items are then not.
    fn syntax(&self) -> Option<&dyn Syntax> {
        None
    }
}

/// Bytes of the kernel's file, each with its new text.
pub type Replacements = Vec<(Range<usize>, String)>;

/// How a language other than C++ spells the fixes that it has.
pub trait Syntax {
    /// From 1.
    fn line(&self, span: Span) -> usize;

    /// The statement that makes a kernel's block wait.
    fn barrier(&self, kernel: Span) -> Result<String>;

    /// Puts a statement before or after the one in which a span starts.
    fn insert_statement(&self, beside: Span, is_after: bool, text: &str) -> Result<Replacements>;

    /// Lengthens each row of a shared array, or each `pitch` elements of a flat one.
    fn pad(&self, declared: Span, pitch: Option<u64>, padding: u64, added_bytes: u64) -> Result<Replacements>;

    /// Exchanges `x` and `y` where a kernel `reads` its position, and in its launches.
    fn swap_axes(&self, kernel: Span, reads: &[Span]) -> Result<Replacements>;
}

/// One top-level item in its file.
pub struct Item {
    /// The whole file.
    pub text: Arc<str>,
    pub start: usize,
    pub own_text: Arc<warplens_cuda::ItemText>,
    pub macro_uses: Vec<Span>,
}

/// One instantiation of the kernel under one launch, or under none.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub kernel: &'a Kernel,
    pub shape: &'a LaunchShape,
    pub facts: &'a KernelFacts,
    pub launch: Option<&'a Launch>,
}

/// A finding, with every run of its kernel in one build.
pub struct Subject<'a> {
    pub span: Span,
    /// The first has the finding, unless `original` is set.
    pub runs: Vec<Run<'a>>,
    /// Set when a fix is verified in another build: the subject of the build that has the finding.
    pub original: Option<&'a Subject<'a>>,
    pub gpu: &'a Gpu,
    pub view: &'a dyn View,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Any item of the file to edit.
    pub anchor: Anchor,
    /// In bytes of that file.
    pub range: Range<usize>,
    pub text: String,
}

/// What a candidate must be seen to improve when its result is analysed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gain {
    /// A defect goes, whatever that costs.
    Defect,
    /// The finding goes, by a local edit.
    Finding,
    /// The kernel uses global memory in another way.
    Global,
    /// Bank conflicts go.
    Shared,
}

/// Edits that are proven to keep the kernel's results, such as `tile[32][32]` to `tile[32][32 + 1]`. Whether they
/// repair the finding is checked by analysing the edited text.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub title: String,
    pub assumes: Vec<String>,
    pub gain: Gain,
    pub edits: Vec<Edit>,
}

impl<'a> Subject<'a> {
    pub(crate) fn first(&self) -> Run<'a> {
        self.runs[0]
    }

    /// The run that has the finding.
    pub(crate) fn witness(&self) -> Run<'a> {
        self.original.unwrap_or(self).first()
    }

    /// The variable in shared memory that the finding's access reaches.
    pub(crate) fn shared_variable(&self) -> Result<&'a Variable> {
        let run = self.witness();
        let trace = trace(run.kernel, run.shape, self.original.unwrap_or(self).gpu);
        let accesses = trace.accesses().filter(|(_, event, _)| event.span == self.span);
        let buffers = accesses.map(|(_, _, access)| trace.buffer(access));
        let id = buffers.filter(|buffer| buffer.space == Space::Shared).find_map(|buffer| buffer.variable);
        Ok(run.kernel.program.variable(id.ok_or("the array is not known")?))
    }

    /// The finding's access, or the call in the kernel's body that leads to it.
    pub(crate) fn site(&self) -> Span {
        let access = self.witness().facts.accesses.iter().find(|access| access.span == self.span);
        access.and_then(|access| access.calls.first().copied()).unwrap_or(self.span)
    }

    /// Runs `build` on each run, and refuses unless all give the same result, since one source text serves them all.
    pub(crate) fn same_for_all_runs<T: PartialEq>(&self, mut build: impl FnMut(Run<'a>) -> Result<T>) -> Result<T> {
        let first = build(self.first())?;
        for &run in &self.runs[1..] {
            let same = |other: &Run| std::ptr::eq(other.kernel, run.kernel) && other.shape == run.shape;
            ensure!(
                same(&self.first()) || build(run)? == first,
                "the kernel's instantiations and launches would each need different code"
            );
        }
        Ok(first)
    }

    /// The same under each block that a run may have, with every size unknown.
    pub(crate) fn same_for_all_blocks<T: PartialEq>(
        &self,
        mut build: impl FnMut(Run<'a>, &LaunchShape) -> Result<T>,
    ) -> Result<T> {
        self.same_for_all_runs(|run| {
            let mut each = crate::query::every_shape(run).into_iter().map(|shape| build(run, &shape));
            let first = each.next().ok_or("the block is not known")??;
            each.try_for_each(|other| {
                ensure!(other? == first, "each size of block would need different code");
                Ok(())
            })?;
            Ok(first)
        })
    }

    /// For a fix that holds only if every launch of the kernel is among the runs.
    pub(crate) fn require_launches(&self, assumes: &mut Vec<String>) -> Result<()> {
        let name = &self.first().kernel.name;
        ensure!(self.runs.iter().all(|run| run.launch.is_some()), "no launch of `{name}` was found");
        assumes.extend(self.view.unseen_launches()?);
        Ok(())
    }

    /// For a fix that holds only if no launch has another block than the runs.
    pub(crate) fn require_blocks(&self, assumes: &mut Vec<String>) -> Result<()> {
        self.require_launches(assumes)?;
        assumes.extend(crate::query::unseen_callers(self, false));
        Ok(())
    }

    /// As [`Self::known_blocks`], for a fix that serves smaller blocks too. A row of threads whose length is computed at
    /// run time counts as the longest that can be launched.
    pub(crate) fn largest_blocks(&self, assumes: &mut Vec<String>) -> Result<Vec<[u32; 3]>> {
        let row = [self.gpu.arch.max_threads_per_block, 1, 1];
        let is_unlaunched_row = |run: &Run| {
            let has_rows =
                |own: &Builtin| matches!(own, Builtin::ThreadIdx(axis) | Builtin::BlockDim(axis) if *axis != Axis::X);
            run.launch.is_none() && run.facts.block.is_guess() && !run.facts.builtins.iter().any(has_rows)
        };
        if self.runs.iter().all(is_unlaunched_row) {
            assumes.push("every launch has a block of one dimension".into());
            return Ok(vec![row]);
        }
        let largest = |run: &Run| match &run.shape.block {
            Some([_, y, z]) if run.facts.block.is_guess() && [y.known(), z.known()] == [Some(1); 2] => Some(row),
            _ => run.shape.known_block().map(|_| run.facts.block.dims),
        };
        let blocks: Option<BTreeSet<_>> = self.runs.iter().map(largest).collect();
        let Some(blocks) = blocks else { return self.known_blocks(assumes) };
        self.require_blocks(assumes)?;
        Ok(blocks.into_iter().collect())
    }

    /// Each block shape once, for a fix whose code is right for those shapes only.
    pub(crate) fn known_blocks(&self, assumes: &mut Vec<String>) -> Result<Vec<[u32; 3]>> {
        ensure!(
            self.runs.iter().all(|run| !run.facts.block.is_guess()),
            "the size of the tile follows from the block's, which is not known; state it above the kernel with \
             `// warplens: block(X, Y)`"
        );
        let mut blocks: Vec<_> = self.runs.iter().map(|run| run.facts.block.dims).collect();
        blocks.sort_unstable();
        blocks.dedup();
        if self.runs.iter().any(|run| run.shape.known_block().is_none()) {
            assumes.push("every launch has the block that the comment above the kernel states".into());
        } else {
            self.require_blocks(assumes)?;
        }
        Ok(blocks)
    }
}
