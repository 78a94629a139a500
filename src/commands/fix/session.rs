//! From the first diagnosis to the last, one round of repairs at a time.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rocdxg_doctor_checks::facts::Cutoff;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::repair::{Repair, aftermath, reason_not_to_check, repairs};
use rocdxg_doctor_checks::report::Report;

use super::recheck::Recheck;
use super::rounds::Rounds;
use crate::commands::target::{Found, Start, Target};
use crate::commands::{Exit, consent, print};
use crate::fix::{Journal, Obstacle, Places, Plan, User};
use crate::render::Page;
use crate::render::fix::{self as render, Dropped, Ending, Stop};
use crate::supervise::Supervisor;

/// An answer that comes later would be about a machine that may have changed.
const LONGEST_WAIT_FOR_AN_ANSWER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    Given,
    Ask,
    DryRun,
}

struct Session<'a> {
    recheck: Recheck<'a>,
    consent: Consent,
    rounds: Rounds<'a>,
    /// The machine before each round, and then as it is now.
    reports: Vec<Report>,
    dropped: Vec<Dropped>,
    /// The last check of all, which may have had changes in place that were taken back since.
    latest: Report,
}

pub fn mend(
    target: &Target,
    user: &User,
    journal: Journal,
    consent: Consent,
    with_sudo: &str,
) -> Result<Exit> {
    let Found { start, notes } = target.find(user.launch.clone())?;
    let first = judge(target.examine(&start, consent == Consent::Given)?.0);
    print(&render::diagnosis(&first, &notes, Page::for_stdout()))?;

    let pid =
        first.facts.program.as_ref().filter(|own| own.unit().is_none()).and_then(|own| own.pid());
    let owner = pid.and_then(|pid| Some(std::fs::metadata(format!("/proc/{pid}")).ok()?.uid()));
    let places = Places::new(user, &first.facts, target.command.first().map(Path::new), owner);
    let mut session = Session {
        recheck: Recheck { target, user, places: &places, first: &start, facts: &first.facts },
        consent,
        rounds: Rounds::new(journal, user),
        reports: vec![first.clone()],
        dropped: Vec::new(),
        latest: first.clone(),
    };
    let mut stop = session.go_on().unwrap_or_else(|error| Some(Stop::Failed(format!("{error:#}"))));
    let rounds = session.rounds.count();
    if let Err(error) = session.drop_the_unproved() {
        stop = Some(Stop::Failed(format!("{error:#}")));
    }
    // The round that went unchecked was the last, so it is the first to go.
    stop.take_if(|stop| matches!(stop, Stop::Unchecked(_)) && session.rounds.count() < rounds);

    let kept = session.rounds.plans();
    let (mut pending, blocked) = session.candidates();
    // What was not made for any other reason is left for the user to do by hand.
    pending.retain(|_| matches!(stop, Some(Stop::DryRun | Stop::NoTerminal | Stop::Declined)));
    let ending = Ending {
        report: session.now(),
        aftermath: aftermath(&session.latest),
        was_in_place: (0..session.rounds.count()).all(|round| session.rounds.was_idle(round)),
        for_this_shell: places.commands_for_this_shell(&kept),
        can_be_undone: session.rounds.can_be_undone(),
        kept: &kept,
        dropped: &session.dropped,
        pending: &pending,
        blocked: &blocked,
        stop: stop.as_ref(),
        with_sudo,
    };
    print(&ending.render(Page::for_stdout()))?;
    Ok(match stop {
        Some(Stop::Interrupted) => Exit::Interrupted,
        _ if ending.is_fault_gone() => Exit::Success,
        _ => Exit::Failure,
    })
}

impl Session<'_> {
    fn now(&self) -> &Report {
        &self.reports[self.reports.len() - 1]
    }

    /// The repairs that have not been tried: those that can be made from here, and the others.
    fn candidates(&self) -> (Vec<Plan>, Vec<(Repair, Obstacle)>) {
        let kept = self.rounds.plans().into_iter().map(|plan| plan.repair);
        let tried = Vec::from_iter(kept.chain(self.dropped.iter().map(|own| own.repair.clone())));
        let (mut plans, mut blocked) = (Vec::new(), Vec::new());
        for mut repair in repairs(&self.now().facts, &tried) {
            if self.recheck.is_in_the_unit(&repair) {
                repair.actions.clear();
            }
            match self.recheck.places.plan(&repair) {
                Ok(plan) => plans.push(plan),
                Err(obstacle) => blocked.push((repair, obstacle)),
            }
        }
        (plans, blocked)
    }

    /// Returns what stopped it before it ran out of repairs.
    fn go_on(&mut self) -> Result<Option<Stop>> {
        if self.now().facts.cutoff == Some(Cutoff::Interrupted) {
            return Ok(Some(Stop::Interrupted));
        }
        loop {
            // Tested repairs were proved together. Any other goes alone, so that it can be judged.
            let (mut plans, _) = self.candidates();
            plans.truncate(plans.iter().filter(|plan| plan.repair.is_tested()).count().max(1));
            let can_be_checked = reason_not_to_check(&self.latest.facts).is_none();
            plans.retain(|plan| can_be_checked || plan.repair.is_tested());
            if plans.is_empty() {
                return Ok(None);
            }
            if let Some(stop) = self.round(plans)? {
                return Ok(Some(stop));
            }
        }
    }

    fn round(&mut self, plans: Vec<Plan>) -> Result<Option<Stop>> {
        let changes = Plan::changes(&plans, self.recheck.user)?;
        if self.rounds.count() > 0 {
            print(&render::sequel(self.recheck.facts, self.now(), &plans, Page::for_stdout()))?;
        }
        print(&render::proposal(&plans, &changes, Page::for_stdout()))?;
        let signals = Supervisor::new(LONGEST_WAIT_FOR_AN_ANSWER)?
            .within(Instant::now(), LONGEST_WAIT_FOR_AN_ANSWER);
        let is_interrupted = || signals.cutoff() == Some(Cutoff::Interrupted);
        if let Some(stop) = self.refusal(changes.is_empty(), &signals)? {
            return Ok(Some(if is_interrupted() { Stop::Interrupted } else { stop }));
        }
        let round = self.rounds.count();
        let excuse = reason_not_to_check(&self.latest.facts);
        let after = self.rounds.make(plans, &changes).and_then(|()| {
            let plans = self.rounds.plans();
            match excuse {
                Some(_) => self.recheck.check_the_variables(&plans).map(|()| None),
                None => self.check_again(&plans, is_interrupted).map(Some),
            }
        });
        let stop = match after {
            Ok(None) => return Ok(excuse.map(Stop::Unchecked)),
            Ok(Some(after)) if after.facts.cutoff == Some(Cutoff::Interrupted) => Stop::Interrupted,
            Ok(Some(after)) => return self.drop_the_failed(after).map(|()| None),
            Err(_) if is_interrupted() => Stop::Interrupted,
            Err(error) => Stop::Failed(format!("{error:#}. So the changes were taken back")),
        };
        self.rounds.take_back(round, |_| false).map(|()| Some(stop))
    }

    fn check_again(&self, plans: &[Plan], is_interrupted: impl Fn() -> bool) -> Result<Report> {
        print(&render::checking(self.recheck.manner(), Page::for_stdout()))?;
        let next = self.recheck.next_start(plans)?;
        // From here on, Ctrl-C may be meant only to stop a server.
        ensure!(!is_interrupted(), "it was interrupted");
        let start = match next {
            Start::InShell(shell) => self.recheck.target.find(shell)?.start,
            elsewhere => elsewhere,
        };
        Ok(judge(self.recheck.target.examine(&start, self.consent == Consent::Given)?.0))
    }

    /// Checking what is in place already needs no consent, unless that starts the command again.
    fn refusal(&self, is_in_place: bool, signals: &Supervisor) -> Result<Option<Stop>> {
        let is_harmless = is_in_place && self.recheck.target.command.is_empty();
        Ok(match self.consent {
            Consent::DryRun if !is_harmless => Some(Stop::DryRun),
            Consent::Ask if !is_harmless && !consent::is_attended() => Some(Stop::NoTerminal),
            Consent::Ask if !is_harmless => {
                print(&render::promise(self.recheck.manner(), Page::for_stdout()))?;
                let question = if is_in_place { "Check it now?" } else { "Make these changes?" };
                (!consent::ask(question, signals)).then_some(Stop::Declined)
            }
            _ => None,
        })
    }

    /// An earlier round's repair can fail only now, where another fault had hidden its own.
    fn drop_the_failed(&mut self, after: Report) -> Result<()> {
        self.latest = after.clone();
        let (last, failure) = (self.rounds.count() - 1, |repair: &Repair| repair.failure(&after));
        let Some(round) = self.rounds.first_with(|repair| failure(repair).is_some()) else {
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
        let last = self.now().clone();
        let Some(round) = self.rounds.first_with(|own| own.doubt(&last).is_some()) else {
            return Ok(());
        };
        self.reports.truncate(round + 1);
        let built_on_it = "it was tested only on top of another that did not help";
        self.drop_from(round, |repair| repair.doubt(&last).or(Some(built_on_it.into())))
    }

    fn drop_from(&mut self, round: usize, why: impl Fn(&Repair) -> Option<String>) -> Result<()> {
        for (repair, was_in_place) in self.rounds.repairs_from(round) {
            self.dropped.extend(why(&repair).map(|why| Dropped { repair, why, was_in_place }));
        }
        self.rounds.take_back(round, |repair| why(repair).is_none())
    }
}
