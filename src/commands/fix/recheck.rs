//! Finding the target as it will next start, with the changes in place.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use rocdxg_doctor_checks::facts::{EnvChange, Fact, Facts, Host, Operation, Source};
use rocdxg_doctor_checks::repair::Repair;

use crate::commands::target::{Start, Target};
use crate::fix::{Places, Plan, Shell, User};
use crate::launch::Launch;
use crate::program::{self, Subject};

pub struct Recheck<'a> {
    pub target: &'a Target,
    pub user: &'a User,
    pub places: &'a Places<'a>,
    /// The target as it was first found, and the facts of that time.
    pub first: &'a Start,
    pub facts: &'a Facts,
    pub shell: Shell,
}

impl Recheck<'_> {
    fn source(&self) -> Option<&Source> {
        self.facts.program.as_ref().map(|program| &program.source)
    }

    /// The end of a sentence that says how the target is checked again.
    pub fn manner(&self) -> &'static str {
        match self.source() {
            Some(Source::Unit(_)) => "with the variables that the service's files give it",
            Some(Source::Process(_)) => "with the variables that the process will get",
            Some(Source::Command) => {
                "by starting your command from a new login shell (if it is a server, let it load \
                 its model, and then press Ctrl-C)"
            }
            None => "in a new login shell",
        }
    }

    /// For a command, this is only the shell to start it in.
    pub fn next_start(&self, plans: &[Plan]) -> Result<Start> {
        match (self.first, self.source()) {
            (_, Some(Source::Unit(_))) => self.service().map(|own| Start::Elsewhere(own.into())),
            (Start::Elsewhere(process), _) => {
                Ok(Start::Elsewhere(self.restarted(process, plans)?.into()))
            }
            _ => self.new_shell(plans, self.shell).map(Start::InShell),
        }
    }

    /// Starts no GPU work and no command, so it cannot see what a launcher makes of a variable.
    pub fn check_the_variables(&self, plans: &[Plan]) -> Result<()> {
        let launch = match self.source() {
            Some(Source::Unit(_)) => self.service()?.launch,
            _ => self.new_shell(plans, self.shell)?,
        };
        let outside_the_launcher = plans.iter().filter(|plan| !plan.edits_the_launcher());
        for change in outside_the_launcher.flat_map(|plan| plan.repair.variable_changes()) {
            let name = change.variable();
            ensure!(
                holds_in(&change, &launch),
                "a shell startup file overrides the change to {name}"
            );
        }
        Ok(())
    }

    fn service(&self) -> Result<Subject> {
        let unit = self.facts.program.as_ref().and_then(|program| program.unit());
        program::of_unit_files(
            &unit.context("it is not a service")?.name,
            self.target.app.as_deref(),
        )
    }

    /// Whether a running service lacks only a restart to get what `repair` is for.
    pub fn is_in_the_unit(&self, repair: &Repair) -> bool {
        let changes = repair.variable_changes();
        let holds =
            |service: Subject| changes.iter().all(|change| holds_in(change, &service.launch));
        !changes.is_empty() && self.service().is_ok_and(holds)
    }

    fn starts_from_a_shell(&self) -> bool {
        matches!(self.source(), None | Some(Source::Command))
    }

    /// A variable that `plans` would overrule, though a new terminal does not have this shell's
    /// value for it, but one of the user's own that has not been tested.
    pub fn odd_variable(&self, plans: &[Plan]) -> Option<String> {
        let in_shells =
            plans.iter().filter(|plan| self.starts_from_a_shell() && !plan.edits_the_launcher());
        let mut changes = Vec::from_iter(in_shells.flat_map(|plan| plan.repair.variable_changes()));
        changes.retain(|change| !matches!(change.operation(), Operation::Prepend(_)));
        let new = changes.first().and_then(|_| self.new_shell(&[], Shell::Terminal).ok())?;
        let is_odd = |change: &&EnvChange| {
            let [here, there] = [&self.user.launch, &new].map(|own| own.get(change.variable()));
            there.is_some() && there != here && !holds_in(change, &new)
        };
        changes.iter().find(is_odd).map(|change| change.variable().into())
    }

    /// The variables that a shell with no prompt does not get as a terminal does, after `plans`.
    pub fn only_in_a_terminal(&self, plans: &[Plan]) -> Vec<&'static str> {
        let new = |shell| self.starts_from_a_shell().then(|| self.new_shell(plans, shell).ok())?;
        let Some((terminal, plain)) = new(Shell::Terminal).zip(new(Shell::NoPrompt)) else {
            return Vec::new();
        };
        program::variables().filter(|name| terminal.get(name) != plain.get(name)).collect()
    }

    /// This shell, with a new one's values for the variables that bear on ROCm. The others stay, so
    /// that the command and its Python are still the same.
    fn new_shell(&self, plans: &[Plan], shell: Shell) -> Result<Launch> {
        let (mut launch, mut bare) = (self.user.launch.clone(), self.user.launch.clone());
        let inherited = self.inherited();
        program::variables()
            .filter(|name| !inherited.contains(name))
            .for_each(|name| bare.unset(name));
        let new = self.places.next_start(plans, shell, bare)?;
        for name in program::variables() {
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
            return program::variables().collect();
        }
        let from_windows = self.user.launch.get("WSLENV").and_then(|list| list.to_str());
        let entries = from_windows.unwrap_or_default().split(':');
        entries.filter_map(|entry| entry.split('/').next()).collect()
    }

    /// We cannot start a process again, so it gets each change that would reach it.
    fn restarted(&self, process: &Subject, plans: &[Plan]) -> Result<Subject> {
        let (mut program, mut launch) = (process.program.clone(), process.launch.clone());
        program.libraries = Fact::Known(Vec::new());
        let shell = self.new_shell(plans, self.shell)?;
        for plan in plans {
            let arrives = |own: &EnvChange| plan.edits_the_launcher() || holds_in(own, &shell);
            plan.repair
                .variable_changes()
                .into_iter()
                .filter(arrives)
                .for_each(|own| launch.apply(&own));
        }
        Ok(Subject { program, launch })
    }
}

fn holds_in(change: &EnvChange, launch: &Launch) -> bool {
    change.holds_for(launch.get(change.variable()).map(|value| value.to_string_lossy()).as_deref())
}
