//! The last screen of `fix`: how it went, and what is left for the user to do, in order.

use rocdxg_doctor_checks::facts::{Host, Source};
use rocdxg_doctor_checks::repair::Repair;
use rocdxg_doctor_checks::report::{Finding, Fix, Report, Status, Verdict};

use super::diff;
use crate::fix::{Obstacle, Plan};
use crate::render::table::next_step::causes;
use crate::render::table::style::{claim, colour, commands_of, instruction};
use crate::render::{Page, place_words};

/// Why `fix` stopped before it had made and checked every repair.
pub enum Stop {
    DryRun,
    NoTerminal,
    Declined,
    Interrupted,
    /// The tested repairs were made, but the checks cannot run again, for this reason.
    Unchecked(&'static str),
    Failed(String),
}

/// A repair that did not help.
pub struct Dropped {
    pub repair: Repair,
    pub why: String,
    /// Whether an earlier `fix` or the user had made it, so that there was nothing to take back.
    pub was_in_place: bool,
}

pub struct Ending<'a> {
    /// The machine as it is now.
    pub report: &'a Report,
    /// A process that the checks left stuck.
    pub aftermath: Option<&'a Finding>,
    pub kept: &'a [Plan],
    /// Whether all that was kept had been there before.
    pub was_in_place: bool,
    pub dropped: &'a [Dropped],
    /// What was shown or would have come next, and was not agreed to.
    pub pending: &'a [Plan],
    pub blocked: &'a [(Repair, Obstacle)],
    pub stop: Option<&'a Stop>,
    pub for_this_shell: Vec<String>,
    pub can_be_undone: bool,
    pub with_sudo: &'a str,
}

impl Ending<'_> {
    /// A warning counts only if there was a repair for it, as ROCm works in spite of it.
    pub fn is_fault_gone(&self) -> bool {
        let was_tried =
            |finding: &Finding| self.dropped.iter().any(|own| own.repair.is_for(finding));
        matches!(self.report.verdict, Verdict::Ready | Verdict::Degraded)
            && self.stop.is_none()
            && self.aftermath.is_none()
            && self.blocked.is_empty()
            && !causes(self.report).any(was_tried)
    }

    pub fn render(&self, mut page: Page) -> String {
        for (_, obstacle) in self.blocked {
            if let Obstacle::NeedsRoot(changes) = obstacle {
                diff::write(changes, &mut page);
            }
        }
        page.blank();
        for Dropped { repair, why, was_in_place } in self.dropped {
            let fate = if *was_in_place { "is in place to no effect" } else { "was taken back" };
            page.paragraph(
                "",
                &format!("The fix \"{}\" {fate}, because {why}.", summaries(repair)),
            );
        }
        self.outcome(&mut page);
        self.how_to_use_it(&mut page);
        self.steps(&mut page);
        if self.can_be_undone && self.stop.is_none_or(|stop| !matches!(stop, Stop::DryRun)) {
            page.blank();
            page.note("To take back all that fix has changed, run: rocdxg-doctor fix --undo");
        }
        format!("\n{}\n", page.finish().trim_end())
    }

    fn outcome(&self, page: &mut Page) {
        let Report { summary, .. } = self.report;
        let nothing =
            if self.kept.is_empty() { "Nothing was changed" } else { "No more was changed" };
        let (status, line) = match (self.stop, self.kept.is_empty(), self.is_fault_gone()) {
            (Some(Stop::DryRun), ..) => {
                (Status::Info, "This was a dry run, so nothing was changed.".into())
            }
            (Some(Stop::NoTerminal), ..) => (
                Status::Warn,
                format!("{nothing}, since there is no terminal to ask on. To agree, add --yes."),
            ),
            (Some(Stop::Declined), ..) => (Status::Warn, format!("{nothing}, as you chose.")),
            (Some(Stop::Interrupted), ..) => {
                (Status::Warn, format!("It was interrupted. {nothing}."))
            }
            (Some(Stop::Unchecked(why)), ..) => (
                Status::Warn,
                format!(
                    "NOT CHECKED: The tested fixes are in place, but the GPU cannot be \
                     tested again now, because {why}."
                ),
            ),
            (Some(Stop::Failed(why)), ..) => (Status::Fail, format!("NOT FIXED: {why}.")),
            (None, true, true) if causes(self.report).count() == 0 => {
                return self.nothing_to_fix(page);
            }
            (None, true, true) => {
                (Status::Warn, "ROCm works, and fix has no change to make.".into())
            }
            (None, false, true) if self.was_in_place => {
                (Status::Pass, format!("ALREADY FIXED: {summary}."))
            }
            (None, false, true) => (Status::Pass, format!("FIXED: {summary}.")),
            (None, true, false) => (Status::Fail, "NOT FIXED: The machine is as it was.".into()),
            (None, false, false) => (
                Status::Warn,
                "PARTLY FIXED: The changes were kept, but they are not enough yet.".into(),
            ),
        };
        page.styled("", &line, colour(status).bold());
    }

    /// Whoever has pasted the exports of `run` has a shell that works, and nothing that lasts.
    fn nothing_to_fix(&self, page: &mut Page) {
        page.styled("", "There is nothing to fix.", colour(Status::Pass).bold());
        let program = self.report.facts.program.as_ref();
        if !self.can_be_undone && program.is_none_or(|own| own.source == Source::Command) {
            page.paragraph(
                "",
                "If it works only because of variables that you set in this shell, run fix in a \
                 new terminal, to make them last.",
            );
        }
    }

    /// What is running has its old variables.
    fn how_to_use_it(&self, page: &mut Page) {
        if self.kept.is_empty() {
            return;
        }
        if !self.for_this_shell.is_empty() {
            page.styled(
                "",
                "This shell does not have the new variables yet. To give it them, run:",
                instruction(),
            );
            self.for_this_shell.iter().for_each(|command| page.command(4, command));
        }
        match self.report.facts.program.as_ref().map(|program| &program.source) {
            Some(Source::Unit(unit)) => {
                page.styled("", "The service gets the changes when you restart it:", instruction());
                page.command(4, &unit.restart_command());
            }
            Some(Source::Process(_)) => page.note(
                "Then start the program again. If a launcher starts it, check that too: \
                 rocdxg-doctor run -- LAUNCHER",
            ),
            _ => {}
        }
        if self.report.facts.host() == Some(Host::Wsl2Container) {
            page.note(
                "The changes end with this container. For the flags that a new one needs, undo \
                 them and run: rocdxg-doctor run --verbose",
            );
        }
    }

    fn needs_root(&self, finding: &Finding) -> bool {
        let is_it = |(repair, why): &(Repair, Obstacle)| {
            repair.is_for(finding) && matches!(why, Obstacle::NeedsRoot(_))
        };
        self.blocked.iter().any(is_it)
    }

    fn steps(&self, page: &mut Page) {
        let unchecked = self.kept.iter().filter(|_| matches!(self.stop, Some(Stop::Unchecked(_))));
        let dealt_with = self.pending.iter().chain(unchecked);
        let is_left = |own: &&Finding| !dealt_with.clone().any(|plan| plan.repair.is_for(own));
        let mut left: Vec<&Finding> = Vec::new();
        // One command does all that needs root, and one update of Windows cures several faults.
        let is_the_same = |one: &Finding, other: &Finding| match self.needs_root(one) {
            true => self.needs_root(other),
            false => {
                !self.fixes_for(one).is_empty() && self.fixes_for(one) == self.fixes_for(other)
            }
        };
        for finding in self.aftermath.into_iter().chain(causes(self.report)).filter(is_left) {
            if !left.iter().any(|earlier| is_the_same(earlier, finding)) {
                left.push(finding);
            }
        }
        if matches!(self.stop, Some(Stop::Interrupted)) {
            return;
        }
        page.blank();
        if left.is_empty() && self.report.verdict == Verdict::Inconclusive {
            page.paragraph("", &format!("The last check had no verdict: {}.", self.report.summary));
            page.note("To see how far each check gets, run: rocdxg-doctor run --verbose");
        }
        for (index, finding) in left.iter().enumerate() {
            if index == 0 {
                let order = if left.len() > 1 { ", in this order" } else { "" };
                page.styled("", &format!("This is left for you to do{order}:"), instruction());
            }
            self.step(&format!("{}. ", index + 1), finding, page);
        }
        if left.iter().any(|finding| !self.needs_root(finding)) {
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
                &format!("{what}. That takes root, which fix never asks for by itself:"),
            );
            return page.command(4, self.with_sudo);
        }
        page.paragraph(lead, &format!("{}. [{}]", claim(finding), finding.id));
        for (repair, obstacle) in self.blocked.iter().filter(|(own, _)| own.is_for(finding)) {
            if let Obstacle::Other(why) = obstacle {
                page.paragraph(
                    "   ",
                    &format!("fix cannot do this ({}): {why}.", summaries(repair)),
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

    /// Its tested fixes, or else the first that has not just failed. None, if its cause is open.
    fn fixes_for<'f>(&self, finding: &'f Finding) -> Vec<&'f Fix> {
        let tested = Vec::from_iter(finding.fixes.iter().filter(|fix| fix.tested));
        let has_failed = |fix: &Fix| {
            let mut aims = self.dropped.iter().flat_map(|own| &own.repair.aims);
            aims.any(|aim| aim.finding.id == finding.id && aim.fix.id == fix.id)
        };
        let is_open = finding.decide_with.is_some() && !finding.also_possible.is_empty();
        match tested.is_empty() && !is_open {
            true => finding.fixes.iter().filter(|fix| !has_failed(fix)).take(1).collect(),
            false => tested,
        }
    }
}

fn summaries(repair: &Repair) -> String {
    Vec::from_iter(repair.aims.iter().map(|aim| aim.fix.summary.as_str())).join(". ")
}
