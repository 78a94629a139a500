//! The user's shell, with whatever ROCm and Python it would use.

use anyhow::Result;

use super::{Description, NextStart, Subject};
use crate::launch::Launch;
use crate::probes::install::Programs;

struct Shell {
    launch: Launch,
    note: Option<String>,
}

/// `note` says why it stands in for what was named.
pub fn find(launch: Launch, note: Option<String>) -> Box<dyn Subject> {
    Box::new(Shell { launch, note })
}

impl Subject for Shell {
    fn describe(&self) -> Description {
        let programs = Programs { launch: self.launch.clone(), ..Programs::default() };
        Description::of(programs, self.note.as_ref())
    }

    fn again(&self, next: &NextStart) -> Result<Description> {
        Ok(find((next.shell)()?, None).describe())
    }
}
