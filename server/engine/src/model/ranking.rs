//! The configurations that a compiler has made of one kernel, by their predicted time for the same work.

use serde::Serialize;
use warplens_gpu::Resources;
use warplens_ir::Dialect;
use warplens_warp::{AccessKind, Space};

use super::{Analysis, Run};

#[derive(Serialize)]
pub struct Configuration<'a> {
    pub kernel: &'a str,
    pub instance: &'a str,
    pub shared_bytes: Option<u64>,
    pub fits: bool,
    /// Its time over that of the kernel's fastest. Absent if it does not fit, or the GPU's rates are not known.
    pub relative_time: Option<f64>,
    #[serde(skip)]
    pub run: &'a Run,
}

impl Run {
    /// Whether it is one of Triton's: PTX whose launch is known.
    pub fn is_configuration(&self) -> bool {
        self.kernel.dialect == Dialect::Ptx && self.launch.is_some()
    }

    /// A larger tile does more work in each block, and no file records the grid. So times are compared for each byte of
    /// the result.
    fn time_per_byte(&self) -> Option<f64> {
        let facts = self.facts();
        let stores = facts.accesses.iter().filter(|own| own.space == Space::Global && own.kind != AccessKind::Load);
        let lanes =
            |own: &warplens_warp::Access| own.cost.as_ref().map_or(self.gpu().warp_size().into(), |cost| cost.lanes);
        let per_warp: f64 = stores.map(|own| own.requests * lanes(own) * f64::from(own.bytes)).sum();
        let bytes = per_warp * facts.workload.threads / f64::from(self.gpu().warp_size());
        Some(self.time()?.running / if bytes > 0.0 { bytes } else { facts.workload.elements.max(1.0) })
    }
}

impl Analysis {
    /// Those in a file, by the place of their kernel, and then the fastest first. Those that do not fit come last.
    pub fn configurations(&self, path: &std::path::Path) -> Vec<Configuration<'_>> {
        let mut all = Vec::new();
        let first = self.runs.partition_point(|run| run.name.path().as_os_str() < path.as_os_str());
        let count = self.runs[first..].partition_point(|run| run.name.is_in(path));
        for runs in self.runs[first..first + count]
            .chunk_by(|a, b| a.is_same_kernel(b))
            .filter(|runs| runs[0].is_configuration())
        {
            let mut own: Vec<Configuration> = runs.iter().map(|run| describe(run)).collect();
            let key = |own: &Configuration| (!own.fits, own.relative_time.map(f64::to_bits));
            own.sort_by(|a, b| key(a).cmp(&key(b)).then(a.instance.cmp(b.instance)));
            own.dedup_by_key(|own| own.instance);
            let fastest = own[0].relative_time.unwrap_or(1.0);
            own.iter_mut()
                .flat_map(|own| &mut own.relative_time)
                .for_each(|time| *time = (*time / fastest * 100.0).round() / 100.0);
            all.append(&mut own);
        }
        all
    }
}

fn describe(run: &Run) -> Configuration<'_> {
    let fits = run.gpu().launch_errors([None; 3], [None; 3], &Resources { registers: 0, ..run.resources() }).is_empty();
    let (kernel, shared_bytes) = (&run.kernel, run.facts().dynamic_shared);
    Configuration {
        kernel: &kernel.name,
        instance: &kernel.instance,
        shared_bytes,
        fits,
        relative_time: run.time_per_byte().filter(|_| fits),
        run,
    }
}
