//! Facts that have been judged, ready to be shown to their owner or to anybody.

use anyhow::{Context, Result};
use rocdxg_doctor_checks::facts::Facts;
use rocdxg_doctor_checks::judge;
use rocdxg_doctor_checks::redact::{Identity, Reader, UncheckedReport};
use rocdxg_doctor_checks::report::Note;
use rocdxg_doctor_checks::report::Report;

use crate::exit::Exit;
use crate::probes::threads::side_by_side;

const CANNOT_REDACT: &str = "cannot redact the report";

pub struct JudgedReport<'a> {
    real: Report,
    redaction: Option<(&'a Identity, UncheckedReport)>,
    notes: Vec<Note>,
}

impl<'a> JudgedReport<'a> {
    /// With no identity, nothing is redacted. `notes` come before the report's own.
    pub fn new(facts: Facts, identity: Option<&'a Identity>, notes: Vec<Note>) -> Result<Self> {
        let draft = || identity.map(|identity| identity.draft(&facts)).transpose();
        let (draft, real) = side_by_side(draft, || judge(facts.clone()));
        let notes =
            notes.iter().map(|note| Note { text: redacted(note, identity), ..*note }).collect();
        Ok(Self { real, redaction: identity.zip(draft.context(CANNOT_REDACT)?), notes })
    }

    /// `note` must be redacted already.
    pub fn lead_with(&mut self, note: Note) {
        self.notes.insert(0, note);
    }

    /// For keeping, so it is redacted even where what is shown is not.
    pub fn to_keep(&self, identity: &Identity) -> Result<Report> {
        match self.redaction {
            Some(_) => self.report(Reader::Public),
            None => JudgedReport::new(self.real.facts.clone(), Some(identity), Vec::new())?
                .report(Reader::Public),
        }
    }

    pub fn exit(&self, strict: bool) -> Exit {
        Exit::for_report(&self.real, strict)
    }

    pub fn report(&self, reader: Reader) -> Result<Report> {
        let mut report = match &self.redaction {
            None => self.real.clone(),
            Some((identity, draft)) => {
                identity.finish(draft.clone(), &self.real, reader).context(CANNOT_REDACT)?
            }
        };
        report.notes.splice(0..0, self.notes.clone());
        Ok(report)
    }
}

pub fn redacted(text: &str, identity: Option<&Identity>) -> String {
    identity.map_or_else(|| text.into(), |identity| identity.redact_text(text))
}
