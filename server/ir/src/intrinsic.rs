//! Operations that the hardware, the toolkit or the runtime provides.

use crate::{BinaryOp, Copying, Fragment, Mbarrier, Name, Precision, Queue, Reason, SkipKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

    pub fn name(self) -> &'static str {
        ["x", "y", "z"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Builtin {
    ThreadIdx(Axis),
    BlockIdx(Axis),
    BlockDim(Axis),
    GridDim(Axis),
    /// The blocks of a cluster along an axis.
    ClusterDim(Axis),
    WarpSize,
}

impl std::fmt::Display for Builtin {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Builtin::ThreadIdx(axis) => write!(out, "threadIdx.{}", axis.name()),
            Builtin::BlockIdx(axis) => write!(out, "blockIdx.{}", axis.name()),
            Builtin::BlockDim(axis) => write!(out, "blockDim.{}", axis.name()),
            Builtin::GridDim(axis) => write!(out, "gridDim.{}", axis.name()),
            Builtin::ClusterDim(axis) => write!(out, "clusterDim.{}", axis.name()),
            Builtin::WarpSize => out.write_str("warpSize"),
        }
    }
}

/// The threads that an operation joins, or that see its effect. Each scope holds the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// A warp, or a tile of one.
    Warp,
    Block,
    Cluster,
    /// The grid, which for a fence or an atomic is the whole device.
    Grid,
    /// The host and other devices too.
    System,
}

/// A subtraction is the addition of the negated operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap,
    /// These two wrap around at their operand.
    Increment,
    Decrement,
}

/// Which lane a shuffle reads. With the operand 2, lane 6 reads lane 2, 4, 8 and 4, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Xor,
}

/// What some threads make of one value from each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vote {
    All,
    Any,
    /// Whether all the predicates agree.
    Uniform,
    /// The mask of the lanes whose predicate holds.
    Ballot,
    /// How many predicates hold.
    Count,
    /// The value of the first active lane.
    First,
    /// The operator is absent where it is the user's own.
    Reduce(Option<BinaryOp>),
}

/// It orders the calling thread's own accesses, and waits for no other thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// As the threads of this scope see them.
    Memory(Scope),
    /// Between ordinary accesses and those of another unit, such as the tensor memory accelerator.
    Proxy,
    /// Closes a group of asynchronous operations.
    Commit(Queue),
    /// Waits for such groups. Its argument is how many may stay pending. Without one, it waits for uncommitted
    /// operations too.
    Wait(Queue),
    /// Waits for the loads and stores that it has issued to another unit: `tcgen05.wait`, `s_waitcnt`.
    Drain,
}

/// How far an opaque operation may join threads, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Joins {
    Nothing,
    Warp,
    /// It signals a barrier, and does not wait.
    Arrival,
    /// It may wait for other warps.
    Block,
}

/// All that an opaque operation may do, beside changing the local variables whose addresses it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Effects {
    /// It may read or write global or shared memory.
    pub memory: bool,
    pub joins: Joins,
    pub tensor_core: bool,
}

impl Effects {
    pub const NONE: Effects = Effects { memory: false, joins: Joins::Nothing, tensor_core: false };
    pub const MEMORY: Effects = Effects { memory: true, ..Effects::NONE };
    pub const EXCHANGE: Effects = Effects { joins: Joins::Warp, ..Effects::NONE };
    pub const WARP_MEMORY: Effects = Effects { joins: Joins::Warp, ..Effects::MEMORY };
    pub const MATRIX_PRODUCT: Effects = Effects { tensor_core: true, ..Effects::EXCHANGE };
    pub const ARRIVAL: Effects = Effects { joins: Joins::Arrival, ..Effects::MEMORY };
    pub const ANY: Effects = Effects { joins: Joins::Block, ..Effects::MEMORY };

    pub fn union(self, other: Effects) -> Effects {
        let (memory, tensor_core) = (self.memory || other.memory, self.tensor_core || other.tensor_core);
        Effects { memory, joins: self.joins.max(other.joins), tensor_core }
    }

    /// Why the analysis of a kernel with such an operation is incomplete, if it is.
    pub fn reason(self, name: &str) -> Option<Reason> {
        let doubt = if self.joins >= Joins::Arrival {
            "synchronise threads"
        } else {
            self.memory.then_some("access memory")?
        };
        Some(Reason::new(SkipKind::Opaque, format!("`{name}` is opaque, and may {doubt}")))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MathOp {
    Ceil,
    Floor,
    Abs,
    /// `a * b + c`: two operations.
    Fma,
    /// The operator on both halves of a `half2` or `bfloat162`.
    Packed(BinaryOp),
    /// A library routine: `sinf`, `exp`, `sqrtf`, `powf`. The name has no `f` suffix.
    Heavy(Name),
    /// The same function as the special-function unit gives it: `__sinf`, `ex2.approx`.
    Approximate(Name),
    /// About one instruction: `__popc`, `rintf`, `__float_as_int`, `isnan`.
    Light(Name),
}

/// The runtime calls that matter around launches. Their asynchronous, managed and HIP forms count too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HostCall {
    /// `cudaMalloc(&pointer, bytes)`.
    Allocate,
    /// `cudaFree(pointer)`.
    Free,
    /// `cudaMemcpy(to, from, bytes, kind)`, where a kind of 1 is host to device and 2 is device to host.
    Copy { asynchronous: bool },
    /// `cudaMemset(to, value, bytes)`.
    Set,
    /// `cudaFuncSetAttribute(kernel, ...)`, which may raise the kernel's limit on dynamic shared memory.
    SetAttribute,
    /// `cudaDeviceSynchronize()` or `cudaStreamSynchronize(stream)`.
    Synchronize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    Builtin(Builtin),
    /// The argument of a warp's barrier is the mask of the lanes that the calling thread waits for. Without it, all.
    Barrier(Scope),
    /// A barrier for some of a block's warps. Arguments: its number, and the threads that it counts.
    NamedBarrier {
        waits: bool,
    },
    /// The thread's place in its warp.
    LaneIndex,
    /// Arguments: the value, the lane operand, and optionally the width. The mask is left out.
    Shuffle(Shuffle),
    /// The result is the same in all the threads that it joins. Over a block it is also a barrier.
    /// Arguments: the value, and optionally the width of a tile.
    Vote(Vote, Scope),
    Fence(Fence),
    Copy(Copying),
    Mbarrier(Mbarrier),
    /// Where an address in shared memory lies in another block of the cluster. Arguments: it, and that block's rank.
    RemoteAddress,
    /// The bytes of so many elements of a size that is not known. They vary between threads as that count does.
    UnknownBytes,
    /// Marks its one argument as a mask of lanes, and yields it. It comes before a shuffle, vote or warp barrier.
    LaneMask,
    /// Yields its one argument, a pointer into storage that a library lays out for itself. An access straight through it
    /// is the library's own affair, except for its races.
    Scratch,
    /// A library's result that is not worked out, of its argument's type. It may differ between threads.
    Varying,
    /// Its arguments are the sides of the block that a library's collective is written for.
    WrittenForBlock,
    /// Arguments: the address, then the operands. The expression's type is that of the element.
    Atomic(AtomicOp, Scope),
    /// Yields its one argument, an address, as another window on the same memory names it: `__cvta_generic_to_shared`.
    ConvertAddress,
    /// Marks its one argument as an address in shared memory, and yields it.
    SharedAddress,
    /// `ldmatrix`: each of the first `rows` lanes gives the address of 16 bytes, and each lane gets a share of them all.
    MatrixLoad {
        rows: u8,
    },
    /// `stmatrix`, likewise. Arguments: the address, then the lane's share.
    MatrixStore {
        rows: u8,
    },
    /// A wmma load. Arguments: the address, and the leading dimension in elements.
    FragmentLoad(Fragment),
    /// Arguments: the same, then the lane's share.
    FragmentStore(Fragment),
    /// Marks its one argument as the descriptor by which a product reads a matrix in shared memory, and yields it.
    MatrixDescriptor,
    /// Reads a texture or a surface. Arguments: its handle, then the coordinates. The expression's type is that of the
    /// element. A linear one is an array.
    TextureRead {
        is_linear: bool,
    },
    /// Arguments: the element, the handle, then the coordinates.
    SurfaceWrite,
    /// `movmatrix`: the lanes exchange their one argument.
    MatrixTranspose,
    /// A product on the tensor cores. Arguments: its operations for each thread that runs it, then that thread's
    /// share of the matrices.
    Mma(Precision),
    /// Says that the code around it was written as assembly, so that its spans do not hold what the IR shows.
    Assembly,
    /// A pure function of its arguments. The expression's type is its precision.
    Math(MathOp),
    /// Opaque by design: foreign assembly, CUB. As for an unknown value, the result may
    /// be anything and pointer arguments escape.
    Opaque(Name, Effects),
    /// What follows may rely on its one argument, a condition: `assert`, `__builtin_assume`.
    Assume,
    /// Runs its arguments and changes nothing that is analysed: `printf`, `__nanosleep`.
    Inert,
    /// Ends the thread or the program: `__trap`, `exit`, `throw`.
    Abort,
    Host(HostCall),
}
