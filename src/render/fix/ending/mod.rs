//! The last screen of `fix`: how it went, and how to get the good of it.

mod steps;

use rocdxg_doctor_checks::facts::{Host, Source};
use rocdxg_doctor_checks::repair::{Repair, works};
use rocdxg_doctor_checks::report::{Finding, Report, Status, Verdict};

use super::diff;
use crate::fix::{Obstacle, Plan};
use crate::render::Page;
use crate::render::table::next_step::causes;
use crate::render::table::style::{colour, instruction};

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
    /// A variable whose value in this shell was passed over for that in a new terminal.
    pub odd_variable: Option<&'a str>,
    /// Whether a terminal is known to work, and `report` is about a shell with no prompt.
    pub works_in_a_terminal: bool,
    pub caveats: Vec<String>,
    pub for_this_shell: Vec<String>,
    pub can_be_undone: bool,
    pub with_sudo: &'a str,
}

impl Ending<'_> {
    /// A warning counts only if there was a repair for it, as ROCm works in spite of it.
    pub fn is_fault_gone(&self) -> bool {
        let was_tried =
            |finding: &Finding| self.dropped.iter().any(|own| own.repair.is_for(finding));
        works(self.report)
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
        // The first diagnosis has said what it covers, if it was the last.
        let has_changed = !self.kept.is_empty() || self.odd_variable.is_some();
        if has_changed && works(self.report) {
            self.report.notes.iter().for_each(|note| page.note(note));
            page.blank();
        }
        for Dropped { repair, why, was_in_place } in self.dropped {
            let fate =
                if *was_in_place { "is already in place but has no effect" } else { "was undone" };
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
            page.note("To undo everything that fix has changed, run: rocdxg-doctor fix --undo");
        }
        format!("\n{}\n", page.finish().trim_end())
    }

    fn outcome(&self, page: &mut Page) {
        // A degraded report's summary is its warning, which is listed further down.
        let summary = match self.report.verdict {
            Verdict::Ready => &self.report.summary,
            _ => "ROCm works now, though a warning remains",
        };
        let nothing =
            if self.kept.is_empty() { "Nothing was changed" } else { "Nothing more was changed" };
        let (status, line) = match (self.stop, self.kept.is_empty(), self.is_fault_gone()) {
            (Some(Stop::DryRun), ..) => {
                (Status::Info, "This was a dry run, so nothing was changed.".into())
            }
            (Some(Stop::NoTerminal), ..) => (
                Status::Warn,
                format!(
                    "{nothing}, because there is no terminal in which to ask you. To agree, add \
                     --yes."
                ),
            ),
            (Some(Stop::Declined), ..) => (Status::Warn, format!("{nothing}, as you chose.")),
            (Some(Stop::Interrupted), ..) => {
                (Status::Warn, format!("It was interrupted. {nothing}."))
            }
            (Some(Stop::Unchecked(why)), ..) => (
                Status::Warn,
                format!(
                    "NOT CHECKED: The tested fixes were kept, but their result could not be \
                     checked, because {why}."
                ),
            ),
            (Some(Stop::Failed(why)), ..) => (Status::Fail, format!("NOT FIXED: {why}.")),
            (None, true, true) if self.odd_variable.is_some() => {
                (Status::Pass, "A new terminal works, so nothing was changed.".into())
            }
            (None, true, true) if causes(self.report).count() == 0 => {
                return self.nothing_to_fix(page);
            }
            (None, true, true) => {
                (Status::Warn, "ROCm works, so there is nothing to change.".into())
            }
            (None, false, true) if self.was_in_place => {
                (Status::Pass, format!("ALREADY FIXED: {summary}."))
            }
            (None, false, true) => (Status::Pass, format!("FIXED: {summary}.")),
            (None, true, false) => (Status::Fail, "NOT FIXED: The machine is unchanged.".into()),
            (None, false, false) if self.report.verdict == Verdict::Inconclusive => (
                Status::Warn,
                "NOT CHECKED: The changes were kept, but nothing shows that they are enough."
                    .into(),
            ),
            (None, false, false) if self.works_in_a_terminal => (
                Status::Warn,
                "PARTLY FIXED: A new terminal works, but a non-interactive shell does not. Move \
                 the variables that it lacks from ~/.bashrc to ~/.profile."
                    .into(),
            ),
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
                 new terminal to make them permanent.",
            );
        }
    }

    /// What is running has its old variables.
    fn how_to_use_it(&self, page: &mut Page) {
        if let Some(name) = self.odd_variable {
            page.styled(
                "",
                &format!("Use a new terminal, since {name} is wrong in this one."),
                instruction(),
            );
        }
        if self.kept.is_empty() {
            return;
        }
        self.caveats.iter().for_each(|caveat| page.paragraph("", caveat));
        if self.odd_variable.is_none() && !self.for_this_shell.is_empty() {
            page.styled(
                "",
                "This shell does not have the new variables yet. To set them, run:",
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
                "The changes last only as long as this container. They apply to programs started \
                 from a login or interactive shell, but not to an entrypoint or a program that \
                 docker exec starts directly. To get the flags for docker run, run this in a new \
                 container: rocdxg-doctor run --verbose",
            );
        }
    }
}

fn summaries(repair: &Repair) -> String {
    Vec::from_iter(repair.aims.iter().map(|aim| aim.fix.summary.as_str())).join(". ")
}
