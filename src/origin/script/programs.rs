//! Which lines of a shell script start which programs.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use rocdxg_doctor_checks::facts::LineOfFile;

use super::role::Joined;
use super::{MOST_STATEMENTS, Script, Statement};
use crate::origin::lines::{Line, MOST_FILES, read_lines};
use crate::origin::statement::{Shape, commands};
use crate::process::Start;

impl Script<'_> {
    /// The lines of each script beside it that it names as a command.
    pub fn lines_of_those_it_starts(&self) -> Vec<Vec<Line>> {
        let words = self.lines.iter().flat_map(|line| commands(&line.text)).flatten();
        let names = words.filter_map(|word| word.trim_matches(['"', '\'']).rsplit('/').next());
        let names = BTreeSet::from_iter(
            names.filter(|name| name.ends_with(".sh") || name.ends_with(".py")),
        );
        names
            .into_iter()
            .take(MOST_FILES)
            .map(|name| read_lines(&self.file.parent().join(name)))
            .collect()
    }

    /// Its own lines that start one of `later`, where a new line can go above them.
    pub fn lines_that_start(&self, later: &[&Start]) -> Vec<LineOfFile> {
        let starts_it = |line: &&Line| {
            let is_it = |words: &Vec<&str>| {
                let command = Vec::from_iter(words.iter().skip_while(|word| word.contains('=')));
                let plain = plain_words(&command);
                !plain.is_empty() && is_among(&plain, later)
            };
            line.file == self.file && commands(&line.text).iter().any(is_it)
        };
        let joined = self.lines.iter().filter(starts_it).take(MOST_STATEMENTS).map(Joined::around);
        let has_room = |joined: &Joined| {
            let above = joined.lines[..joined.range.start]
                .iter()
                .rfind(|line| !commands(&line.text)[0].is_empty());
            above.is_none_or(|line| {
                !line.text.trim_end().ends_with(['&', '|']) || line.text.trim_end().ends_with(" &")
            }) && joined.role(&self.shell).is_a_command()
        };
        joined
            .filter(has_room)
            .map(|joined| LineOfFile { file: self.file.clone(), line: joined.range.start + 1 })
            .collect()
    }
}

impl Statement<'_> {
    /// Whether it stands before a command that is none of `later`, the programs that followed.
    pub fn is_for_another_command(&self, later: &[&Start]) -> bool {
        let Shape::Prefix { command, .. } = &self.setting.shape else { return false };
        !is_among(&plain_words(command), later)
    }
}

fn last_part(word: &OsStr) -> OsString {
    Path::new(word).file_name().unwrap_or(word).to_owned()
}

/// Those of a command's words that reach its program as they are written.
fn plain_words(command: &[impl AsRef<str>]) -> Vec<OsString> {
    let words = command.iter().map(AsRef::as_ref).take_while(|word| !word.contains(['<', '>']));
    let plain = words.filter(|word| !word.contains(['$', '`', '*', '?']) && *word != "exec");
    plain.filter_map(|word| Some(last_part(shlex::split(word)?.concat().as_ref()))).collect()
}

/// Whether one of `starts` was given all of these words.
fn is_among(words: &[OsString], starts: &[&Start]) -> bool {
    let has = |start: &Start, word: &OsString| {
        start.words.iter().any(|argument| last_part(argument) == *word)
    };
    starts.iter().any(|start| words.iter().all(|word| has(start, word)))
}
