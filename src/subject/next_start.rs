//! Working out what a program that was seen will have at its next start, without starting it.

use std::ffi::OsString;
use std::path::Path;

use rocdxg_doctor_checks::facts::{Assignment, Fact, FilePath, Precedence};
use rocdxg_doctor_checks::variables::{LIBRARY_PATH, PRELOAD, is_a_list};

use super::NextStart;
use super::seen::{Seen, StartupState, assignments};
use crate::launch::Launch;
use crate::{files, origin};

impl Seen {
    /// The program, if what started it with `old` had had `new`.
    pub fn at_next_start(&self, old: &Launch, new: &Launch, next: &NextStart) -> Self {
        let mut launch = self.launch.clone();
        for name in origin::variables() {
            let decides = |assignment: &Assignment| {
                assignment.precedence == Precedence::Final || assignment.text.is_some()
            };
            let is_decided = self.program.assignment(name).is_some_and(decides)
                && !next.released.iter().any(|listed| listed == name);
            match new.get(name) {
                _ if is_a_list(name) && self.launch.get(name) != old.get(name) || is_decided => {
                    replace_entries(name, old, new, &mut launch);
                }
                Some(value) => launch.set(name, value),
                None => launch.unset(name),
            }
        }
        next.on_the_way.iter().for_each(|setting| setting.apply(&mut launch));

        let mut program = self.program.clone();
        (program.libraries, program.device, program.execution) = (Fact::Absent, Fact::Absent, None);
        (program.activity, program.peak_memory) = (None, None);
        if let Some(start) = &self.start {
            // Our own lines have moved the others down.
            program.assignments = assignments(&start.lineage(), &self.launch);
            program.assignments.retain(|assignment| {
                launch.get(&assignment.variable) == self.launch.get(&assignment.variable)
            });
            program.readers = origin::readers_in(&start.lineage(), &launch);
        }
        let loaded = self.still_loaded(&launch);
        let is_skipped = self.start.as_ref().is_some_and(|start| start.skips_site());
        let startup = if is_skipped { StartupState::Missed } else { StartupState::Ahead };
        Self { program, launch, loaded, startup, ..self.clone() }
    }

    /// Adds what only the running program has shown to `next`, which a service's files describe.
    pub fn carry_over_to(&self, next: &mut Self, repairs: Option<&NextStart>) {
        let Some(start) = &self.start else { return };
        let is_ours = |name: &OsString| origin::variables().any(|listed| listed == name);
        let others = self.launch.variables.iter().filter(|(name, _)| !is_ours(name));
        next.launch.variables.extend(others.map(|(name, value)| (name.clone(), value.clone())));
        for assignment in assignments(&[start], &self.launch) {
            let name = &assignment.variable;
            let edit =
                repairs.and_then(|all| all.on_the_way.iter().find(|edit| edit.variable() == name));
            match (edit, self.launch.get(name)) {
                _ if repairs.is_some_and(|all| all.released.contains(name)) => continue,
                (Some(edit), _) => edit.apply(&mut next.launch),
                (_, Some(value)) => next.launch.set(name, value),
                (_, None) => next.launch.unset(name),
            }
            next.program.assignments.retain(|other| other.variable != *name);
            next.program.assignments.push(assignment);
        }
        next.program.readers.extend(origin::readers_in(&[start], &next.launch));
        next.program.executable = self.program.executable.clone();
        next.program.script = self.program.script.clone();
        (next.start, next.loaded) = (self.start.clone(), self.still_loaded(&next.launch));
    }

    /// Those of its libraries that it will load with `launch` too.
    fn still_loaded(&self, launch: &Launch) -> Vec<FilePath> {
        let added = [LIBRARY_PATH, PRELOAD].into_iter().flat_map(|name| {
            launch
                .paths(name)
                .into_iter()
                .filter(move |path| !self.launch.paths(name).contains(path))
        });
        let added = Vec::from_iter(added);
        let stays = |file: &&FilePath| {
            file.as_path().exists() && !added.iter().any(|path| displaces(path, file))
        };
        self.loaded.iter().filter(stays).cloned().collect()
    }
}

/// Where a launcher has added to a list of `old`, its additions stay and the rest is that of `new`.
fn replace_entries(name: &str, old: &Launch, new: &Launch, launch: &mut Launch) {
    let [was, is, own] = [old, new, &*launch]
        .map(|launch| launch.get(name).unwrap_or_default().to_string_lossy().into_owned());
    if is_a_list(name) && !was.is_empty() && own != was && own.contains(&was) {
        launch.set(name, own.replacen(&was, &is, 1).trim_matches(':'));
    }
}

/// Whether the loader will meet another copy of `library` first, at `path` or inside it.
fn displaces(path: &Path, library: &FilePath) -> bool {
    let stem = library.file_name().split(".so").next().unwrap_or_default();
    let mut copies = files::starting_with(path, stem);
    copies.extend(FilePath::from(path).file_name().starts_with(stem).then(|| path.into()));
    let is_it =
        |copy: &Path| copy.canonicalize().is_ok_and(|real_path| real_path == library.as_path());
    !copies.is_empty() && !copies.iter().any(|copy| is_it(copy))
}
