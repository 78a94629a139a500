//! What `fix` prints for a container.

use std::path::Path;

use rocdxg_doctor_checks::autofix::container::tests_pass;
use rocdxg_doctor_checks::facts::FilePath;
use rocdxg_doctor_checks::report::{Report, Status, Verdict};

use super::list::undo_command;
use super::{aside, diff, stopped};
use crate::apply::{Change, Scope, Stop};
use crate::output::Page;
use crate::output::table::next_step::NextStep;
use crate::output::table::style::{colour, instruction};
use crate::output::table::tested::Block;

pub enum Outcome<'a> {
    /// There was nothing that `fix` could write.
    Unchanged,
    Stopped(&'a Stop),
    /// The files are right, and `command` makes the container anew from them.
    OutOfDate {
        command: &'a str,
    },
    Changed {
        file: &'a Path,
        /// Whether the user's own command reads that file.
        is_read_as_it_is: bool,
        /// Whether that command is known only from the container's labels.
        is_a_guess: bool,
        command: &'a str,
        scope: &'a Scope,
    },
}

impl Outcome<'_> {
    pub fn is_a_success(&self, reports: &[Report]) -> bool {
        match self {
            Self::Unchanged | Self::OutOfDate { .. } => reports.iter().all(Report::works),
            Self::Stopped(_) => false,
            Self::Changed { .. } => reports.iter().all(tests_pass),
        }
    }
}

pub fn proposal(changes: &[Change], mut page: Page) -> String {
    diff::write(changes, &mut page);
    page.blank();
    let file = changes.last().map_or("this file".into(), |change| change.path().to_string_lossy());
    page.paragraph(
        "",
        &format!(
            "Compose merges {file} with your own file, which is not edited. The doctor's tests check \
             the result, and a change that does not help is undone. Nothing is restarted now. Your \
             next \"compose up\" then recreates the container, which keeps only what is in a volume."
        ),
    );
    format!("\n{}", page.finish())
}

pub fn checking(page: Page) -> String {
    aside("Checking again, in a test container with what Compose now makes of the files...", page)
}

/// `reports` are of the containers as they are now.
pub fn ending(outcome: &Outcome, reports: &[Report], mut page: Page) -> String {
    let (status, line) = match (outcome, outcome.is_a_success(reports)) {
        (Outcome::Stopped(stop), _) => stopped(stop, false),
        (Outcome::OutOfDate { .. }, _) => (
            Status::Pass,
            "ALREADY CHANGED: The doctor's tests pass with the settings in your Compose files. The \
             container is older than those."
                .into(),
        ),
        (Outcome::Unchanged, true) => (Status::Pass, "There is nothing to fix.".into()),
        (Outcome::Unchanged, false) if reports.iter().any(|report| report.tested_fixes.is_some()) => (
            Status::Fail,
            "NOT FIXED: A container's options cannot be changed, and fix does not replace your container.".into(),
        ),
        (Outcome::Unchanged, false) => (Status::Fail, "NOT FIXED: The machine is unchanged.".into()),
        (_, true) => (
            Status::Pass,
            "CHANGED: The doctor's tests pass in a test container with the new settings. Your own \
             container still has the old ones."
                .into(),
        ),
        (_, false) => (Status::Warn, "PARTLY FIXED: The change was kept, but it is not enough yet.".into()),
    };
    page.styled("", &line, colour(status).bold());
    if let Outcome::OutOfDate { command } = outcome {
        next_up(command, "", &mut page);
    }
    if let Outcome::Changed { file, is_read_as_it_is, is_a_guess, command, scope } = outcome {
        let option = format!("-f {}", FilePath::from(file).quoted());
        let how = match (is_read_as_it_is, is_a_guess) {
            (true, false) => String::new(),
            (true, true) => format!(" If you start it with -f, add {option} after your own."),
            (false, _) => format!(" From now on, always add {option} after your own -f."),
        };
        next_up(command, &how, &mut page);
        undo_command(scope, false).into_iter().for_each(|command_line| {
            page.note(&format!("To undo the change, run: {command_line}"))
        });
    }
    for report in reports.iter().filter(|_| !matches!(outcome, Outcome::Stopped(_))) {
        what_is_left(report, &mut page);
    }
    format!("\n{}", page.finish())
}

fn next_up(command: &str, how: &str, page: &mut Page) {
    page.blank();
    let effect = "The next \"compose up\" recreates the container, and drops whatever it has stored outside a volume.";
    page.styled("", &format!("{effect}{how} To start it, run:"), instruction());
    page.command(4, command);
}

fn what_is_left(report: &Report, page: &mut Page) {
    if report.verdict == Verdict::Inconclusive {
        page.blank();
        page.paragraph("", &format!("This remains open: {}.", report.summary));
        report.notes.first().into_iter().for_each(|advice| page.note(advice));
    }
    if let Some(step) = NextStep::of(report) {
        page.blank();
        step.write(page);
    }
    if let Some(block) = Block::of(report) {
        page.blank();
        block.write(page);
    }
}
