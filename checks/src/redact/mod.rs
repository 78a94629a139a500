//! Redaction. It changes what a report shows, and never what it concludes.

mod names;
mod report;
mod text;
mod tree;

pub use report::{Reader, UncheckedReport};
use text::Redactor;
use tree::Kind;

use crate::facts::Facts;
pub use crate::text::sensitive::secrets::is_secret_name;
use crate::text::shell::HIDDEN;
pub use crate::text::shell::{HOME, HOST, USER, WINDOWS_HOME};

/// Who and where the report is from. What has the shape of something private is hidden even
/// without it.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The user's home folders. The first is `$HOME` in their shell, or empty if that is not known.
    pub homes: Vec<String>,
    /// The account's name first, then any other that the user goes by, as under sudo.
    pub users: Vec<String>,
    pub host: Option<String>,
    pub windows_user: Option<String>,
    /// The values of environment variables that are named like credentials.
    pub secrets: Vec<String>,
}

impl Identity {
    pub fn redact_text(&self, text: &str) -> String {
        Redactor::new(self, &names::of(self)).hide(text, Kind::Prose)
    }
}

/// Release 0.1.0 put placeholders in paths even where they stood for something else. This shows
/// each as the gap that it is, so that a command with such a path is marked as redacted.
pub fn without_old_placeholders(facts: &Facts) -> Result<Facts, serde_json::Error> {
    tree::map(facts, &|text, kind| match kind {
        Kind::Path => text
            .replace(WINDOWS_HOME, &format!("/mnt/c/Users/{HIDDEN}"))
            .replace(USER, HIDDEN)
            .replace(HOST, HIDDEN),
        _ => text.into(),
    })
}

#[cfg(test)]
mod report_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod url_tests;
