//! The engine's calls into the analysis and the rules.

use warplens_base::Finding;
use warplens_gpu::Gpu;
use warplens_ir::{Kernel, Program};
pub use warplens_ptx::compiler::Usage as Measured;
use warplens_warp::{HostFacts, Launch, LaunchShape};

use crate::Run;
use crate::analysis::Outcome;

pub(crate) fn kernel(_kernel: &Kernel, _shape: &LaunchShape, _gpu: &Gpu, _measured: Option<Measured>) -> Outcome {
    todo!()
}

pub(crate) fn launch(_launch: &Launch, _run: Option<&Run>, _gpu: &Gpu) -> Vec<Finding> {
    Vec::new()
}

pub(crate) fn host(program: &Program, gpu: &Gpu) -> (HostFacts, Vec<Finding>) {
    (warplens_warp::find_launches(program, gpu), Vec::new())
}

pub(crate) fn manual(_rule: warplens_base::Rule) -> &'static str {
    ""
}
