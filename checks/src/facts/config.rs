//! `.wslconfig` and `wsl.conf`, as WSL takes them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fact;

/// The settings of `.wslconfig` or `wsl.conf` that bear on the GPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigFile {
    /// Keyed by `section.key`, in lower case.
    pub settings: BTreeMap<String, String>,
    /// Numbers of the lines that are neither a section, a setting nor a comment.
    pub malformed_lines: Vec<usize>,
    /// The malformed lines, and the settings that WSL does not take, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_lines: Vec<IgnoredLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IgnoredLine {
    pub line: usize,
    pub cause: Mistake,
    /// Only a setting that bears on the GPU is quoted: `section.key`, and its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setting: Option<(String, String)>,
}

/// Why WSL ignores a line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mistake {
    NotASetting,
    BadSection,
    Semicolon,
    ByteOrderMark,
    Utf16,
    UnknownEscape,
    OpenQuote,
    BadValue,
    /// The first of two lines for a setting counts, even if its value is bad.
    Repeated,
    /// It is in the wrong section, or the wrong file.
    Misplaced,
    /// WSL stops reading `wsl.conf` at its first malformed line.
    NotReached,
}

/// What WSL takes for a setting's value.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueKind {
    Size,
    Switch,
    Path,
}

impl ValueKind {
    pub fn of(key: &str) -> Self {
        match key {
            "wsl2.memory" | "wsl2.swap" => Self::Size,
            "wsl2.kernel" => Self::Path,
            _ => Self::Switch,
        }
    }

    pub fn accepts(self, value: &str) -> bool {
        match self {
            Self::Size => is_a_size(value),
            Self::Switch => switch(value).is_some(),
            Self::Path => true,
        }
    }
}

/// A whole number as C's `strtoull` reads it, then directly a unit in capitals, or none.
fn is_a_size(value: &str) -> bool {
    let signed = value.trim_start_matches([' ', '\t']);
    let number = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    let unit = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &number[..number.len() - unit.len()];
    // WSL takes any other way of writing zero for a failure to read a number.
    let is_a_number = digits.contains(|c| c != '0') || value.strip_prefix('0') == Some(unit);
    is_a_number && ["", "B", "K", "KB", "M", "MB", "G", "GB", "T", "TB"].contains(&unit)
}

fn switch(value: &str) -> Option<bool> {
    match &*value.to_ascii_lowercase() {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    }
}

impl ConfigFile {
    pub(crate) fn asks_for_safe_mode(&self) -> bool {
        self.settings.get("wsl2.safemode").and_then(|value| switch(value)) == Some(true)
    }

    /// Without what safe mode overrides, or a value that WSL does not accept.
    pub(crate) fn in_force(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_overridden = |key| {
            self.asks_for_safe_mode()
                && ["wsl2.gpusupport", "wsl2.kernel", "wsl2.swap"].contains(&key)
        };
        let settings = self.settings.iter().map(|(key, value)| (&**key, &**value));
        settings
            .filter(move |(key, value)| ValueKind::of(key).accepts(value) && !is_overridden(*key))
    }
}

impl Fact<ConfigFile> {
    /// Its value, if it is in force.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.known()?.in_force().find_map(|(name, value)| (name == key).then_some(value))
    }

    pub fn switches_off(&self, key: &str) -> bool {
        self.setting(key).and_then(switch) == Some(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_a_whole_number_and_a_unit_in_capitals() {
        for size in ["32GB", "32G", "512MB", "1T", "4096", "7B", "0", "0GB", "+8GB", "08GB"] {
            assert!(ValueKind::Size.accepts(size), "{size}");
        }
        for size in ["96gb", "96Gb", "1.5GB", "32 GB", "32GiB", "GB", "", "00", "+0", "50%"] {
            assert!(!ValueKind::Size.accepts(size), "{size}");
        }
    }
}
