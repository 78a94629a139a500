//! The last screen: the verdict, its causes and what to do. What does not fit goes just above it.

use rocdxg_doctor_checks::CheckId;
use rocdxg_doctor_checks::report::{App, CheckResult, Finding, Report, Severity, Status, Verdict};

use super::apps;
use super::next_step::{NextStep, causes, is_cured, is_gravest};
use super::style::{aside, colour, instruction, verdict_line};
use super::tested::Block;
use crate::output::finding::claim;
use crate::output::{Page, status_word};

/// A terminal of 24 rows, less two for the prompt.
const ROWS: usize = 22;

/// What stays in the last screen.
#[derive(Clone)]
struct Layout {
    step_commands: bool,
    block: bool,
    /// How many of the causes, of the apps, and of the lines of information.
    causes: usize,
    apps: usize,
    information: usize,
    /// The positions of the notes.
    notes: Vec<usize>,
}

struct Ending<'a> {
    report: &'a Report,
    /// The finding that is the verdict's own summary.
    headline: Option<&'a Finding>,
    causes: Vec<&'a Finding>,
    information: Vec<&'a Finding>,
    step: Option<&'a NextStep<'a>>,
    block: Option<Block<'a>>,
    verbose: bool,
}

pub fn write(report: &Report, step: Option<&NextStep>, verbose: bool, page: &mut Page) {
    let headline = causes(report).find(|finding| Some(finding.id) == report.headline);
    let is_an_apps = |finding: &Finding| {
        let has_it = |app: &App| app.fault == Some(finding.id) && app.summary == finding.summary;
        finding.severity == Severity::Info && report.apps.iter().any(has_it)
    };
    let others =
        report.findings.iter().filter(|finding| Some(*finding) != headline && !is_an_apps(finding));
    let (information, causes) = others.partition(|finding| finding.severity == Severity::Info);
    let block = Block::of(report);
    let ending = Ending { report, headline, causes, information, step, block, verbose };
    for part in ending.pages(&ending.layout(page), page) {
        page.blank();
        page.append(&part);
    }
}

impl Ending<'_> {
    /// The causes have the first claim on the screen, then commands, notes, apps and information.
    fn layout(&self, like: &Page) -> Layout {
        let fits = |layout: &Layout| self.pages(layout, like)[1].height() <= ROWS;
        let with = |causes, block, step_commands| Layout {
            step_commands,
            block,
            causes,
            apps: 0,
            information: 0,
            notes: Vec::new(),
        };
        let choices = (0..=self.causes.len()).rev().flat_map(|causes| {
            [(true, true), (true, false), (false, true), (false, false)]
                .map(|(block, step_commands)| with(causes, block, step_commands))
        });
        let mut layout = choices.into_iter().find(fits).unwrap_or(with(0, false, false));
        for note in 0..self.report.notes.len() {
            layout.notes.push(note);
            if !fits(&layout) {
                layout.notes.pop();
            }
        }
        let mut fuller =
            (1..=self.report.apps.len()).rev().map(|apps| Layout { apps, ..layout.clone() });
        let layout = fuller.find(fits).unwrap_or(layout);
        let mut fuller = (1..=self.information.len())
            .rev()
            .map(|information| Layout { information, ..layout.clone() });
        fuller.find(fits).unwrap_or(layout)
    }

    /// What goes above the last screen, and the screen.
    fn pages(&self, layout: &Layout, like: &Page) -> [Page; 2] {
        let (mut above, mut screen) = (like.empty(), like.empty());
        let (causes, more_causes) = self.causes.split_at(layout.causes);
        let (information, more_information) = self.information.split_at(layout.information);
        let (apps, more_apps) = self.report.apps.split_at(layout.apps);
        self.list(&[more_causes, more_information].concat(), &mut above);
        self.point_to_fixes(more_information, &mut above);
        let heading = if apps.is_empty() { apps::HEADING } else { "More of your apps:" };
        apps::write(heading, more_apps, self.report, &mut above);
        above.blank();

        self.verdict(&mut screen);
        self.list(causes, &mut screen);
        if !more_causes.is_empty() {
            screen.paragraph("  ", &format!("Scroll up for {} more.", more_causes.len()));
        }
        self.list(information, &mut screen);
        self.point_to_fixes(information, &mut screen);
        if screen.height() > 1 && !self.report.findings.is_empty() {
            screen.blank();
        }
        for (index, note) in self.report.notes.iter().enumerate() {
            if layout.notes.contains(&index) { &mut screen } else { &mut above }.note(note);
        }
        apps::write(apps::HEADING, apps, self.report, &mut screen);
        if !apps.is_empty() && !more_apps.is_empty() {
            screen.paragraph("  ", &format!("Scroll up for {} more.", more_apps.len()));
        }
        screen.blank();
        self.instructions(layout, &mut above, &mut screen);
        [above, screen]
    }

    fn point_to_fixes(&self, information: &[&Finding], page: &mut Page) {
        let has_details = self.verbose || self.report.checks.is_empty();
        if !has_details && information.iter().any(|finding| !finding.fixes.is_empty()) {
            page.styled(
                "  ",
                "If an info line fits your problem, add --verbose to see its fix.",
                aside(),
            );
        }
    }

    fn verdict(&self, page: &mut Page) {
        let text = match self.headline {
            Some(finding) => format!("{}.{}", claim(finding), self.tag(finding)),
            None => format!("{}.", self.report.summary),
        };
        verdict_line(self.report.verdict, &text, page);
    }

    /// The block comes last, so that all that follows its first line can be pasted.
    fn instructions(&self, layout: &Layout, above: &mut Page, screen: &mut Page) {
        if self.block.is_some() {
            screen.paragraph("", &self.reach_of_the_block());
        }
        match self.step {
            Some(step) if layout.step_commands => step.write(screen),
            Some(step) => step.write_apart(above, screen),
            None if self.has_no_lead() => screen.styled(
                "",
                "Next step: Run the same command with --verbose, to see how far each check got.",
                instruction(),
            ),
            None => {}
        }
        let Some(block) = &self.block else { return };
        if self.step.is_some() {
            screen.blank();
        }
        if layout.block {
            block.write(screen);
        } else {
            above.blank();
            block.write(above);
            let pointer = format!("For the tested fixes, scroll up to \"{}\".", block.lead);
            screen.styled("", &pointer, instruction());
        }
    }

    fn reach_of_the_block(&self) -> String {
        let cured = causes(self.report).filter(|finding| is_cured(finding));
        let cured: Vec<_> = cured.map(|finding| format!("[{}]", finding.id)).collect();
        match (self.step, cured.len()) {
            (Some(_), 1) => format!("The tested fixes do not fix everything, only {}.", cured[0]),
            (Some(_), some) => {
                format!("The tested fixes do not fix everything, only {some} of these faults.")
            }
            (None, 1) => format!("The fix for {} was tested just now, and it worked.", cured[0]),
            (None, 2) => "Fixes were tested just now, and they worked for both faults.".into(),
            (None, all) => {
                format!("Fixes were tested just now, and they worked for all {all} faults.")
            }
        }
    }

    /// Whether a run has no verdict, and nothing else says what to do about that.
    fn has_no_lead(&self) -> bool {
        let Report { verdict, checks, facts, .. } = self.report;
        let is_of_the_program =
            |check: &CheckResult| check.id == CheckId::Program && check.status == Status::Unknown;
        let has_a_note =
            facts.cutoff.is_some() || facts.could_not_ask || checks.iter().any(is_of_the_program);
        let is_explained = self.block.is_some() || has_a_note || self.verbose;
        *verdict == Verdict::Inconclusive && !checks.is_empty() && !is_explained
    }

    fn list(&self, findings: &[&Finding], page: &mut Page) {
        let row = |finding: &&Finding| {
            let status = Status::from(finding.severity);
            ([status_word(status).into(), claim(finding) + &self.tag(finding)], colour(status))
        };
        page.table(&findings.iter().map(row).collect::<Vec<_>>());
    }

    /// An id often costs a line, so it is left out where the details have it and no step uses it.
    fn tag(&self, finding: &Finding) -> String {
        let is_referred_to = self.step.is_some_and(|step| step.is_one_of_several);
        match is_referred_to || !is_gravest(self.report, finding) {
            true => format!(" [{}]", finding.id),
            false => String::new(),
        }
    }
}
