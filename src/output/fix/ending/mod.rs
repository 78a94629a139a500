//! The last screen of `fix`: how it went, and how to get the good of it.

mod outcome;
mod steps;

use std::ffi::OsString;

use rocdxg_doctor_checks::autofix::Repair;
use rocdxg_doctor_checks::facts::{Host, Program, Source};
use rocdxg_doctor_checks::report::{AppStatus, Finding, Report};
use rocdxg_doctor_checks::text::shell::quote;

use super::list::undo_command;
use super::{diff, notes_of};
use crate::apply::{Dropped, Obstacle, Place, RepairPlan, Restart, Scope, Stop, Way};
use crate::output::Page;
use crate::output::table::apps;
use crate::output::table::style::instruction;

pub struct Ending<'a> {
    /// The machine as it is now.
    pub report: &'a Report,
    pub is_fault_gone: bool,
    /// A process that the checks left stuck.
    pub stuck_process: Option<&'a Finding>,
    pub kept: &'a [RepairPlan],
    /// Whether all that was kept had been there before.
    pub was_in_place: bool,
    pub dropped: &'a [Dropped],
    /// What was shown or would have come next, and was not agreed to.
    pub pending: &'a [RepairPlan],
    pub blocked: &'a [(Repair, Obstacle)],
    pub stop: Option<&'a Stop>,
    /// A variable whose value in this shell was passed over for that in a new terminal.
    pub odd_variable: Option<&'a str>,
    /// The way of starting it that `report` is about, if that fails where another works.
    pub failing_way: Option<Way>,
    pub missed_the_terminal: bool,
    /// The variables that a shortcut would not give to the command.
    pub only_from_this_shell: Vec<&'a str>,
    pub restart: &'a Restart,
    pub scope: &'a Scope,
    /// The command that starts the program.
    pub words: Vec<OsString>,
    pub for_this_shell: Vec<String>,
    /// Whether the journal has a change for the same program.
    pub can_be_undone: bool,
    pub with_sudo: &'a str,
}

impl Ending<'_> {
    pub fn render(&self, mut page: Page) -> String {
        for (_, obstacle) in self.blocked {
            if let Obstacle::NeedsRoot(changes) = obstacle {
                diff::write(changes, &mut page);
            }
        }
        page.blank();
        // The first diagnosis has said what it covers, if it was the last.
        let has_changed = !self.kept.is_empty() || self.odd_variable.is_some();
        if has_changed && self.report.works() {
            notes_of(self.report).for_each(|note| page.note(note));
            page.blank();
        }
        for Dropped { repair, why, was_in_place } in self.dropped {
            let fate =
                if *was_in_place { "is already in place but has no effect" } else { "was undone" };
            page.paragraph(
                "",
                &format!("The fix \"{}\" {fate}, because {why}.", summaries(repair)),
            );
        }
        self.outcome(&mut page);
        if self.can_be_undone && self.stop.is_none_or(|stop| !matches!(stop, Stop::DryRun)) {
            let unit = self.report.facts.program.as_ref().and_then(Program::unit);
            let needs_root = unit.is_some_and(|unit| !unit.is_of_user);
            page.note(&match undo_command(self.scope, needs_root) {
                Some(command) => format!("To undo the changes for this program, run: {command}"),
                None => {
                    "To undo everything that fix has changed, run: rocdxg-doctor fix --undo".into()
                }
            });
        }
        if self.is_fault_gone && self.report.apps.iter().any(|app| app.status != AppStatus::Works) {
            apps::write(apps::HEADING, &self.report.apps, self.report, &mut page);
            page.paragraph("", "To fix one of these, use its command with fix in place of run.");
            page.blank();
        }
        // What the user must do now comes last.
        self.how_to_use_it(&mut page);
        self.steps(&mut page);
        format!("\n{}\n", page.finish().trim_end())
    }

    /// Whether the doctor was started from Windows, and a change reaches only the user's shells.
    fn misses_windows(&self) -> bool {
        self.report.facts.from_windows.is_some()
            && self.kept.iter().any(RepairPlan::is_in_startup_files)
    }

    fn command_line(&self) -> String {
        Vec::from_iter(self.words.iter().map(|word| quote(&word.to_string_lossy()))).join(" ")
    }

    fn how_to_confirm(&self, source: Option<&Source>) -> String {
        match source {
            Some(source @ Source::Unit(unit)) => {
                let command = match unit.is_of_user {
                    true => format!("rocdxg-doctor run {}", source.option()),
                    false => source.as_root(),
                };
                format!("To confirm the fix once the service has restarted, run: {command}")
            }
            Some(Source::Process(_)) => format!(
                "The running process keeps its old variables. To confirm the fix, stop it and \
                 run: rocdxg-doctor run -- {}",
                self.command_line()
            ),
            Some(Source::Command | Source::Container(_)) => {
                format!(
                    "To confirm it the next time that you start the program, run: rocdxg-doctor \
                     run -- {}",
                    self.command_line()
                )
            }
            None if *self.scope == Scope::Shell => {
                "To confirm it, open a new terminal and run: rocdxg-doctor run".into()
            }
            None => "To confirm it, have the doctor start your program. For that, run: \
                 rocdxg-doctor run -- COMMAND"
                .into(),
        }
    }

    /// What is running has its old variables.
    fn how_to_use_it(&self, page: &mut Page) {
        if let Some(name) = self.odd_variable {
            page.styled(
                "",
                &format!("Use a new terminal, since {name} is wrong in this one."),
                instruction(),
            );
        }
        if self.kept.is_empty() {
            return;
        }
        if self.missed_the_terminal {
            page.paragraph(
                "",
                "A new terminal could not be checked, because its startup files hand over to \
                 another program or do not finish.",
            );
        }
        for place in self.kept.iter().flat_map(RepairPlan::places) {
            if let Place::Conda { prefix, .. } = place {
                page.paragraph(
                    "",
                    &format!("conda applies this whenever it activates {}.", prefix.display()),
                );
                break;
            }
        }
        let source = self.report.facts.program.as_ref().map(|program| &program.source);
        if let Some(Source::Unit(unit)) = source {
            page.styled("", "The service gets the changes when you restart it:", instruction());
            page.command(4, &unit.restart_command());
        }
        if self.is_fault_gone && !self.is_proved() {
            page.note(&self.how_to_confirm(source));
        }
        if self.report.facts.host() == Some(Host::Wsl2Container)
            && self.kept.iter().any(RepairPlan::is_in_startup_files)
        {
            page.note(
                "The changes last only as long as this container. They apply to programs started \
                 from a login or interactive shell, but not to an entrypoint or a program that \
                 docker exec starts directly. To get the flags for docker run, run this in a new \
                 container: rocdxg-doctor run --verbose",
            );
        }
        if self.misses_windows() {
            page.note(
                "A shortcut or a .bat file reads no startup file, so it does not get this change. \
                 To fix a program that is started in that way, run: rocdxg-doctor fix -- COMMAND",
            );
        } else if self.odd_variable.is_none() && !self.for_this_shell.is_empty() {
            page.styled(
                "",
                "This shell does not have the new variables yet. To set them, run:",
                instruction(),
            );
            self.for_this_shell.iter().for_each(|command| page.command(4, command));
        }
    }
}

fn summaries(repair: &Repair) -> String {
    Vec::from_iter(repair.aims.iter().map(|aim| aim.fix.summary.as_str())).join(". ")
}
