//! A repair with a file chosen for each of its actions, and the changes that it comes to.

use std::path::PathBuf;

use anyhow::Result;
use rocdxg_doctor_checks::repair::Repair;
use rocdxg_doctor_checks::report::Action;

use super::activation::Activation;
use super::change::Change;
use super::dialect::{Dialect, Setting};
use super::draft::Draft;
use super::shells;
use crate::login::User;

#[derive(Clone, PartialEq)]
pub enum Place {
    Shells,
    Activation(Activation),
    Launcher(PathBuf),
}

/// A repair, with the place of each variable that it leaves to us.
#[derive(Clone)]
pub struct Plan {
    pub repair: Repair,
    pub(super) variables: Vec<(Setting, Place)>,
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
        for (setting, place) in plans.iter().flat_map(|plan| &plan.variables) {
            match place {
                Place::Shells => shells::add(setting, user, &mut draft),
                Place::Activation(own) => own.add(setting, user.has_shell("fish"), &mut draft),
                Place::Launcher(file) => {
                    draft.start_with(file, &Dialect::Posix.marked_line(setting)?)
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
