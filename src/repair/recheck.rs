//! Working out what the target will have at its next start, with the changes in place.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use rocdxg_doctor_checks::autofix::Repair;
use rocdxg_doctor_checks::facts::{Facts, Operation, Source};

use crate::apply::{Place, Places, Reach, RepairPlan, Way};
use crate::launch::{Launch, Setting, Variables};
use crate::login;
use crate::origin::{self, conda};
use crate::probes::environment::recorded_variables;
use crate::python::Prefix;
use crate::subject::{Description, NextStart, Subject};

pub struct Recheck<'a> {
    pub places: &'a Places<'a>,
    /// The subject as it was first found.
    pub first: &'a dyn Subject,
    /// Whether a new terminal was wanted, and a shell with no prompt had to stand in for it.
    pub missed_the_terminal: Cell<bool>,
}

impl Recheck<'_> {
    /// The way of starting it that the fault is fixed for first.
    pub fn main_way(&self, plans: &[RepairPlan]) -> Way {
        match self.places.reach == Reach::Shell || plans.iter().any(RepairPlan::is_in_startup_files)
        {
            true => Way::Terminal,
            false => Way::ThisShell,
        }
    }

    /// The others that a fix must hold for. One that is made in what a shell reads needs a shell.
    pub fn other_ways(&self, plans: &[RepairPlan]) -> Vec<Way> {
        let own = &self.places.own;
        let has_a_place =
            own.launcher.is_some() || own.python.is_some() || own.environment_file.is_some();
        let needs_a_shell = plans.iter().flat_map(RepairPlan::places).any(Place::is_in_a_shell);
        match self.main_way(plans) {
            _ if !self.first.starts_from_a_shell() => Vec::new(),
            Way::Terminal => vec![Way::NoPrompt, Way::InnerTerminal],
            _ if has_a_place && !needs_a_shell => vec![Way::Terminal, Way::Shortcut],
            _ => vec![Way::Terminal],
        }
    }

    pub fn next_start(&self, plans: &[RepairPlan], way: Way) -> Result<Description> {
        let edited = plans.iter().flat_map(|plan| plan.edited.iter().cloned());
        self.first.again(&NextStart {
            shell: &|| self.shell(plans, way),
            on_the_way: edited
                .chain(settings(plans, |place| {
                    !place.is_in_a_shell() && !matches!(place, Place::Python(..))
                }))
                .collect(),
            released: plans.iter().flat_map(|plan| plan.released.clone()).collect(),
            in_shell: settings(plans, Place::is_in_a_shell).collect(),
        })
    }

    /// Starts no GPU work, for a machine that is stuck.
    pub fn check_the_variables(&self, plans: &[RepairPlan]) -> Result<()> {
        let launch = self.next_start(plans, self.main_way(plans))?.programs.launch;
        for change in plans.iter().flat_map(|plan| plan.repair.variable_changes()) {
            let name = change.variable();
            ensure!(launch.has(&change), "a startup file or the command itself overrides {name}");
        }
        Ok(())
    }

    /// Whether a running service lacks only a restart to get what `repair` is for.
    pub fn is_in_the_unit(&self, repair: &Repair) -> bool {
        let changes = repair.variable_changes();
        let holds = |launch: Launch| changes.iter().all(|change| launch.has(change));
        !changes.is_empty() && self.first.own_launch().is_some_and(|launch| launch.is_ok_and(holds))
    }

    /// A variable that `plans` would overrule in the startup files, though a new terminal does not
    /// have this shell's value for it, but one of the user's own that has not been tested.
    pub fn odd_variable(&self, plans: &[RepairPlan]) -> Option<String> {
        let in_files = settings(plans, |place| matches!(place, Place::Shells(_)))
            .map(|setting| setting.change);
        let changes = Vec::from_iter(
            in_files.filter(|change| !matches!(change.operation(), Operation::Prepend(_))),
        );
        changes.first().filter(|_| self.places.reach == Reach::Shell)?;
        let new =
            self.activated(self.places.shells.first_terminal().ok()?.variables.clone()).ok()?;
        let odd = changes.iter().find(|change| {
            let [here, there] =
                [&self.places.user.launch, &new].map(|launch| launch.get(change.variable()));
            there.is_some() && there != here && !new.has(change)
        });
        odd.map(|change| change.variable().into())
    }

    /// The variables that a command gets from this shell, and would not get from a shortcut.
    pub fn only_from_this_shell(&self, facts: &Facts) -> Vec<&'static str> {
        let is_a_command =
            facts.program.as_ref().is_some_and(|program| program.source == Source::Command);
        let next = is_a_command.then(|| self.next_start(&[], Way::Shortcut).ok()).flatten();
        let is_lost = |name: &&str| {
            facts.environment.contains_key(*name)
                && next
                    .as_ref()
                    .is_some_and(|description| description.programs.launch.get(name).is_none())
        };
        origin::variables().filter(is_lost).collect()
    }

    /// The variables of what starts the program in that way.
    pub fn shell(&self, plans: &[RepairPlan], way: Way) -> Result<Launch> {
        let (user, bare) = (self.places.user, &self.places.shells.bare);
        match way {
            Way::ThisShell => {
                let mut launch = user.launch.clone();
                settings(plans, Place::is_in_a_shell)
                    .for_each(|setting| setting.apply(&mut launch));
                Ok(launch)
            }
            Way::Terminal => {
                let terminal = user.terminal(bare)?;
                self.missed_the_terminal.set(!terminal.was_reached);
                self.activated(terminal.variables)
            }
            Way::InnerTerminal => {
                let outer = Launch { variables: user.terminal(bare)?.variables, ..bare.clone() };
                self.activated(user.inner_terminal(&outer)?.variables)
            }
            Way::NoPrompt => self.activated(user.shell_with_no_prompt(bare)?),
            Way::Shortcut => Ok(bare.clone()),
        }
    }

    /// This shell, with what a new one has for the variables that bear on ROCm, once it has activated
    /// the same environments. The others stay, so that the command and its Python are the same.
    fn activated(&self, variables: Variables) -> Result<Launch> {
        let mut launch = self.places.user.launch.clone();
        let mut new = Launch { variables, ..launch.clone() };
        // A virtual environment is activated on top of conda's.
        for environment in Vec::from_iter(Prefix::active(&launch)).iter().rev() {
            if environment.is_conda {
                new.set("CONDA_PREFIX", &environment.folder);
                conda::variables(&environment.folder)
                    .iter()
                    .for_each(|(name, value)| new.set(name, value));
            }
            new.variables = login::after_sourcing(&environment.activation_scripts(), &new)?;
        }
        for name in origin::variables() {
            match new.get(name) {
                Some(value) => launch.set(name, value),
                None => launch.unset(name),
            }
        }
        Ok(launch)
    }

    /// The commands that give this shell what `plans` give to a new one.
    pub fn commands_for_this_shell(&self, plans: &[RepairPlan]) -> Vec<String> {
        let shells = self.places.shells;
        let ours = plans
            .iter()
            .any(RepairPlan::is_in_startup_files)
            .then(|| shells.command_to_read_ours());
        let in_activation =
            settings(plans, |place| place.is_in_a_shell() && !matches!(place, Place::Shells(_)));
        ours.into_iter()
            .chain(in_activation.map(|setting| shells.command_for(&setting)))
            .flatten()
            .collect()
    }
}

/// The variables in which `launch` differs from the nearest of those that have `passed` the tests.
pub fn untested_variables(
    launch: &Launch,
    passed: &[&BTreeMap<String, String>],
) -> Vec<&'static str> {
    let own = recorded_variables(launch);
    // A startup file that is read twice adds its folders twice.
    let entries = |all: &BTreeMap<String, String>, name: &str| {
        all.get(name).map(|value| BTreeSet::from_iter(value.split(':').map(String::from)))
    };
    let differences = |other: &&BTreeMap<String, String>| {
        Vec::from_iter(
            origin::variables().filter(|name| entries(&own, name) != entries(other, name)),
        )
    };
    passed.iter().map(differences).min_by_key(Vec::len).unwrap_or_default()
}

fn settings(
    plans: &[RepairPlan],
    is_there: impl Fn(&Place) -> bool,
) -> impl Iterator<Item = Setting> {
    let all = plans.iter().flat_map(|plan| &plan.variables);
    all.filter(move |(_, place)| is_there(place)).map(|(setting, _)| setting.clone())
}
