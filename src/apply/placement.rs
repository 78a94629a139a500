//! Choosing the place for each variable of a repair, and telling which repairs can be made from here.

use std::io;
use std::path::Path;

use anyhow::anyhow;
use rocdxg_doctor_checks::autofix::{Repair, libraries_wanted_from};
use rocdxg_doctor_checks::facts::{
    Assignment, EnvChange, Facts, Operation, Precedence, Setter, Syntax,
};
use rocdxg_doctor_checks::report::Action;
use rocdxg_doctor_checks::variables::{PRELOAD, is_a_list};

use super::change::{Change, needs_root};
use super::draft::Anchor;
use super::own_places::{Launcher, OwnPlaces};
use super::plan::{Place, RepairPlan};
use super::shells::Shells;
use crate::files;
use crate::launch::{Launch, Setting};
use crate::login::User;
use crate::origin::script::Script;
use crate::python::Prefix;

/// Which programs a fix is to reach.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// None was named, so it is for all that the user's shells start.
    Shell,
    Program,
    /// The named one, and all that the user's shells start.
    Everywhere,
}

pub struct Places<'a> {
    pub user: &'a User,
    pub shells: &'a Shells<'a>,
    pub own: OwnPlaces<'a>,
    pub reach: Reach,
    /// Whether the target is a process of another account, which our user's shells do not start.
    pub is_anothers: bool,
}

/// Why a repair cannot be made from here.
#[derive(Clone)]
pub enum Obstacle {
    /// With what it would change, as far as that can be read.
    NeedsRoot(Vec<Change>),
    /// The program has no place of its own. With the reason why the startup files are none either,
    /// if `--everywhere` would not make them one.
    NoPlace(Option<String>),
    /// A line that is not safe to edit decides the variable, or needs it. The fix names that line.
    ByHand,
    Other(String),
}

impl From<anyhow::Error> for Obstacle {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast_ref::<io::Error>() {
            Some(cause) if needs_root(cause) => Self::NeedsRoot(Vec::new()),
            Some(cause) => Self::Other(format!("{error}: {}", files::reason(cause))),
            None => Self::Other(format!("{error:#}")),
        }
    }
}

impl Places<'_> {
    /// `facts` are those that the repair was chosen from.
    pub fn plan(&self, repair: &Repair, facts: &Facts) -> Result<RepairPlan, Obstacle> {
        let setting = |change: &EnvChange| {
            let wrong_value =
                facts.environment.get(change.variable()).filter(|_| !is_a_list(change.variable()));
            Setting { change: change.clone(), wrong_value: wrong_value.cloned() }
        };
        let edits = |assignment: &&Assignment| {
            repair.actions.iter().any(|action| match action {
                Action::EditLine { path, line, .. } => {
                    (path, Some(*line)) == (&assignment.file, assignment.line)
                }
                _ => false,
            })
        };
        let decider = |change: &EnvChange| facts.program.as_ref()?.assignment(change.variable());
        let mut plan = RepairPlan {
            repair: repair.clone(),
            variables: vec![],
            edited: vec![],
            released: vec![],
            scripts: vec![],
        };
        for change in repair.variable_changes() {
            let Some(Assignment { file, text: Some((syntax, _)), .. }) =
                decider(&change).filter(edits)
            else {
                continue;
            };
            match (syntax, change.operation()) {
                (Syntax::ShellWord | Syntax::EnvironmentFile, Operation::Unset) => {
                    plan.released.push(change.variable().into())
                }
                _ => plan.edited.push(setting(&change)),
            }
            if matches!(syntax, Syntax::ShellCommand | Syntax::ShellWord) {
                plan.scripts.push((file.as_path().into(), self.own.shell_of(file.as_path())));
            }
        }
        for action in &repair.actions {
            let Action::ChangeVariable(change) = action else { continue };
            let setting = setting(change);
            for place in self.places(
                &setting,
                decider(change).filter(|assignment| !edits(assignment)),
                facts,
            )? {
                if let Place::Launcher { file, .. } | Place::Activation { file, .. } = &place {
                    plan.scripts.push((file.clone(), self.own.shell_of(file)));
                }
                plan.variables.push((setting.clone(), place));
            }
        }
        self.check(&plan, facts).map(|()| plan)
    }

    fn check(&self, plan: &RepairPlan, facts: &Facts) -> Result<(), Obstacle> {
        let changes = RepairPlan::changes(std::slice::from_ref(plan), self.user)?;
        let was_just_started = facts.program.as_ref().is_some_and(|program| {
            program.execution.is_some() && program.pid().is_none() && program.unit().is_none()
        });
        if changes.is_empty() && was_just_started && !plan.places().any(Place::is_in_a_shell) {
            return Err(Obstacle::Other(
                "it is in place already, and does not reach the program".into(),
            ));
        }
        for change in &changes {
            change.check_access().map_err(|error| match needs_root(&error) {
                true => Obstacle::NeedsRoot(changes.clone()),
                false => anyhow!(error)
                    .context(format!("{} cannot be changed", change.path().display()))
                    .into(),
            })?;
        }
        Ok(())
    }

    /// `decider` is the program's own line for the variable, unless that is being edited.
    fn places(
        &self,
        setting: &Setting,
        decider: Option<&Assignment>,
        facts: &Facts,
    ) -> Result<Vec<Place>, Obstacle> {
        let (name, program) = (setting.variable(), facts.program.as_ref());
        if let Some(client) =
            program.and_then(|program| program.execution.as_ref()?.handed_to.as_ref())
        {
            let client = client.file_name();
            return Err(Obstacle::Other(format!(
                "the command hands its work to {client}, which has its own variables"
            )));
        }
        if program.is_none() && facts.targets().iter().any(|consumer| consumer.is_script) {
            return Err(Obstacle::Other(
                "only running a script shows what it does to its variables. Name it after -- \
                 instead of --app"
                    .into(),
            ));
        }
        if program.is_some_and(|program| program.reader(&setting.change).is_some()) {
            return Err(Obstacle::ByHand);
        }
        let sets_it = |change: &EnvChange| {
            change.variable() == name && matches!(change.operation(), Operation::Set(_))
        };
        if let Some(earlier) =
            facts.python_startup.as_ref().filter(|startup| startup.changes.iter().any(sets_it))
        {
            return Err(Obstacle::Other(format!(
                "an earlier fix for this Python environment sets {name}, in {}, and another \
                 program may need that. Undo that fix, or give this program an environment of \
                 its own",
                earlier.file
            )));
        }
        let mut places = Vec::from_iter(
            decider.map(|assignment| self.overruling(assignment, setting)).transpose()?,
        );
        match decider.map(|assignment| assignment.precedence) {
            Some(Precedence::Final) => {}
            _ if program.is_some_and(|program| program.unit().is_some()) => {
                return Err(Obstacle::ByHand);
            }
            _ => places.extend(self.before_it_starts(setting, facts)?),
        }
        Ok(places)
    }

    /// The place that has the last word after `assignment`, which cannot be edited.
    fn overruling(&self, assignment: &Assignment, setting: &Setting) -> Result<Place, Obstacle> {
        let file = assignment.file.as_path();
        match (assignment.setter, &assignment.overruled_below) {
            (Setter::Conda, _) if self.may_change(file) && !is_a_list(setting.variable()) => {
                Ok(Place::Conda { prefix: file.into(), is_active: false })
            }
            (_, Some(line)) => Ok(Place::Launcher {
                file: line.file.as_path().into(),
                at: Some(Anchor::below(line)?),
            }),
            _ => Err(Obstacle::ByHand),
        }
    }

    /// The places for a variable that the program gets from the shell, or does not get at all.
    fn before_it_starts(&self, setting: &Setting, facts: &Facts) -> Result<Vec<Place>, Obstacle> {
        let in_activation = self.where_activation_sets(setting, facts)?;
        let in_python = self.in_python(setting, facts);
        let refusal = || self.reason_against_startup_files(setting);
        let in_shells = || anyhow::Ok(Place::Shells(self.shells.startup_files()?));
        if self.reach == Reach::Shell {
            return match (in_activation, refusal()) {
                (Some(place), _) => Ok(vec![place]),
                (_, None) => Ok(vec![in_shells()?]),
                (_, Some(why)) => in_python.map(|place| vec![place]).ok_or(Obstacle::Other(
                    format!("it cannot go into your shell's startup files, because {why}"),
                )),
            };
        }
        // conda's own variable is changed in conda, unless the program is another environment's.
        let python = self.own.python.as_ref().map(|place| &place.environment.folder);
        let (in_conda, in_activation) = match in_activation {
            Some(Place::Conda { prefix, is_active })
                if python.is_none_or(|real_path| {
                    prefix.canonicalize().is_ok_and(|real| real == *real_path)
                }) =>
            {
                (Some(Place::Conda { prefix, is_active }), None)
            }
            other => (None, other),
        };
        let mut places = self.in_launcher(setting, facts)?;
        if places.is_empty() {
            places.extend(
                in_conda.or(in_python).or(in_activation).or_else(|| self.for_a_new_value(setting)),
            );
        }
        if self.reach == Reach::Everywhere && refusal().is_none() {
            places.push(in_shells()?);
        }
        if places.is_empty() { Err(Obstacle::NoPlace(refusal())) } else { Ok(places) }
    }

    /// At its start, for its own tests of the GPU. If what follows may change the variable again, as
    /// `conda activate` does, then just above the program too.
    fn in_launcher(&self, setting: &Setting, facts: &Facts) -> anyhow::Result<Vec<Place>> {
        let Some(Launcher { file, lineage }) = &self.own.launcher else { return Ok(Vec::new()) };
        let (name, start) = (setting.variable(), lineage[0]);
        let script = Script::read(&file.into(), start.executable.file_name(), &start.launch);
        let is_accounted_for =
            facts.program.as_ref().is_some_and(|program| program.assignment(name).is_some());
        let is_in_doubt = !is_a_list(name) && script.may_change_unseen(name, is_accounted_for);
        let lines = if is_in_doubt { script.lines_that_start(&lineage[1..]) } else { Vec::new() };
        let anchors =
            [Ok(None)].into_iter().chain(lines.iter().map(|line| Anchor::above(line).map(Some)));
        anchors.map(|at| Ok(Place::Launcher { file: file.clone(), at: at? })).collect()
    }

    /// Activation comes after the startup files, so no change in those would get past it.
    fn where_activation_sets(
        &self,
        setting: &Setting,
        facts: &Facts,
    ) -> anyhow::Result<Option<Place>> {
        let inherited =
            facts.inherited.iter().find(|variable| variable.variable == setting.variable());
        let origin = inherited
            .and_then(|variable| variable.origin.as_ref())
            .filter(|assignment| self.may_change(assignment.file.as_path()));
        Ok(
            match origin.map(|assignment| {
                (assignment.setter, assignment.file.as_path(), &assignment.overruled_below)
            }) {
                Some((Setter::Conda, prefix, _)) => {
                    Some(Place::Conda { prefix: prefix.into(), is_active: true })
                }
                Some((_, _, Some(line))) => Some(Place::Activation {
                    file: line.file.as_path().into(),
                    at: Anchor::below(line)?,
                }),
                _ => None,
            },
        )
    }

    /// conda's base is active in every terminal, so it is the user's own global setting.
    fn may_change(&self, in_environment: &Path) -> bool {
        self.reach == Reach::Shell
            || in_environment
                .ancestors()
                .find_map(Prefix::at)
                .is_some_and(|prefix| !prefix.is_shared())
    }

    fn in_python(&self, setting: &Setting, facts: &Facts) -> Option<Place> {
        let libraries = match setting.change.operation() {
            Operation::Prepend(folder) if setting.variable() != PRELOAD => {
                Some(Vec::from_iter(libraries_wanted_from(folder, facts)))
                    .filter(|libraries| !libraries.is_empty())?
            }
            _ => Vec::new(),
        };
        Some(Place::Python(self.own.python.clone()?, libraries))
    }

    /// These can give a variable, but cannot take one away.
    fn for_a_new_value(&self, setting: &Setting) -> Option<Place> {
        let Operation::Set(_) = setting.change.operation() else { return None };
        let in_conda = self.own.conda.as_ref().map(|prefix| Place::Conda {
            prefix: prefix.folder.clone(),
            is_active: Prefix::active(&self.user.launch).any(|active| active == *prefix),
        });
        let file = self.own.environment_file.clone().filter(|_| setting.wrong_value.is_none());
        in_conda.or(file.map(Place::EnvironmentFile))
    }

    fn reason_against_startup_files(&self, setting: &Setting) -> Option<String> {
        let name = setting.variable();
        let is_the_users_own = || {
            let terminal = self.shells.first_terminal().ok()?;
            let terminal = Launch { variables: terminal.variables.clone(), ..Launch::default() };
            terminal.get(name).map(|_| !terminal.has(&setting.change))
        };
        Some(match setting.change.operation() {
            _ if self.is_anothers => {
                "the process belongs to another user, and your shell did not start it".into()
            }
            _ if name == PRELOAD => {
                format!("{PRELOAD} would then load that library into every program")
            }
            Operation::Prepend(folder) => {
                folder.as_path().ancestors().find_map(Prefix::at)?;
                "a folder of one Python environment on every program's library path could break \
                 the others"
                    .into()
            }
            _ if self.reach != Reach::Shell && is_the_users_own() == Some(true) => format!(
                "{name} is your own setting in every terminal, and other programs may need it. \
                 To change it for them all, run fix with no program"
            ),
            _ => return None,
        })
    }
}
