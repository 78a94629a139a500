//! Parsers for the values of options.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, PossibleValue, TypedValueParser};
use clap::error::ErrorKind;
use rocdxg_doctor_checks::CheckId;
use rocdxg_doctor_checks::facts::{Bytes, EnvChange, Operation};
use rocdxg_doctor_checks::faults::{self, Fault};

use crate::demo::{RECORDINGS, Recording};
use crate::printable::printable;
use crate::windows;

const LONGEST_TIME: f64 = 86_400.0;

pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.trim_end_matches('s').parse::<f64>() {
        Ok(seconds) if (0.01..=LONGEST_TIME).contains(&seconds) => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err(format!("expected a number of seconds from 0.01 to {LONGEST_TIME}")),
    }
}

/// A Linux or a Windows path.
pub fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(windows::path::to_linux)
}

pub fn assignment(text: &str) -> Result<EnvChange, &'static str> {
    let (name, value) =
        text.split_once('=').filter(|given| !given.1.is_empty()).ok_or("expected NAME=VALUE")?;
    let is_rocms = |name: &&String| {
        ["HSA_", "HIP_", "ROC", "MIOPEN_", "PYTORCH_", "TORCH_", "OLLAMA_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    let name = faults::recorded().variables.get(name).filter(is_rocms);
    let name = name.ok_or("that is not one of the ROCm variables that the doctor knows")?;
    Ok(EnvChange::new(name, Operation::Set(value.into())))
}

/// Rounded up.
pub fn whole_seconds(text: &str) -> Result<u64, String> {
    seconds(text).map(|time| time.as_secs_f64().ceil() as u64)
}

/// A bare 12 surely means gigabytes, and as bytes it would let every machine pass.
pub fn size(text: &str) -> Result<Bytes, String> {
    match text.parse()? {
        size if size < Bytes::mib(1) && !text.contains(char::is_alphabetic) => {
            Err(format!("give a unit, as in {text}GiB"))
        }
        size => Ok(size),
    }
}

#[derive(Clone, Copy)]
pub enum Topic {
    Check(CheckId),
    Fault(&'static Fault),
}

/// A fixed list of names. They complete in shells, and a mistyped one gets the nearest suggested,
/// without the whole list that clap would print.
#[derive(Clone)]
pub struct Names<T> {
    what: &'static str,
    listed_by: &'static str,
    entries: Vec<(PossibleValue, T)>,
}

impl Names<CheckId> {
    pub fn checks() -> Self {
        let entries = CheckId::ALL.iter().map(|check| (check.name().into(), *check)).collect();
        Self { what: "check", listed_by: "explain", entries }
    }
}

impl Names<&'static str> {
    pub fn findings() -> Self {
        let entries = faults::all().map(|fault| (fault.id.into(), fault.id)).collect();
        Self { what: "finding", listed_by: "explain", entries }
    }
}

impl Names<Topic> {
    pub fn topics() -> Self {
        let checks = CheckId::ALL.iter().map(|check| (check.name().into(), Topic::Check(*check)));
        let entries = checks
            .chain(faults::all().map(|fault| (fault.id.into(), Topic::Fault(fault))))
            .collect();
        Self { what: "check or finding", listed_by: "explain", entries }
    }
}

impl Names<&'static Recording> {
    pub fn recordings() -> Self {
        let name = |recording: &Recording| PossibleValue::new(recording.name).help(recording.about);
        let entries = RECORDINGS.iter().map(|recording| (name(recording), recording)).collect();
        Self { what: "case", listed_by: "demo --help", entries }
    }
}

impl<T> Names<T> {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(name, _)| name.get_name())
    }

    pub fn joined(&self) -> String {
        Vec::from_iter(self.names()).join(" ")
    }

    pub fn find(&self, typed: &str) -> Option<T>
    where
        T: Clone,
    {
        let entry = self.entries.iter().find(|(name, _)| name.matches(typed, false));
        entry.map(|(_, entry)| entry.clone())
    }

    /// The name that `typed` is part of, or a misspelling of.
    pub fn nearest(&self, typed: &str) -> Option<&str> {
        let likeness = |name: &str| {
            let is_part = typed.len() > 2 && name.contains(typed);
            strsim::normalized_damerau_levenshtein(typed, name) + f64::from(u8::from(is_part))
        };
        let nearest = self.names().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        nearest.filter(|name| likeness(name) > 0.65)
    }
}

impl<T: Clone + Send + Sync + 'static> TypedValueParser for Names<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        let typed = value.to_string_lossy().trim().to_lowercase();
        if let Some(entry) = self.find(&typed) {
            return Ok(entry);
        }
        let suggestion =
            self.nearest(&typed).map_or(String::new(), |name| format!("; did you mean '{name}'?"));
        let (what, listed_by) = (self.what, self.listed_by);
        let message = format!(
            "there is no {what} '{}'{suggestion}\n\n'rocdxg-doctor {listed_by}' lists them.\n",
            printable(&typed)
        );
        Err(clap::Error::raw(ErrorKind::InvalidValue, message).with_cmd(command))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.entries.iter().map(|(name, _)| name.clone())))
    }
}

/// Any text. The ids complete in shells.
#[derive(Clone)]
pub struct IdOrWord;

impl TypedValueParser for IdOrWord {
    type Value = String;

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        Ok(value.to_string_lossy().into())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Names::topics().entries.into_iter().map(|(name, _)| name)))
    }
}
