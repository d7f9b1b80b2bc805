//! The functions of the toolkit and the runtime that the IR has its own operations for.

use warplens_ir::{
    AtomicOp, Axis, BinaryOp, Builtin, Copying, Effects, Fence, HostCall, Intrinsic, Mbarrier, Queue, Scope, Shuffle,
    Vote,
};

use super::math::{self, MathFunction};
use super::{Behavior, TypeName};

pub enum Function {
    /// It passes its arguments on, and has a result of this type.
    Intrinsic(Intrinsic, TypeName),
    /// A shuffle or a warp's vote, whose first argument may be a mask.
    OnLanes {
        which: Intrinsic,
        has_mask: bool,
    },
    /// Its argument, if it has one, is a mask that the user wrote.
    WarpBarrier,
    Atomic {
        op: AtomicOp,
        scope: Scope,
        negates: bool,
    },
    Load,
    Store,
    /// It gives the first of this many arguments: `std::move`.
    Identity(usize),
    /// The three that the model of wmma is written with.
    MoveFragment,
    FragmentProduct,
    FillFragment,
    TextureRead {
        is_linear: bool,
    },
    BitCast,
    LaneIndex,
    /// The lanes of a warp, as a constant expression.
    WarpLanes,
    /// It has one argument, and a result of the same type.
    OnValue(Intrinsic),
    Assume,
    Launch(Launcher),
    /// `make_float4`, with the name of its type.
    MakeVector(String),
    /// With the type of its result, if that is known.
    Opaque(Behavior, Option<TypeName>),
    /// `memcpy` and `memmove`.
    Copy,
    /// `memset`.
    Fill,
    OffsetOf,
    UnderlyingType,
    Math(MathFunction),
}

#[derive(Clone, Copy)]
pub struct Launcher {
    /// The first argument points to a `cudaLaunchConfig_t`.
    pub takes_config: bool,
    /// The kernel's arguments come as one `void**`.
    pub packed: bool,
}

/// A name of the runtime, without `cuda` or `hip`.
fn runtime_name(name: &str) -> Option<&str> {
    name.strip_prefix("cuda").or_else(|| name.strip_prefix("hip"))
}

/// The runtime's functions that launch a kernel.
pub fn launcher(name: &str) -> Option<Launcher> {
    let (takes_config, packed) = match runtime_name(name)? {
        "LaunchKernel" | "LaunchCooperativeKernel" => (false, true),
        "LaunchKernelEx" => (true, false),
        "LaunchKernelExC" => (true, true),
        _ => return None,
    };
    Some(Launcher { takes_config, packed })
}

pub fn function(name: &str) -> Option<Function> {
    synchronization(name)
        .or_else(|| asynchronous(name))
        .or_else(|| on_lanes(name))
        .or_else(|| plain(name))
        .or_else(|| texture(name))
        .or_else(|| opaque(name))
        .or_else(|| atomic(name))
        .or_else(|| runtime(name))
        .or_else(|| make_vector(name))
        .or_else(|| math::function(name).map(Function::Math))
}

/// `__sync_tile`, `__sync_cluster` and `__sync_grid` are the prelude's own.
fn synchronization(name: &str) -> Option<Function> {
    let block_vote = |vote| Some(Function::Intrinsic(Intrinsic::Vote(vote, Scope::Block), "int"));
    let which = match name {
        "__syncwarp" | "__builtin_amdgcn_wave_barrier" => return Some(Function::WarpBarrier),
        "__syncthreads_count" => return block_vote(Vote::Count),
        "__syncthreads_and" => return block_vote(Vote::All),
        "__syncthreads_or" => return block_vote(Vote::Any),
        "__sync_tile" => Intrinsic::Barrier(Scope::Warp),
        "__syncthreads" | "__builtin_amdgcn_s_barrier" | "__barrier_sync" => Intrinsic::Barrier(Scope::Block),
        "__sync_cluster" | "__cluster_barrier_wait" => Intrinsic::Barrier(Scope::Cluster),
        "__sync_grid" => Intrinsic::Barrier(Scope::Grid),
        "__threadfence_block" => Intrinsic::Fence(Fence::Memory(Scope::Block)),
        // The wait that must follow an arrival stands for the whole barrier.
        "__threadfence_cluster" | "__cluster_barrier_arrive" | "__cluster_barrier_arrive_relaxed" => {
            Intrinsic::Fence(Fence::Memory(Scope::Cluster))
        }
        "__threadfence" => Intrinsic::Fence(Fence::Memory(Scope::Grid)),
        "__threadfence_system" | "__sync_synchronize" => Intrinsic::Fence(Fence::Memory(Scope::System)),
        _ => return None,
    };
    Some(Function::Intrinsic(which, "void"))
}

/// The toolkit's primitives, and the prelude's own that it builds the rest from.
#[rustfmt::skip]
fn asynchronous(name: &str) -> Option<Function> {
    let cluster_size = |axis| (Intrinsic::Builtin(Builtin::ClusterDim(axis)), "unsigned");
    let wait = |by_parity, blocks| (Intrinsic::Mbarrier(Mbarrier::Wait { by_parity, blocks }), "bool");
    let (which, result) = match name {
        "__copy_piece" => (Intrinsic::Copy(Copying::Piece), "void"),
        "__copy_width" => (Intrinsic::Copy(Copying::Width), "int"),
        "__copy_bulk" => (Intrinsic::Copy(Copying::Bulk), "void"),
        "__load_tensor" => (Intrinsic::Copy(Copying::TensorLoad), "void"),
        "__store_tensor" => (Intrinsic::Copy(Copying::TensorStore), "void"),
        "__pipeline_commit" => (Intrinsic::Fence(Fence::Commit(Queue::Copies)), "void"),
        "__wait_copies" => (Intrinsic::Fence(Fence::Wait(Queue::Copies)), "void"),
        "__wait_bulk" => (Intrinsic::Fence(Fence::Wait(Queue::Bulk)), "void"),
        "__hand_copies_to_mbarrier" => (Intrinsic::Fence(Fence::Commit(Queue::Mbarrier)), "void"),
        "__mbarrier_init" => (Intrinsic::Mbarrier(Mbarrier::Init), "void"),
        "__mbarrier_inval" => (Intrinsic::Mbarrier(Mbarrier::Invalidate), "void"),
        "__mbarrier_expect" => (Intrinsic::Mbarrier(Mbarrier::Expect), "void"),
        "__mbarrier_arrive" => (Intrinsic::Mbarrier(Mbarrier::Arrive), "size_t"),
        "__mbarrier_arrive_and_drop" | "__mbarrier_signal" => (Intrinsic::Mbarrier(Mbarrier::Signal), "size_t"),
        "__mbarrier_arrive_and_wait" => (Intrinsic::Mbarrier(Mbarrier::ArriveAndWait), "void"),
        "__mbarrier_test_wait" | "__mbarrier_try_wait" => wait(false, false),
        "__mbarrier_test_wait_parity" | "__mbarrier_try_wait_parity" => wait(true, false),
        "__mbarrier_wait" => wait(false, true),
        "__mbarrier_wait_parity" => wait(true, true),
        "__cluster_map_shared_rank" => (Intrinsic::RemoteAddress, "void*"),
        "__cluster_size_x" => cluster_size(Axis::X),
        "__cluster_size_y" => cluster_size(Axis::Y),
        "__cluster_size_z" => cluster_size(Axis::Z),
        _ => return None,
    };
    Some(Function::Intrinsic(which, result))
}

/// Each has a form with `_sync`, which takes a mask first. The prelude passes a tile's width to those without.
fn on_lanes(name: &str) -> Option<Function> {
    let (stem, has_mask) = name.strip_suffix("_sync").map_or((name, false), |stem| (stem, true));
    let vote = |vote| Intrinsic::Vote(vote, Scope::Warp);
    let which = match stem {
        "__shfl" => Intrinsic::Shuffle(Shuffle::Index),
        "__shfl_up" => Intrinsic::Shuffle(Shuffle::Up),
        "__shfl_down" => Intrinsic::Shuffle(Shuffle::Down),
        "__shfl_xor" => Intrinsic::Shuffle(Shuffle::Xor),
        "__all" => vote(Vote::All),
        "__any" => vote(Vote::Any),
        "__uni" => vote(Vote::Uniform),
        "__ballot" => vote(Vote::Ballot),
        "__builtin_amdgcn_readfirstlane" => vote(Vote::First),
        "__reduce_add" => vote(Vote::Reduce(Some(BinaryOp::Add))),
        "__reduce_min" => vote(Vote::Reduce(Some(BinaryOp::Min))),
        "__reduce_max" => vote(Vote::Reduce(Some(BinaryOp::Max))),
        "__reduce_and" => vote(Vote::Reduce(Some(BinaryOp::BitAnd))),
        "__reduce_or" => vote(Vote::Reduce(Some(BinaryOp::BitOr))),
        "__reduce_xor" => vote(Vote::Reduce(Some(BinaryOp::BitXor))),
        "__reduce_custom" => vote(Vote::Reduce(None)),
        _ => return None,
    };
    Some(Function::OnLanes { which, has_mask })
}

#[rustfmt::skip]
fn plain(name: &str) -> Option<Function> {
    Some(match name {
        "__ldg" | "__ldca" | "__ldcg" | "__ldcs" | "__ldlu" | "__ldcv" | "__builtin_nontemporal_load" => Function::Load,
        "__stwb" | "__stcg" | "__stcs" | "__stwt" => Function::Store,
        "move" | "forward" | "as_const" | "launder" => Function::Identity(1),
        "__builtin_expect" | "__builtin_assume_aligned" => Function::Identity(2),
        "__cvta_generic_to_shared" | "__cvta_generic_to_global" | "__cvta_generic_to_constant"
        | "__cvta_generic_to_local" => Function::Intrinsic(Intrinsic::ConvertAddress, "size_t"),
        "__nvvm_get_smem_pointer" => Function::Intrinsic(Intrinsic::ConvertAddress, "unsigned"),
        "__cvta_shared_to_generic" | "__cvta_global_to_generic" | "__cvta_constant_to_generic"
        | "__cvta_local_to_generic" => Function::Intrinsic(Intrinsic::ConvertAddress, "void*"),
        "__wmma_move" => Function::MoveFragment,
        "__wmma_product" => Function::FragmentProduct,
        "__wmma_fill" => Function::FillFragment,
        "bit_cast" => Function::BitCast,
        "__lane_id" => Function::LaneIndex,
        "__warp_lanes" => Function::WarpLanes,
        "__scratch" => Function::OnValue(Intrinsic::Scratch),
        "__varying" => Function::OnValue(Intrinsic::Varying),
        "__written_for_block" => Function::Intrinsic(Intrinsic::WrittenForBlock, "void"),
        "printf" | "fprintf" | "puts" | "fflush" | "__nanosleep" | "__prof_trigger" | "cudaGridDependencySynchronize"
        | "cudaTriggerProgrammaticLaunchCompletion" | "__builtin_amdgcn_s_sleep" | "__builtin_amdgcn_s_setprio"
        | "__builtin_amdgcn_sched_barrier" | "__builtin_amdgcn_sched_group_barrier"
        => Function::Intrinsic(Intrinsic::Inert, "int"),
        "assert" | "__builtin_assume" | "__assume" | "TORCH_CHECK" | "TORCH_INTERNAL_ASSERT" | "STD_TORCH_CHECK"
        | "AT_ASSERT" | "AT_ASSERTM" => Function::Assume,
        "__trap" | "__brkpt" | "exit" | "abort" | "__builtin_trap" | "__builtin_unreachable"
        => Function::Intrinsic(Intrinsic::Abort, "void"),
        "memcpy" | "memmove" | "__builtin_memcpy" | "__builtin_memmove" => Function::Copy,
        "memset" | "__builtin_memset" => Function::Fill,
        "__offset_of" => Function::OffsetOf,
        "__underlying_value" => Function::UnderlyingType,
        _ => return None,
    })
}

#[rustfmt::skip]
fn opaque(name: &str) -> Option<Function> {
    let (effects, result) = match name {
        "clock" | "clock64" | "wall_clock64" => (Effects::NONE, Some("long")),
        "__activemask" => (Effects::NONE, Some("unsigned")),
        "__match_any_sync" | "__match_all_sync" => (Effects::EXCHANGE, Some("unsigned")),
        "malloc" | "free" => (Effects::NONE, Some("void*")),
        "__nv_atomic_thread_fence" | "__atomic_thread_fence" | "__mbarrier_maximum_count"
        | "__mbarrier_token_pending_count" => (Effects::NONE, None),
        _ => return family(name),
    };
    Some(Function::Opaque(Behavior::Opaque(effects), result))
}

/// `tex2D`, `tex1DLayeredLod`, `surf2Dwrite`: a geometry, and then a variant.
fn texture(name: &str) -> Option<Function> {
    let rest = name.strip_prefix("tex").or_else(|| name.strip_prefix("surf"));
    let variant = ["1D", "2D", "3D", "Cubemap"].iter().find_map(|geometry| rest?.strip_prefix(geometry));
    let variant = variant.map(|variant| variant.strip_prefix("Layered").unwrap_or(variant));
    Some(match variant? {
        "write" => Function::Intrinsic(Intrinsic::SurfaceWrite, "void"),
        "fetch" => Function::TextureRead { is_linear: true },
        "" | "Lod" | "Grad" | "gather" | "read" => Function::TextureRead { is_linear: false },
        _ => return None,
    })
}

/// The families that a vendor's prefix reserves, whose members are told by the words of their names.
fn family(name: &str) -> Option<Function> {
    if let Some(instruction) = name.strip_prefix("__builtin_amdgcn_") {
        return Some(Function::Opaque(super::amd_instruction(instruction).unwrap_or(Behavior::OnOperands), None));
    }
    (name.starts_with("__nv_cvt_") || name.starts_with("__hip_cvt_"))
        .then_some(Function::Opaque(Behavior::OnOperands, None))
}

fn atomic(name: &str) -> Option<Function> {
    let rest =
        ["atomic", "unsafeAtomic", "safeAtomic", "gpuAtomic"].iter().find_map(|prefix| name.strip_prefix(prefix))?;
    let (operation, scope) = match rest.split_once('_') {
        None => (rest, Scope::Grid),
        Some((operation, "block")) => (operation, Scope::Block),
        Some((operation, "system")) => (operation, Scope::System),
        _ => return None,
    };
    let op = match operation {
        "Add" | "AddNoReturn" | "Sub" => AtomicOp::Add,
        "Min" => AtomicOp::Min,
        "Max" => AtomicOp::Max,
        "And" => AtomicOp::And,
        "Or" => AtomicOp::Or,
        "Xor" => AtomicOp::Xor,
        "Exch" => AtomicOp::Exchange,
        "CAS" => AtomicOp::CompareAndSwap,
        "Inc" => AtomicOp::Increment,
        "Dec" => AtomicOp::Decrement,
        _ => return None,
    };
    Some(Function::Atomic { op, scope, negates: operation == "Sub" })
}

fn runtime(name: &str) -> Option<Function> {
    let call = match runtime_name(name)? {
        "Malloc" | "MallocManaged" | "MallocAsync" => HostCall::Allocate,
        "Free" | "FreeAsync" => HostCall::Free,
        "Memcpy" => HostCall::Copy { asynchronous: false },
        "MemcpyAsync" => HostCall::Copy { asynchronous: true },
        "Memset" | "MemsetAsync" => HostCall::Set,
        "DeviceSynchronize" | "StreamSynchronize" | "ThreadSynchronize" => HostCall::Synchronize,
        "FuncSetAttribute" => HostCall::SetAttribute,
        _ => return launcher(name).map(Function::Launch),
    };
    Some(Function::Intrinsic(Intrinsic::Host(call), "int"))
}

fn make_vector(name: &str) -> Option<Function> {
    let vector = name.strip_prefix("make_")?;
    let (element, lanes) = vector.split_at(vector.find(|c: char| c.is_ascii_digit())?);
    let is_element =
        matches!(element.strip_prefix('u').unwrap_or(element), "char" | "short" | "int" | "long" | "longlong")
            || matches!(element, "float" | "double" | "half");
    match lanes {
        "162" if element == "bfloat" => Some(Function::MakeVector("nv_bfloat162".into())),
        "1" | "2" | "3" | "4" | "4_16a" | "4_32a" if is_element => Some(Function::MakeVector(vector.into())),
        _ => None,
    }
}
