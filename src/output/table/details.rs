//! The evidence for each finding, and the fixes that the ending does not give.

use rocdxg_doctor_checks::report::{Finding, Fix, Report, Severity, Status};

use super::next_step::{NextAction, NextStep, is_gravest};
use super::style::{colour, commands_of, say_if_redacted};
use crate::output::finding::claim;
use crate::output::{Page, place_words, status_word};

const BRIEF_EVIDENCE: usize = 4;

/// For the gravest findings and that of the next step. A log has no checks, so there for them all.
pub fn write(report: &Report, step: Option<&NextStep>, verbose: bool, page: &mut Page) {
    let in_full = |finding: &&Finding| {
        let is_next = step.is_some_and(|step| step.finding == *finding);
        is_gravest(report, finding) || is_next || verbose || report.checks.is_empty()
    };
    let mut details = Details {
        verbose,
        next: step.map(|step| step.action),
        has_block: report.tested_fixes.is_some(),
        shown: Vec::new(),
    };
    for finding in report.findings.iter().filter(in_full) {
        let mut body = page.empty();
        details.evidence(finding, &mut body);
        details.fixes(finding, &mut body);
        // With `verbose`, no other line has the id.
        if verbose || body.height() > 0 {
            let (id, status) = (finding.id, Status::from(finding.severity));
            let word = status_word(status).to_uppercase();
            let heading = match verbose {
                true => format!("{word}: {}. [{id}]", claim(finding)),
                false => format!("Details of [{id}]:"),
            };
            page.blank();
            page.styled("", &heading, colour(status));
            page.append(&body);
        }
    }
}

struct Details<'a> {
    verbose: bool,
    next: Option<NextAction<'a>>,
    /// Whether the ending has the commands of the tested fixes.
    has_block: bool,
    shown: Vec<&'a Fix>,
}

impl<'a> Details<'a> {
    fn evidence(&self, finding: &Finding, page: &mut Page) {
        let most = if self.verbose { usize::MAX } else { BRIEF_EVIDENCE };
        finding.evidence.iter().take(most).for_each(|line| page.paragraph("  - ", line));
        if !finding.also_possible.is_empty() {
            page.paragraph("  ", &format!("Also possible: {}.", finding.also_possible.join(", ")));
        }
        let is_not_next = |command: &&'static str| self.next != Some(NextAction::Decide(command));
        if let Some(command) = finding.decide_with.filter(is_not_next) {
            page.paragraph("  ", "To make sure of the cause, run this on the machine itself:");
            page.command(4, command);
        }
        for fix in &finding.ruled_out {
            page.paragraph(
                "  ",
                &format!("This was tried, and did not help: {}", fix.commands.join("; ")),
            );
            say_if_redacted(fix.redacted, page);
        }
    }

    fn fixes(&mut self, finding: &'a Finding, page: &mut Page) {
        let (mut repeated, mut label) = (None, "Fix");
        for fix in &finding.fixes {
            if self.next == Some(NextAction::Apply(fix)) {
                // The ending has this one.
                label = "Another fix";
            } else if self.shown.contains(&fix) {
                repeated.get_or_insert(fix);
            } else {
                self.fix(label, fix, finding, page);
                label = "Another fix";
                self.shown.push(fix);
            }
        }
        if let Some(fix) = repeated {
            page.paragraph("  ", &format!("See also the fix above: {}.", fix.summary));
        }
    }

    fn fix(&self, label: &str, fix: &Fix, finding: &Finding, page: &mut Page) {
        let place = place_words(fix.place);
        page.paragraph("  ", &format!("{label}{place}: {} ({}).", fix.summary, fix.standing()));
        let is_in_the_block = fix.tested && self.has_block && finding.severity != Severity::Info;
        if self.verbose || !is_in_the_block {
            commands_of(fix, page);
        }
    }
}
