//! The loop of `fix`: diagnose, show, ask, change, check again, and take back what did not help.

mod asking;
pub mod container;
mod naming;
mod recheck;
mod rounds;
mod session;
mod set;

use std::cell::Cell;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use rocdxg_doctor_checks::autofix::{reason_not_to_restart, stuck_process};
use rocdxg_doctor_checks::facts::{Host, Program};
use rocdxg_doctor_checks::judge;

use crate::apply::{Journal, OwnPlaces, Places, Reach, Restart, Scope, Shells, Stop};
use crate::exit::Exit;
use crate::login::User;
use crate::output::fix::{self as render, Ending};
use crate::output::{Page, print};
use crate::subject::{Examination, Named, Subject};
pub use asking::Consent;
pub use naming::scopes;
use recheck::Recheck;
use rounds::Rounds;
use session::Session;
pub use set::set;

pub struct Options {
    pub consent: Consent,
    pub reach: Reach,
    /// Whether a command that exited with 0 may be started again.
    pub may_retry: bool,
    pub with_sudo: String,
}

/// Sets a session up from the first diagnosis, and puts its ending together.
pub fn run(
    examination: &Examination,
    user: &User,
    journal: Journal,
    options: Options,
) -> Result<Exit> {
    let Options { consent, reach, may_retry, with_sudo } = options;
    let subject = examination.named.find(user.launch.clone())?;
    let description = subject.describe();
    let mut notes = description.notes.clone();
    let first = judge(examination.examine(description, consent == Consent::Given)?.0);
    let home = user.home.display();
    let is_a_service = first.facts.program.as_ref().is_some_and(|program| program.unit().is_some());
    let account = user.launch.account.as_ref().filter(|_| !is_a_service);
    notes.extend(
        account.map(|_| format!("Under sudo, the fixes are made for the user who owns {home}.")),
    );
    print(&render::diagnosis(&first, &notes, Page::for_stdout()))?;

    let (facts, program) = (&first.facts, first.facts.program.as_ref());
    let shells = Shells::of(user, facts.host() == Some(Host::Wsl2Container));
    let own = OwnPlaces::of(facts, subject.start(), &user.launch);
    let scope = match program.and_then(Program::unit) {
        Some(unit) => Scope::Service(unit.name.clone()),
        None if reach == Reach::Shell => Scope::Shell,
        None => own.scope(),
    };
    let pid = program.filter(|program| program.unit().is_none()).and_then(Program::pid);
    let owner = pid.and_then(|pid| Some(std::fs::metadata(format!("/proc/{pid}")).ok()?.uid()));
    let is_anothers = owner.is_some_and(|owner| owner != user.id);
    let places = Places { user, shells: &shells, own, reach, is_anothers };
    let restart = match (reason_not_to_restart(facts, may_retry), subject.prepare_to_restart()) {
        _ if examination.named.command.is_empty() => Restart::NoCommand,
        (None, Ok(())) => Restart::Planned,
        (Some(why), _) => Restart::Withheld(why.into()),
        (_, Err(why)) => Restart::Withheld(format!("{why:#}")),
    };
    let mut session = Session {
        examination,
        recheck: Recheck {
            places: &places,
            first: &*subject,
            missed_the_terminal: Cell::new(false),
        },
        consent,
        rounds: Rounds::new(journal, user, scope.clone()),
        restart,
        first: &first,
        reports: vec![first.clone()],
        dropped: Vec::new(),
        latest: first.clone(),
        odd_variable: None,
        other_way: None,
    };
    let stop = session.run().unwrap_or_else(|error| Some(Stop::Failed(format!("{error:#}"))));

    let kept = session.rounds.plans();
    let (mut pending, blocked) = session.candidates();
    // What was not made for any other reason is left for the user to do by hand.
    pending.retain(|_| matches!(stop, Some(Stop::DryRun | Stop::NoTerminal | Stop::Declined)));
    let is_fault_gone = stop.is_none() && blocked.is_empty() && session.is_fault_gone();
    let ending = Ending {
        report: session.now(),
        is_fault_gone,
        stuck_process: stuck_process(&session.latest),
        was_in_place: (0..session.rounds.count()).all(|round| session.rounds.was_idle(round)),
        odd_variable: session.odd_variable.as_deref(),
        failing_way: session.other_way,
        missed_the_terminal: session.recheck.missed_the_terminal.get(),
        only_from_this_shell: match kept.is_empty() && session.now().works() {
            true => session.recheck.only_from_this_shell(facts),
            false => Vec::new(),
        },
        restart: &session.restart,
        for_this_shell: session.recheck.commands_for_this_shell(&kept),
        can_be_undone: session.rounds.can_be_undone(),
        scope: &scope,
        words: words_of(&examination.named, &*subject),
        kept: &kept,
        dropped: &session.dropped,
        pending: &pending,
        blocked: &blocked,
        stop: stop.as_ref(),
        with_sudo: &with_sudo,
    };
    print(&ending.render(Page::for_stdout()))?;
    Ok(match stop {
        Some(Stop::Interrupted) => Exit::Interrupted,
        _ if is_fault_gone => Exit::Success,
        _ => Exit::Failure,
    })
}

/// The command that starts the program, as far as that is known.
fn words_of(named: &Named, subject: &dyn Subject) -> Vec<OsString> {
    match subject.start() {
        _ if !named.command.is_empty() => named.command.clone(),
        Some(start) => start.lineage()[0].words.clone(),
        None => {
            let programs = subject.describe().programs;
            Vec::from_iter(programs.python.or(programs.app).map(OsString::from))
        }
    }
}
