//! Taking changes back: all of them, the latest, or those for one program.

use std::io::{self, ErrorKind};

use anyhow::{Result, bail};

use super::format::Entry;
use super::{Journal, RESERVE, rebase};
use crate::apply::change::{Change, State, needs_root};
use crate::apply::scope::Scope;
use crate::apply::{atomic, package};
use crate::files;

#[derive(Clone, Copy)]
pub enum Which<'a> {
    /// The changes from this position on.
    From(usize),
    For(&'a Scope),
}

/// What an undo did with a change.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    TakenBack,
    /// Left alone, and kept in the journal.
    Edited,
    /// Left alone, with nothing of the change to take back.
    Overwritten,
    /// A library that stays aside, because its package is no longer the one that it came from.
    Outdated,
    /// Left alone, because a later change for another program rests on it.
    BuiltOn,
    NeedsRoot,
    Failed(String),
}

impl Outcome {
    pub fn is_unfinished(&self) -> bool {
        !matches!(self, Self::TakenBack | Self::Overwritten | Self::Outdated)
    }
}

impl Which<'_> {
    fn has(self, index: usize, entry: &Entry) -> bool {
        match self {
            Self::From(position) => index >= position,
            Self::For(named) => entry.scope.is_for(named, &entry.change),
        }
    }
}

impl Journal {
    /// Takes the changes back, the last first.
    pub fn undo(&mut self, which: Which) -> Vec<(Change, Outcome)> {
        let _ = atomic::remove(&self.folder.join(RESERVE));
        let mut results: Vec<(Change, Outcome)> = Vec::new();
        for index in (0..self.position()).rev() {
            let entry = self.saved.entries[index].clone();
            if !which.has(index, &entry) || is_held_up(&entry.change, &results) {
                continue;
            }
            atomic::clear_scratch(entry.change.path());
            if let Some(heir) = self.heir(index, which) {
                self.saved.entries[index].scope = heir;
            } else {
                let outcome = match self.built_on(index, which).is_empty() {
                    true => outcome_of(&entry, Change::take_back),
                    false => Some(self.take_out(index, which)),
                };
                if !outcome.as_ref().is_some_and(Outcome::is_unfinished) {
                    self.saved.entries.remove(index);
                }
                results.extend(outcome.map(|outcome| (entry.change, outcome)));
            }
            // If this fails, the next undo sees by itself that the change is gone.
            let _ = self.save();
        }
        match self.position() {
            0 => self.remove(),
            _ => drop(self.make_room()),
        }
        results
    }

    /// Takes back what was made from `position` on, or fails, so that no caller says that it has.
    pub fn go_back_to(&mut self, position: usize) -> Result<()> {
        // A dry run can get here, and must write nothing.
        let has_changes = position < self.position();
        let results = if has_changes { self.undo(Which::From(position)) } else { Vec::new() };
        match results.iter().find(|(_, outcome)| outcome.is_unfinished()) {
            None => Ok(()),
            Some((change, _)) => bail!(
                "the change to {} could not be undone. To see why, run: rocdxg-doctor fix --undo",
                change.path().display()
            ),
        }
    }

    /// What `undo` would do, for the last change to each path.
    pub fn foresee_undo(&self, which: Which) -> Vec<(Change, Outcome)> {
        let mut results: Vec<(Change, Outcome)> = Vec::new();
        for (index, entry) in self.saved.entries.iter().enumerate().rev() {
            let change = &entry.change;
            let later = results.iter().rfind(|(other, _)| other.path() == change.path());
            let is_shared = !self.built_on(index, which).is_empty();
            let outcome = match later {
                _ if !which.has(index, entry) || is_held_up(change, &results) => None,
                _ if self.heir(index, which).is_some() => None,
                Some((later, Outcome::TakenBack)) if is_shared || follows(later, change) => {
                    Some(Outcome::TakenBack)
                }
                _ if is_shared => {
                    Some(self.rebased(index, which).err().unwrap_or(Outcome::TakenBack))
                }
                _ => outcome_of(entry, |_| Ok(())),
            };
            results.extend(outcome.map(|outcome| (change.clone(), outcome)));
        }
        results
    }

    fn others(&self, which: Which) -> impl Iterator<Item = (usize, &Entry)> {
        self.saved
            .entries
            .iter()
            .enumerate()
            .filter(move |(index, entry)| !which.has(*index, entry))
    }

    /// The other program that needs this change too, and takes it over.
    fn heir(&self, index: usize, which: Which) -> Option<Scope> {
        let change = &self.saved.entries[index].change;
        let mut others = self.others(which).filter(|_| matches!(which, Which::For(_)));
        others.find(|(_, other)| change.serves(&other.change)).map(|(_, entry)| entry.scope.clone())
    }

    /// The later changes to the same path that are to stay.
    fn built_on(&self, index: usize, which: Which) -> Vec<usize> {
        let path = self.saved.entries[index].change.path();
        let later =
            self.others(which).filter(|(at, entry)| *at > index && entry.change.path() == path);
        later.map(|(at, _)| at).collect()
    }

    /// Those later changes as they would be without this one, and the step that gets there.
    fn rebased(
        &self,
        index: usize,
        which: Which,
    ) -> Result<(Vec<(usize, Change)>, Change), Outcome> {
        let change = |index: usize| &self.saved.entries[index].change;
        let rebase = |at| Some((at, rebase::without(change(index), change(at))?));
        let later: Option<Vec<_>> = self.built_on(index, which).into_iter().map(rebase).collect();
        let later = later.ok_or(Outcome::BuiltOn)?;
        let (old, new) =
            later.last().map(|(at, new)| (change(*at), new)).ok_or(Outcome::BuiltOn)?;
        let (Change::Write { path, after: now, .. }, Change::Write { after, .. }) = (old, new)
        else {
            return Err(Outcome::BuiltOn);
        };
        let step =
            Change::Write { path: path.clone(), before: Some(now.clone()), after: after.clone() };
        match step.check_access().and_then(|()| old.state()).map_err(failure)? {
            State::Made => Ok((later, step)),
            _ => Err(Outcome::Edited),
        }
    }

    /// The step is journalled like any change, so that the journal is true wherever we are killed.
    fn take_out(&mut self, index: usize, which: Which) -> Outcome {
        let (later, step) = match self.rebased(index, which) {
            Ok(rebased) => rebased,
            Err(outcome) => return outcome,
        };
        let (scope, end) = (self.saved.entries[index].scope.clone(), self.position());
        let made = self.make(&scope, &step);
        self.saved.entries.truncate(end);
        if let Err(error) = made {
            return Outcome::Failed(error.to_string());
        }
        later.into_iter().for_each(|(at, change)| self.saved.entries[at].change = change);
        Outcome::TakenBack
    }
}

/// Whether a later change to the same path, or inside the same folder, has to stay.
fn is_held_up(change: &Change, later: &[(Change, Outcome)]) -> bool {
    later.iter().any(|(other, outcome)| outcome.is_unfinished() && other.touches(change.path()))
}

/// Whether taking `later` back leaves its path as `earlier` made it.
fn follows(later: &Change, earlier: &Change) -> bool {
    match (later, earlier) {
        (Change::Write { before, .. }, Change::Write { after, .. }) => {
            before.as_ref() == Some(after)
        }
        (Change::Link { before, .. }, Change::Link { after, .. }) => before.as_ref() == Some(after),
        (Change::Link { before, .. }, Change::Move { .. }) => before.is_none(),
        _ => false,
    }
}

/// `None` where there is nothing to do or to say.
fn outcome_of(
    Entry { change, package, .. }: &Entry,
    take_back: impl Fn(&Change) -> io::Result<()>,
) -> Option<Outcome> {
    let is_outdated = package.is_some() && *package != package::release(change.path());
    let outcome = change.state().and_then(|state| match state {
        State::NotMade => Ok(None),
        State::Made | State::Edited if is_outdated => Ok(Some(Outcome::Outdated)),
        State::Made => change
            .check_access()
            .and_then(|()| take_back(change))
            .map(|()| Some(Outcome::TakenBack)),
        State::Edited => Ok(Some(Outcome::Edited)),
        State::Overwritten => Ok(Some(Outcome::Overwritten)),
    });
    outcome.unwrap_or_else(|error| match error.kind() {
        // Others have put their own files into a folder of ours.
        ErrorKind::DirectoryNotEmpty => None,
        _ => Some(failure(error)),
    })
}

fn failure(error: io::Error) -> Outcome {
    if needs_root(&error) { Outcome::NeedsRoot } else { Outcome::Failed(files::reason(&error)) }
}
