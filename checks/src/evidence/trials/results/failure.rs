//! One failed trial, set against the others of its series: did a change really cure it?

use super::{Health, Results};
use crate::evidence::pinning;
use crate::facts::{EnvChange, Trial};

/// What it means that another trial got past a failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Proof {
    /// None did.
    Stands,
    /// The changes that it had are the cause.
    Cured,
    /// It had changes, but the failure is of a kind that comes and goes, and was seen only once.
    Unconfirmed,
    /// It had the same environment, so no change can take the credit.
    DidNotRecur,
}

/// A trial that failed, and what the other trials of its series say about that.
pub(crate) struct Failure<'a> {
    pub trial: &'a Trial,
    pub health: Health,
    /// The trial with the fewest changes that got past it.
    pub passed_in: Option<&'a Trial>,
    pub proof: Proof,
    /// The changes that this needed.
    pub needed: Vec<EnvChange>,
    /// Changes that were tried against it, and were of no use.
    pub ruled_out: Vec<EnvChange>,
    /// Every trial that did not get past it, `trial` first.
    pub shown_in: Vec<&'a Trial>,
}

impl Failure<'_> {
    /// The changes that are proved to cure it.
    pub fn cure(&self) -> &[EnvChange] {
        if self.proof == Proof::Cured { &self.needed } else { &[] }
    }
}

impl<'a> Results<'a> {
    pub(super) fn read_failure(&self, trial: &'a Trial, series: &[&'a Trial]) -> Failure<'a> {
        let (health, own) = (self.health(trial), &trial.plan.changes);
        let position = series.iter().position(|other| std::ptr::eq(*other, trial));
        let (mut got_past, mut shown_in, mut tried) = (Vec::new(), vec![trial], Vec::new());
        for (at, other) in series.iter().copied().enumerate() {
            // A trial without an earlier cure never reached this failure.
            let has_the_cures =
                own.intersection(&self.cures).all(|cure| other.plan.changes.contains(cure));
            match self.gets_past(trial, other).filter(|_| has_the_cures && Some(at) != position) {
                Some(true) => got_past.push(other),
                Some(false) => {
                    shown_in.push(other);
                    // A change made before the failure showed was a precaution against a hang.
                    let was_aimed_at_it =
                        Some(at) > position || (trial.process.hung() && health != Health::NoGpu);
                    // One that moved the failure has neither cured it nor been shown to be useless.
                    if was_aimed_at_it && self.progress(other) <= self.progress(trial) {
                        tried.extend(&other.plan.changes);
                    }
                }
                None => {}
            }
        }
        let failure = Failure {
            trial,
            health,
            passed_in: None,
            proof: Proof::Stands,
            needed: Vec::new(),
            ruled_out: Vec::new(),
            shown_in,
        };
        if let Some(again) = got_past.iter().find(|other| other.plan.changes == *own) {
            return Failure { passed_in: Some(again), proof: Proof::DidNotRecur, ..failure };
        }

        let made_a_difference = |change: &EnvChange| {
            let without = failure.shown_in.iter().filter(|bad| !bad.plan.changes.contains(change));
            without.map(|bad| &bad.plan.changes).any(|bad| {
                let mut passed = got_past.iter().map(|good| &good.plan.changes);
                passed.any(|good| good.contains(change) && bad.is_subset(good))
            })
        };
        let best = self.least_changed(&got_past);
        let in_best =
            |change: &EnvChange| best.is_some_and(|best| best.plan.changes.contains(change));
        let every_change = series.iter().flat_map(|other| &other.plan.changes);
        let needed = self.new_changes(every_change.filter(|c| in_best(c) && made_a_difference(c)));
        let ruled_out =
            self.new_changes(tried.into_iter().filter(|c| !own.contains(c) && !needed.contains(c)));
        let is_proved = !self.may_come_and_go(trial)
            || failure.shown_in.len() > 1
            || pinning::is_the_whole_cure(&needed, trial.process.stage);
        let (passed_in, proof) = match (needed.is_empty(), is_proved) {
            (true, _) => (None, Proof::Stands),
            (false, true) => (best, Proof::Cured),
            (false, false) => (best, Proof::Unconfirmed),
        };
        Failure { passed_in, proof, needed, ruled_out, ..failure }
    }

    /// Whether its failure is a hang or a wrong result. A worker that listed no GPU, or got an
    /// error, had failed before it hung.
    pub fn may_come_and_go(&self, trial: &Trial) -> bool {
        let seen = &trial.observed;
        let had_failed =
            seen.refusal.is_some() || (seen.finished && self.health(trial) == Health::NoGpu);
        seen.is_wrong() || (trial.process.hung() && !had_failed)
    }

    /// Each of `changes` once, in order, without those that are cures already.
    fn new_changes(&self, changes: impl Iterator<Item = &'a EnvChange>) -> Vec<EnvChange> {
        let mut seen = self.cures.clone();
        changes.filter(|change| seen.insert((*change).clone())).cloned().collect()
    }

    /// How far it came, for comparing with another trial.
    pub(super) fn progress(&self, trial: &Trial) -> (u8, u32) {
        let stretch = match self.health(trial) {
            Health::NoGpu => 0,
            Health::Failed => 1,
            Health::BadExit => 2,
            Health::Passed => 3,
            Health::Undecided => 4,
        };
        (stretch, trial.observed.steps_passed)
    }

    /// Whether `other` finished the work that `failed` did not, or came to a later failure of
    /// another kind; `None` if there is no telling. The same failure further on is no cure.
    fn gets_past(&self, failed: &Trial, other: &Trial) -> Option<bool> {
        let kind = |trial: &Trial| {
            let (seen, process) = (&trial.observed, &trial.process);
            [seen.is_wrong(), seen.refusal.is_some(), process.crashed(), process.hung()]
                .iter()
                .position(|is| *is)
        };
        // Each operation of PyTorch is work of its own kind.
        let is_another_failure = self.progress(other) > self.progress(failed)
            && (kind(other) != kind(failed) || failed.failed_operation().is_some());
        match (self.health(failed), self.health(other)) {
            _ if failed.observed.is_only_sometimes_wrong() => None,
            (_, Health::Passed) => Some(true),
            (Health::NoGpu, _) if !self.chosen(other).is_empty() => Some(true),
            (_, Health::Undecided) => None,
            (Health::Failed, Health::BadExit) => Some(true),
            (Health::Failed, Health::Failed) => Some(is_another_failure),
            _ => Some(false),
        }
    }
}
