//! The lines of a script and of what it sources, and their places.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use nix::unistd::{AccessFlags, access};
use rocdxg_doctor_checks::facts::{Assignment, FilePath, Precedence, Setter, Syntax};
use rocdxg_doctor_checks::faults;

use super::statement::commands;
use crate::launch::{Launch, caller};
use crate::{files, text};

/// Of a script and what it sources, or of the Python files beside one.
pub const MOST_FILES: usize = 64;
/// Ends each line that `fix` adds to a file of the user's.
pub const MARK: &str = "# rocdxg-doctor fix";
const OF_THE_SYSTEM: [&str; 3] = ["/etc/environment", "/etc/profile", "/etc/bash.bashrc"];
const OF_THE_USER: [&str; 8] = [
    ".profile",
    ".bash_login",
    ".bash_profile",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".config/fish/config.fish",
    ".bashrc",
];
/// These are recorded to describe the program. No fix changes them.
const NEVER_CHANGED: [&str; 3] = ["VIRTUAL_ENV", "CONDA_PREFIX", "WSL_DISTRO_NAME"];

/// The variables that a fix may change.
pub fn variables() -> impl Iterator<Item = &'static str> {
    let recorded = faults::recorded().variables.iter().map(String::as_str);
    recorded.filter(|name| !NEVER_CHANGED.contains(name))
}

pub fn assignment(
    name: &str,
    file: &FilePath,
    line: Option<usize>,
    text: Option<(Syntax, String)>,
) -> Assignment {
    // sed writes a new file beside the old one.
    let caller = caller::user();
    let is_writable = |path: &FilePath| match &caller {
        // The command is pasted into the caller's shell.
        Some(user) => {
            path.as_path().metadata().is_ok_and(|metadata| metadata.uid() == user.uid.as_raw())
        }
        None => access(path.as_path(), AccessFlags::W_OK).is_ok(),
    };
    let needs_root = !is_writable(file) || !is_writable(&file.parent());
    Assignment {
        variable: name.into(),
        file: file.clone(),
        line,
        text,
        needs_root,
        precedence: Precedence::Final,
        setter: Setter::File,
        overruled_below: None,
    }
}

pub struct Line {
    pub file: FilePath,
    pub number: usize,
    pub text: String,
}

pub fn read_lines(file: &FilePath) -> Vec<Line> {
    let source =
        text::decode(files::read(file.as_path(), 1 << 20).known().map_or(&[], |bytes| bytes));
    let line = |(text, number): (&str, _)| Line { file: file.clone(), number, text: text.into() };
    source.lines().zip(1..).map(line).collect()
}

/// In the order in which a terminal would read them.
pub fn startup_files(launch: &Launch) -> impl Iterator<Item = PathBuf> {
    let home = launch.paths("HOME").pop();
    (OF_THE_SYSTEM.into_iter().map(PathBuf::from))
        .chain(files::starting_with("/etc/profile.d", ""))
        .chain(home.into_iter().flat_map(|home| OF_THE_USER.map(|name| home.join(name))))
}

/// A shell script's lines, with those of the files that it sources in their place.
pub fn shell_lines(script: &FilePath, launch: &Launch) -> Vec<Line> {
    let (mut lines, mut seen) = (Vec::new(), vec![script.clone()]);
    let mut pending = Vec::from_iter(read_lines(script).into_iter().rev());
    while let Some(line) = pending.pop() {
        let is_new = |file: &FilePath| seen.len() < MOST_FILES && !seen.contains(file);
        if let Some(file) = sourced(&line, launch).filter(is_new) {
            pending.extend(read_lines(&file).into_iter().rev());
            seen.push(file);
        }
        lines.push(line);
    }
    lines
}

/// A path that starts with a variable is taken to start at the script's own folder.
pub fn sourced(line: &Line, launch: &Launch) -> Option<FilePath> {
    let commands = commands(&line.text);
    let word = commands.iter().find_map(|words| match &words[..] {
        ["source" | ".", word, ..] => Some(word.replace(['"', '\''], "")),
        _ => None,
    })?;
    let home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
    let in_home = home.zip(launch.get("HOME")).map(|(rest, home)| PathBuf::from(home).join(rest));
    let is_plain = |part: &&str| !part.contains(['$', ')', '`']);
    let mut tail = Vec::from_iter(word.rsplit('/').take_while(is_plain));
    tail.reverse();
    let beside = line.file.parent().as_path().join(tail.join("/")).components().collect();
    let places = in_home.into_iter().chain([launch.resolve(&word), beside]);
    places.into_iter().find(|file| file.is_file()).map(FilePath::from)
}
