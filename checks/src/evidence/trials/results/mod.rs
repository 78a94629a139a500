//! What the stored trials prove, whichever they are and in whichever order they ran.

mod failure;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use failure::{Failure, Proof};

use super::pairing;
use crate::facts::{CheckId, Device, Ending, EnvChange, Facts, Route, Trial, Workload};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Health {
    /// Cut off, or beyond what the doctor can test.
    Undecided,
    /// No chosen GPU was listed.
    NoGpu,
    Failed,
    /// The work was done, but the process did not end normally.
    BadExit,
    Passed,
}

/// The trials of one workload on one GPU through one route, which differ only in their changes.
pub(crate) struct Series<'a> {
    /// Each was hidden by the one before. Only the last can still stand.
    pub failures: Vec<Failure<'a>>,
    /// The trial with every cure applied.
    pub last: &'a Trial,
    pub health: Health,
    /// Whether it ran in the user's environment, with no change but cures.
    pub has_baseline: bool,
}

impl<'a> Series<'a> {
    pub fn route(&self) -> Route {
        self.last.plan.route
    }

    pub fn device(&self) -> Option<&'a Device> {
        self.last.observed.devices.get(self.last.plan.device?)
    }

    pub fn verified(&self) -> bool {
        self.device().is_some() && matches!(self.health, Health::Passed | Health::BadExit)
    }

    /// Whether HIP simply said no to our worker. Inside torch, which loads more, it may say yes.
    pub fn is_a_hip_refusal(&self) -> bool {
        self.route() == Route::Hip
            && matches!(self.health, Health::NoGpu | Health::Failed)
            && self.last.process.succeeded()
            && self.last.observed.mismatch.is_none()
    }

    /// Whether `device` is this one's, and did not pass.
    pub fn failed_on(&self, device: &Device) -> bool {
        self.health != Health::Passed && self.device().is_some_and(|other| other.is(device))
    }
}

/// One consumer's trials.
pub(crate) struct Results<'a> {
    facts: &'a Facts,
    /// The listings and matrix tests: by route, lowest layer first, and then by GPU.
    pub series: Vec<Series<'a>>,
    /// Those of every other workload.
    pub deeper: Vec<Series<'a>>,
    /// The changes that have cured something so far.
    cures: BTreeSet<EnvChange>,
}

impl<'a> Results<'a> {
    pub fn read(facts: &'a Facts, trials: impl IntoIterator<Item = &'a Trial>) -> Self {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for trial in trials {
            let workload = trial.plan.workload.clone();
            if workload != Some(Workload::Unknown) {
                groups
                    .entry((
                        trial.plan.deeper().is_some(),
                        trial.plan.route,
                        trial.plan.device,
                        workload,
                    ))
                    .or_default()
                    .push(trial);
            }
        }
        let mut results =
            Self { facts, series: Vec::new(), deeper: Vec::new(), cures: BTreeSet::new() };
        groups.values().for_each(|trials| results.read_series(trials));
        results
    }

    pub fn on(&self, route: Route) -> impl Iterator<Item = &Series<'a>> {
        self.series.iter().filter(move |series| series.route() == route)
    }

    /// The series of the deeper workloads that come under `check`.
    pub fn deeper_under(&self, check: CheckId) -> impl Iterator<Item = &Series<'a>> {
        self.deeper
            .iter()
            .filter(move |series| series.last.plan.deeper().map(Workload::check) == Some(check))
    }

    /// The first trial on `route` that listed a chosen GPU, with the cures if need be.
    pub fn listing(&self, route: Route) -> Option<&'a Trial> {
        self.on(route).map(|series| series.last).find(|trial| !self.chosen(trial).is_empty())
    }

    /// Whether each chosen GPU has had its trial on `route`, unless a lower layer failed.
    pub fn covers(&self, route: Route) -> bool {
        let lower = || self.series.iter().filter(|series| series.route() < route);
        let is_a_dead_end = |route| {
            let has_passed =
                |series: &Series| series.health == Health::Passed && series.device().is_some();
            self.on(route)
                .any(|series| !matches!(series.health, Health::Passed | Health::Undecided))
                && !self.on(route).any(has_passed)
        };
        let Some(listing) = self.listing(route) else {
            return self.on(route).next().is_some()
                || lower().map(Series::route).any(is_a_dead_end);
        };
        self.chosen(listing).into_iter().all(|index| {
            self.on(route)
                .any(|series| series.has_baseline && series.last.plan.device == Some(index))
                || lower().any(|series| series.failed_on(&listing.observed.devices[index]))
        })
    }

    /// The positions of the trial's devices that `--gpu` leaves in.
    pub fn chosen(&self, trial: &Trial) -> Vec<usize> {
        let devices = &trial.observed.devices;
        let names_a_gpu = self.facts.request.as_ref().is_some_and(|request| request.gpu.is_some());
        if trial.plan.route == Route::Hsa || !names_a_gpu {
            return pairing::chosen(self.facts, devices);
        }
        let Some(hsa) = self.listing(Route::Hsa) else { return Vec::new() };
        let (agents, wanted) = (&hsa.observed.devices, self.chosen(hsa));
        let is_wanted = |index: &usize| {
            agents.len() == 1 || wanted.iter().any(|agent| agents[*agent].is(&devices[*index]))
        };
        (0..devices.len()).filter(is_wanted).collect()
    }

    pub fn health(&self, trial: &Trial) -> Health {
        let seen = &trial.observed;
        let faulted = seen.refusal.is_some() || seen.is_wrong();
        let cut_short = trial.process.ending == Ending::CutOff || trial.process.mishap().is_some();
        if seen.untestable.is_some() || (cut_short && !faulted) {
            Health::Undecided
        } else if self.chosen(trial).is_empty() {
            Health::NoGpu
        } else if faulted || !seen.finished {
            Health::Failed
        } else if trial.process.succeeded() {
            Health::Passed
        } else {
            Health::BadExit
        }
    }

    /// Starts from the trial nearest to the user's environment, and goes from cure to cure.
    fn read_series(&mut self, trials: &[&'a Trial]) {
        let Some(first) = self.least_changed(trials) else { return };
        let (mut last, mut failures) = (first, Vec::new());
        while !matches!(self.health(last), Health::Passed | Health::Undecided) {
            let failure = self.read_failure(last, trials);
            let passed_in = failure.passed_in;
            self.cures.extend(failure.needed.iter().cloned());
            failures.push(failure);
            let Some(next) = passed_in else { break };
            last = next;
        }
        let has_baseline = first.plan.changes.is_subset(&self.cures);
        let series = Series { failures, last, health: self.health(last), has_baseline };
        match last.plan.deeper() {
            Some(_) => self.deeper.push(series),
            None => self.series.push(series),
        }
    }

    /// The trial with the fewest changes beyond the cures, and with the most of those. Of two runs
    /// in one environment, it is the one that failed sooner.
    fn least_changed(&self, trials: &[&'a Trial]) -> Option<&'a Trial> {
        trials.iter().copied().min_by_key(|trial| {
            let changes = &trial.plan.changes;
            let distance =
                (changes.difference(&self.cures).count(), self.cures.difference(changes).count());
            (distance, self.progress(trial))
        })
    }
}
