//! The names of the rules, which settings, comments and reports refer to.

use serde::{Deserialize, Serialize};

use crate::Severity;

/// The kind of waste that a rule finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Waiting,
    Transport,
    Overprocessing,
    Idle,
    Defect,
}

macro_rules! rules {
    ($($variant:ident $name:literal $severity:ident $category:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Rule {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Rule::$variant => $name,)* }
            }

            /// The severity that most of the rule's findings have.
            pub fn severity(self) -> Severity {
                match self { $(Rule::$variant => Severity::$severity,)* }
            }

            pub fn category(self) -> Category {
                match self { $(Rule::$variant => Category::$category,)* }
            }
        }
    };
}

rules! {
    UncoalescedAccess "uncoalesced-access" Warning Waiting,
    MisalignedAccess "misaligned-access" Hint Transport,
    BankConflict "bank-conflict" Warning Waiting,
    ConstantSerialization "constant-serialization" Warning Waiting,
    AtomicContention "atomic-contention" Warning Waiting,
    DivergentBranch "divergent-branch" Warning Idle,
    DivergentBarrier "divergent-barrier" Error Defect,
    MissingBarrier "missing-barrier" Error Defect,
    MissingAsyncWait "missing-async-wait" Error Defect,
    SharedOutOfBounds "shared-out-of-bounds" Error Defect,
    DoublePrecision "double-precision" Warning Overprocessing,
    LocalMemoryArray "local-memory-array" Warning Transport,
    RegisterSpill "register-spill" Warning Transport,
    LowOccupancy "low-occupancy" Warning Idle,
    PartialWarp "partial-warp" Warning Idle,
    InvalidLaunch "invalid-launch" Error Defect,
    SmallGrid "small-grid" Hint Idle,
    TilingOpportunity "tiling-opportunity" Warning Transport,
    SerialLoop "serial-loop" Hint Idle,
    VectorizableAccess "vectorizable-access" Hint Overprocessing,
    MissingRestrict "missing-restrict" Hint Transport,
    UnusedSharedMemory "unused-shared-memory" Hint Idle,
    TransferInLoop "transfer-in-loop" Hint Transport,
    WarpSizeAssumption "warp-size-assumption" Warning Defect,
    GlobalRace "global-race" Error Defect,
    GlobalOutOfBounds "global-out-of-bounds" Error Defect,
    IndexOverflow "index-overflow" Warning Defect,
    InvalidWarpMask "invalid-warp-mask" Error Defect,
    UninitializedShared "uninitialized-shared" Error Defect,
    LaunchIgnoresStream "launch-ignores-stream" Warning Defect,
    HostSyncInLoop "host-sync-in-loop" Hint Waiting,
    RedundantBarrier "redundant-barrier" Hint Waiting,
    NarrowAccess "narrow-access" Hint Overprocessing,
    ScalarLoop "scalar-loop" Hint Idle,
}

impl Rule {
    pub fn from_name(name: &str) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.name() == name)
    }
}
