//! Finding the target as it will next start, with the changes in place.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rocdxg_doctor_checks::facts::{EnvChange, Facts, Host, Operation};
use rocdxg_doctor_checks::repair::Repair;

use super::asking::Signals;
use crate::commands::target::Target;
use crate::fix::{Places, Plan};
use crate::launch::Launch;
use crate::login::{Shell, User};
use crate::origin;
use crate::subject::{NextStart, Subject};

pub struct Recheck<'a> {
    pub target: &'a Target,
    pub user: &'a User,
    pub places: &'a Places<'a>,
    /// The subject as it was first found, and the facts of that time.
    pub first: &'a dyn Subject,
    pub facts: &'a Facts,
    pub shell: Shell,
}

impl Recheck<'_> {
    pub fn next_start(&self, plans: &[Plan], signals: &Signals) -> Result<Box<dyn Subject>> {
        let shell = || {
            let shell = self.new_shell(plans, self.shell)?;
            // From here on, Ctrl-C may be meant only to stop a server.
            ensure!(!signals.has_interrupted(), "it was interrupted");
            Ok(shell)
        };
        let [in_launcher, in_shell] = [true, false].map(|edits| changes_of(plans, edits));
        self.first.again(&NextStart { shell: &shell, in_launcher, in_shell })
    }

    /// Starts no GPU work and no command, so it cannot see what a launcher makes of a variable.
    pub fn check_the_variables(&self, plans: &[Plan]) -> Result<()> {
        let launch =
            self.first.own_launch().unwrap_or_else(|| self.new_shell(plans, self.shell))?;
        for change in changes_of(plans, false) {
            let name = change.variable();
            ensure!(launch.has(&change), "a shell startup file overrides the change to {name}");
        }
        Ok(())
    }

    /// Whether a running service lacks only a restart to get what `repair` is for.
    pub fn is_in_the_unit(&self, repair: &Repair) -> bool {
        let changes = repair.variable_changes();
        let holds = |launch: Launch| changes.iter().all(|change| launch.has(change));
        !changes.is_empty() && self.first.own_launch().is_some_and(|launch| launch.is_ok_and(holds))
    }

    /// A variable that `plans` would overrule, though a new terminal does not have this shell's
    /// value for it, but one of the user's own that has not been tested.
    pub fn odd_variable(&self, plans: &[Plan]) -> Option<String> {
        let mut changes = self.first.starts_from_a_shell().then(|| changes_of(plans, false))?;
        changes.retain(|change| !matches!(change.operation(), Operation::Prepend(_)));
        let new = changes.first().and_then(|_| self.new_shell(&[], Shell::Terminal).ok())?;
        let is_odd = |change: &&EnvChange| {
            let [here, there] = [&self.user.launch, &new].map(|own| own.get(change.variable()));
            there.is_some() && there != here && !new.has(change)
        };
        changes.iter().find(is_odd).map(|change| change.variable().into())
    }

    /// The variables that a shell with no prompt does not get as a terminal does, after `plans`.
    pub fn only_in_a_terminal(&self, plans: &[Plan]) -> Vec<&'static str> {
        let new =
            |shell| self.first.starts_from_a_shell().then(|| self.new_shell(plans, shell).ok())?;
        let Some((terminal, plain)) = new(Shell::Terminal).zip(new(Shell::NoPrompt)) else {
            return Vec::new();
        };
        origin::variables().filter(|name| terminal.get(name) != plain.get(name)).collect()
    }

    /// This shell, with a new one's values for the variables that bear on ROCm. The others stay, so
    /// that the command and its Python are still the same.
    fn new_shell(&self, plans: &[Plan], shell: Shell) -> Result<Launch> {
        let (mut launch, mut bare) = (self.user.launch.clone(), self.user.launch.clone());
        let inherited = self.inherited();
        origin::variables()
            .filter(|name| !inherited.contains(name))
            .for_each(|name| bare.unset(name));
        let new = self.places.next_start(plans, shell, bare)?;
        for name in origin::variables() {
            match new.get(name) {
                Some(value) => launch.set(name, value),
                None => launch.unset(name),
            }
        }
        Ok(launch)
    }

    /// The variables that a new shell gets from outside: a container's own, or those of WSLENV.
    fn inherited(&self) -> BTreeSet<&str> {
        if self.facts.host() == Some(Host::Wsl2Container) {
            return origin::variables().collect();
        }
        let from_windows = self.user.launch.get("WSLENV").and_then(|list| list.to_str());
        let entries = from_windows.unwrap_or_default().split(':');
        entries.filter_map(|entry| entry.split('/').next()).collect()
    }
}

/// The changes of variables in those of `plans` that edit the launcher, or in the others.
fn changes_of(plans: &[Plan], edits_the_launcher: bool) -> Vec<EnvChange> {
    let plans = plans.iter().filter(|plan| plan.edits_the_launcher() == edits_the_launcher);
    plans.flat_map(|plan| plan.repair.variable_changes()).collect()
}
