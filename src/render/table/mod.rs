//! The report for a person at a terminal. The answer comes last, so that it stays on the screen.

mod checks;
mod details;
mod ending;
pub(super) mod next_step;
pub(super) mod style;
mod tested;

use owo_colors::Style;
use rocdxg_doctor_checks::report::Report;

use super::{Page, log_details};
use next_step::NextStep;

pub fn render(report: &Report, verbose: bool, mut page: Page) -> String {
    page.table(&checks::rows(report, verbose));
    let machine = report.facts.log.iter().flat_map(log_details);
    let machine: Vec<_> =
        machine.map(|(name, value)| ([name.into(), value], Style::new())).collect();
    page.table(&machine);

    let step = NextStep::of(report);
    details::write(report, step.as_ref(), verbose, &mut page);
    if verbose {
        tested::other_forms(report, &mut page);
    } else if !report.findings.is_empty() {
        page.blank();
        let hint = "More: --verbose, or rocdxg-doctor explain ID for any [id] here.";
        page.styled("", hint, style::aside());
        if report.tested_fixes.is_some() {
            page.styled("", "--verbose also has the fixes for systemd and Docker.", style::aside());
        }
    }
    ending::write(report, step.as_ref(), verbose, &mut page);
    page.finish().trim_end().to_owned() + "\n"
}
