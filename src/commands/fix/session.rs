//! From the first diagnosis to the last, one round of repairs at a time.

use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use rocdxg_doctor_checks::facts::Cutoff;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::repair::{
    Repair, aftermath, reason_it_proves_nothing, reason_not_to_check, repairs, works,
};
use rocdxg_doctor_checks::report::Report;

use super::asking::{Consent, Signals};
use super::recheck::Recheck;
use super::rounds::Rounds;
use crate::commands::print;
use crate::commands::target::Target;
use crate::exit::Exit;
use crate::fix::{Journal, Obstacle, Places, Plan};
use crate::login::{Shell, User};
use crate::render::Page;
use crate::render::fix::{self as render, Dropped, Ending, Stop};

struct Session<'a> {
    recheck: Recheck<'a>,
    consent: Consent,
    rounds: Rounds<'a>,
    /// The machine before each round, and then as it is now.
    reports: Vec<Report>,
    dropped: Vec<Dropped>,
    /// The last check of all, which may have had changes in place that were taken back since.
    latest: Report,
    /// A variable that has another value in a new terminal than in this shell.
    odd_variable: Option<String>,
}

pub fn mend(
    target: &Target,
    user: &User,
    journal: Journal,
    consent: Consent,
    with_sudo: &str,
) -> Result<Exit> {
    let subject = target.named.find(user.launch.clone())?;
    let description = subject.describe();
    let mut notes = description.notes.clone();
    let first = judge(target.examine(description, consent == Consent::Given)?.0);
    let home = user.home.display();
    notes.extend(
        user.launch
            .account
            .as_ref()
            .map(|_| format!("Under sudo, the fixes are made for the user who owns {home}.")),
    );
    print(&render::diagnosis(&first, &notes, Page::for_stdout()))?;

    let pid =
        first.facts.program.as_ref().filter(|own| own.unit().is_none()).and_then(|own| own.pid());
    let owner = pid.and_then(|pid| Some(std::fs::metadata(format!("/proc/{pid}")).ok()?.uid()));
    let places = Places::new(user, &first.facts, &target.named.command, owner);
    let mut session = Session {
        recheck: Recheck {
            target,
            user,
            places: &places,
            first: &*subject,
            facts: &first.facts,
            shell: Shell::Terminal,
        },
        consent,
        rounds: Rounds::new(journal, user, places.scope()),
        reports: vec![first.clone()],
        dropped: Vec::new(),
        latest: first.clone(),
        odd_variable: None,
    };
    let stop = session.run().unwrap_or_else(|error| Some(Stop::Failed(format!("{error:#}"))));

    let kept = session.rounds.plans();
    let (mut pending, blocked) = session.candidates();
    // What was not made for any other reason is left for the user to do by hand.
    pending.retain(|_| matches!(stop, Some(Stop::DryRun | Stop::NoTerminal | Stop::Declined)));
    let ending = Ending {
        report: session.now(),
        aftermath: aftermath(&session.latest),
        was_in_place: (0..session.rounds.count()).all(|round| session.rounds.was_idle(round)),
        odd_variable: session.odd_variable.as_deref(),
        works_in_a_terminal: session.recheck.shell == Shell::NoPrompt,
        caveats: places.caveats(&kept),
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
            match self.recheck.places.plan(&repair, &self.now().facts) {
                Ok(plan) => plans.push(plan),
                Err(obstacle) => blocked.push((repair, obstacle)),
            }
        }
        (plans, blocked)
    }

    /// Returns what stopped it before it ran out of repairs.
    fn run(&mut self) -> Result<Option<Stop>> {
        if self.now().facts.cutoff == Some(Cutoff::Interrupted) {
            return Ok(Some(Stop::Interrupted));
        }
        let stop = match self.leave_an_odd_shell()? {
            None => self.go_on(|_| true),
            stop => Ok(stop),
        };
        let rounds = self.rounds.count();
        self.drop_the_unproved()?;
        match stop? {
            // The round that went unchecked was the last, so it was the first to go.
            Some(Stop::Unchecked(_)) if self.rounds.count() < rounds => Ok(None),
            None if self.rounds.count() > 0 && works(self.now()) => self.reach_every_shell(),
            stop => Ok(stop),
        }
    }

    /// What lasts must suit a new terminal, and not a value that was tried out in this one.
    fn leave_an_odd_shell(&mut self) -> Result<Option<Stop>> {
        let can_be_checked = reason_not_to_check(&self.latest.facts).is_none();
        let odd = self.recheck.odd_variable(&self.candidates().0).filter(|_| can_be_checked);
        let Some(name) = odd else { return Ok(None) };
        self.odd_variable = Some(name.clone());
        self.diagnose_anew(&format!("{name} is different in a new terminal than in this shell."))
    }

    /// Ubuntu's .bashrc gives its variables to a terminal only. Those that are needed are passed
    /// on, which changes nothing for the terminal.
    fn reach_every_shell(&mut self) -> Result<Option<Stop>> {
        let names = self.recheck.only_in_a_terminal(&self.rounds.plans()).join(", ");
        if names.is_empty() {
            return Ok(None);
        }
        let terminal = self.now().facts.environment.clone();
        self.recheck.shell = Shell::NoPrompt;
        let why = format!(
            "A terminal works now, but a non-interactive shell, such as bash -lc, differs from it \
             in {names}."
        );
        if let Some(stop) = self.diagnose_anew(&why)? {
            return Ok(Some(stop));
        }
        self.go_on(|repair| {
            repair.is_tested()
                && repair.variable_changes().iter().all(|own| own.holds_in(&terminal))
        })
    }

    /// Makes a check with no new change the one to go on from.
    fn diagnose_anew(&mut self, why: &str) -> Result<Option<Stop>> {
        print(&render::aside(why, Page::for_stdout()))?;
        let signals = Signals::from_now()?;
        if let Some(stop) = self.refusal(None, &signals) {
            return Ok(Some(stop));
        }
        self.latest = match self.check_again(&self.rounds.plans(), &signals) {
            Err(_) if signals.has_interrupted() => return Ok(Some(Stop::Interrupted)),
            after => after?,
        };
        if self.latest.facts.cutoff == Some(Cutoff::Interrupted) {
            return Ok(Some(Stop::Interrupted));
        }
        self.reports.splice(self.reports.len() - 1.., [self.latest.clone()]);
        Ok(reason_it_proves_nothing(&self.latest.facts).map(Stop::Unchecked))
    }

    fn go_on(&mut self, is_wanted: impl Fn(&Repair) -> bool) -> Result<Option<Stop>> {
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
        let proposal = render::proposal(&plans, &changes, Page::for_stdout());
        print(&proposal)?;
        let signals = Signals::from_now()?;
        if let Some(stop) = self.refusal(changes.first().map(|_| &*proposal), &signals) {
            return Ok(Some(stop));
        }
        let (round, is_tested) = (self.rounds.count(), plans[0].repair.is_tested());
        let excuse = reason_not_to_check(&self.latest.facts);
        let after = self.rounds.make(plans, &changes).and_then(|()| {
            let plans = self.rounds.plans();
            match excuse {
                Some(_) => self.recheck.check_the_variables(&plans).map(|()| None),
                None => self.check_again(&plans, &signals).map(Some),
            }
        });
        let taken_back =
            |why: &str| Stop::Failed(format!("The changes were undone, because {why}"));
        let stop = match after {
            Ok(None) => return Ok(excuse.map(Stop::Unchecked)),
            Ok(Some(after)) if after.facts.cutoff == Some(Cutoff::Interrupted) => Stop::Interrupted,
            Ok(Some(after)) => match reason_it_proves_nothing(&after.facts) {
                None => return self.drop_the_failed(after).map(|()| None),
                Some(why) if is_tested => return Ok(Some(Stop::Unchecked(why))),
                Some(why) => taken_back(why),
            },
            Err(_) if signals.has_interrupted() => Stop::Interrupted,
            Err(error) => taken_back(&format!("of this error: {error:#}")),
        };
        self.rounds.take_back(round, |_| false).map(|()| Some(stop))
    }

    fn check_again(&self, plans: &[Plan], signals: &Signals) -> Result<Report> {
        print(&render::checking(self.recheck.first.manner(), Page::for_stdout()))?;
        let next = self.recheck.next_start(plans, signals)?.describe();
        Ok(judge(self.recheck.target.examine(next, self.consent == Consent::Given)?.0))
    }

    /// A check with no change needs no consent, unless it starts the command again.
    fn refusal(&self, proposal: Option<&str>, signals: &Signals) -> Option<Stop> {
        match proposal.is_none() && self.recheck.target.named.command.is_empty() {
            true => None,
            false => self.consent.refusal(proposal, self.recheck.first.manner(), signals),
        }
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
        let built_on_it = "it was tested only together with an earlier fix that did not help";
        self.drop_from(round, |repair| repair.doubt(&last).or(Some(built_on_it.into())))
    }

    fn drop_from(&mut self, round: usize, why: impl Fn(&Repair) -> Option<String>) -> Result<()> {
        for (repair, was_in_place) in self.rounds.repairs_from(round) {
            self.dropped.extend(why(&repair).map(|why| Dropped { repair, why, was_in_place }));
        }
        self.rounds.take_back(round, |repair| why(repair).is_none())
    }
}
