//! Changes of environment as the start of a command line.

use std::collections::BTreeMap;

use rocdxg_doctor_checks::facts::{EnvChange, Facts};

/// Such as `env -u A B=1`, for a program that would otherwise get the variables of `facts`.
pub fn env_command(
    changes: impl IntoIterator<Item = EnvChange>,
    facts: &Facts,
    quote: fn(&str) -> String,
) -> String {
    let mut values = BTreeMap::new();
    for change in changes {
        let now = facts.environment.get(change.variable()).filter(|value| !value.is_empty());
        let value = values.entry(change.variable().to_owned()).or_insert(now.cloned());
        *value = change.applied_to(value.take());
    }
    let removed =
        values.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| format!(" -u {name}"));
    let set = values
        .iter()
        .filter_map(|(name, value)| Some(format!(" {name}={}", quote(value.as_ref()?))));
    format!("env{}", String::from_iter(removed.chain(set)))
}
