//! What is left for the user to do, in order.

use rocdxg_doctor_checks::report::{Finding, Fix, Verdict};
use rocdxg_doctor_checks::text::shell::quote;

use super::{Ending, summaries};
use crate::apply::{Obstacle, Stop};
use crate::output::env_command::env_command;
use crate::output::finding::claim;
use crate::output::table::next_step::roots;
use crate::output::table::style::{commands_of, instruction};
use crate::output::{Page, place_words};

impl Ending<'_> {
    fn is_blocked_by(&self, finding: &Finding, is_it: fn(&Obstacle) -> bool) -> bool {
        self.blocked.iter().any(|(repair, why)| repair.is_for(finding) && is_it(why))
    }

    fn needs_root(&self, finding: &Finding) -> bool {
        self.is_blocked_by(finding, |why| matches!(why, Obstacle::NeedsRoot(_)))
    }

    fn has_no_place(&self, finding: &Finding) -> bool {
        self.is_blocked_by(finding, |why| matches!(why, Obstacle::NoPlace(_)))
    }

    pub(super) fn steps(&self, page: &mut Page) {
        let unchecked = self.kept.iter().filter(|_| matches!(self.stop, Some(Stop::Unchecked(_))));
        let dealt_with = self.pending.iter().chain(unchecked);
        let is_left =
            |finding: &&Finding| !dealt_with.clone().any(|plan| plan.repair.is_for(finding));
        let mut left: Vec<&Finding> = Vec::new();
        // One command does all that needs root or has no place, and one update of Windows cures
        // several faults.
        let is_the_same = |one: &Finding, other: &Finding| match () {
            () if self.needs_root(one) => self.needs_root(other),
            () if self.has_no_place(one) => self.has_no_place(other),
            () => !self.fixes_for(one).is_empty() && self.fixes_for(one) == self.fixes_for(other),
        };
        for finding in self.stuck_process.into_iter().chain(roots(self.report)).filter(is_left) {
            if !left.iter().any(|earlier| is_the_same(earlier, finding)) {
                left.push(finding);
            }
        }
        if matches!(self.stop, Some(Stop::Interrupted)) {
            return;
        }
        page.blank();
        if left.is_empty() && self.report.verdict == Verdict::Inconclusive {
            page.paragraph(
                "",
                &format!("The last check was inconclusive: {}.", self.report.summary),
            );
            match self.report.notes.first().filter(|_| self.report.facts.program.is_some()) {
                Some(advice) => page.note(advice),
                None => {
                    page.note("To see how far each check gets, run: rocdxg-doctor run --verbose")
                }
            }
        }
        for (index, finding) in left.iter().enumerate() {
            if index == 0 {
                let order = if left.len() > 1 { ", in this order" } else { "" };
                page.styled("", &format!("This is left for you to do{order}:"), instruction());
            }
            self.step(&format!("{}. ", index + 1), finding, page);
        }
        if left.iter().any(|finding| !self.needs_root(finding) && !self.has_no_place(finding)) {
            page.paragraph(
                "",
                "Then run this command again. rocdxg-doctor run shows other fixes too.",
            );
        }
    }

    fn step(&self, lead: &str, finding: &Finding, page: &mut Page) {
        if self.needs_root(finding) {
            let repairs =
                self.blocked.iter().filter(|(_, why)| matches!(why, Obstacle::NeedsRoot(_)));
            let what = Vec::from_iter(repairs.map(|(repair, _)| summaries(repair))).join(". ");
            page.paragraph(
                lead,
                &format!("{what}. That needs root, which fix never asks for by itself:"),
            );
            return page.command(4, self.with_sudo);
        }
        if self.has_no_place(finding) {
            return self.line_to_start_it(lead, page);
        }
        page.paragraph(lead, &format!("{}. [{}]", claim(finding), finding.id));
        for (repair, obstacle) in self.blocked.iter().filter(|(repair, _)| repair.is_for(finding)) {
            if let Obstacle::Other(why) = obstacle {
                page.paragraph(
                    "   ",
                    &format!("This cannot be done automatically ({}): {why}.", summaries(repair)),
                );
            }
        }
        let fixes = self.fixes_for(finding);
        for fix in &fixes {
            let place = place_words(fix.place);
            page.paragraph("   ", &format!("Fix{place}: {} ({}).", fix.summary, fix.standing()));
            commands_of(fix, page);
        }
        if fixes.is_empty() {
            let explain = format!("rocdxg-doctor explain {}", finding.id);
            page.command(4, finding.decide_with.unwrap_or(&explain));
        }
    }

    fn line_to_start_it(&self, lead: &str, page: &mut Page) {
        let placeless = self.blocked.iter().filter_map(|(repair, why)| match why {
            Obstacle::NoPlace(refusal) => Some((repair, refusal)),
            _ => None,
        });
        let what =
            Vec::from_iter(placeless.clone().map(|(repair, _)| summaries(repair))).join(". ");
        page.paragraph(
            lead,
            &format!(
                "{what}. The program has no launcher script or Python environment of its own to \
                 keep that in, so start it like this:"
            ),
        );
        let changes = placeless.clone().flat_map(|(repair, _)| repair.variable_changes());
        let env = env_command(changes, &self.report.facts, quote);
        page.command(4, &format!("{env} {}", self.command_line()));
        page.paragraph(
            "   ",
            &match placeless.clone().find_map(|(_, refusal)| refusal.as_ref()) {
                Some(why) => {
                    format!("It cannot go into your shell's startup files, because {why}.")
                }
                None => "To give it to every program that your shells start instead, run fix \
                 again with --everywhere."
                    .into(),
            },
        );
    }

    /// Its tested fixes, or else the first that has not just failed. None, if its cause is open.
    fn fixes_for<'f>(&self, finding: &'f Finding) -> Vec<&'f Fix> {
        let tested = Vec::from_iter(finding.fixes.iter().filter(|fix| fix.tested));
        let has_failed = |fix: &Fix| {
            let mut aims = self.dropped.iter().flat_map(|dropped| &dropped.repair.aims);
            aims.any(|aim| aim.finding.id == finding.id && aim.fix.id == fix.id)
        };
        let is_open = finding.decide_with.is_some() && !finding.also_possible.is_empty();
        match tested.is_empty() && !is_open {
            true => finding.fixes.iter().filter(|fix| !has_failed(fix)).take(1).collect(),
            false => tested,
        }
    }
}
