//! The names of the fixes, which `--fix` and reports refer to, and the rules that each answers.

use warplens_base::Rule;

macro_rules! fixes {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum FixId {
            $($variant,)*
        }

        impl FixId {
            pub const ALL: &[FixId] = &[$(FixId::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(FixId::$variant => $name,)* }
            }
        }
    };
}

fixes! {
    AddAsyncWait "add-async-wait",
    AddBarrier "add-barrier",
    AddBoundsGuard "add-bounds-guard",
    AddRestrict "add-restrict",
    FloatLiterals "float-literals",
    GridStrideLoop "grid-stride-loop",
    InterleaveElements "interleave-elements",
    PadSharedArray "pad-shared-array",
    ParallelizeLoop "parallelize-loop",
    PassStream "pass-stream",
    RegisterTile "register-tile",
    ReorderFlatIndex "reorder-flat-index",
    StageRecords "stage-records",
    SwapThreadAxes "swap-thread-axes",
    SwizzleSharedArray "swizzle-shared-array",
    TileLoop "tile-loop",
    TransposeThroughTile "transpose-through-tile",
    VectorizeAccess "vectorize-access",
    WidenIndex "widen-index",
}

impl FixId {
    /// The fixes that answer no finding, and are made only on request.
    pub const OF_WHOLE_KERNELS: &[FixId] = &[FixId::RegisterTile];
}

impl std::fmt::Display for FixId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl FixId {
    /// Whether it is written for other languages than C++ too.
    pub fn is_portable(self) -> bool {
        matches!(self, FixId::AddBarrier | FixId::PadSharedArray | FixId::SwapThreadAxes)
    }
}

/// The fixes that may repair a rule's findings, the least intrusive first.
pub fn fixes_for(rule: Rule) -> &'static [FixId] {
    use FixId::*;
    match rule {
        Rule::UncoalescedAccess => &[
            SwapThreadAxes,
            ReorderFlatIndex,
            TransposeThroughTile,
            GridStrideLoop,
            VectorizeAccess,
            InterleaveElements,
            StageRecords,
            ParallelizeLoop,
            TileLoop,
        ],
        Rule::VectorizableAccess => &[VectorizeAccess],
        Rule::BankConflict => &[PadSharedArray, SwizzleSharedArray, InterleaveElements],
        Rule::MissingBarrier => &[AddBarrier],
        Rule::DoublePrecision => &[FloatLiterals],
        Rule::TilingOpportunity => &[TileLoop],
        Rule::SerialLoop => &[ParallelizeLoop],
        Rule::MissingRestrict => &[AddRestrict],
        Rule::MissingAsyncWait => &[AddAsyncWait],
        Rule::GlobalOutOfBounds => &[AddBoundsGuard],
        Rule::IndexOverflow => &[WidenIndex],
        Rule::LaunchIgnoresStream => &[PassStream],
        _ => &[],
    }
}
