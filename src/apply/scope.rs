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
    /// By its launcher, or else its environment, or else its own file.
    Program(PathBuf),
    /// By the project's first file.
    Compose(PathBuf),
    /// Version 1 of the journal did not record it.
    Unknown,
}

impl Scope {
    /// Whether `change`, which was made for this, is for the program that `named` stands for.
    pub fn is_for(&self, named: &Self, change: &Change) -> bool {
        let folder = change.path().parent().and_then(Path::file_name);
        match (self, named) {
            (Self::Unknown, Self::Program(path)) => change.touches(path),
            (Self::Unknown, Self::Service(name)) => {
                [folder, change.path().file_name()].contains(&Some(format!("{name}.d").as_ref()))
            }
            _ => self == named,
        }
    }
}
