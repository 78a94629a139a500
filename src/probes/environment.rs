//! The variables that a report may hold, and the names that it must not.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use nix::unistd::{Uid, User};
use rocdxg_doctor_checks::faults;
use rocdxg_doctor_checks::logs::excerpt;
use rocdxg_doctor_checks::redact::{Identity, is_secret_name};

use crate::launch::{Launch, caller};

const LONGEST_VALUE: usize = 1500;
/// A shorter value, such as `1` or `true`, would be found all over a report.
const SHORTEST_SECRET: usize = 8;

pub fn recorded_variables(launch: &Launch) -> BTreeMap<String, String> {
    let read = |name: &String| Some((name.clone(), bounded(&launch.get(name)?.to_string_lossy())));
    faults::recorded().variables.iter().filter_map(read).collect()
}

/// Long values are lists of paths, and are cut between two of them.
fn bounded(value: &str) -> String {
    if value.len() <= LONGEST_VALUE {
        return value.into();
    }
    let kept = value[..value.floor_char_boundary(LONGEST_VALUE)].rsplit_once(':');
    kept.map_or_else(|| excerpt(value, ""), |(whole, _)| format!("{whole}:..."))
}

pub fn identity() -> Identity {
    let account = User::from_uid(Uid::current()).ok().flatten();
    let home = env::var_os("HOME").map(PathBuf::from);
    let own_home = account.as_ref().map(|account| account.dir.clone());
    let caller = caller::name();
    let callers_home = caller.as_ref().and_then(|name| Some(User::from_name(name).ok()??.dir));
    // Under sudo, commands may be pasted into a shell of either account.
    let unknown = caller.as_ref().map(|_| PathBuf::new());
    let mut homes: Vec<_> = [unknown, home, own_home, callers_home].into_iter().flatten().collect();
    homes.extend(homes.clone().iter().filter_map(|home| home.canonicalize().ok()));
    let logins =
        ["USER", "LOGNAME"].into_iter().filter_map(|name| env::var(name).ok()).chain(caller);
    Identity {
        homes: homes.iter().map(|home| home.to_string_lossy().into()).collect(),
        users: account.map(|account| account.name).into_iter().chain(logins).collect(),
        host: sysinfo::System::host_name().ok(),
        windows_user: None,
        secrets: secrets(&Launch::of_the_doctor()),
    }
}

/// The values of the variables that are named like secrets.
pub fn secrets(launch: &Launch) -> Vec<String> {
    let variables =
        launch.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let is_secret = |(name, value): &(&str, &str)| {
        is_secret_name(name) && value.len() >= SHORTEST_SECRET && !value.starts_with('/')
    };
    variables.filter(is_secret).map(|(_, value)| value.into()).collect()
}
