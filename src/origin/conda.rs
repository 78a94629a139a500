//! The variables that conda itself sets when it activates an environment.

use std::collections::BTreeMap;
use std::path::Path;

use rocdxg_doctor_checks::facts::{Assignment, Setter};
use serde::Deserialize;

use super::lines;
use crate::files;
use crate::launch::Launch;

/// What `conda env config vars unset` leaves in place of a value.
const UNSET: &str = "***unset***";

type Values = BTreeMap<String, String>;

/// Those of its packages, and over them those of `conda env config vars`.
pub fn variables(prefix: &Path) -> Values {
    #[derive(Default, Deserialize)]
    struct State {
        env_vars: Values,
    }
    fn read<T: Default + for<'a> Deserialize<'a>>(file: impl AsRef<Path>) -> T {
        serde_json::from_str(&files::text_or_empty(file)).unwrap_or_default()
    }
    let of_packages = files::starting_with(prefix.join("etc/conda/env_vars.d"), "");
    let own = read::<State>(prefix.join("conda-meta/state")).env_vars;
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
