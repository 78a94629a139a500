//! Choosing the file for each action of a repair, and telling which repairs can be made from here.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use rocdxg_doctor_checks::facts::{ConsumerKind, EnvChange, Facts, Operation};
use rocdxg_doctor_checks::repair::Repair;
use rocdxg_doctor_checks::report::Action;
use rocdxg_doctor_checks::variables::PRELOAD;

use super::activation::Activation;
use super::change::{Change, needs_root};
use super::dialect::{Dialect, Setting};
use super::plan::{Place, Plan};
use super::scope::Scope;
use super::shells;
use crate::files;
use crate::launch::Launch;
use crate::login::{self, Shell, User};
use crate::origin::conda;
use crate::python::PREFIX_VARIABLES;

/// Where a variable can go for one target, if no line of its own decides it.
pub struct Places<'a> {
    user: &'a User,
    /// That of the target's Python, and whether the target has it active.
    environment: Option<(Activation, bool)>,
    /// The shell script that the command starts with.
    launcher: Option<PathBuf>,
    is_a_program: bool,
    scope: Scope,
    /// Whether the target is a process of another account, which our user's shells do not start.
    is_anothers: bool,
}

/// Why a repair cannot be made from here.
#[derive(Clone)]
pub enum Obstacle {
    /// With what it would change, as far as that can be read.
    NeedsRoot(Vec<Change>),
    Other(String),
}

impl<'a> Places<'a> {
    pub fn new(user: &'a User, facts: &Facts, command: &[OsString], owner: Option<u32>) -> Self {
        let is_python = facts.targets().iter().any(|own| own.kind == ConsumerKind::Python);
        let interpreter = facts.python().filter(|_| is_python).map(|own| &own.interpreter);
        // conda sets its variables for every program, and not only for its Python.
        let conda = || Activation::of(&user.folder_in("CONDA_PREFIX")?);
        let environment = interpreter
            .and_then(|own| Activation::of(own.parent().parent().as_path()))
            .or_else(conda);
        let is_active = |own: &Activation| {
            let mut active =
                PREFIX_VARIABLES.iter().filter_map(|name| facts.environment.get(*name));
            active.any(|prefix| Path::new(prefix) == own.prefix)
        };
        Self {
            user,
            environment: environment.map(|own| (own.clone(), is_active(&own))),
            launcher: launcher_in(command, &user.launch),
            scope: match (
                facts.program.as_ref().and_then(|own| own.unit()),
                launcher_in(command, &user.launch),
            ) {
                (Some(unit), _) => Scope::Service(unit.name.clone()),
                (_, Some(script)) => Scope::Program(vec![script]),
                _ => Scope::Shell,
            },
            is_a_program: facts.program.is_some(),
            is_anothers: owner.is_some_and(|owner| owner != user.id),
        }
    }

    /// Whom the changes are recorded for.
    pub fn scope(&self) -> Scope {
        self.scope.clone()
    }

    /// `facts` are those that the repair was chosen from.
    pub fn plan(&self, repair: &Repair, facts: &Facts) -> Result<Plan, Obstacle> {
        let variables = repair.actions.iter().filter_map(|action| {
            let Action::ChangeVariable(change) = action else { return None };
            let wrong_value = facts.environment.get(change.variable()).cloned();
            Some(self.place(change).map(|to| (Setting { change: change.clone(), wrong_value }, to)))
        });
        let variables = variables.collect::<Result<_>>().map_err(|why| obstacle(why, &[]))?;
        let plan = Plan { repair: repair.clone(), variables };
        let changes = Plan::changes(std::slice::from_ref(&plan), self.user)
            .map_err(|why| obstacle(why, &[]))?;
        for change in &changes {
            let path = change.path().display();
            let refused =
                |error: io::Error| anyhow!(error).context(format!("{path} cannot be changed"));
            change.check_access().map_err(|error| obstacle(refused(error), &changes))?;
        }
        Ok(plan)
    }

    /// A library that one program needs can break others, so it is kept out of the shells' files.
    fn place(&self, change: &EnvChange) -> Result<Place> {
        let is_a_preload = change.prepended_to(PRELOAD).is_some();
        let is_inside = |own: &Activation| match change.operation() {
            Operation::Prepend(path) => path.as_path().starts_with(&own.prefix),
            _ => false,
        };
        let is_private =
            is_a_preload || self.environment.as_ref().is_some_and(|(own, _)| is_inside(own));
        Ok(match (&self.environment, &self.launcher) {
            (Some((own, true)), _) if is_private || own.mentions(change.variable()) => {
                Place::Activation(own.clone())
            }
            (_, Some(script)) if is_private => Place::Launcher(script.clone()),
            (Some(_), _) if is_private && self.is_a_program => bail!(
                "it could break other programs, so it belongs in the Python environment's \
                 activation script. Activate the environment, and run rocdxg-doctor fix again"
            ),
            (Some((own, _)), _) if is_private => Place::Activation(own.clone()),
            _ => {
                ensure!(
                    !is_a_preload,
                    "in your shell's startup files, {PRELOAD} would load that library into every \
                     program"
                );
                ensure!(
                    !self.is_anothers,
                    "the process belongs to another user, and your shell did not start it"
                );
                Place::Shells
            }
        })
    }

    /// The variables that the target gets when it is next started from `shell`, after `plans`.
    /// `from` has those of this shell that a new one would inherit.
    pub fn next_start(&self, plans: &[Plan], shell: Shell, from: Launch) -> Result<Launch> {
        let mut launch = Launch { variables: self.user.new_shell(shell, &from)?, ..from };
        let active = PREFIX_VARIABLES.iter().find_map(|name| self.user.folder_in(name));
        let environment = self.to_activate(plans).or(active.and_then(|own| Activation::of(&own)));
        if let Some(environment) = environment {
            if environment.is_conda {
                launch.set("CONDA_PREFIX", &environment.prefix);
                conda::variables(&environment.prefix)
                    .iter()
                    .for_each(|(name, value)| launch.set(name, value));
            }
            launch.variables = login::after_sourcing(&environment.scripts(), &launch)?;
        }
        Ok(launch)
    }

    /// The environment that the user must activate anew, for `plans` to reach the target.
    fn to_activate(&self, plans: &[Plan]) -> Option<Activation> {
        let mut places = plans.iter().flat_map(|plan| &plan.variables);
        places.find_map(|(_, place)| match place {
            Place::Activation(own) => Some(own.clone()),
            _ => None,
        })
    }

    /// What the user must know to get the good of `plans`.
    pub fn caveats(&self, plans: &[Plan]) -> Vec<String> {
        let is_inactive = matches!(self.environment, Some((_, false)));
        let activation = self
            .to_activate(plans)
            .filter(|_| is_inactive)
            .map(|own| format!("The fix works only while {} is activated.", own.prefix.display()));
        let skipped = if is_in_shells(plans) { shells::skipped(self.user) } else { Vec::new() };
        let skipped = skipped
            .into_iter()
            .map(|why| format!("One shell's startup file was not changed: {why}."));
        activation.into_iter().chain(skipped).collect()
    }

    /// The commands that give this shell the variables of `plans`.
    pub fn commands_for_this_shell(&self, plans: &[Plan]) -> Vec<String> {
        let dialect = if self.user.uses("fish") { Dialect::Fish } else { Dialect::Posix };
        let word = |path: &Path| shells::path_word(self.user, path).ok();
        let source = |file: &Path| match dialect {
            Dialect::Posix => Some(format!(". {}", word(file)?)),
            Dialect::Fish => Some(format!("source {}", word(&file.with_extension("fish"))?)),
        };
        let own = source(&shells::own_file(self.user, dialect)).filter(|_| is_in_shells(plans));
        let activation = self.to_activate(plans).and_then(|own| match own.is_conda {
            true => Some(format!("conda deactivate; conda activate {}", word(&own.prefix)?)),
            false => source(&own.script()),
        });
        own.into_iter().chain(activation).collect()
    }
}

fn obstacle(error: anyhow::Error, changes: &[Change]) -> Obstacle {
    match error.downcast_ref::<io::Error>() {
        Some(cause) if needs_root(cause) => Obstacle::NeedsRoot(changes.into()),
        Some(cause) => Obstacle::Other(format!("{error}: {}", files::reason(cause))),
        None => Obstacle::Other(format!("{error:#}")),
    }
}

fn is_in_shells(plans: &[Plan]) -> bool {
    plans.iter().flat_map(Plan::places).any(|place| *place == Place::Shells)
}

/// The script of `./start.sh` or `bash start.sh`.
fn launcher_in(command: &[OsString], launch: &Launch) -> Option<PathBuf> {
    const SHELLS: [&str; 4] = ["sh", "dash", "bash", "zsh"];
    let first = launch.find(command.first()?)?;
    let script = match SHELLS.iter().any(|shell| first.ends_with(shell)) {
        true => command.get(1)?.into(),
        false => first,
    };
    // Our line goes below the first, which must not be one that does anything.
    let text = files::text_or_empty(&script);
    let interpreter = text.lines().next()?.strip_prefix("#!")?;
    script
        .canonicalize()
        .ok()
        .filter(|_| interpreter.split([' ', '/']).any(|own| SHELLS.contains(&own)))
}
