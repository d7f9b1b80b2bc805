//! What a performance finding is worth: the time that its cure would save, and so its severity.

use std::sync::LazyLock;

use warplens_base::{Finding, Severity};
use warplens_gpu::{Gpu, Vendor};
use warplens_warp::time::{Conditions, Cure, Model};

use crate::Subject;

/// A finding that saves less than this share of the time is a hint.
pub const WORTH_A_WARNING: f64 = 0.05;

/// Beside the default, which is a data-centre GPU, where the user names none.
static CONSUMER: LazyLock<Gpu> = LazyLock::new(|| Gpu::find("rtx4090").expect("it is in the table"));
/// For a GPU whose rates are not known.
static STAND_INS: LazyLock<[Gpu; 2]> = LazyLock::new(|| [Vendor::Nvidia, Vendor::Amd].map(Gpu::default_of));

#[derive(Clone, Debug, Default)]
pub struct Saving {
    pub share: f64,
    pub microseconds: f64,
    /// The GPU that it holds for, if that is not the subject's.
    elsewhere: Option<String>,
}

/// Each model with the microseconds that it gives the kernel as it is.
pub(crate) type Models<'a> = Vec<(Model<'a>, f64)>;

impl<'a> Subject<'a> {
    /// Nothing if the GPU's rates are not known.
    pub fn model(&self, conditions: Conditions) -> Option<Model<'a>> {
        self.model_on(self.gpu, conditions)
    }

    fn model_on(&self, gpu: &'a Gpu, conditions: Conditions) -> Option<Model<'a>> {
        let spilled = self.measured.map_or(self.facts.registers.spilled, |measured| measured.spill_bytes / 4);
        Model::new(&self.facts.workload, gpu, self.resources(), spilled, conditions)
    }

    fn models(&self) -> &Models<'a> {
        self.models.get_or_init(|| {
            let on = |gpu| self.model_on(gpu, Conditions::default());
            let own = on(self.gpu).or_else(|| on(&STAND_INS[usize::from(self.gpu.vendor == Vendor::Amd)]));
            let also_runs = self.is_guessed_gpu
                && self.gpu.vendor == Vendor::Nvidia
                && self.gpu.arch.compute_capability() <= CONSUMER.arch.compute_capability()
                && CONSUMER.occupancy(&self.resources()).blocks_per_sm > 0;
            let models = own.into_iter().chain(also_runs.then(|| on(&CONSUMER)).flatten());
            models.map(|model| (model.running(None), model)).map(|(running, model)| (model, running)).collect()
        })
    }

    /// On the subject's GPU, unless the cure is worth a warning only on the other.
    pub(crate) fn saving(&self, cure: Cure) -> Saving {
        let on = |(model, running): &(Model, f64)| {
            let microseconds = (running - model.running(Some(cure))).max(0.0);
            let elsewhere = (model.gpu().id != self.gpu.id).then(|| model.gpu().name.clone());
            Saving { share: microseconds / running, microseconds, elsewhere }
        };
        // The steps in occupancy are those of one GPU.
        let mut savings = self.models().iter().take(if matches!(cure, Cure::Occupy(_)) { 1 } else { 2 }).map(on);
        let own = savings.next().unwrap_or_default();
        if own.share >= WORTH_A_WARNING {
            own
        } else {
            savings.find(|other| other.share >= WORTH_A_WARNING).unwrap_or(own)
        }
    }

    /// The finding with what its cure saves. One with no cure saves nothing.
    pub(crate) fn priced(&self, finding: Finding, cure: Option<Cure>) -> Finding {
        cure.map(|cure| self.saving(cure)).unwrap_or_default().applied_to(finding)
    }
}

impl Saving {
    pub(crate) fn applied_to(&self, mut finding: Finding) -> Finding {
        if self.share < WORTH_A_WARNING {
            finding.severity = Severity::Hint;
        }
        let place = self.elsewhere.as_ref().map(|gpu| format!(" on {gpu}")).unwrap_or_default();
        if self.share >= 0.005 {
            finding.impact = format!("{:.0}% of the time{place}: {}", (100.0 * self.share).min(99.0), finding.impact);
        }
        Finding { saves: Some((self.share * 1e3).floor() / 1e3), weight: self.microseconds, ..finding }
    }
}

impl Subject<'_> {
    /// What it would save if all the kernel's doubles ran at the rate of floats.
    pub(crate) fn saving_at_single_rate(&self) -> Saving {
        let on = |(model, running): &(Model, f64)| {
            let gpu = Gpu { fp64_gflops: model.gpu().fp32_gflops, ..model.gpu().clone() };
            let faster = Model::new(
                &self.facts.workload,
                &gpu,
                self.resources(),
                self.facts.registers.spilled,
                Conditions::default(),
            )?;
            let microseconds = (running - faster.running(None)).max(0.0);
            Some(Saving {
                share: microseconds / running,
                microseconds,
                elsewhere: (gpu.id != self.gpu.id).then(|| gpu.name.clone()),
            })
        };
        let savings: Vec<Saving> = self.models().iter().filter_map(on).collect();
        savings.iter().find(|own| own.share >= WORTH_A_WARNING).or(savings.first()).cloned().unwrap_or_default()
    }
}
