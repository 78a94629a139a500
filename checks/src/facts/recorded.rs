use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a run looked for. A report says nothing of any other variable or package.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recorded {
    pub variables: BTreeSet<String>,
    /// The beginnings of the names of Debian packages.
    pub packages: BTreeSet<String>,
    /// What the release that made the report did not yet look at.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub left_out: BTreeSet<Topic>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Limits,
    SafeMode,
    DamagedFiles,
}

impl Recorded {
    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.contains(name)
    }

    pub fn has_package(&self, name: &str) -> bool {
        self.packages.iter().any(|start| name.starts_with(start))
    }

    pub(crate) fn has(&self, topic: Topic) -> bool {
        !self.left_out.contains(&topic)
    }
}
