use anyhow::Result;
use rocdxg_doctor_checks::text::shell::quote;

use super::windows_script;
use crate::apply::{Journal, Reach, Which};
use crate::cli::FixArgs;
use crate::exit::Exit;
use crate::login::{self, User};
use crate::output::delivery::survive_size_limit;
use crate::output::{Page, fix as render, print};
use crate::python::PREFIX_VARIABLES;
use crate::repair::{self, Consent};
use crate::subject::{Examination, container};

pub fn main(args: FixArgs) -> Result<Exit> {
    survive_size_limit()?;
    let examination = Examination::of(args.target)?;
    let subcommand = if args.undo { "fix --undo" } else { "fix" };
    if let Some(exit) = windows_script::explain(&examination.named, subcommand)? {
        return Ok(exit);
    }
    let user = User::with(login::shell()?)?;
    let journal = match args.dry_run || args.list {
        true => Some(Journal::read(&user.state_folder())?),
        false => Journal::open(&user.state_folder(), &user.home)?,
    };
    let Some(mut journal) = journal else {
        crate::complain("another rocdxg-doctor fix is running; try again when it has ended");
        return Ok(Exit::Failure);
    };
    if args.list {
        print(&render::list(journal.entries(), Page::for_stdout()))?;
        return Ok(Exit::Success);
    }
    if args.undo {
        let scopes = repair::scopes(&examination.named, &user)?;
        let everything = examination.named.is_empty().then_some(Which::From(0));
        return undo(scopes.iter().map(Which::For).chain(everything), &mut journal, args.dry_run);
    }
    let consent = match (args.dry_run, args.yes) {
        (true, _) => Consent::DryRun,
        (_, true) => Consent::Given,
        _ => Consent::Ask,
    };
    if !args.set.is_empty() {
        return repair::set(&args.set, &examination.named, &user, journal, consent);
    }
    if let Some(containers) = container::find(&examination.named)? {
        return repair::container::run(&examination, containers, journal, consent);
    }
    let reach = match (examination.named.is_empty(), args.everywhere) {
        (true, _) => Reach::Shell,
        (_, true) => Reach::Everywhere,
        _ => Reach::Program,
    };
    let options = repair::Options { consent, reach, may_retry: args.retry, with_sudo: with_sudo() };
    repair::run(&examination, &user, journal, options)
}

fn undo<'a>(
    chosen: impl Iterator<Item = Which<'a>>,
    journal: &mut Journal,
    is_a_dry_run: bool,
) -> Result<Exit> {
    let undo = |which| if is_a_dry_run { journal.foresee_undo(which) } else { journal.undo(which) };
    let results = Vec::from_iter(chosen.flat_map(undo));
    print(&render::undo(&results, is_a_dry_run, journal, &with_sudo(), Page::for_stdout()))?;
    let is_unfinished = results.iter().any(|(_, outcome)| outcome.is_unfinished());
    Ok(if is_unfinished { Exit::Failure } else { Exit::Success })
}

/// This very command under sudo, which would otherwise lose our PATH and the active environment.
fn with_sudo() -> String {
    let word = |text: &std::ffi::OsStr| quote(&text.to_string_lossy());
    let active = PREFIX_VARIABLES.iter().filter_map(|name| {
        let prefix = std::env::var_os(name).filter(|prefix| !prefix.is_empty())?;
        Some(format!("{name}={}", word(&prefix)))
    });
    let own = std::env::current_exe().unwrap_or("rocdxg-doctor".into());
    let mut arguments = Vec::from_iter(std::env::args_os().skip(1));
    let dry_run =
        arguments.iter().take_while(|word| *word != "--").position(|word| word == "--dry-run");
    dry_run.map(|at| arguments.remove(at));
    let words = [own.into_os_string()].into_iter().chain(arguments).map(|argument| word(&argument));
    Vec::from_iter(["sudo".into()].into_iter().chain(active).chain(words)).join(" ")
}
