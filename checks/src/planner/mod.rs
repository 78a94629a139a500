//! Which trial to run next. What the stored trials prove is `trials::Results`' business, and does
//! not depend on anything here.

pub(crate) mod controls;
pub mod corrections;
mod deeper;
pub mod outside;

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

pub use controls::{Control, next_control};

use crate::evidence::pinning;
use crate::evidence::trials::{Failure, Health, Series, halt, scope};
use crate::facts::{
    CheckId, ConsumerKind, Depth, EnvChange, Facts, FilePath, Route, TorchOperation, Trial,
    TrialPlan, Workload,
};
use crate::model::{Effect, Rule, Target};
use crate::{faults, logs};

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    CountProfilerAgents { consumer: ConsumerKind, library: FilePath },
    Trial(TrialPlan),
}

/// The probe to run on the facts so far, or `None` when the run is complete.
pub fn next(facts: &Facts) -> Option<Probe> {
    let request = facts.request.as_ref().filter(|_| halt::reason(facts).is_none())?;
    let targets = facts.targets().into_iter();
    let targets: Vec<_> =
        targets.map(|consumer| Target::new(facts, request, consumer, |_| true)).collect();
    // Counting starts no GPU work, so it goes before anything that could get stuck.
    targets.iter().find_map(profiler_count).or_else(|| {
        let careful = targets.iter().find_map(with_precautions);
        let as_it_is = || targets.iter().find_map(|target| Planner::next(target, BTreeSet::new()));
        careful
            .or_else(as_it_is)
            .or_else(|| targets.iter().find_map(deeper::next))
            .map(Probe::Trial)
    })
}

/// The trial that is sure to come next if `plan` passes, and that can share its process. That saves
/// an `import torch`, which is most of the time of a healthy run.
pub fn sequel(facts: &Facts, plan: &TrialPlan) -> Option<TrialPlan> {
    let request = facts.request.as_ref().filter(|request| request.depth >= Depth::Usual)?;
    let [consumer] = facts.targets()[..] else { return None };
    let target = Target::new(facts, request, consumer, |_| true);
    let is_the_first = plan.route == Route::Torch && !target.torch_was_run();
    let has_one_gpu = target.agents().is_some_and(|gpus| gpus.len() == 1);
    // There, the way in which each process exits is itself under test.
    if !is_the_first || !has_one_gpu || plan.workload.is_none() || facts.is_windows_10() {
        return None;
    }
    let workload = Some(Workload::Operations { operations: TorchOperation::USUAL.to_vec() });
    let sequel = TrialPlan { workload, ..plan.clone() };
    (effective(&target, &sequel, &plan.changes) == sequel).then_some(sequel)
}

/// What the user should know before the first trial, where one is expected to get stuck.
pub fn hazard(facts: &Facts) -> Option<String> {
    let request = facts.request.as_ref()?;
    facts.targets().into_iter().find_map(|consumer| {
        let target = Target::new(facts, request, consumer, |_| true);
        faults::rules()
            .find_map(|(_, rule)| if let Rule::Hazard(risk) = rule { risk(&target) } else { None })
    })
}

fn profiler_count(target: &Target) -> Option<Probe> {
    let library = target.consumer.profiler.known()?.path.clone();
    let is_wanted = target.facts.uses_dxg() && target.request.wants(CheckId::RocprofilerAgents);
    (is_wanted && target.profiler_count().is_none())
        .then_some(Probe::CountProfilerAgents { consumer: target.consumer.kind, library })
}

/// Where a trial may block the driver for good, all of them run with the workaround first.
fn with_precautions(target: &Target) -> Option<TrialPlan> {
    let precaution = |(_, rule): (_, &Rule)| match rule {
        Rule::Precaution(precaution) => precaution(target),
        _ => None,
    };
    let precautions: BTreeSet<_> = faults::rules().filter_map(precaution).collect();
    if precautions.is_empty() {
        return None;
    }
    let took_them = |trial: &Trial| {
        effective(target, &trial.plan, &precautions).changes.is_subset(&trial.plan.changes)
    };
    let careful = Target::new(target.facts, target.request, target.consumer, took_them);
    Planner::next(&careful, precautions)
}

/// `plan` with those of `changes` that would make a difference to it.
fn effective(target: &Target, plan: &TrialPlan, changes: &BTreeSet<EnvChange>) -> TrialPlan {
    let matters = |change: &&EnvChange| faults::effect_of(target, plan, change) != Effect::Nothing;
    plan.with_changes(changes.iter().filter(matters).cloned().collect())
}

/// A step of the plan, which breaks off with the first trial that it needs and does not find.
type Planned<T> = ControlFlow<TrialPlan, T>;

/// Goes through each route on each GPU, and carries every cure forward.
struct Planner<'a> {
    target: &'a Target<'a>,
    carried: BTreeSet<EnvChange>,
    done: Vec<&'a Series<'a>>,
}

impl<'a> Planner<'a> {
    fn next(target: &'a Target<'a>, carried: BTreeSet<EnvChange>) -> Option<TrialPlan> {
        Self::new(target, carried).every_route().break_value()
    }

    fn new(target: &'a Target<'a>, carried: BTreeSet<EnvChange>) -> Self {
        Self { target, carried, done: Vec::new() }
    }

    fn every_route(&mut self) -> Planned<()> {
        for route in scope::routes(self.target.facts, self.target.request, self.target.consumer) {
            if !self.every_gpu(route)? {
                break;
            }
        }
        Continue(())
    }

    /// Says whether the next route is worth trying.
    fn every_gpu(&mut self, route: Route) -> Planned<bool> {
        let Target { request, results, .. } = self.target;
        let has_work = scope::workload(request, route).is_some();
        let lower = self.done.clone();
        let has_failed = |device| {
            lower.iter().any(|series| series.failed_on(device) && !series.is_a_hip_refusal())
        };
        // Listing and working share a worker, unless the list must be seen to pick a device.
        let must_pick =
            request.gpu.is_some() || lower.iter().filter_map(|s| s.device()).any(has_failed);
        let first = (has_work && !must_pick).then_some(0);
        let Some(listing) = self.series(route, first)? else { return Continue(false) };
        for index in results.chosen(listing.last) {
            if has_work
                && Some(index) != first
                && !has_failed(&listing.last.observed.devices[index])
            {
                self.series(route, Some(index))?;
            }
        }
        Continue(self.done[lower.len()..].iter().any(|series| {
            let is_only_a_listing = has_work && series.last.plan.device.is_none();
            // That we have no kernel for a GPU says nothing against a framework that has.
            series.last.observed.untestable.is_some()
                || series.is_a_hip_refusal()
                || (series.health == Health::Passed && !is_only_a_listing)
        }))
    }

    /// The matrix test on one GPU, or the list of them.
    fn series(&mut self, route: Route, device: Option<usize>) -> Planned<Option<&'a Series<'a>>> {
        let workload = device.and(scope::workload(self.target.request, route));
        let series = self.follow(self.plan(route, device, workload))?;
        self.done.extend(series);
        Continue(series)
    }

    fn plan(&self, route: Route, device: Option<usize>, workload: Option<Workload>) -> TrialPlan {
        let (consumer, changes) = (self.target.consumer.kind, BTreeSet::new());
        TrialPlan { consumer, route, device, workload, changes }
    }

    /// Follows one workload through as many faults as can be cured.
    fn follow(&mut self, plan: TrialPlan) -> Planned<Option<&'a Series<'a>>> {
        self.trial(&plan, &self.carried)?;
        let results = &self.target.results;
        let series = results.series.iter().chain(&results.deeper).find(|series| {
            let own = &series.last.plan;
            (own.route, own.device, own.deeper()) == (plan.route, plan.device, plan.deeper())
        });
        for failure in series.iter().flat_map(|series| &series.failures) {
            match failure.passed_in {
                Some(passed) => self.reduce_cure(&plan, failure, passed)?,
                None => self.try_changes(&plan, failure)?,
            }
            if self.must_show_again(failure) {
                self.nth_trial(1, &plan, &failure.trial.plan.changes)?;
            }
            self.carried.extend(failure.needed.iter().cloned());
        }
        Continue(series)
    }

    /// Adds the faults' changes one by one, since a failure may need several at once.
    fn try_changes(&self, plan: &TrialPlan, failure: &Failure) -> Planned<()> {
        if failure.trial.observed.is_only_sometimes_wrong() {
            return Continue(());
        }
        let proposals_for = |trial| {
            let failed = logs::failed_trial(self.target, failure, trial);
            let proposal = |(_, rule): (_, &Rule)| match rule {
                Rule::Try(order, changes) => Some((*order, changes(&failed))),
                _ => None,
            };
            let mut proposals: Vec<_> = faults::rules().filter_map(proposal).collect();
            proposals.sort_by_key(|(order, _)| *order);
            proposals.into_iter().flat_map(|(_, changes)| changes)
        };
        // A failure that has moved may point at another change than it did at first.
        let steps = failure.trial.observed.steps_passed;
        let moved = failure.shown_in.iter().filter(|trial| trial.observed.steps_passed > steps);
        let mut changes = failure.trial.plan.changes.clone();
        for change in [&failure.trial].into_iter().chain(moved).copied().flat_map(proposals_for) {
            changes.insert(change);
            if self.target.results.health(self.trial(plan, &changes)?) == Health::Undecided {
                break;
            }
        }
        Continue(())
    }

    /// Takes each change of a cure away again, so that only what is needed counts.
    fn reduce_cure(&self, plan: &TrialPlan, failure: &Failure, cured: &Trial) -> Planned<()> {
        for change in &failure.needed {
            let mut without = cured.plan.changes.clone();
            without.remove(change);
            if !failure.shown_in.iter().any(|failed| without.is_subset(&failed.plan.changes)) {
                self.trial(plan, &without)?;
            }
        }
        Continue(())
    }

    /// Whether to run the failed trial once more. After a change has seemed to cure it, that is
    /// what tells a cure from a fault that comes and goes.
    fn must_show_again(&self, failure: &Failure) -> bool {
        let Failure { trial, needed, shown_in, .. } = failure;
        if !self.target.results.may_come_and_go(trial) {
            // A crash that says what it is needs no second witness.
            let is_explained = trial.process.output.iter().any(|line| logs::is_telling(line));
            return trial.process.crashed() && !needed.is_empty() && !is_explained;
        }
        if needed.is_empty() {
            // The worker has already repeated work that was wrong.
            return shown_in.len() == 1 && !trial.observed.is_wrong();
        }
        !(self.target.facts.is_windows_10()
            && pinning::is_the_whole_cure(needed, trial.process.stage))
    }

    fn trial(&self, plan: &TrialPlan, changes: &BTreeSet<EnvChange>) -> Planned<&'a Trial> {
        self.nth_trial(0, plan, changes)
    }

    fn nth_trial(
        &self,
        index: usize,
        plan: &TrialPlan,
        changes: &BTreeSet<EnvChange>,
    ) -> Planned<&'a Trial> {
        let (facts, wanted) = (self.target.facts, effective(self.target, plan, changes));
        let is_it = |plan: &TrialPlan| {
            (plan.consumer, plan.route, plan.device)
                == (wanted.consumer, wanted.route, wanted.device)
                && plan.changes == wanted.changes
                && plan.workload == wanted.workload
        };
        let stored = facts.trials.iter().filter(|trial| is_it(&trial.plan)).nth(index);
        stored.map_or(Break(wanted), Continue)
    }
}

#[cfg(test)]
mod tests;
