//! A change of variable that yields to the user's own later choice.

use rocdxg_doctor_checks::facts::{EnvChange, Operation};

use super::Launch;

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub change: EnvChange,
    /// The value that was at fault. Only that one is replaced or removed.
    pub wrong_value: Option<String>,
}

impl Setting {
    pub fn variable(&self) -> &str {
        self.change.variable()
    }

    pub fn apply(&self, launch: &mut Launch) {
        let value = launch.get(self.variable()).map(|value| value.to_string_lossy());
        let applies = match self.change.operation() {
            Operation::Prepend(path) => {
                value.is_none_or(|list| list.split(':').next() != Some(&path.0))
            }
            _ => value.is_none() || value.as_deref() == self.wrong_value.as_deref(),
        };
        if applies {
            launch.apply(&self.change);
        }
    }
}
