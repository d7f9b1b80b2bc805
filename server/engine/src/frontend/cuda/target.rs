//! Finds the GPU and the macros that code asks for, by preprocessing it under each that the settings leave open.

use std::sync::Arc;

use warplens_cuda::{self as cuda, Demands, Options, Target, Targets};
use warplens_gpu::{Gpu, Vendor};

use super::includes::Headers;
use crate::frontend::Inferred;
use crate::project::Config;

/// How deep conditions may stand inside one another and still be switched on.
const SWITCH_ROUNDS: usize = 8;

/// One main file under one file's settings.
pub(super) struct Preprocessor<'a> {
    pub main: &'a Arc<cuda::Source>,
    pub config: &'a Config,
    /// Beside those of the settings.
    pub defines: &'a [(String, String)],
    pub headers: &'a Headers<'a>,
}

#[derive(Clone)]
struct Trial {
    inferred: Inferred,
    demands: Demands,
}

impl Preprocessor<'_> {
    /// What is known before the code is read.
    pub fn first_guess(&self) -> Inferred {
        let is_hip = self.main.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("hip"));
        let gpu = is_hip.then(|| self.config.open_target(&Gpu::default_of(Vendor::Amd).target())).flatten();
        Inferred { gpu: gpu.map(Arc::new), ..Inferred::default() }
    }

    pub fn unit(&self, inferred: &Inferred) -> cuda::Unit {
        let max_registers = self.config.code.max_registers;
        let flags = cuda::BuildFlags { assumed: inferred.define.clone(), max_registers };
        cuda::Unit::with_flags(self.main.clone(), &self.options(inferred.gpu(self.config)), &flags, self.headers)
    }

    fn options(&self, gpu: &Gpu) -> Options {
        let (config, arch) = (self.config, &gpu.arch);
        let mut defines = Vec::new();
        let mut define = |name: &str, value: u32| defines.push((name.to_owned(), value.to_string()));
        let target = match arch.compute_capability() {
            Some(capability) => {
                if gpu.suffix.is_some() {
                    define("__CUDA_ARCH_FAMILY_SPECIFIC__", 10 * capability);
                }
                if gpu.suffix == Some('a') {
                    define("__CUDA_ARCH_SPECIFIC__", 10 * capability);
                    define(&format!("__CUDA_ARCH_FEAT_SM{capability}_ALL"), 1);
                }
                Target::Nvidia { arch: 10 * capability }
            }
            None => {
                // The code or its compiler chose AMD, so it is HIP and not CUDA that is counted for another GPU.
                if config.has_default_gpu || config.vendor == Some(Vendor::Amd) {
                    define("__HIPCC__", 1);
                }
                Target::Amd { arch: arch.name.clone(), lanes: arch.warp_size }
            }
        };
        if config.code.is_relocatable() {
            define("__CUDACC_RDC__", 1);
        }
        defines.extend(config.cplusplus().map(|date| ("__cplusplus".into(), format!("{date}L"))));
        Options { target, defines: [&defines, &config.define, self.defines].concat() }
    }

    /// `demands` are those of the code under `first`.
    pub fn infer(&self, first: Inferred, demands: Demands) -> Inferred {
        let mut best = self.with_best_gpu(Trial { inferred: first, demands });
        let mut trial = best.clone();
        // An arm that is switched on may hold only another that is off, so a round need not gain anything.
        for _ in 0..SWITCH_ROUNDS {
            if trial.demands.switches.is_empty() {
                break;
            }
            trial.inferred.define.extend(trial.demands.switches);
            trial = self.with_best_gpu(self.attempt(trial.inferred));
            if trial.demands.lacks < best.demands.lacks {
                best = trial.clone();
            }
        }
        best.inferred
    }

    fn attempt(&self, inferred: Inferred) -> Trial {
        Trial { demands: self.unit(&inferred).demands(), inferred }
    }

    /// The first target that compiles the code and leaves the fewest kernels out.
    fn with_best_gpu(&self, mut best: Trial) -> Trial {
        let faults = |Trial { inferred, demands }: &Trial| {
            let target = inferred.gpu(self.config).target();
            let compiles = demands.targets == Targets::ALL || demands.targets.names().any(|name| name == target);
            (!compiles, demands.lacks, demands.lacks > 0 && demands.switches.is_empty(), demands.idle_kernels)
        };
        let is_settled = |trial: &Trial| matches!(faults(trial), (false, _, false, 0));
        for name in Targets::ALL.names() {
            if is_settled(&best) {
                break;
            }
            let Some(gpu) = self.config.open_target(name) else { continue };
            let (current, (fails, lacks, ..)) = (best.inferred.gpu(self.config), faults(&best));
            // Portable code may have a kernel for the other vendor alone.
            let is_candidate = gpu != **current && (gpu.vendor == current.vendor || fails || lacks > 0);
            if is_candidate && best.demands.targets.names().any(|able| able == name) {
                let trial = self.attempt(Inferred { gpu: Some(Arc::new(gpu)), ..best.inferred.clone() });
                // Code that a target brings to light may need its `a` features, which come next.
                let (new, old) = (faults(&trial), faults(&best));
                if new < old || (new.1, new.3) < (old.1, old.3) {
                    best = trial;
                }
            }
        }
        best
    }
}
