//! Who last touched each piece of shared memory.

use crate::facts::AccessKind;

#[derive(Clone, Copy)]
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
    /// The latest reader, and one other, from another warp if there was one.
    pub readers: [Option<Mark>; 2],
}

impl Shadow {
    pub fn note(&mut self, now: Mark, kind: AccessKind, width: usize) {
        if kind != AccessKind::Load {
            self.writer = Some(now);
            return;
        }
        let warp = |mark: Mark| mark.thread as usize / width;
        if let Some(latest) = self.readers[0].filter(|latest| latest.thread != now.thread)
            && self.readers[1].is_none_or(|other| warp(other) == warp(now))
        {
            self.readers[1] = Some(latest);
        }
        self.readers[0] = Some(now);
    }
}
