//! Gathers the global accesses that move alike into one stream, so that a stencil's points overlap.

use rustc_hash::FxHashMap;

use super::frequency::Frequency;
use crate::facts::AccessKind;
use crate::time::footprint::{Layout, progressions};
use crate::time::workload::{Requests, Stream};

#[derive(Default)]
pub(super) struct Streams {
    /// Each with the starts of its accesses.
    all: Vec<(Stream, Vec<i64>)>,
    positions: FxHashMap<(u32, AccessKind, Option<u32>, Layout), usize>,
}

impl Streams {
    /// Gives the stream's position.
    #[expect(clippy::too_many_arguments)]
    pub fn add(
        &mut self,
        buffer: u32,
        kind: AccessKind,
        is_bulk: bool,
        layout: Layout,
        starts: Vec<i64>,
        (loops, batched_loops, at): (&[u32], usize, &Frequency),
        requested_bytes: f64,
    ) -> usize {
        let position =
            *self.positions.entry((buffer, kind, loops.last().copied(), layout.clone())).or_insert(self.all.len());
        if position == self.all.len() {
            let stream = Stream {
                buffer,
                is_store: kind != AccessKind::Load,
                skips_l1: kind != AccessKind::Load || is_bulk,
                start: 0,
                layout,
                loops: loops.iter().zip(at.domain.loops()).map(|(&id, index)| (id, index.count as f64)).collect(),
                batched_loops,
                grid: [0, 1, 2].map(|axis| at.domain.0[axis].count as f64),
                requested_bytes: 0.0,
            };
            self.all.push((stream, Vec::new()));
        }
        self.all[position].0.requested_bytes += requested_bytes;
        self.all[position].1.extend(starts);
        position
    }

    /// Sorts them by buffer and direction, and renumbers them in the requests.
    pub fn finish(self, requests: &mut [Requests]) -> Vec<Stream> {
        let mut all: Vec<_> = self.all.into_iter().enumerate().collect();
        all.sort_by_key(|(_, (stream, _))| (stream.buffer, stream.is_store));
        let mut positions = vec![0; all.len()];
        all.iter().enumerate().for_each(|(new, (old, _))| positions[*old] = new);
        requests.iter_mut().flat_map(|requests| &mut requests.stream).for_each(|at| *at = positions[*at]);
        let finish = |(_, (mut stream, mut starts)): (usize, (Stream, Vec<i64>))| {
            starts.sort_unstable();
            starts.dedup();
            progressions(&starts, &mut stream.layout.strides);
            Stream { start: starts[0], ..stream }
        };
        all.into_iter().map(finish).collect()
    }
}
