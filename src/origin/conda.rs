//! The variables that conda itself sets when it activates an environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rocdxg_doctor_checks::facts::{Assignment, EnvChange, Setter};
use serde::{Deserialize, Serialize};

use super::lines;
use crate::files;
use crate::launch::Launch;

/// What `conda env config vars unset` leaves in place of a value.
const UNSET: &str = "***unset***";

type Values = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
struct State {
    #[serde(default)]
    env_vars: Values,
    #[serde(flatten)]
    rest: serde_json::Map<String, serde_json::Value>,
}

/// Where `conda env config vars` keeps its variables.
pub fn state_file(prefix: &Path) -> PathBuf {
    prefix.join("conda-meta/state")
}

/// That file, as `conda env config vars` would leave it. conda itself is not run, because a change
/// must be shown and journalled before it is made.
pub fn with_change(state: &[u8], change: &EnvChange) -> Result<Vec<u8>> {
    let mut own: State =
        if state.is_empty() { State::default() } else { serde_json::from_slice(state)? };
    let value = change.applied_to(None).unwrap_or(UNSET.into());
    match own.env_vars.insert(change.variable().into(), value.clone()) {
        Some(old) if old == value => Ok(state.into()),
        _ => Ok(serde_json::to_vec_pretty(&own)?),
    }
}

/// Those of its packages, and over them those of `conda env config vars`.
pub fn variables(prefix: &Path) -> Values {
    fn read<T: Default + for<'a> Deserialize<'a>>(file: impl AsRef<Path>) -> T {
        serde_json::from_str(&files::text_or_empty(file)).unwrap_or_default()
    }
    let of_packages = files::starting_with(prefix.join("etc/conda/env_vars.d"), "");
    let own = read::<State>(state_file(prefix)).env_vars;
    let mut all: Values = of_packages.into_iter().flat_map(read::<Values>).chain(own).collect();
    all.retain(|_, value| value != UNSET);
    all
}

/// The environment that is active in `launch`, if that gives the variable its value.
pub fn assignment(name: &str, launch: &Launch) -> Option<Assignment> {
    let prefix = launch.paths("CONDA_PREFIX").pop()?;
    let agrees = launch.get(name)? == variables(&prefix).get(name)?.as_str();
    let place = || lines::assignment(name, &prefix.into(), None, None);
    agrees.then(|| Assignment { setter: Setter::Conda, ..place() })
}
