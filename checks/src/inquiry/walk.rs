//! The path through the trials: each route on each GPU, with every cure carried forward.

use std::collections::BTreeSet;

use super::{candidates, pairing};
use crate::CheckId;
use crate::facts::{
    Consumer, ConsumerKind, Device, Ending, Fact, Facts, Request, Route, Trial, TrialPlan,
};
use crate::remedy::Remedy;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Health {
    /// Cut off, or beyond what the doctor can test.
    Undecided,
    /// No chosen GPU was listed.
    NoStart,
    Failed,
    /// The work was done, but the process did not end normally.
    BadExit,
    Sound,
}

/// One fault, and what was tried against it.
pub(crate) struct Episode<'a> {
    pub sick: &'a Trial,
    pub health: Health,
    /// The changes that were needed to get past it. Empty if nothing did.
    pub cure: Vec<Remedy>,
    pub ruled_out: Vec<Remedy>,
    pub tried: Vec<&'a Trial>,
}

/// One route on one GPU.
pub(crate) struct Attempt<'a> {
    pub episodes: Vec<Episode<'a>>,
    /// The trial with every cure applied.
    pub last: &'a Trial,
    pub health: Health,
}

impl<'a> Attempt<'a> {
    pub fn route(&self) -> Route {
        self.last.plan.route
    }

    pub fn device(&self) -> Option<&'a Device> {
        self.last.observed.devices.get(self.last.plan.device?)
    }

    pub fn verified(&self) -> bool {
        self.device().is_some() && matches!(self.health, Health::Sound | Health::BadExit)
    }
}

pub(crate) struct Inquiry<'a> {
    facts: &'a Facts,
    request: &'a Request,
    consumer: &'a Consumer,
    carried: BTreeSet<Remedy>,
    pub attempts: Vec<Attempt<'a>>,
    /// The first trial that the walk needed and did not find.
    pub pending: Option<TrialPlan>,
}

impl<'a> Inquiry<'a> {
    /// The walk in the user's environment as it is.
    pub fn new(facts: &'a Facts, request: &'a Request, consumer: &'a Consumer) -> Self {
        Self::starting_with(BTreeSet::new(), facts, request, consumer)
    }

    pub fn avoiding_pinning(
        facts: &'a Facts,
        request: &'a Request,
        consumer: &'a Consumer,
    ) -> Self {
        Self::starting_with([Remedy::AvoidPinning].into(), facts, request, consumer)
    }

    fn starting_with(
        carried: BTreeSet<Remedy>,
        facts: &'a Facts,
        request: &'a Request,
        consumer: &'a Consumer,
    ) -> Self {
        let mut inquiry =
            Self { facts, request, consumer, carried, attempts: Vec::new(), pending: None };
        for route in inquiry.routes() {
            if !inquiry.walk(route) {
                break;
            }
        }
        inquiry
    }

    pub fn on(&self, route: Route) -> impl Iterator<Item = &Attempt<'a>> {
        self.attempts.iter().filter(move |attempt| attempt.route() == route)
    }

    /// The first trial on `route` that listed a chosen GPU.
    pub fn started(&self, route: Route) -> Option<&'a Trial> {
        self.on(route).map(|attempt| attempt.last).find(|trial| !self.chosen(trial).is_empty())
    }

    /// The routes that the request calls for and the consumer has.
    pub fn routes(&self) -> Vec<Route> {
        use CheckId::*;
        let wants = |checks: &[CheckId]| checks.iter().any(|check| self.request.wants(*check));
        let has_rocm_torch = self.consumer.kind == ConsumerKind::Python
            && self.facts.python().is_some_and(|python| match &python.torch {
                Fact::Known(build) => build.hip.is_some(),
                // The interpreter may have a torch where we did not look.
                Fact::Absent => self.consumer.named,
                Fact::Unknown(_) => true,
            });
        let anything =
            wants(&[VramAvail, Runtime, Bridge, HsaAgents, MatmulLadder, RocprofilerAgents, Torch]);
        let routes = [
            (Route::Hsa, anything && self.consumer.runtime.known().is_some()),
            (Route::Hip, wants(&[VramAvail, MatmulLadder]) && self.consumer.hip.known().is_some()),
            (Route::Torch, wants(&[Torch, RocprofilerAgents]) && has_rocm_torch),
        ];
        let available = routes.into_iter().filter(|_| routes[0].1);
        available.filter_map(|(route, wanted)| wanted.then_some(route)).collect()
    }

    fn climbs(&self, route: Route) -> bool {
        match route {
            Route::Hsa | Route::Hip => self.request.wants(CheckId::MatmulLadder),
            Route::Torch => {
                self.request.wants(CheckId::Torch)
                    && !self.request.skip.contains(&CheckId::MatmulLadder)
            }
        }
    }

    /// Tries `route` on every chosen GPU. Returns whether the next route is worth trying.
    fn walk(&mut self, route: Route) -> bool {
        let failed: Vec<_> = self
            .attempts
            .iter()
            .filter(|a| a.health != Health::Sound)
            .filter_map(Attempt::device)
            .collect();
        // Listing and climbing share a worker, unless the list must be seen to pick a device.
        let climbs = self.climbs(route);
        let first = (climbs && self.request.gpu.is_none() && failed.is_empty()).then_some(0);
        let Some(listing) = self.settle(route, first) else { return false };
        for index in
            self.chosen(listing).into_iter().filter(|index| climbs && Some(*index) != first)
        {
            if !failed.iter().any(|device| device.is(&listing.observed.devices[index])) {
                self.settle(route, Some(index));
            }
        }
        // That we have no kernel for a GPU says nothing against a framework that has.
        self.on(route).any(|attempt| {
            let is_only_a_listing = climbs && attempt.last.plan.device.is_none();
            attempt.last.observed.untestable.is_some()
                || (attempt.health == Health::Sound && !is_only_a_listing)
        })
    }

    /// Follows one route on one GPU through as many faults as can be cured.
    fn settle(&mut self, route: Route, device: Option<usize>) -> Option<&'a Trial> {
        let mut trial = match self.find(route, device, &self.carried.clone()) {
            Some(trial) => trial,
            // The run ended after the careful trial, so that is all there is to go by.
            None => {
                self.carried.insert(Remedy::AvoidPinning);
                self.find(route, device, &self.carried.clone())?
            }
        };
        let mut episodes = Vec::new();
        let mut health = self.health(trial);
        while !matches!(health, Health::Sound | Health::Undecided) {
            let (episode, better) = self.treat(trial, health);
            self.carried.extend(episode.cure.iter().cloned());
            episodes.push(episode);
            let Some(better) = better else { break };
            (trial, health) = (better, self.health(better));
        }
        self.attempts.push(Attempt { episodes, last: trial, health });
        Some(trial)
    }

    /// Adds candidates one by one until the fault is gone, then takes each of the earlier ones away
    /// again, so that only what is needed counts as the cure.
    fn treat(&mut self, sick: &'a Trial, health: Health) -> (Episode<'a>, Option<&'a Trial>) {
        let mut episode = Episode { sick, health, cure: vec![], ruled_out: vec![], tried: vec![] };
        let (route, device) = (sick.plan.route, sick.plan.device);
        let mut applied = self.carried.clone();
        for candidate in candidates::against(self.facts, self.consumer, sick, health) {
            if !applied.insert(candidate.clone()) {
                continue;
            }
            let Some(mut better) = self.find(route, device, &applied) else { break };
            episode.tried.push(better);
            match self.gets_past(sick, health, better) {
                None => break,
                Some(false) => episode.ruled_out.push(candidate),
                Some(true) => {
                    for earlier in std::mem::take(&mut episode.ruled_out) {
                        applied.remove(&earlier);
                        match self.find(route, device, &applied) {
                            Some(without)
                                if self.gets_past(sick, health, without) == Some(true) =>
                            {
                                better = without;
                                episode.ruled_out.push(earlier);
                            }
                            _ => {
                                applied.insert(earlier.clone());
                                episode.cure.push(earlier);
                            }
                        }
                    }
                    episode.cure.push(candidate);
                    return (episode, Some(better));
                }
            }
        }
        (episode, None)
    }

    /// Whether `other` got past the point where `sick` failed; `None` if it ended too soon to tell.
    fn gets_past(&self, sick: &Trial, health: Health, other: &Trial) -> Option<bool> {
        let outcome = self.health(other);
        let is_past = match health {
            Health::NoStart => !self.chosen(other).is_empty(),
            Health::Failed => {
                other.observed.rungs_passed > sick.observed.rungs_passed
                    || matches!(outcome, Health::BadExit | Health::Sound)
            }
            _ => outcome == Health::Sound,
        };
        (is_past || outcome != Health::Undecided).then_some(is_past)
    }

    fn find(
        &mut self,
        route: Route,
        device: Option<usize>,
        remedies: &BTreeSet<Remedy>,
    ) -> Option<&'a Trial> {
        let mut remedies = remedies.clone();
        let pins = |size: &u32| candidates::pins(self.facts, self.consumer, route, *size);
        if device.is_none() || !self.request.sizes.iter().any(pins) {
            remedies.remove(&Remedy::AvoidPinning);
        }
        let plan = TrialPlan { consumer: self.consumer.kind, route, device, remedies };
        let trial = self.facts.trials.iter().find(|trial| trial.plan == plan);
        if trial.is_none() {
            self.pending.get_or_insert(plan);
        }
        trial
    }

    /// The positions of the trial's devices that `--gpu` leaves in.
    pub fn chosen(&self, trial: &Trial) -> Vec<usize> {
        let devices = &trial.observed.devices;
        if trial.plan.route == Route::Hsa || self.request.gpu.is_none() {
            return pairing::chosen(self.facts, devices);
        }
        let Some(hsa) = self.started(Route::Hsa) else { return Vec::new() };
        let (agents, wanted) = (&hsa.observed.devices, self.chosen(hsa));
        let is_wanted = |index: &usize| {
            agents.len() == 1 || wanted.iter().any(|agent| agents[*agent].is(&devices[*index]))
        };
        (0..devices.len()).filter(is_wanted).collect()
    }

    fn health(&self, trial: &Trial) -> Health {
        let seen = &trial.observed;
        let faulted = seen.refusal.is_some() || seen.mismatch.is_some();
        let cut_short = matches!(trial.process.ending, Ending::CutOff | Ending::NotStarted(_));
        if seen.untestable.is_some() || (cut_short && !faulted) {
            Health::Undecided
        } else if self.chosen(trial).is_empty() {
            Health::NoStart
        } else if faulted || !seen.finished {
            Health::Failed
        } else if trial.process.ending == Ending::Exited(0) {
            Health::Sound
        } else {
            Health::BadExit
        }
    }
}
