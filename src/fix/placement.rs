//! Choosing the file for each action of a repair, and telling which repairs can be made from here.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use rocdxg_doctor_checks::facts::{ConsumerKind, EnvChange, Facts, Operation};
use rocdxg_doctor_checks::repair::Repair;
use rocdxg_doctor_checks::report::Action;
use rocdxg_doctor_checks::variables::PRELOAD;

use super::activation::Activation;
use super::change::{Change, needs_root};
use super::draft::Draft;
use super::login::{self, PREFIX_VARIABLES, User};
use super::shells::{self, Dialect};
use crate::files;
use crate::launch::Launch;

/// Where a variable can go for one target, if no line of its own decides it.
pub struct Places<'a> {
    user: &'a User,
    /// That of the target's Python, and whether the target has it active.
    environment: Option<(Activation, bool)>,
    /// The shell script that the command starts with.
    launcher: Option<PathBuf>,
    /// Whether the target is a process of another account, which our user's shells do not start.
    is_anothers: bool,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    Shells,
    Activation(Activation),
    Launcher(PathBuf),
}

/// Why a repair cannot be made from here.
#[derive(Clone)]
pub enum Obstacle {
    /// With what it would change, as far as that can be read.
    NeedsRoot(Vec<Change>),
    Other(String),
}

/// A repair, with the place of each variable that it leaves to us.
#[derive(Clone)]
pub struct Plan {
    pub repair: Repair,
    variables: Vec<(EnvChange, Place)>,
}

impl<'a> Places<'a> {
    pub fn new(user: &'a User, facts: &Facts, command: Option<&Path>, owner: Option<u32>) -> Self {
        let is_python = facts.targets().iter().any(|own| own.kind == ConsumerKind::Python);
        let interpreter = facts.python().filter(|_| is_python).map(|own| &own.interpreter);
        let environment =
            interpreter.and_then(|own| Activation::of(own.parent().parent().as_path()));
        let is_active = |own: &Activation| {
            let mut active =
                PREFIX_VARIABLES.iter().filter_map(|name| facts.environment.get(*name));
            active.any(|prefix| Path::new(prefix) == own.prefix)
        };
        let launcher = command.and_then(|word| user.launch.find(word.as_os_str()));
        Self {
            user,
            environment: environment.map(|own| (own.clone(), is_active(&own))),
            launcher: launcher
                .filter(|file| is_a_shell_script(file))
                .and_then(|own| own.canonicalize().ok()),
            is_anothers: owner.is_some_and(|owner| owner != user.id),
        }
    }

    pub fn plan(&self, repair: &Repair) -> Result<Plan, Obstacle> {
        let variables = repair.actions.iter().filter_map(|action| match action {
            Action::ChangeVariable(change) => {
                Some(self.place(change).map(|to| (change.clone(), to)))
            }
            _ => None,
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
        let is_inside = |own: &Activation| matches!(change.operation(), Operation::Prepend(path) if path.as_path().starts_with(&own.prefix));
        let is_private =
            is_a_preload || self.environment.as_ref().is_some_and(|(own, _)| is_inside(own));
        Ok(match (&self.environment, &self.launcher) {
            (Some((own, true)), _) if is_private || own.mentions(change.variable()) => {
                Place::Activation(own.clone())
            }
            (_, Some(script)) if is_private => Place::Launcher(script.clone()),
            (Some((own, _)), _) if is_private => Place::Activation(own.clone()),
            _ => {
                ensure!(
                    !is_a_preload,
                    "in your shell's files, {PRELOAD} would load that library into every program"
                );
                ensure!(
                    !self.is_anothers,
                    "the process is another user's, and your shell did not start it"
                );
                Place::Shells
            }
        })
    }

    /// The variables that the target gets when it is next started from a terminal, after `plans`.
    /// `from` has those of this shell that a new one would inherit.
    pub fn next_start(&self, plans: &[Plan], from: Launch) -> Result<Launch> {
        let mut launch = Launch { variables: self.user.new_terminal(&from)?, ..from };
        let active = PREFIX_VARIABLES.iter().find_map(|name| self.user.folder_in(name));
        let environment = self.to_activate(plans).or(active.and_then(|own| Activation::of(&own)));
        if let Some(environment) = environment {
            if environment.is_conda {
                launch.set("CONDA_PREFIX", &environment.prefix);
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

    /// The commands that give this shell the variables of `plans`.
    pub fn commands_for_this_shell(&self, plans: &[Plan]) -> Vec<String> {
        let dialect = if self.user.uses("fish") { Dialect::Fish } else { Dialect::Posix };
        let word = |path: &Path| shells::path_word(self.user, path).ok();
        let source = |file: &Path| match dialect {
            Dialect::Posix => Some(format!(". {}", word(file)?)),
            Dialect::Fish => Some(format!("source {}", word(&file.with_extension("fish"))?)),
        };
        let is_in_shells = plans.iter().any(|plan| plan.places().any(|own| *own == Place::Shells));
        let own = source(&shells::own_file(self.user, dialect)).filter(|_| is_in_shells);
        let activation = self.to_activate(plans).and_then(|own| match own.is_conda {
            true => Some(format!("conda deactivate; conda activate {}", word(&own.prefix)?)),
            false => source(&own.script()),
        });
        own.into_iter().chain(activation).collect()
    }
}

impl Plan {
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.variables.iter().map(|(_, place)| place)
    }

    pub fn edits_the_launcher(&self) -> bool {
        self.repair.actions.iter().any(|action| matches!(action, Action::EditLine { .. }))
            || self.places().any(|place| matches!(place, Place::Launcher(_)))
    }

    /// What `plans` come to, on the files as they are now.
    pub fn changes(plans: &[Self], user: &User) -> Result<Vec<Change>> {
        let mut draft = Draft::default();
        // Lines are edited by their numbers, so none is added before that.
        for action in plans.iter().flat_map(|plan| &plan.repair.actions) {
            add(action, &mut draft)?;
        }
        for (change, place) in plans.iter().flat_map(|plan| &plan.variables) {
            match place {
                Place::Shells => shells::add(change, user, &mut draft),
                Place::Activation(own) => own.add(change, user.has_shell("fish"), &mut draft),
                Place::Launcher(file) => {
                    draft.start_with(file, &Dialect::Posix.marked_line(change)?)
                }
            }?;
        }
        Ok(draft.changes())
    }
}

fn add(action: &Action, draft: &mut Draft) -> Result<()> {
    match action {
        Action::WriteFile { path, lines, .. } => draft.write(path.as_path(), lines),
        Action::AppendLine { path, line, .. } => draft.end_with(path.as_path(), line, line, None),
        Action::EditLine { path, line, from, to, .. } => {
            draft.replace(path.as_path(), *line, from, to)
        }
        Action::Link { link, target, .. } => draft.link(link.as_path(), target.as_path()),
        Action::MoveAside { folder, prefix } => draft.move_all_aside(folder.as_path(), prefix),
        Action::ChangeVariable(_) | Action::Manual { .. } => Ok(()),
    }
}

fn obstacle(error: anyhow::Error, changes: &[Change]) -> Obstacle {
    match error.downcast_ref::<io::Error>() {
        Some(cause) if needs_root(cause) => Obstacle::NeedsRoot(changes.into()),
        Some(cause) => Obstacle::Other(format!("{error}: {}", files::reason(cause))),
        None => Obstacle::Other(format!("{error:#}")),
    }
}

fn is_a_shell_script(file: &Path) -> bool {
    let text = files::text_or_empty(file);
    let first = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    first.split([' ', '/']).any(|word| ["sh", "dash", "bash", "zsh"].contains(&word))
}
