//! From the first diagnosis to the last: rounds of repairs that our own tests check, then the other
//! ways of starting the program, and then at most one start of the program itself.

use anyhow::Result;
use rocdxg_doctor_checks::autofix::{
    Repair, got_the_gpu, new_failure, reason_it_proves_nothing, reason_not_to_check, repairs,
    stuck_process,
};
use rocdxg_doctor_checks::facts::Cutoff;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::report::{Finding, Report, Verdict};

use super::asking::{Consent, Signals};
use super::recheck::{Recheck, untested_variables};
use super::rounds::Rounds;
use crate::apply::{Dropped, Obstacle, RepairPlan, Restart, Stop, Way};
use crate::output::{Page, fix as render, print};
use crate::subject::{Description, Examination};

pub struct Session<'a> {
    pub examination: &'a Examination,
    pub recheck: Recheck<'a>,
    pub consent: Consent,
    pub rounds: Rounds<'a>,
    pub restart: Restart,
    pub first: &'a Report,
    /// The machine before each round, and then as it is now.
    pub reports: Vec<Report>,
    pub dropped: Vec<Dropped>,
    /// The last check of all, which may have had changes in place that were taken back since.
    pub latest: Report,
    /// A variable that has another value in a new terminal than in this shell.
    pub odd_variable: Option<String>,
    /// Another way of starting it that is being checked, or that still fails at the end.
    pub other_way: Option<Way>,
}

impl Session<'_> {
    pub fn now(&self) -> &Report {
        &self.reports[self.reports.len() - 1]
    }

    /// A warning counts only if there was a repair for it, as ROCm works in spite of it.
    pub fn is_fault_gone(&self) -> bool {
        let was_tried = |finding: &Finding| {
            finding.counts() && self.dropped.iter().any(|dropped| dropped.repair.is_for(finding))
        };
        self.now().works()
            && stuck_process(&self.latest).is_none()
            && !self.now().findings.iter().any(was_tried)
    }

    fn set_now(&mut self, report: Report) {
        self.reports.splice(self.reports.len() - 1.., [report]);
    }

    /// The repairs that have not been tried: those that can be made from here, and the others.
    pub fn candidates(&self) -> (Vec<RepairPlan>, Vec<(Repair, Obstacle)>) {
        let kept = self.rounds.plans().into_iter().map(|plan| plan.repair);
        let tried =
            Vec::from_iter(kept.chain(self.dropped.iter().map(|dropped| dropped.repair.clone())));
        let (mut plans, mut blocked) = (Vec::new(), Vec::new());
        for mut repair in repairs(&self.now().facts, &tried) {
            if self.recheck.is_in_the_unit(&repair) {
                repair.actions.clear();
            }
            match self.recheck.places.plan(&repair, &self.now().facts) {
                Ok(plan) => plans.push(plan),
                Err(obstacle) => blocked.push((repair, obstacle)),
            }
        }
        (plans, blocked)
    }

    /// Returns what stopped it before it ran out of repairs.
    pub fn run(&mut self) -> Result<Option<Stop>> {
        if self.now().facts.cutoff == Some(Cutoff::Interrupted) {
            return Ok(Some(Stop::Interrupted));
        }
        let stop = self.make_and_prove();
        let rounds = self.rounds.count();
        self.drop_the_unproved()?;
        match stop? {
            // The round that went unchecked was the last, so it was the first to go.
            Some(Stop::Unchecked(_)) if self.rounds.count() < rounds => Ok(None),
            stop => Ok(stop),
        }
    }

    fn make_and_prove(&mut self) -> Result<Option<Stop>> {
        let mut stop = self.leave_an_odd_shell()?;
        if stop.is_none() {
            stop = self.go_on(|_| true)?;
        }
        // The program is not worth starting for a fault that is known to remain.
        let may_work = self.now().works() || self.now().verdict == Verdict::Inconclusive;
        if stop.is_some() || self.rounds.count() == 0 || !may_work {
            return Ok(stop);
        }
        if self.now().works() {
            stop = self.reach_every_way()?;
        }
        match stop {
            None if self.restart == Restart::Planned => self.start_the_command(),
            stop => Ok(stop),
        }
    }

    /// What lasts must suit a new terminal, and not a value that was tried out in this one.
    fn leave_an_odd_shell(&mut self) -> Result<Option<Stop>> {
        let signals = Signals::from_now()?;
        let odd = self.recheck.odd_variable(&self.candidates().0);
        if signals.has_interrupted() {
            return Ok(Some(Stop::Interrupted));
        }
        let Some(name) = odd.filter(|_| reason_not_to_check(&self.latest.facts).is_none()) else {
            return Ok(None);
        };
        let why = format!("{name} is different in a new terminal than in this shell.");
        self.odd_variable = Some(name);
        let next = self.recheck.next_start(&[], Way::Terminal)?;
        self.diagnose_anew(&why, Way::Terminal, next)
    }

    /// A terminal, a shell with no prompt and a shortcut each give a program other variables. Those
    /// that are needed are passed on, which changes nothing where it works already.
    fn reach_every_way(&mut self) -> Result<Option<Stop>> {
        let working = self.now().clone();
        for way in self.recheck.other_ways(&self.rounds.plans()) {
            let (plans, signals) = (self.rounds.plans(), Signals::from_now()?);
            let next = match self.recheck.next_start(&plans, way) {
                Ok(next) => next,
                Err(_) if signals.has_interrupted() => return Ok(Some(Stop::Interrupted)),
                Err(_) => {
                    self.recheck.missed_the_terminal.set(true);
                    continue;
                }
            };
            let passed = [&working, self.now()].map(|report| &report.facts.environment);
            let names = untested_variables(&next.programs.launch, &passed).join(", ");
            if names.is_empty() {
                continue;
            }
            self.other_way = Some(way);
            let mut stop = self.diagnose_anew(&render::difference(way, &names), way, next)?;
            if stop.is_none() {
                stop = self.go_on(|repair| {
                    repair.is_tested()
                        && repair
                            .variable_changes()
                            .iter()
                            .all(|change| change.yields_to(&working.facts.environment))
                })?;
            }
            if stop.is_some() || !self.now().works() {
                return Ok(stop);
            }
            self.other_way = None;
        }
        Ok(None)
    }

    fn start_the_command(&mut self) -> Result<Option<Stop>> {
        let (plans, signals) = (self.rounds.plans(), Signals::from_now()?);
        let shell = self.recheck.shell(&plans, self.recheck.main_way(&plans));
        // From here on, Ctrl-C may be meant only to stop a server.
        if signals.has_interrupted() {
            return Ok(Some(Stop::Interrupted));
        }
        if let Err(why) = self.recheck.first.prepare_to_restart() {
            self.restart = Restart::Withheld(format!("{why:#}"));
            return Ok(None);
        }
        let shell = shell?;
        print(&render::restarting(Page::for_stdout()))?;
        let after =
            self.recheck.first.restart(shell).and_then(|subject| self.examine(subject.describe()));
        let harm = match &after {
            Ok(after) => new_failure(self.first, after),
            Err(error) => Some(format!("the command could not be checked: {error:#}")),
        };
        if let Some(harm) = harm {
            self.drop_from(0, |_| Some(harm.clone()))?;
            (self.reports, self.other_way) = (vec![self.first.clone()], None);
            return Ok(None);
        }
        let after = after?;
        if after.facts.cutoff == Some(Cutoff::Interrupted) {
            return Ok(Some(Stop::Interrupted));
        }
        if let Some(why) = reason_it_proves_nothing(&after.facts) {
            self.set_now(after);
            return Ok(Some(Stop::Unchecked(why)));
        }
        self.restart = if got_the_gpu(&after) { Restart::GotTheGpu } else { Restart::Inconclusive };
        if self.other_way.is_none() || !after.works() {
            self.other_way = None;
            self.reports.pop();
            self.drop_the_failed(after, 0)?;
        }
        Ok(None)
    }

    /// Makes a check with no new change the one to go on from.
    fn diagnose_anew(&mut self, why: &str, way: Way, next: Description) -> Result<Option<Stop>> {
        print(&render::aside(why, Page::for_stdout()))?;
        self.latest = self.check(way, next)?;
        if self.latest.facts.cutoff == Some(Cutoff::Interrupted) {
            return Ok(Some(Stop::Interrupted));
        }
        self.set_now(self.latest.clone());
        Ok(None)
    }

    fn go_on(&mut self, is_wanted: impl Fn(&Repair) -> bool) -> Result<Option<Stop>> {
        let first_round = self.rounds.count();
        loop {
            // Tested repairs were proved together. Any other goes alone, so that it can be judged.
            let (mut plans, _) = self.candidates();
            plans.retain(|plan| is_wanted(&plan.repair));
            plans.truncate(plans.iter().filter(|plan| plan.repair.is_tested()).count().max(1));
            let can_be_checked = reason_not_to_check(&self.latest.facts).is_none();
            plans.retain(|plan| can_be_checked || plan.repair.is_tested());
            if plans.is_empty() {
                return Ok(None);
            }
            if let Some(stop) = self.round(plans, first_round)? {
                return Ok(Some(stop));
            }
        }
    }

    /// Its check judges the rounds from `first_round` on, which were made for the same way.
    fn round(&mut self, plans: Vec<RepairPlan>, first_round: usize) -> Result<Option<Stop>> {
        let changes = RepairPlan::changes(&plans, self.recheck.places.user)?;
        if self.rounds.count() > 0 {
            print(&render::sequel(&self.first.facts, self.now(), &plans, Page::for_stdout()))?;
        }
        let excuse = reason_not_to_check(&self.latest.facts);
        if let (Some(why), Restart::Planned) = (excuse, &self.restart) {
            self.restart = Restart::Withheld(why.into());
        }
        let proposal = render::proposal(&plans, &changes, &self.restart, Page::for_stdout());
        print(&proposal)?;
        let signals = Signals::from_now()?;
        // A check with no change needs no consent, unless it starts the command again.
        let question = match changes.is_empty() {
            true => (self.restart == Restart::Planned).then_some("Check it now?"),
            false => Some("Make these changes?"),
        };
        if let Some(stop) =
            question.and_then(|question| self.consent.refusal(&proposal, question, &signals))
        {
            return Ok(Some(stop));
        }
        let round = self.rounds.count();
        let after = self.rounds.make(plans, &changes).and_then(|()| {
            let plans = self.rounds.plans();
            let way = self.other_way.unwrap_or(self.recheck.main_way(&plans));
            match excuse {
                Some(_) => self.recheck.check_the_variables(&plans).map(|()| None),
                None => self.check(way, self.recheck.next_start(&plans, way)?).map(Some),
            }
        });
        let stop = match after {
            _ if signals.has_interrupted() => Stop::Interrupted,
            Ok(None) => return Ok(excuse.map(Stop::Unchecked)),
            Ok(Some(after)) if after.facts.cutoff == Some(Cutoff::Interrupted) => Stop::Interrupted,
            Ok(Some(after)) => return self.drop_the_failed(after, first_round).map(|()| None),
            Err(error) => {
                Stop::Failed(format!("The changes were undone, because of this error: {error:#}"))
            }
        };
        self.rounds.take_back(round, |_| false).map(|()| Some(stop))
    }

    fn check(&self, way: Way, next: Description) -> Result<Report> {
        let way = self.recheck.first.starts_from_a_shell().then_some(way);
        print(&render::checking(way, Page::for_stdout()))?;
        self.examine(next)
    }

    fn examine(&self, subject: Description) -> Result<Report> {
        Ok(judge(self.examination.examine(subject, self.consent == Consent::Given)?.0))
    }

    /// An earlier round's repair can fail only now, where another fault had hidden its own.
    fn drop_the_failed(&mut self, after: Report, first_round: usize) -> Result<()> {
        self.latest = after.clone();
        let (last, failure) = (self.rounds.count() - 1, |repair: &Repair| repair.failure(&after));
        let Some(round) = self.rounds.first_with(first_round, |repair| failure(repair).is_some())
        else {
            self.reports.push(after);
            return Ok(());
        };
        self.drop_from(round, failure)?;
        // With nothing kept of it, the machine is as it was before that round.
        if round < last || self.rounds.count() > round {
            self.reports.truncate(self.rounds.count());
            self.reports.push(after);
        }
        Ok(())
    }

    /// The rounds after one that is in doubt were proved on top of it, so they go too.
    fn drop_the_unproved(&mut self) -> Result<()> {
        // What another way of starting it lacks says nothing against the repairs so far.
        let last = Some(self.now().clone()).filter(|_| self.other_way.is_none());
        let doubt = |repair: &Repair| repair.doubt(last.as_ref()?);
        let Some(round) = self.rounds.first_with(0, |repair| doubt(repair).is_some()) else {
            return Ok(());
        };
        self.reports.truncate(round + 1);
        let built_on_it = "it was tested only together with an earlier fix that did not help";
        self.drop_from(round, |repair| doubt(repair).or(Some(built_on_it.into())))
    }

    fn drop_from(&mut self, round: usize, why: impl Fn(&Repair) -> Option<String>) -> Result<()> {
        for (repair, was_in_place) in self.rounds.repairs_from(round) {
            self.dropped.extend(why(&repair).map(|why| Dropped { repair, why, was_in_place }));
        }
        self.rounds.take_back(round, |repair| why(repair).is_none())
    }
}
