//! One thing that differs between two runs, and the rule for what counts as a difference.

use serde::Serialize;

pub use crate::checks::Area;
use crate::facts::Fact;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub area: Area,
    pub name: String,
    /// The GPU or the program that it belongs to, where that needs saying.
    pub of: Option<String>,
    /// `None` where it is known to be absent or unset.
    pub old: Option<String>,
    pub new: Option<String>,
    /// The new findings that it may explain.
    pub bears_on: Vec<&'static str>,
    /// Whether it is in a copy of ROCm that the verdicts are not about.
    #[serde(skip)]
    pub(super) is_aside: bool,
}

#[derive(Default)]
pub(super) struct Changes {
    pub found: Vec<Change>,
    /// The names of what has a value in one report, and is unknown in the other.
    pub not_compared: Vec<String>,
}

impl Changes {
    /// Returns the change, if there is one. An unknown value is never a change.
    pub fn compare<T: ToString>(
        &mut self,
        area: Area,
        name: &str,
        values: [Fact<T>; 2],
    ) -> Option<&mut Change> {
        let [old, new] = values.map(|value| value.map(|value| value.to_string()));
        if old.is_unknown() || new.is_unknown() {
            let has_a_value = old.known().or(new.known()).is_some();
            if has_a_value && !self.not_compared.iter().any(|listed| listed == name) {
                self.not_compared.push(name.into());
            }
            return None;
        }
        if old == new {
            return None;
        }
        self.found.push(Change {
            area,
            name: name.into(),
            of: None,
            old: old.into_known(),
            new: new.into_known(),
            bears_on: Vec::new(),
            is_aside: false,
        });
        self.found.last_mut()
    }
}

/// For a value that every machine has, so that its lack only means that it was not learnt.
pub(super) fn if_known<T>(value: Option<T>) -> Fact<T> {
    value.map_or_else(Fact::default, Fact::Known)
}

pub(super) fn borrowed<T>(fact: &Fact<T>) -> Fact<&T> {
    match fact {
        Fact::Known(value) => Fact::Known(value),
        Fact::Absent => Fact::Absent,
        Fact::Unknown(reason) => Fact::unknown(reason),
    }
}
