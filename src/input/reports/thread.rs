//! Choosing among the reports of one input, and accounting for the others.

use std::collections::VecDeque;

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::report::{Note, Report, SCHEMA, Severity, TOOL_NAME, Verdict};

use super::saved::{Saved, Sound};

const MOST_LISTED: usize = 20;

/// How a report stands in its text.
#[derive(Clone, Copy)]
pub struct Posted {
    pub line: u64,
    /// Whether it is in a quotation, and so older than its place suggests.
    pub is_quoted: bool,
    pub says_trouble: bool,
}

/// What a report means for the text before it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    SetAside,
    Newest,
    /// It is the newest, and no longer has the cause of the report before it.
    ShowsACure,
}

struct JudgedPost {
    posted: Posted,
    report: Sound,
    verdict: Verdict,
    causes: Vec<&'static str>,
}

#[derive(Default)]
pub struct Thread {
    /// The newest sound report.
    judged: Option<JudgedPost>,
    /// The schema of a report after that one, if it is too new to read.
    too_new: Option<u64>,
    /// The latest of the others: each one's line, and what is to be said of it.
    others: VecDeque<(u64, Other)>,
    unlisted: u64,
}

enum Other {
    Damaged(String),
    SetAside(String),
}

impl Thread {
    pub fn add(&mut self, posted: Posted, saved: Saved) -> Role {
        match saved {
            Saved::Sound(report) => return self.add_sound(posted, report),
            Saved::TooNew(schema) => {
                self.too_new = Some(schema);
                let state = format!("has schema {schema}, which needs a newer release");
                self.list(posted.line, Other::SetAside(state));
            }
            Saved::Damaged(place) => {
                let is_outdated = |judged: &mut JudgedPost| {
                    judged.verdict == Verdict::Ready && posted.says_trouble && !posted.is_quoted
                };
                if let Some(earlier) = self.judged.take_if(is_outdated) {
                    self.set_aside(&earlier, ", but the later one is not");
                }
                self.list(posted.line, Other::Damaged(place));
            }
        }
        Role::SetAside
    }

    fn add_sound(&mut self, posted: Posted, report: Sound) -> Role {
        let judged = judge((*report.facts).clone());
        let later =
            JudgedPost { posted, report, verdict: judged.verdict, causes: fault_ids(&judged) };
        if posted.is_quoted && self.judged.as_ref().is_some_and(|judged| !judged.posted.is_quoted) {
            self.set_aside(&later, ", and is quoted from an older message");
            return Role::SetAside;
        }
        self.too_new = None;
        let is_cured =
            |cause| later.verdict != Verdict::Inconclusive && !later.causes.contains(cause);
        let cured = self
            .judged
            .as_ref()
            .and_then(|judged| judged.causes.first())
            .filter(|id| is_cured(*id));
        let (role, remark) = match cured {
            Some(id) => (
                Role::ShowsACure,
                format!(
                    ". Its fault [{id}] is gone from the next report, so the text before that line \
                     was ignored"
                ),
            ),
            None => (Role::Newest, String::new()),
        };
        if let Some(earlier) = self.judged.replace(later) {
            self.set_aside(&earlier, &remark);
        }
        role
    }

    fn set_aside(&mut self, report: &JudgedPost, remark: &str) {
        let verdict = report.verdict.to_string().to_uppercase();
        self.list(report.posted.line, Other::SetAside(format!("is {verdict}{remark}")));
    }

    fn list(&mut self, line: u64, other: Other) {
        self.others.push_back((line, other));
        if self.others.len() > MOST_LISTED {
            self.others.pop_front();
            self.unlisted += 1;
        }
    }

    pub fn finish(mut self, name: &str, notes: &mut Vec<Note>) -> Result<Option<Box<Facts>>> {
        if let Some(schema) = self.too_new {
            bail!(
                "{name}: its report has schema {schema}, and this {TOOL_NAME} reads up to schema \
                 {SCHEMA}. Use a newer release"
            );
        }
        if let Some(JudgedPost { posted: Posted { line, .. }, report, .. }) = &self.judged {
            notes.push(match self.others.len() as u64 + self.unlisted {
                0 => Note::guidance(format!(
                    "{name} holds a saved report. Its data was diagnosed again."
                )),
                others => format!(
                    "{name} holds {} saved reports. The newest usable one, at line {line}, was \
                     diagnosed again.",
                    others + 1
                )
                .into(),
            });
            notes.extend(advice_to_upgrade(report).map(Note::from));
        }
        self.others.make_contiguous().sort_by_key(|(line, _)| *line);
        for (line, other) in &self.others {
            let which = match &self.judged {
                Some(judged) if judged.posted.line <= *line => "A later",
                Some(_) => "An earlier",
                None => "The",
            };
            notes.push(Note::from(match other {
                Other::Damaged(place) => format!(
                    "{which} report in {name} is damaged {place}. It was searched as text instead."
                ),
                Other::SetAside(state) => format!("{which} report, at line {line}, {state}."),
            }));
        }
        if self.unlisted > 0 {
            notes.push(format!("{} more reports in {name} are not listed.", self.unlisted).into());
        }
        Ok(self.judged.map(|judged| judged.report.facts))
    }
}

/// The ids of the failures and warnings, allowed or not.
pub fn fault_ids(report: &Report) -> Vec<&'static str> {
    let grave = report.findings.iter().filter(|finding| finding.severity != Severity::Info);
    grave.map(|finding| finding.id).collect()
}

fn advice_to_upgrade(report: &Sound) -> Option<String> {
    let left_out = match &report.dropped[..] {
        [] if !report.is_later => return None,
        [] => "may hold data that this release cannot check".into(),
        dropped => {
            let more = if dropped.len() > 5 { ", and more" } else { "" };
            let listed = dropped[..dropped.len().min(5)].join(", ");
            format!(
                "was diagnosed without the parts that this release does not recognize: \
                 {listed}{more}"
            )
        }
    };
    Some(format!("The report is from a later release, and {left_out}. Upgrade {TOOL_NAME}."))
}
