//! A run's predicted time.

use warplens_base::Rule;
use warplens_gpu::{Time, Unit};
use warplens_ir::Kernel;
use warplens_rules::{self as rules, Step, Subject};
use warplens_warp::KernelFacts;
use warplens_warp::time::{Conditions, Prediction};

use super::{Measured, Run};
use crate::project::Config;

/// Code that is not followed may take any time, so the range reaches this many times further.
const UNSEEN_WORK: f64 = 4.0;

pub(crate) fn subject<'a>(
    kernel: &'a Kernel,
    facts: &'a KernelFacts,
    config: &'a Config,
    measured: Option<Measured>,
) -> Subject<'a> {
    let measured = measured.map(|usage| rules::Measured {
        registers: usage.registers,
        spill_bytes: usage.spill_store_bytes,
        static_shared: usage.shared_bytes,
    });
    Subject::new(kernel, facts, &config.gpu, measured, config.has_default_gpu)
}

impl Run {
    pub(crate) fn subject(&self) -> Subject<'_> {
        subject(&self.kernel, self.facts(), &self.config, self.outcome.measured)
    }

    /// Whether some of its work may be in code that is not followed.
    pub fn has_unseen_work(&self) -> bool {
        self.facts().workload.has_uncounted_products || self.skipped().any(|skipped| skipped.hides_work())
    }

    /// Nothing if the GPU's rates are not known.
    pub fn predict(&self, conditions: Conditions) -> Option<Prediction> {
        let mut prediction = self.subject().model(conditions)?.predict();
        prediction.range[1] *= if self.has_unseen_work() { UNSEEN_WORK } else { 1.0 };
        Some(prediction)
    }

    pub fn time(&self) -> Option<Time> {
        self.predict(Conditions::default()).map(|prediction| prediction.time)
    }

    pub fn next_step(&self, conditions: Conditions) -> Option<Step> {
        let (subject, findings) = (self.subject(), self.outcome.findings.iter().chain(&self.launch_findings));
        let step = rules::next_step(&subject, &subject.model(conditions)?, findings);
        let advice = step.id.and_then(Rule::from_name).and_then(|rule| self.places.advice(rule, self.kernel.name_span));
        Some(Step { text: advice.map_or(step.text, str::to_owned), ..step })
    }

    /// Each size and trip count that the source does not give: `n = 4096`.
    pub fn assumptions(&self) -> Vec<String> {
        let (workload, block) = (&self.facts().workload, self.facts().block);
        let sizes = workload.assumed_sizes.iter().map(|(name, value)| format!("{name} = {value}"));
        let trips = workload.assumed_trips.iter().map(|&(head, trips)| match self.locate(head) {
            Some(site) => format!("the loop on line {} runs {trips} times", site.line()),
            None => format!("a loop runs {trips} times"),
        });
        let block = block.is_guess().then(|| format!("blocks of {} threads", super::dimensions(block.dims)));
        sizes.chain(trips).chain(block).collect()
    }

    /// How many times as long as `before` it runs: for each FLOP, or else each element, if the two assume different sizes.
    pub fn slowdown_from(&self, before: &Run) -> Option<f64> {
        let [old, new] = [before, self].map(|run| &run.facts().workload);
        // A size of millions, assumed for a grid that leaves multiprocessors empty, says nothing of how long it waits.
        let is_starved = |run: &Run| {
            let sizes =
                run.facts().blocks.zip(run.gpu().sm_count).filter(|_| !run.facts().workload.assumed_sizes.is_empty());
            sizes.is_some_and(|(blocks, units)| blocks < units.into())
        };
        let length = |time: Time| match is_starved(before) && is_starved(self) {
            true => Unit::ALL
                .into_iter()
                .filter(|unit| !matches!(unit, Unit::Latency | Unit::Launch))
                .map(|unit| time.of(unit))
                .fold(f64::MIN_POSITIVE, f64::max),
            false => time.running,
        };
        let ratio = length(self.time()?) / length(before.time()?);
        let is_near = |a: f64, b: f64| (0.5..2.0).contains(&(a / b));
        // Bytes that are moved as vectors count as fewer elements.
        let is_same_data = old.assumed_sizes == new.assumed_sizes && is_near(new.footprint_bytes, old.footprint_bytes);
        let is_alike =
            is_near(new.elements, old.elements) || is_same_data || old.is_fully_known() && new.is_fully_known();
        let by_flops = Some(old.operations.flops() / new.operations.flops()).filter(|scale| scale.is_normal());
        Some(if is_alike { ratio } else { ratio * by_flops.unwrap_or(old.elements / new.elements) })
    }
}
