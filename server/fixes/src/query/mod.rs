//! The questions that fixes ask of a kernel before they touch it.

mod aliases;
mod assumptions;
mod body;
mod callers;
mod carried;
mod counted;
mod effects;
mod indirect;
mod launch;
mod mutate;
mod observe;
mod record;
mod signs;
mod stores;
mod strided;
pub mod tree;
mod uncompiled;

pub use aliases::with_aliases;
pub use assumptions::{Assumptions, require_independent_iterations, require_order_free};
pub use body::Body;
pub use callers::{unseen_callers, unseen_shared_bytes};
pub use carried::{Accumulator, accumulators};
pub use counted::CountedLoop;
pub use effects::Effects;
pub use launch::{covers, quotients};
pub use mutate::Mutator;
pub use observe::{
    Observed, Probe, Probes, every_shape, general_shapes, launch_shapes, trial_shapes, with_hidden_guards,
};
pub use record::Record;
pub use signs::may_be_negative;
pub use stores::{is_apart_in_each_case, lone_stores};
pub use strided::StridedLoop;
pub use uncompiled::Uncompiled;
