//! A repair with a place chosen for each of its variables, and the changes that it comes to.

use std::path::PathBuf;

use anyhow::{Context, Result};
use rocdxg_doctor_checks::autofix::Repair;
use rocdxg_doctor_checks::facts::{FilePath, Operation};
use rocdxg_doctor_checks::report::Action;
use rocdxg_doctor_checks::variables::PRELOAD;

use super::change::Change;
use super::dialect::{Dialect, HEADING, word};
use super::draft::{Anchor, Draft};
use super::own_places::PythonPlace;
use super::shells::{self, StartupFile};
use super::stub;
use crate::launch::Setting;
use crate::login::User;
use crate::origin::conda;
use crate::python::Step;

#[derive(Clone, PartialEq)]
pub enum Place {
    Shells(Vec<StartupFile>),
    /// A new line in a script that starts the program: at that place, or else at its start.
    Launcher {
        file: PathBuf,
        at: Option<Anchor>,
    },
    /// A new line in a script that activates an environment.
    Activation {
        file: PathBuf,
        at: Anchor,
    },
    /// With the libraries that a folder is put on the library path for.
    Python(PythonPlace, Vec<FilePath>),
    /// `is_active` if it is this shell that has activated the environment.
    Conda {
        prefix: PathBuf,
        is_active: bool,
    },
    EnvironmentFile(PathBuf),
}

impl Place {
    /// Whether the program gets it from the shell that starts it.
    pub fn is_in_a_shell(&self) -> bool {
        matches!(
            self,
            Self::Shells(_) | Self::Activation { .. } | Self::Conda { is_active: true, .. }
        )
    }
}

#[derive(Clone)]
pub struct RepairPlan {
    pub repair: Repair,
    /// The changes of variables that the repair's own actions do not make.
    pub variables: Vec<(Setting, Place)>,
    /// Those that an edit of the user's own line makes.
    pub edited: Vec<Setting>,
    /// The variables whose line the edit only takes away.
    pub released: Vec<String>,
    /// The shell scripts that it changes, each with its interpreter.
    pub(super) scripts: Vec<(PathBuf, PathBuf)>,
}

impl RepairPlan {
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.variables.iter().map(|(_, place)| place)
    }

    pub fn is_in_startup_files(&self) -> bool {
        self.places().any(|place| matches!(place, Place::Shells(_)))
    }

    /// What `plans` come to, on the files as they are now.
    pub fn changes(plans: &[Self], user: &User) -> Result<Vec<Change>> {
        let mut draft = Draft::default();
        // Lines are edited by their numbers, so none is added before that.
        for action in plans.iter().flat_map(|plan| &plan.repair.actions) {
            add_action(action, &mut draft)?;
        }
        for (setting, place) in plans.iter().flat_map(|plan| &plan.variables) {
            add_setting(setting, place, user, &mut draft)?;
        }
        for (script, shell) in plans.iter().flat_map(|plan| &plan.scripts) {
            draft.is_run_by(script, shell)?;
        }
        draft.check_syntax(user.launch.account.as_ref())?;
        Ok(draft.changes())
    }

    /// What it takes to make `settings` at `place`.
    pub fn changes_at(settings: &[Setting], place: &Place, user: &User) -> Result<Vec<Change>> {
        let mut draft = Draft::default();
        settings.iter().try_for_each(|setting| add_setting(setting, place, user, &mut draft))?;
        draft.check_syntax(user.launch.account.as_ref())?;
        Ok(draft.changes())
    }
}

fn add_action(action: &Action, draft: &mut Draft) -> Result<()> {
    match action {
        Action::WriteFile { path, lines, .. } => draft.write(path.as_path(), lines),
        Action::AppendLine { path, line, .. } => draft.end_with(path.as_path(), line, line, None),
        Action::EditLine { path, line, from, to, .. } => {
            draft.replace(path.as_path(), *line, from, to)
        }
        Action::Link { link, target, .. } => draft.link(link.as_path(), target.as_path()),
        Action::MoveAside { folder, prefix } => draft.move_all_aside(folder.as_path(), prefix),
        Action::ChangeVariable(_) | Action::ChangeContainer { .. } | Action::Manual { .. } => {
            Ok(())
        }
    }
}

fn add_setting(setting: &Setting, place: &Place, user: &User, draft: &mut Draft) -> Result<()> {
    let (name, line) = (setting.variable(), || Dialect::Posix.marked_line(setting));
    match place {
        Place::Shells(files) => shells::add(setting, files, user, draft),
        Place::Launcher { file, at: None } => draft.start_with(file, &line()?),
        Place::Launcher { file, at: Some(at) } | Place::Activation { file, at } => {
            draft.add_at(file, at, &line()?)
        }
        Place::Python(python, libraries) => add_to_python(setting, python, libraries, draft),
        Place::Conda { prefix, .. } => draft.rewrite(&conda::state_file(prefix), |state| {
            conda::with_change(state, &setting.change)
        }),
        Place::EnvironmentFile(file) => {
            let value = setting.change.applied_to(None).context("it sets no value")?;
            draft.end_with(file, &format!("{name}={}", word(&value)?), name, None)
        }
    }
}

fn add_to_python(
    setting: &Setting,
    python: &PythonPlace,
    libraries: &[FilePath],
    draft: &mut Draft,
) -> Result<()> {
    let stub_for = |library: &FilePath| {
        FilePath::from(python.file.with_file_name(format!("rocdxg-doctor-{}", library.file_name())))
    };
    let steps = match setting.change.operation() {
        Operation::Prepend(library) if setting.variable() == PRELOAD => {
            vec![Step::Preload(library.clone())]
        }
        Operation::Prepend(_) => {
            let find = |library: &FilePath| Step::Find {
                library: library.clone(),
                stub: stub_for(library),
            };
            libraries.iter().map(find).collect()
        }
        _ => vec![Step::Change(setting.clone())],
    };
    for step in steps {
        if let Step::Find { library, stub } = &step {
            draft.put(stub.as_path(), stub::needing(library)?)?;
        }
        let line = step.line()?;
        draft.end_with(&python.file, &line, &line, Some(HEADING))?;
    }
    draft.is_run_by(&python.file, &python.interpreter)
}
