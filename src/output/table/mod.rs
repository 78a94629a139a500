//! The report for a person at a terminal. The answer comes last, so that it stays on the screen.

pub(super) mod apps;
mod checks;
mod details;
mod ending;
pub(super) mod next_step;
pub(super) mod style;
pub(super) mod tested;

use owo_colors::Style;
use rocdxg_doctor_checks::report::Report;

use super::{Page, log_details, terms};
use next_step::{NextStep, causes};

pub fn render(report: &Report, verbose: bool, mut page: Page) -> String {
    page.table(&checks::rows(report, verbose));
    let machine = report.facts.log.iter().flat_map(log_details);
    let machine: Vec<_> =
        machine.map(|(name, value)| ([name.into(), value], Style::new())).collect();
    page.table(&machine);

    let step = NextStep::of(report);
    details::write(report, step.as_ref(), verbose, &mut page);
    explain_terms(report, &mut page);
    if verbose {
        tested::other_forms(report, &mut page);
    } else if !report.findings.is_empty() {
        page.blank();
        let hint = "For more, add --verbose, or give an id in brackets to rocdxg-doctor explain.";
        page.styled("", hint, style::aside());
        if report.tested_fixes.is_some() && report.facts.container.is_none() {
            page.styled("", "--verbose also has the fixes for systemd and Docker.", style::aside());
        }
    }
    ending::write(report, step.as_ref(), verbose, &mut page);
    page.finish().trim_end().to_owned() + "\n"
}

/// Those of the causes and their first fixes, which are what the reader has to understand.
fn explain_terms(report: &Report, page: &mut Page) {
    let prose = causes(report).flat_map(|cause| {
        [&*cause.summary].into_iter().chain(cause.fixes.first().map(|fix| &*fix.summary))
    });
    page.blank();
    for meaning in terms::used_in(&Vec::from_iter(prose).join(" ")) {
        page.styled("", &format!("{meaning}."), style::aside());
    }
}
