//! Whom a change was made for.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::change::Change;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// No program was named.
    Shell,
    /// By its unit's full name.
    Service(String),
    /// By the files and the environment that stand for it, the most telling first.
    Program(Vec<PathBuf>),
    /// Version 1 of the journal did not record it.
    Unknown,
}

impl Scope {
    /// Whether `change`, which was made for this, is for the program that `named` stands for.
    pub fn is_for(&self, named: &Self, change: &Change) -> bool {
        let folder = change.path().parent().and_then(Path::file_name);
        match (self, named) {
            (Self::Service(own), Self::Service(name)) => own == name,
            (Self::Program(own), Self::Program(paths)) => own.iter().any(|own| paths.contains(own)),
            (Self::Unknown, Self::Program(paths)) => paths.iter().any(|own| change.touches(own)),
            (Self::Unknown, Self::Service(name)) => {
                [folder, change.path().file_name()].contains(&Some(format!("{name}.d").as_ref()))
            }
            _ => false,
        }
    }
}
