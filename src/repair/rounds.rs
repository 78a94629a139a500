//! The repairs that one `fix` has made so far. Each round is made, and then checked, as a whole.

use anyhow::Result;
use rocdxg_doctor_checks::autofix::Repair;

use crate::apply::{Change, Journal, RepairPlan, Scope};
use crate::login::User;

pub struct Rounds<'a> {
    journal: Journal,
    user: &'a User,
    pub scope: Scope,
    /// Each with the journal's position before it.
    made: Vec<(usize, Vec<RepairPlan>)>,
}

impl<'a> Rounds<'a> {
    pub fn new(journal: Journal, user: &'a User, scope: Scope) -> Self {
        Self { journal, user, scope, made: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.made.len()
    }

    pub fn plans(&self) -> Vec<RepairPlan> {
        self.made.iter().flat_map(|(_, plans)| plans.clone()).collect()
    }

    /// The first round from `first` on that has such a repair.
    pub fn first_with(&self, first: usize, is_it: impl Fn(&Repair) -> bool) -> Option<usize> {
        (first..self.count())
            .find(|round| self.made[*round].1.iter().any(|plan| is_it(&plan.repair)))
    }

    /// Whether this or an earlier `fix` has changed anything for the same program.
    pub fn can_be_undone(&self) -> bool {
        self.journal.entries().iter().any(|entry| entry.scope == self.scope)
    }

    /// Whether a round found all of its changes in place already.
    pub fn was_idle(&self, round: usize) -> bool {
        let end = self.made.get(round + 1).map_or(self.journal.position(), |(start, _)| *start);
        self.made[round].0 == end
    }

    /// The repairs of `round` and those after it, each with whether its round was idle.
    pub fn repairs_from(&self, round: usize) -> Vec<(Repair, bool)> {
        let of_round = |round: usize| {
            self.made[round].1.iter().map(move |plan| (plan.repair.clone(), self.was_idle(round)))
        };
        (round..self.count()).flat_map(of_round).collect()
    }

    /// A round that fails halfway still counts, so that it can be taken back.
    pub fn make(&mut self, plans: Vec<RepairPlan>, changes: &[Change]) -> Result<()> {
        self.made.push((self.journal.position(), plans));
        changes.iter().try_for_each(|change| self.journal.make(&self.scope, change))
    }

    /// Takes back `round` and those after it, and then makes again what `keeps` holds for. Repairs
    /// share files, so one cannot be taken out from between the others.
    pub fn take_back(&mut self, round: usize, keeps: impl Fn(&Repair) -> bool) -> Result<()> {
        let later = self.made.split_off(round);
        let Some((position, _)) = later.first() else { return Ok(()) };
        self.journal.go_back_to(*position)?;
        for (_, mut plans) in later {
            plans.retain(|plan| keeps(&plan.repair));
            if !plans.is_empty() {
                let changes = RepairPlan::changes(&plans, self.user)?;
                self.make(plans, &changes)?;
            }
        }
        Ok(())
    }
}
