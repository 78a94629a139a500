use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A value, known to be absent, or unknown with a reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Fact_of_{T}")]
pub enum Fact<T> {
    Known(T),
    Absent,
    Unknown(String),
}

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self::unknown("not probed")
    }
}

impl<T> Fact<T> {
    pub fn unknown(reason: impl ToString) -> Self {
        Self::Unknown(reason.to_string())
    }

    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    /// The value, for a fact that is itself borrowed from the others.
    pub(crate) fn into_known(self) -> Option<T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// The value, or why there is none.
    pub fn get(&self) -> Result<&T, &str> {
        match self {
            Self::Known(value) => Ok(value),
            Self::Absent => Err("not reported"),
            Self::Unknown(reason) => Err(reason),
        }
    }

    pub fn and_then<U>(self, then: impl FnOnce(T) -> Fact<U>) -> Fact<U> {
        match self {
            Self::Known(value) => then(value),
            Self::Absent => Fact::Absent,
            Self::Unknown(reason) => Fact::Unknown(reason),
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Fact<U> {
        self.and_then(|value| Fact::Known(convert(value)))
    }

    pub(crate) fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }
}

impl<T> Fact<Vec<T>> {
    /// The items, or none where the list is absent or unknown.
    pub fn items(&self) -> &[T] {
        self.known().map_or(&[], Vec::as_slice)
    }
}

impl<T> From<Option<T>> for Fact<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Self::Known)
    }
}

impl<T, E: ToString> From<Result<T, E>> for Fact<T> {
    fn from(value: Result<T, E>) -> Self {
        value.map_or_else(Self::unknown, Self::Known)
    }
}
