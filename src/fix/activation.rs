//! The scripts that activate a Python environment.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::dialect::{Dialect, HEADING, Setting};
use super::draft::Draft;
use crate::files;

#[derive(Clone, Debug, PartialEq)]
pub struct Activation {
    pub prefix: PathBuf,
    pub is_conda: bool,
}

impl Activation {
    /// `None` for a Python that is not activated, such as the system's.
    pub fn of(prefix: &Path) -> Option<Self> {
        let is_conda = prefix.join("conda-meta").is_dir();
        let own = Self { prefix: prefix.into(), is_conda };
        (is_conda || prefix.join("pyvenv.cfg").is_file() && own.script().is_file()).then_some(own)
    }

    pub fn script(&self) -> PathBuf {
        self.prefix.join("bin/activate")
    }

    fn folder_of_hooks(&self) -> PathBuf {
        self.prefix.join("etc/conda/activate.d")
    }

    /// What bash reads to activate it, in order.
    pub fn scripts(&self) -> Vec<PathBuf> {
        if !self.is_conda {
            return vec![self.script()];
        }
        let mut hooks = files::starting_with(self.folder_of_hooks(), "");
        hooks.retain(|hook| hook.extension().is_some_and(|kind| kind == "sh"));
        hooks
    }

    /// Whether activating it may set the variable, and so undo a change in the shell's own files.
    pub fn mentions(&self, variable: &str) -> bool {
        // `conda env config vars` keeps its variables there.
        let mut files = self.scripts().into_iter().chain([self.prefix.join("conda-meta/state")]);
        files.any(|file| files::text_or_empty(file).contains(variable))
    }

    pub fn add(&self, setting: &Setting, has_fish: bool, draft: &mut Draft) -> Result<()> {
        let subject = setting.subject();
        for dialect in [Dialect::Posix].into_iter().chain(has_fish.then_some(Dialect::Fish)) {
            let of_venv = match dialect {
                Dialect::Posix => self.script(),
                Dialect::Fish => self.script().with_extension("fish"),
            };
            if self.is_conda {
                let hook = self.folder_of_hooks().join("zz-rocdxg-doctor");
                let hook = hook.with_extension(dialect.extension());
                draft.end_with(&hook, &dialect.line(setting)?, subject, Some(HEADING))?;
            } else if of_venv.is_file() {
                draft.end_with(&of_venv, &dialect.marked_line(setting)?, subject, None)?;
            }
        }
        Ok(())
    }
}
