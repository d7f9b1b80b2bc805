//! Who last touched each piece of shared memory.

use crate::facts::AccessKind;

/// Packed, since each piece of a large tile has five.
#[derive(Clone, Copy)]
#[repr(Rust, packed(2))]
pub(super) struct Mark {
    pub event: u32,
    pub thread: u16,
    pub warp_epoch: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Shadow {
    pub writer: Option<Mark>,
    /// Several threads wrote the same value here, so each may rely on its own write.
    pub agreed: bool,
    /// They were of more than one warp.
    pub warps_agreed: bool,
    /// The latest reader, and one other, from another warp if there was one.
    pub readers: [Option<Mark>; 2],
    /// The same for atomics.
    pub updaters: [Option<Mark>; 2],
}

impl Shadow {
    pub fn note(&mut self, now: Mark, kind: AccessKind, width: usize) {
        let marks = match kind {
            AccessKind::Store => {
                self.writer = Some(now);
                return;
            }
            AccessKind::Load => &mut self.readers,
            AccessKind::Atomic => &mut self.updaters,
        };
        let warp = |mark: Mark| mark.thread as usize / width;
        if let Some(latest) = marks[0].filter(|latest| latest.thread != now.thread)
            && marks[1].is_none_or(|other| warp(other) == warp(now))
        {
            marks[1] = Some(latest);
        }
        marks[0] = Some(now);
    }
}
