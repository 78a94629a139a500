//! What `fix` prints, for a person at a terminal. It is not redacted: a diff must be exact.

pub mod container;
mod diff;
mod ending;
mod list;
pub mod set;
mod undo;
mod way;

use std::path::Path;

pub use ending::Ending;
pub use list::list;
use rocdxg_doctor_checks::autofix::Aim;
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::report::{Action, Finding, Note, Report, Status, Verdict};
pub use undo::undo;
pub use way::difference;

use super::finding::claim;
use super::table::next_step::causes;
use super::table::style::{colour, instruction, verdict_line};
use super::{Page, status_word};
use crate::apply::{Change, Place, RepairPlan, Restart, Stop, Way};

pub fn diagnosis(report: &Report, notes: &[String], mut page: Page) -> String {
    let summary = match causes(report).count() {
        0 => report.summary.clone(),
        1 => "The checks found one fault".into(),
        count => format!("The checks found {count} faults"),
    };
    verdict_line(report.verdict, &format!("{summary}."), &mut page);
    findings(causes(report), &mut page);
    // Without a fault, what matters is what the verdict covers.
    let coverage = notes_of(report).filter(|_| report.verdict != Verdict::Broken);
    notes.iter().chain(coverage.map(|note| &note.text)).for_each(|note| page.note(note));
    page.finish()
}

/// `fix` tries the other ways of starting a program itself, so the advice on those is left out.
fn notes_of(report: &Report) -> impl Iterator<Item = &Note> {
    report.notes.iter().filter(|note| !note.is_guidance || report.facts.program.is_none())
}

fn findings<'a>(findings: impl Iterator<Item = &'a Finding>, page: &mut Page) {
    let rows = findings.map(|finding| {
        let status = Status::from(finding.severity);
        (
            [status_word(status).into(), format!("{} [{}]", claim(finding), finding.id)],
            colour(status),
        )
    });
    page.table(&Vec::from_iter(rows));
}

/// Why there is another round, after the check that gave `now`.
pub fn sequel(first: &Facts, now: &Report, plans: &[RepairPlan], mut page: Page) -> String {
    page.paragraph("", "That check found this fault, which has a fix that has not been tried yet:");
    findings(
        causes(now).filter(|finding| plans.iter().any(|plan| plan.repair.is_for(finding))),
        &mut page,
    );
    for change in plans.iter().flat_map(|plan| plan.repair.variable_changes()) {
        if change.holds_in(&first.environment) {
            let name = change.variable();
            page.paragraph("", &format!("{name} is correct in this shell, but not everywhere."));
        }
    }
    format!("\n{}", page.finish())
}

/// The diff comes first, so that the list of fixes is on the screen with the question.
pub fn proposal(
    plans: &[RepairPlan],
    changes: &[Change],
    restart: &Restart,
    mut page: Page,
) -> String {
    diff::write(changes, &mut page);
    page.blank();
    let lead = match changes.is_empty() {
        true => "This is already in place, but applies only to programs started from now on:",
        false => "The changes above do this:",
    };
    page.styled("", lead, instruction());
    for (plan, aim) in
        plans.iter().flat_map(|plan| plan.repair.aims.iter().map(move |aim| (plan, aim)))
    {
        let Aim { fix, .. } = aim;
        page.paragraph(
            "  - ",
            &format!("{}{} ({}).", fix.summary, whereabouts(plan), fix.standing()),
        );
    }
    let start = match restart {
        Restart::Planned => " If they pass, your command is started once more.".into(),
        Restart::Withheld(why) => format!(" Your command is not started again, because {why}."),
        _ => String::new(),
    };
    page.paragraph(
        "",
        &format!(
            "The doctor's tests check the result, and a change that does not help is undone.{start}"
        ),
    );
    format!("\n{}", page.finish())
}

/// Where a variable goes, as the end of a sentence.
fn whereabouts(plan: &RepairPlan) -> String {
    let name_of = |file: &Path| file.file_name().unwrap_or_default().display().to_string();
    let in_files = plan.repair.actions.iter().filter_map(|action| match action {
        Action::EditLine { path, line, .. } => Some(format!("line {line} of {}", path.file_name())),
        Action::WriteFile { .. } => Some("a systemd drop-in file for the service".into()),
        _ => None,
    });
    let ours = plan.places().map(|place| match place {
        Place::Shells(_) => "every new shell".into(),
        Place::Launcher { file, .. } | Place::EnvironmentFile(file) => name_of(file),
        Place::Activation { file, .. } => format!("the activation script {}", name_of(file)),
        Place::Python(python, _) => {
            format!("the Python environment {}", python.environment.folder.display())
        }
        Place::Conda { prefix, .. } => format!("conda's settings for {}", prefix.display()),
    });
    let mut places = Vec::from_iter(in_files.chain(ours));
    places.dedup();
    match places.is_empty() || plan.repair.variable_changes().is_empty() {
        true => String::new(),
        false => format!(", in {}", places.join(" and ")),
    }
}

/// With no way, it is not a shell that starts the program.
pub fn checking(way: Option<Way>, page: Page) -> String {
    let whose = way.map_or("the program's next start", Way::name);
    aside(&format!("Checking again, with the variables of {whose}..."), page)
}

pub fn restarting(page: Page) -> String {
    aside(
        "Starting your command again. If it is a server, let it load its model, and then press \
         Ctrl-C.",
        page,
    )
}

/// `has_kept` if earlier changes stay in place.
fn stopped(stop: &Stop, has_kept: bool) -> (Status, String) {
    let nothing = if has_kept { "Nothing more was changed" } else { "Nothing was changed" };
    let line = match stop {
        Stop::DryRun => {
            return (Status::Info, "This was a dry run, so nothing was changed.".into());
        }
        Stop::Failed(why) => return (Status::Fail, format!("NOT FIXED: {why}.")),
        Stop::NoTerminal => format!(
            "{nothing}, because there is no terminal in which to ask you. To agree, add --yes."
        ),
        Stop::Declined if has_kept => {
            "PARTLY FIXED: The earlier changes were kept. The last one was not made, as you \
             chose."
                .into()
        }
        Stop::Declined => format!("{nothing}, as you chose."),
        Stop::Interrupted => format!("It was interrupted. {nothing}."),
        Stop::Unchecked(why) => format!(
            "NOT CHECKED: The tested fixes were kept, but their result could not be \
             checked, because {why}."
        ),
    };
    (Status::Warn, line)
}

pub fn aside(text: &str, mut page: Page) -> String {
    page.paragraph("", text);
    format!("\n{}", page.finish())
}
