use super::run::Target;
use crate::evidence::stack::Stack;
use crate::evidence::trials::{Failure, Health, Proof, pairing};
use crate::facts::{
    Adapter, Device, EnvChange, LogFacts, Route, Stage, TorchOperation, Trial, Workload, elapsed,
};

/// One failed trial, as the faults that could explain it or cure it see it.
pub(crate) struct FailedTrial<'a> {
    pub target: &'a Target<'a>,
    pub trial: &'a Trial,
    pub health: Health,
    /// Its target's, with what its output and its error show.
    pub stack: Stack,
    pub proof: Proof,
    pub cure: &'a [EnvChange],
    pub ruled_out: &'a [EnvChange],
}

impl<'a> FailedTrial<'a> {
    /// `trial` is one of those that `failure` is shown in.
    pub fn new(
        target: &'a Target,
        failure: &'a Failure,
        trial: &'a Trial,
        output: LogFacts,
    ) -> Self {
        let Failure { health, proof, ruled_out, .. } = failure;
        Self {
            target,
            trial,
            health: *health,
            stack: Stack {
                runtime_has_gpu: *health != Health::NoGpu && target.stack.runtime_has_gpu,
                ..target.stack.with_output(output)
            },
            proof: *proof,
            cure: failure.cure(),
            ruled_out,
        }
    }

    pub fn route(&self) -> Route {
        self.trial.plan.route
    }

    /// Whether ROCr itself listed no GPU.
    pub fn is_at_startup(&self) -> bool {
        self.route() == Route::Hsa && self.health == Health::NoGpu
    }

    pub fn device(&self) -> Option<&'a Device> {
        self.trial.observed.devices.get(self.trial.plan.device?)
    }

    /// Whether it may be about `gpu`. A failure before any GPU was listed may be about each.
    pub fn may_be_on(&self, gpu: &Adapter) -> bool {
        self.device().is_none() || pairing::adapter_of(self.target.facts, self.trial) == Some(gpu)
    }

    /// Whether the matrix test had already passed on this GPU.
    pub fn is_after_the_ladder(&self) -> bool {
        self.trial.plan.deeper().is_some()
    }

    pub fn operation(&self) -> Option<TorchOperation> {
        self.trial.failed_operation()
    }

    pub fn was_refused(&self) -> bool {
        self.trial.observed.refusal.is_some()
    }

    /// Whether it stopped making progress, with no error before that.
    pub fn hung(&self) -> bool {
        self.trial.process.hung() && !self.was_refused()
    }

    /// Whether it hung after it had listed a GPU.
    pub fn hung_at_work(&self) -> bool {
        self.hung() && self.health != Health::NoGpu
    }

    /// The stage of its error, or else its last.
    pub fn stage(&self) -> Stage {
        self.trial.observed.refusal.as_ref().map_or(self.trial.process.stage, |error| error.stage)
    }

    /// Such as "through HIP on Radeon: matrix size 512 works, but 513 fails".
    pub fn place(&self, bad_size: Option<u32>) -> String {
        let gpu = self.device().map_or(String::new(), |device| format!(" on {}", device.name));
        if let Some(work) = self.deeper_work() {
            return format!("through {}{gpu}, {work}", self.route());
        }
        let verified = self.trial.observed.sizes_verified.iter();
        let sizes = match (verified.filter(|size| Some(**size) < bad_size).max(), bad_size) {
            (Some(good), Some(bad)) => format!(": matrix size {good} works, but {bad} fails"),
            (None, Some(bad)) => format!(": even the smallest matrix size, {bad}, fails"),
            (_, None) => String::new(),
        };
        format!("through {}{gpu}{sizes}", self.route())
    }

    /// Where or when it failed, if that was after the matrix test.
    pub fn deeper_work(&self) -> Option<String> {
        let seen = &self.trial.observed;
        Some(match self.trial.plan.deeper()? {
            Workload::Operations { .. } => format!("in the {}", self.operation()?),
            Workload::VramTest { .. } => "in the memory test".into(),
            Workload::Bandwidth { .. } => "in the bandwidth test".into(),
            _ => format!(
                "after {} and {} correct matrix multiplications",
                elapsed(seen.soaked_millis.unwrap_or(0)),
                seen.steps_passed
            ),
        })
    }

    /// As evidence, the size at which it failed, if it was multiplying.
    pub fn failing_size(&self) -> Option<String> {
        self.stage().size.map(|size| format!("It failed {}", self.place(Some(size))))
    }

    /// What went wrong where nothing crashed or hung, as the rest of a sentence.
    pub fn error(&self) -> String {
        match self.trial.observed.finished && self.trial.process.succeeded() {
            true => "finds no GPU".into(),
            false => format!("fails in step \"{}\"", self.stage()),
        }
    }

    /// Such as `HIP_VISIBLE_DEVICES=1`, if `change` unsets one of `variables`.
    pub fn removed_setting(
        &self,
        change: &EnvChange,
        variables: &[&'static str],
    ) -> Option<String> {
        let name = variables.iter().find(|name| *change == EnvChange::unset(name))?;
        Some(format!(
            "{name}={}",
            self.target.facts.variable(name).into_known().unwrap_or_default()
        ))
    }
}
