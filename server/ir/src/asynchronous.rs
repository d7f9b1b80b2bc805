//! Copies that go on after their instruction, and what waits for them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Copying {
    /// One thread's `cp.async`. Arguments: the destination, the source, the bytes written, and optionally the bytes
    /// read, the rest being zeros. Fewer than 4 bytes, or a destination outside shared memory, are copied at once.
    Piece,
    /// Yields the widest piece, up to 16 bytes, that divides all its arguments: two addresses and a length.
    Width,
    /// `cp.async.bulk`. Arguments: the destination, the source, the bytes, and the mbarrier of a load.
    Bulk,
    /// Arguments: the destination, the mbarrier, the bytes, and the coordinates. The bytes are 0 if only the tensor map
    /// holds them.
    TensorLoad,
    /// Arguments: the source, the bytes likewise, and the coordinates.
    TensorStore,
}

/// Each thread commits and awaits the groups of each queue apart from those of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// Those of [`Copying::Piece`].
    Copies,
    /// The same copies, as a thread hands them to an mbarrier, whose phase then waits for them.
    Mbarrier,
    /// Bulk and tensor copies to global memory.
    Bulk,
    /// `wgmma`.
    Products,
}

/// An operation on a barrier in shared memory, whose address is the first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mbarrier {
    /// The second argument is the number of arrivals that end a phase.
    Init,
    Invalidate,
    /// The phase also waits for as many bytes of bulk copies as the second argument says.
    Expect,
    /// The second argument, if there is one, is the number of arrivals that it counts as.
    Arrive,
    /// Anything else that may end a phase: a thread that drops out, or an arrival on behalf of a copy or a product.
    Signal,
    /// Waits for the phase whose parity is the second argument, or else for that of the thread's latest arrival. Unless
    /// it `blocks`, it only yields whether that phase has ended.
    Wait {
        by_parity: bool,
        blocks: bool,
    },
    ArriveAndWait,
}
