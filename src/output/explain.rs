//! A check or a fault in full.

use owo_colors::Style;
use rocdxg_doctor_checks::CheckId;
use rocdxg_doctor_checks::evidence::stack::Stack;
use rocdxg_doctor_checks::faults::likelihood::symptoms_of;
use rocdxg_doctor_checks::faults::{self, Detection, Fault};
use rocdxg_doctor_checks::logs::Signature;
use rocdxg_doctor_checks::report::{Confirmation, link};

use super::{Page, place_words};

pub fn list(mut page: Page) -> String {
    let row = |id: &str, text: &str| ([id.to_owned(), text.to_owned()], Style::new().bold());
    heading("Checks, in the order in which they run", &mut page);
    page.table(
        &CheckId::ALL.iter().map(|check| row(check.name(), title_of(*check))).collect::<Vec<_>>(),
    );
    for topic in faults::TOPICS {
        heading(&format!("Findings: {}", topic.title), &mut page);
        page.table(&Vec::from_iter(topic.faults.iter().map(|fault| row(fault.id, fault.title))));
    }
    page.blank();
    page.note("For all that is known about one of these: rocdxg-doctor explain ID");
    page.finish()
}

pub fn title_of(check: CheckId) -> &'static str {
    check.about().split(". ").next().unwrap_or_default().trim_end_matches('.')
}

fn heading(text: &str, page: &mut Page) {
    page.blank();
    page.styled("", text, Style::new().bold().underline());
}

pub fn faults_found_by(check: CheckId) -> Vec<&'static str> {
    let own = faults::all()
        .filter(|fault| matches!(fault.found_by, Detection::Check(own) if own == check));
    own.map(|fault| fault.id).collect()
}

pub fn check(check: CheckId, mut page: Page) -> String {
    page.styled("", &format!("{check} (a check)"), Style::new().bold());
    page.blank();
    page.paragraph("", check.about());
    page.blank();
    let needs: Vec<_> = check.prerequisites().iter().map(|check| check.name()).collect();
    for (label, ids) in
        [("It is skipped if one of these fails", needs), ("It can find", faults_found_by(check))]
    {
        if !ids.is_empty() {
            page.paragraph("", &format!("{label}: {}.", ids.join(", ")));
        }
    }
    page.finish()
}

/// The messages by which `triage` knows a fault.
pub fn messages(fault: &Fault) -> Vec<&'static str> {
    fault
        .signatures
        .iter()
        .flat_map(Signature::each)
        .map(|signature| signature.phrase)
        .map(str::trim)
        .collect()
}

pub fn confirmation(confirmed_by: Confirmation) -> &'static str {
    match confirmed_by {
        Confirmation::Maintainer => "confirmed by a maintainer",
        Confirmation::User => "confirmed by a user",
        Confirmation::Nobody => "a suggestion",
    }
}

pub fn fault(fault: &Fault, mut page: Page) -> String {
    page.styled("", &format!("{}: {}", fault.id, fault.title), Style::new().bold());
    page.blank();
    page.paragraph("", fault.explanation);
    page.blank();
    match fault.found_by {
        Detection::Check(check) => page.paragraph("", &format!("Found by the {check} check.")),
        Detection::LogsOnly(why) => page.paragraph("", &format!("This shows only in logs. {why}")),
    }
    if let Some(report) = fault.report {
        page.paragraph("", &format!("Reported at {}", link(report)));
    }
    for (index, phrase) in messages(fault).into_iter().enumerate() {
        if index == 0 {
            page.paragraph("", "In a log, the doctor looks for lines with:");
        }
        page.paragraph("  - ", phrase);
    }
    let symptoms = Vec::from_iter(symptoms_of(fault));
    if !symptoms.is_empty() {
        page.paragraph("", &format!("It is one cause of these symptoms: {}.", symptoms.join("; ")));
    }
    for fix in (fault.fixes)(&Stack::default()) {
        page.blank();
        page.paragraph(
            "",
            &format!(
                "Fix{}: {} ({}).",
                place_words(fix.place),
                fix.summary,
                confirmation(fix.confirmed_by)
            ),
        );
        fix.commands.iter().for_each(|command| page.command(4, command));
    }
    page.finish()
}
