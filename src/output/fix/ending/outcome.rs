//! The one line that says how it went. FIXED needs evidence from what was named.

use rocdxg_doctor_checks::report::{AppStatus, Status, Verdict};

use super::Ending;
use crate::apply::{Restart, Scope, Way};
use crate::output::Page;
use crate::output::fix::stopped;
use crate::output::table::next_step::causes;
use crate::output::table::style::colour;

impl Ending<'_> {
    /// Whether a command was seen to get the GPU, or the tests passed in the shell that was meant.
    pub(super) fn is_proved(&self) -> bool {
        match self.scope {
            Scope::Shell => !self.missed_the_terminal,
            _ => *self.restart == Restart::GotTheGpu,
        }
    }

    pub(super) fn outcome(&self, page: &mut Page) {
        let (status, line) = match (self.stop, self.kept.is_empty(), self.is_fault_gone) {
            (Some(stop), ..) => stopped(stop, !self.kept.is_empty()),
            (None, true, true) => return self.nothing_was_needed(page),
            (None, false, true) => (Status::Pass, self.good_news()),
            (None, true, false) => (Status::Fail, "NOT FIXED: The machine is unchanged.".into()),
            (None, false, false) => (Status::Warn, self.not_enough()),
        };
        page.styled("", &line, colour(status).bold());
    }

    fn good_news(&self) -> String {
        // A degraded report's summary is its warning, which is listed further down.
        let has_a_warning = self.report.verdict != Verdict::Ready;
        let (already, was) =
            if self.was_in_place { ("ALREADY ", "was made earlier") } else { ("", "is made") };
        if self.misses_windows() {
            return format!(
                "{already}CHANGED: The tests pass in a new WSL terminal, but only there."
            );
        }
        if self.is_proved() {
            let summary = if has_a_warning {
                "ROCm works now, though a warning remains"
            } else {
                &self.report.summary
            };
            return format!("{already}FIXED: {summary}.");
        }
        let warning = if has_a_warning { ", though with a warning" } else { "" };
        let program = match self.restart {
            Restart::Withheld(why) => {
                format!(" Your command was not started again, because {why}.")
            }
            Restart::Inconclusive => {
                " Your command ran, but was not seen to have the GPU open.".into()
            }
            _ => String::new(),
        };
        format!(
            "{already}CHANGED: The change {was}, and the doctor's tests pass{warning}.{program}"
        )
    }

    fn not_enough(&self) -> String {
        match self.failing_way {
            _ if self.report.verdict == Verdict::Inconclusive => {
                "NOT CHECKED: The changes were kept, but nothing shows that they are enough.".into()
            }
            Some(Way::NoPrompt) => {
                "PARTLY FIXED: A new terminal works, but a non-interactive shell does not. Move \
                 the variables that it lacks from ~/.bashrc to ~/.profile."
                    .into()
            }
            Some(Way::InnerTerminal) => {
                "PARTLY FIXED: A login shell works, but a terminal that is not one, as in VS \
                 Code, does not. Its startup file may return before it reaches its last line."
                    .into()
            }
            Some(way) => format!(
                "PARTLY FIXED: The tests pass with the variables of this shell, but not with \
                 those of {}.",
                way.name()
            ),
            None => "PARTLY FIXED: The changes were kept, but they are not enough yet.".into(),
        }
    }

    fn nothing_was_needed(&self, page: &mut Page) {
        let (status, line) = match () {
            () if self.odd_variable.is_some() => {
                (Status::Pass, "A new terminal works, so nothing was changed.")
            }
            () if causes(self.report).count() > 0 => {
                (Status::Warn, "ROCm works, but a warning remains that fix has no change for.")
            }
            () if self.report.apps.iter().any(|app| app.status == AppStatus::Fault) => (
                Status::Warn,
                "ROCm works, so nothing was changed. fix changes an app only when you name it.",
            ),
            () if self.report.findings.iter().any(|finding| !finding.fixes.is_empty()) => (
                Status::Pass,
                "ROCm works, so nothing was changed. There is advice that fix does not act on, \
                 which rocdxg-doctor run --verbose shows.",
            ),
            () => (Status::Pass, "There is nothing to fix."),
        };
        page.styled("", line, colour(status).bold());
        // Whoever has pasted the exports of `run` has a shell that works, and nothing that lasts.
        if !self.only_from_this_shell.is_empty() {
            let names = self.only_from_this_shell.join(" and ");
            page.paragraph(
                "",
                &format!(
                    "It gets {names} from this shell, and would not from a Windows shortcut. If \
                     it fails when it is started in another way, run:"
                ),
            );
            let removals = self.only_from_this_shell.join(" -u ");
            page.command(
                4,
                &format!("env -u {removals} rocdxg-doctor fix -- {}", self.command_line()),
            );
        } else if *self.scope == Scope::Shell && self.odd_variable.is_none() && !self.can_be_undone
        {
            page.paragraph(
                "",
                "If it works only because of variables that you set in this shell, run fix in a \
                 new terminal to make them permanent.",
            );
        }
    }
}
