//! Working out what a program that was seen will have at its next start, without starting it.

use std::path::Path;

use rocdxg_doctor_checks::facts::{Assignment, Fact, FilePath, Operation, Precedence};
use rocdxg_doctor_checks::variables::is_a_list;

use super::NextStart;
use super::seen::{Seen, StartupState, assignments};
use crate::launch::{Launch, Setting};
use crate::{files, origin};

impl Seen {
    /// The program, if what started it with `old` had had `new`.
    pub fn at_next_start(&self, old: &Launch, new: &Launch, next: &NextStart) -> Self {
        let mut launch = self.launch.clone();
        for name in origin::variables() {
            let decides =
                |own: &Assignment| own.precedence == Precedence::Final || own.text.is_some();
            let is_decided = self.program.assignment(name).is_some_and(decides)
                && !next.released.iter().any(|own| own == name);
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
        if let Some(start) = &self.start {
            // Our own lines have moved the others down.
            program.assignments = assignments(start, &self.launch);
            program
                .assignments
                .retain(|own| launch.get(&own.variable) == self.launch.get(&own.variable));
            program.readers = origin::readers_in(&start.lineage(), &launch);
        }
        let mut loaded = self.loaded.clone();
        let settings = next.on_the_way.iter().chain(&next.in_shell);
        loaded.retain(|file| {
            file.as_path().exists() && !settings.clone().any(|own| displaces(own, file))
        });
        let is_skipped = self.start.as_ref().is_some_and(|start| start.skips_site());
        let startup = if is_skipped { StartupState::Missed } else { StartupState::Ahead };
        Self { program, launch, loaded, startup, ..self.clone() }
    }
}

/// Where a launcher has added to a list of `old`, its additions stay and the rest is that of `new`.
fn replace_entries(name: &str, old: &Launch, new: &Launch, launch: &mut Launch) {
    let [was, is, own] = [old, new, &*launch]
        .map(|own| own.get(name).unwrap_or_default().to_string_lossy().into_owned());
    if is_a_list(name) && !was.is_empty() && own != was && own.contains(&was) {
        launch.set(name, own.replacen(&was, &is, 1).trim_matches(':'));
    }
}

/// Whether the loader will meet another copy of `library` first.
fn displaces(setting: &Setting, library: &FilePath) -> bool {
    let Operation::Prepend(path) = setting.change.operation() else { return false };
    let stem = library.file_name().split(".so").next().unwrap_or_default();
    let mut copies = files::starting_with(path.as_path(), stem);
    copies.extend(path.file_name().starts_with(stem).then(|| path.as_path().into()));
    let is_it = |copy: &Path| copy.canonicalize().is_ok_and(|own| own == library.as_path());
    !copies.is_empty() && !copies.iter().any(|copy| is_it(copy))
}
