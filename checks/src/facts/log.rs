//! What `triage` finds in pasted text.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bytes, Gfx, PastedContainer, PciId, Version};
use crate::text::search::Search;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogFacts {
    pub origin: Option<Origin>,
    pub gpu: Option<String>,
    pub device_id: Option<PciId>,
    pub gfx: Option<Gfx>,
    pub rocm: Option<Version>,
    pub librocdxg: Option<Version>,
    pub windows_build: Option<u32>,
    pub vram_free_bytes: Option<Bytes>,
    pub vram_total_bytes: Option<Bytes>,
    pub ram_bytes: Option<Bytes>,
    /// The machine's other GPUs, where the text names several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_gpus: Vec<NamedGpu>,
    /// With its build, as in 2.9.1+rocm7.2.1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub torch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adrenalin: Option<Version>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wsl: Option<Version>,
    /// The release of Ubuntu, as in 24.04.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ubuntu: Option<String>,
    /// Those of the above that only a sentence gives, and no program or form.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub only_mentioned: BTreeSet<Detail>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub container: Option<PastedContainer>,
    /// The first line that matched each signature, and the first in another file.
    pub sightings: Vec<Sighting>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NamedGpu {
    pub name: String,
    pub gfx: Option<Gfx>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Gpu,
    Rocm,
    Librocdxg,
    Windows,
}

/// The kind of machine that a text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Wsl,
    NativeLinux,
    NativeWindows,
    Nvidia,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sighting {
    /// The fault, symptom, harmless message or clue that the line shows.
    pub shows: String,
    /// Named only where several files were read.
    pub file: Option<String>,
    pub line: u64,
    /// The words around the match. Of a clue that no finding quotes, only the match.
    pub text: String,
    pub count: u64,
    /// Whether it is a sentence in somebody's own words, and no known message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_words: bool,
    /// The later line that says that it is over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solved_at: Option<u64>,
}

impl Sighting {
    pub(crate) fn place(&self) -> (&Option<String>, u64) {
        (&self.file, self.line)
    }

    pub fn quote(&self) -> String {
        let file = self.file.as_ref().map_or(String::new(), |file| format!("{file}, "));
        let repeats = if self.count > 1 { format!(" ({} times)", self.count) } else { "".into() };
        format!("{file}line {}{repeats}: {}", self.line, self.text)
    }
}

impl LogFacts {
    pub fn showing<'a>(&'a self, what: &'a str) -> impl Iterator<Item = &'a Sighting> {
        self.sightings.iter().filter(move |sighting| sighting.shows == what)
    }

    /// A known message comes before a sentence.
    pub(crate) fn first<'a>(&'a self, what: &'a str) -> Option<&'a Sighting> {
        self.showing(what).min_by_key(|line| (line.in_words, line.place()))
    }

    /// The lines that show `what`, each once and in order.
    pub(crate) fn quotes(&self, what: &str) -> Vec<String> {
        let mut sightings: Vec<_> = self.showing(what).collect();
        sightings.sort_by_key(|sighting| sighting.place());
        sightings.dedup_by_key(|sighting| sighting.place());
        sightings.into_iter().map(Sighting::quote).collect()
    }

    /// Whether a line that shows `what` also has one of `parts`.
    pub(crate) fn says(&self, what: &str, parts: &str) -> bool {
        self.showing(what).any(|sighting| sighting.text.has(parts))
    }

    pub fn shows(&self, what: &str) -> bool {
        self.showing(what).next().is_some()
    }
}
