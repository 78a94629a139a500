//! What changed between two reports, for a terminal.

use chrono::{DateTime, Local, Utc};
use owo_colors::Style;
use rocdxg_doctor_checks::diff::{Area, Change, Diff, Difference};
use rocdxg_doctor_checks::report::Status;

use super::finding::qualifiers;
use super::table::style::{aside, colour, verdict_colour};
use super::{Page, status_word};

const MOST_NAMED: usize = 3;
const LONGEST_VALUES: usize = 80;

pub fn render(diff: &Diff, mut page: Page) -> String {
    for (lead, side) in [("Old: ", &diff.old), ("New: ", &diff.new)] {
        let text = format!("{}: {}.", side.verdict.to_string().to_uppercase(), side.summary);
        page.styled(lead, &text, verdict_colour(side.verdict).bold());
    }
    page.blank();
    diff.notes.iter().for_each(|note| page.paragraph("", note));
    findings("New findings:", &diff.came, "old", &mut page);
    findings("Findings that are gone:", &diff.went, "new", &mut page);

    page.blank();
    let heading = match diff.changes.len() {
        0 => "Nothing changed in what both reports record.",
        1 => "What changed:",
        _ => "What changed, with the likeliest cause first (the order is an inference):",
    };
    page.styled("", heading, Style::new().bold());
    diff.changes.iter().for_each(|changed| change(changed, &mut page));
    if !diff.not_compared.is_empty() {
        page.blank();
        let names = diff.not_compared.join(", ");
        page.styled(
            "",
            &format!("These are in only one report, and were not compared: {names}."),
            aside(),
        );
    }
    page.finish()
}

fn findings(heading: &str, findings: &[Difference], other: &str, page: &mut Page) {
    if findings.is_empty() {
        return;
    }
    let row = |difference: &Difference| {
        let status = Status::from(difference.severity);
        let basis = qualifiers(difference.inferred, difference.allowed);
        let mut text = format!("{}{basis} [{}]", difference.summary, difference.id);
        if !difference.checked_in_both {
            text += &format!(" (not checked in the {other} run)");
        }
        ([status_word(status).into(), text], colour(status))
    };
    page.blank();
    page.styled("", heading, Style::new().bold());
    page.table(&Vec::from_iter(findings.iter().map(row)));
}

/// For beside the verdict of a run that fails. `time` is that of the last one that passed.
pub fn since_it_worked(diff: &Diff, time: DateTime<Utc>) -> String {
    let lead = format!("The same GPU tests last passed on {}", local(time));
    let briefly = |change: &Change| match words(change) {
        (name, [old, new]) if old.len() + new.len() <= LONGEST_VALUES => {
            format!("{name} ({old} -> {new})")
        }
        (name, _) => name,
    };
    let named = Vec::from_iter(diff.changes.iter().take(MOST_NAMED).map(briefly)).join("; ");
    let more = diff.changes.len().saturating_sub(MOST_NAMED);
    let changes = match diff.changes.len() {
        0 => return format!("{lead}. Nothing that the doctor could compare has changed since."),
        1 => format!("One thing has changed since: {named}"),
        _ if more == 0 => {
            format!("Changed since, with the likeliest cause first (inferred): {named}")
        }
        _ => format!(
            "Changed since, with the likeliest cause first (inferred): {named}; and {more} more"
        ),
    };
    format!("{lead}. {changes}. For the details, run: rocdxg-doctor diff")
}

pub fn local(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%Y-%m-%d at %H:%M").to_string()
}

/// Its name, and its old and its new value.
fn words(change: &Change) -> (String, [&str; 2]) {
    let name = match (&change.of, change.area) {
        (Some(owner), _) => format!("{} of {owner}", change.name),
        (None, Area::Package) => format!("Package {}", change.name),
        (None, _) => change.name.clone(),
    };
    let values = [&change.old, &change.new].map(|value| match (value.as_deref(), change.area) {
        (Some(""), _) => "empty",
        (Some(value), _) => value,
        (None, Area::Variable | Area::WslConfig) => "not set",
        (None, Area::Limit) => "as usual",
        (None, Area::Package) => "not installed",
        (None, _) => "not found",
    });
    (name, values)
}

fn change(change: &Change, page: &mut Page) {
    let (name, [old, new]) = words(change);
    let mut line = page.empty();
    line.paragraph("  ", &format!("{name}: {old} -> {new}"));
    if line.height() == 1 {
        page.append(&line);
    } else {
        page.paragraph("  ", &format!("{name}:"));
        page.paragraph("    old: ", old);
        page.paragraph("    new: ", new);
    }
    if !change.bears_on.is_empty() {
        page.styled("    ", &format!("may explain [{}]", change.bears_on.join("], [")), aside());
    }
}
