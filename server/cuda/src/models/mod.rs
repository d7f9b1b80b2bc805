//! What is known of the toolkit and its libraries without their headers. Every name of theirs is here.
//!
//! What C++ can express is in the prelude, which each unit sees as a header, and in the models of libraries, which are
//! read on demand. The rest is in tables of names.

mod functions;
mod libraries;
mod math;

pub use functions::{Function, Launcher, function, launcher};
pub use libraries::{Behavior, Writes, is_library, is_unqualified_member, is_within_warp};
pub use libraries::{amd_instruction, library_call, standard_call, writes};
pub use libraries::{keeps_handle, yields_to_headers};
pub use math::{Action, MathFunction};

/// A type that needs no header, as C++ spells it.
pub type TypeName = &'static str;

pub const PRELUDE_TEXT: &str = concat!(
    include_str!("prelude/limits.cuh"),
    include_str!("prelude/cuda.cuh"),
    include_str!("prelude/groups.cuh"),
    include_str!("prelude/traits.cuh"),
    include_str!("prelude/std.cuh"),
    include_str!("prelude/torch.cuh"),
    include_str!("prelude/dispatch.cuh"),
    include_str!("prelude/cutlass/macros.cuh"),
);

/// A model that is read when one of its names is first looked up. It sees the prelude's macros, and its own are private.
pub struct Library {
    /// How the qualified names that it declares start: `glm::`, `cuda::pipeline`, `curand`. The prelude opens each
    /// outermost namespace.
    pub prefixes: &'static [&'static str],
    pub text: &'static str,
}

#[rustfmt::skip]
pub const LIBRARIES: &[Library] = &[
    Library { prefixes: &["__cub::"], text: concat!(
        include_str!("prelude/cub/basics.cuh"),
        include_str!("prelude/cub/reduce.cuh"),
        include_str!("prelude/cub/exchange.cuh"),
        include_str!("prelude/cub/neighbors.cuh"),
        include_str!("prelude/cub/sort.cuh"),
    ) },
    Library { prefixes: &["cute::", "cutlass::"], text: concat!(
        include_str!("prelude/cutlass/numbers.cuh"),
        include_str!("prelude/cutlass/tensors.cuh"),
        include_str!("prelude/cutlass/copy.cuh"),
        include_str!("prelude/cutlass/mma.cuh"),
        include_str!("prelude/cutlass/cooperative.cuh"),
        include_str!("prelude/cutlass/instructions.cuh"),
        include_str!("prelude/cutlass/bulk.cuh"),
    ) },
    Library {
        prefixes: &["thrust::device_vector", "thrust::__device_data", "thrust::raw_pointer_cast"],
        text: include_str!("prelude/thrust.cuh"),
    },
    Library { prefixes: &["curand", "hiprand", "skipahead"], text: include_str!("prelude/random.cuh") },
    Library { prefixes: &["thrust::", "cuda::maximum", "cuda::minimum"], text: include_str!("prelude/functional.cuh") },
    Library {
        prefixes: &[
            "cooperative_groups::coalesced_", "cooperative_groups::labeled_partition", "cooperative_groups::binary_partition",
            "cooperative_groups::reduce", "cooperative_groups::inclusive_scan", "cooperative_groups::exclusive_scan",
        ],
        text: include_str!("prelude/active_lanes.cuh"),
    },
    Library {
        prefixes: &[
            "__pipeline_", "__mbarrier_t", "__copy_together", "cooperative_groups::memcpy_async", "cooperative_groups::wait",
            "cuda::aligned_size_t", "cuda::__alignment", "cuda::__piece", "cuda::barrier", "cuda::init", "cuda::pipeline",
            "cuda::make_pipeline", "cuda::memcpy_async", "cuda::device", "cuda::device::", "cuda::ptx", "cuda::ptx::",
        ],
        text: include_str!("prelude/asynchronous.cuh"),
    },
    Library { prefixes: &["nvcuda::"], text: include_str!("prelude/wmma.cuh") },
    Library { prefixes: &["glm::"], text: include_str!("prelude/glm.cuh") },
    Library {
        prefixes: &["at::Tensor", "at::empty", "at::zeros", "at::ones", "at::rand", "at::full"],
        text: include_str!("prelude/tensor.cuh"),
    },
];
