//! What `fix --undo` did, or would do.

use std::collections::BTreeSet;

use rocdxg_doctor_checks::facts::FilePath;

use super::diff;
use crate::apply::{Change, Journal, Outcome};
use crate::output::Page;
use crate::output::table::style::instruction;

pub fn undo(
    results: &[(Change, Outcome)],
    is_a_dry_run: bool,
    journal: &Journal,
    with_sudo: &str,
    mut page: Page,
) -> String {
    let has_other_changes = journal.position() > 0;
    let with = |is_it: fn(&Outcome) -> bool| {
        let changes =
            results.iter().filter(|(_, outcome)| is_it(outcome)).map(|(change, _)| change.clone());
        Vec::from_iter(changes)
    };
    let (mut taken_back, left) =
        (with(|outcome| *outcome == Outcome::TakenBack), with(Outcome::is_unfinished));
    // A file can lose a later fix and keep an earlier one.
    taken_back
        .retain(|change| is_a_dry_run || left.iter().all(|other| other.path() != change.path()));
    if results.is_empty() {
        page.note(match has_other_changes {
            true => {
                "Nothing was changed for that program. To see what was changed, run: \
                 rocdxg-doctor fix --list"
            }
            false => "There is nothing to undo.",
        });
    } else if is_a_dry_run {
        diff::write_reversed(&taken_back, &mut page);
        page.blank();
        page.paragraph("", "This was a dry run, so nothing was changed.");
    } else {
        list(
            "These are as they were before the fix, or removed if fix created them:",
            &taken_back,
            &mut page,
        );
        if !taken_back.is_empty() {
            let rest = "A shell, a service or a container that is running keeps its settings until it starts again.";
            page.paragraph("", rest);
        }
        let is_in = |folder: &str| {
            taken_back.iter().any(|change| change.path().to_string_lossy().contains(folder))
        };
        for (folder, systemctl) in
            [("/systemd/system/", "sudo systemctl"), ("/systemd/user/", "systemctl --user")]
        {
            if is_in(folder) {
                page.paragraph("", "Before you restart the service, run:");
                page.command(4, &format!("{systemctl} daemon-reload"));
            }
        }
    }

    let overwritten = with(|outcome| *outcome == Outcome::Overwritten);
    list(
        "These were left alone, because they have since changed and no longer contain the fix:",
        &overwritten,
        &mut page,
    );
    for change in with(|outcome| *outcome == Outcome::Outdated) {
        let Change::Move { to, .. } = change else { continue };
        page.blank();
        page.paragraph(
            "",
            &format!(
                "{} was not put back, because its package has been changed or removed since the \
                 fix, and the old library could break it. You can delete that file.",
                to.display()
            ),
        );
    }
    let built_on =
        "These were left alone, because a later fix for another program changed the same line:";
    if list(built_on, &with(|outcome| *outcome == Outcome::BuiltOn), &mut page) {
        page.note("Undo that fix first. To find it, run: rocdxg-doctor fix --list");
    }
    let mut edited = with(|outcome| *outcome == Outcome::Edited);
    for moved in edited.extract_if(.., |change| matches!(change, Change::Move { .. })) {
        let Change::Move { path, to } = moved else { continue };
        page.blank();
        let path = path.display();
        page.paragraph(
            "",
            &format!(
                "{path} was left alone, because it was installed again after the \
 fix. If you do not need the old copy, run this and undo again:"
            ),
        );
        page.command(4, &format!("rm {}", FilePath::from(to).quoted()));
    }
    if list("These were left alone, because they were edited after the fix:", &edited, &mut page) {
        page.paragraph("", "This is what the fix changed in them, for you to take out by hand:");
        diff::write(&edited, &mut page);
        page.paragraph("", &format!("The originals stay in {}.", journal.file().display()));
    }
    for (change, outcome) in results {
        if let Outcome::Failed(reason) = outcome {
            page.blank();
            let path = change.path().display();
            page.paragraph(
                "",
                &format!(
                    "{path} could not be put back: {reason}. Correct that, and run the undo again."
                ),
            );
        }
    }
    if list(
        "Only root can put these back:",
        &with(|outcome| *outcome == Outcome::NeedsRoot),
        &mut page,
    ) {
        page.styled("", "To do that, run:", instruction());
        page.command(4, with_sudo);
    }
    page.finish()
}

/// Says whether there was anything to list.
fn list(lead: &str, changes: &[Change], page: &mut Page) -> bool {
    let is_told_by_another = |change: &&Change| {
        let mut others = changes.iter().filter(|other| other.path() != change.path());
        matches!(change, Change::MakeFolder { .. })
            && others.any(|other| other.touches(change.path()))
    };
    let paths: BTreeSet<_> =
        changes.iter().filter(|change| !is_told_by_another(change)).map(Change::path).collect();
    if !paths.is_empty() {
        page.blank();
        page.paragraph("", lead);
        paths.iter().for_each(|path| page.paragraph("  ", &path.display().to_string()));
    }
    !paths.is_empty()
}
