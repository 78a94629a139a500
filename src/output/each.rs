//! What `triage --each` says of one file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use owo_colors::Style;
use rocdxg_doctor_checks::report::{Report, SCHEMA, Severity, Status, Verdict};
use serde::Serialize;

use super::Page;
use super::finding::claim;
use super::table::style::{colour, verdict_colour};

/// As JSON it is a report with one more key, so that `triage` and `diff` can read it again.
#[derive(Serialize)]
pub struct Entry {
    #[serde(flatten)]
    outcome: Outcome,
    file: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Judged(Box<Report>),
    Unreadable { schema: u64, error: String },
}

impl Entry {
    pub fn new(file: String, report: Result<Report, String>) -> Self {
        let outcome = match report {
            Ok(report) => Outcome::Judged(report.into()),
            Err(error) => Outcome::Unreadable { schema: SCHEMA, error },
        };
        Self { outcome, file }
    }

    pub fn report(&self) -> Option<&Report> {
        match &self.outcome {
            Outcome::Judged(report) => Some(report),
            Outcome::Unreadable { .. } => None,
        }
    }

    /// One line, for `grep` and `sort`. Only a terminal that is too narrow gets the summary below.
    pub fn line(&self, terminal: Option<Page>) -> String {
        let (verdict, summary, style) = self.parts();
        let head = format!("{}: {verdict}", self.file);
        let mut whole = terminal.as_ref().map_or(Page::of_width(usize::MAX), Page::empty);
        whole.unfolded(&format!("{head} {summary}"), style);
        let Some(mut page) = terminal.filter(|_| whole.height() > 1) else { return whole.finish() };
        page.styled("", &head, style);
        page.paragraph("    ", &summary);
        page.finish()
    }

    fn parts(&self) -> (String, String, Style) {
        let report = match &self.outcome {
            Outcome::Judged(report) => report,
            Outcome::Unreadable { error, .. } => {
                return ("UNREADABLE".into(), format!("({error})"), colour(Status::Unknown));
            }
        };
        let word = report.verdict.to_string().to_uppercase();
        let style = verdict_colour(report.verdict);
        let Some(first) = report.findings.first().filter(|finding| {
            !finding.allowed
                && (report.verdict == Verdict::Broken || report.open_symptom().is_none())
        }) else {
            return (word, report.summary.clone(), style);
        };
        // Information is not the reason for the verdict beside it.
        let mark = if first.severity == Severity::Info { "info: " } else { "" };
        (format!("{word} [{}]", first.id), format!("{mark}{}", claim(first)), style)
    }
}

/// How many files have each cause.
#[derive(Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub fn add(&mut self, entry: &Entry) {
        let name = entry.report().map_or("could not be read".into(), |report| {
            match (report.findings.iter().find(|finding| finding.counts()), report.open_symptom()) {
                (_, Some(symptom)) if report.verdict == Verdict::Inconclusive => {
                    format!("{}, cause unknown", symptom.summary)
                }
                (Some(cause), _) => cause.id.into(),
                (None, _) => "no fault found".into(),
            }
        });
        *self.0.entry(name).or_default() += 1;
    }

    pub fn counts(self, mut page: Page) -> String {
        let mut counts = Vec::from_iter(self.0);
        counts.sort_by_key(|(_, count)| Reverse(*count));
        page.paragraph("", "Files for each cause:");
        counts.iter().for_each(|(name, count)| page.paragraph(&format!("{count:>6}  "), name));
        format!("\n{}", page.finish())
    }
}
