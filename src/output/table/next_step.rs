//! What to do about the first fault that no tested fix cures.

use rocdxg_doctor_checks::report::{Finding, Fix, Report};

use super::style::{commands_of, instruction};
use crate::output::{Page, place_words};

const HEADING: &str = "Commands for the next step";

pub struct NextStep<'a> {
    pub finding: &'a Finding,
    pub action: NextAction<'a>,
    /// Whether the report has other failures or warnings, so that the step must name its own.
    pub is_one_of_several: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NextAction<'a> {
    Apply(&'a Fix),
    /// Run the command that tells the possible causes apart.
    Decide(&'static str),
    ReadUp,
}

/// The failures and warnings that count towards the verdict, gravest first.
pub fn causes(report: &Report) -> impl Iterator<Item = &Finding> {
    report.findings.iter().filter(|finding| finding.counts())
}

/// Those of the causes that do not follow from another, and so need a fix of their own.
pub fn roots(report: &Report) -> impl Iterator<Item = &Finding> {
    causes(report).filter(|finding| finding.caused_by.is_none())
}

pub fn is_gravest(report: &Report, finding: &Finding) -> bool {
    finding.counts()
        && causes(report).next().is_some_and(|cause| cause.severity == finding.severity)
}

pub fn is_cured(finding: &Finding) -> bool {
    finding.fixes.iter().any(|fix| fix.tested)
}

impl<'a> NextStep<'a> {
    pub fn of(report: &'a Report) -> Option<Self> {
        let finding =
            roots(report).find(|finding| report.tested_fixes.is_none() || !is_cured(finding))?;
        let action = match (finding.fixes.first(), finding.decide_with) {
            (Some(fix), None) => NextAction::Apply(fix),
            (Some(fix), _) if finding.also_possible.is_empty() => NextAction::Apply(fix),
            (_, Some(command)) => NextAction::Decide(command),
            (None, None) => NextAction::ReadUp,
        };
        Some(Self { finding, action, is_one_of_several: roots(report).count() > 1 })
    }

    pub fn write(&self, page: &mut Page) {
        self.name(page);
        self.commands(page);
        if matches!(self.action, NextAction::Apply(_)) && self.finding.fixes.len() > 1 {
            page.paragraph(
                "",
                "If you cannot do that, or it does not help, see the other fixes above.",
            );
        }
    }

    /// Names it on `page`, and puts its commands on `above`.
    pub fn write_apart(&self, above: &mut Page, page: &mut Page) {
        self.name(page);
        page.paragraph("", &format!("For the rest, scroll up to \"{HEADING}\"."));
        above.blank();
        above.styled("", &format!("{HEADING}:"), instruction());
        self.commands(above);
    }

    fn name(&self, page: &mut Page) {
        let (place, what) = match self.action {
            NextAction::Apply(fix) => {
                (place_words(fix.place), format!("{} ({}).", fix.summary, fix.standing()))
            }
            NextAction::Decide(command) if command.ends_with("COMMAND") => {
                ("", "To find the cause, run this on the machine itself, with your own command for COMMAND.".into())
            }
            NextAction::Decide(command) if command.ends_with("NAME") => {
                ("", "To find the cause, run this on the machine itself, with your container's name for NAME.".into())
            }
            NextAction::Decide(_) => ("", "Run this on the machine itself, to find the cause.".into()),
            NextAction::ReadUp => ("", "Read what is known about this fault.".into()),
        };
        let about = match self.is_one_of_several {
            true => format!(", for [{}]", self.finding.id),
            false => String::new(),
        };
        page.styled("", &format!("Next step{place}{about}: {what}"), instruction());
    }

    fn commands(&self, page: &mut Page) {
        match self.action {
            NextAction::Apply(fix) => commands_of(fix, page),
            NextAction::Decide(command) => page.command(4, command),
            NextAction::ReadUp => {
                page.command(4, &format!("rocdxg-doctor explain {}", self.finding.id))
            }
        }
    }
}
