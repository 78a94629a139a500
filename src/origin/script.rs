//! Which lines of a shell script set a variable, and how each could be changed without harm. The
//! script's own shell says what is a command, and what is only part of a text or a list.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::{Assignment, FilePath, LineOfFile, Syntax};

use super::lines::{
    Line, MARK, MOST_FILES, assignment, read_lines, shell_lines, sourced, startup_files,
};
use super::statement::{Setting, Shape, Value, commands, in_shell, is_last};
use crate::launch::Launch;
use crate::process::Start;
use crate::{files, syntax};

/// Each costs three runs of the shell.
const MOST_STATEMENTS: usize = 16;

pub struct Script<'a> {
    file: FilePath,
    shell: PathBuf,
    launch: &'a Launch,
    /// With those of the files that it sources.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// In a here-document or between quotes.
    Text,
    /// In an array or the like, or in a script that does not parse.
    Fragment,
    /// A command in a block or a function, or after a test.
    Conditional,
    Unconditional,
}

pub struct Statement<'a> {
    pub line: &'a Line,
    pub setting: Setting,
    pub role: Role,
    /// Its place among the script's lines.
    index: usize,
}

/// A line, with those that backslashes join to it.
struct Joined {
    /// All of its file's.
    lines: Vec<Line>,
    range: Range<usize>,
}

impl Joined {
    fn around(line: &Line) -> Self {
        let lines = read_lines(&line.file);
        let goes_on =
            |own: &&Line| own.text.ends_with('\\') && !own.text.trim_start().starts_with('#');
        let at = (line.number - 1).min(lines.len());
        let start = at - lines[..at].iter().rev().take_while(goes_on).count();
        let end = at + 1 + lines[at..].iter().take_while(goes_on).count();
        Self { range: start..end.min(lines.len()), lines }
    }

    fn text(&self) -> String {
        self.lines[self.range.clone()].iter().map(|own| own.text.trim_end_matches('\\')).collect()
    }

    fn role(&self, shell: &Path) -> Role {
        let text =
            |lines: &[Line]| String::from_iter(lines.iter().flat_map(|own| [&*own.text, "\n"]));
        let (above, below) =
            (text(&self.lines[..self.range.start]), text(&self.lines[self.range.end..]));
        let parses = |text: &str| syntax::check(shell, None, text.as_bytes()).is_ok();
        let parses_with = |line| parses(&format!("{above}{line}\n{below}"));
        match () {
            () if parses_with("fi ;; done") => Role::Text,
            () if !parses_with("if :; then :; fi") => Role::Fragment,
            () if parses(&format!("{{ :\n{above}}}")) => Role::Unconditional,
            () => Role::Conditional,
        }
    }
}

impl<'a> Script<'a> {
    /// `shell` is the name of its interpreter. The system's own is asked, since we may be root.
    pub fn read(file: &FilePath, shell: &str, launch: &'a Launch) -> Self {
        let shell = files::linux_programs(shell).next().unwrap_or(Path::new("/bin").join(shell));
        Self { file: file.clone(), shell, launch, lines: shell_lines(file, launch) }
    }

    /// Those that set `name` to a value that `is_wanted`.
    pub fn statements(&self, name: &str, is_wanted: impl Fn(&Value) -> bool) -> Vec<Statement<'_>> {
        let is_one = |(_, line): &(usize, &Line)| {
            line.text.contains(name)
                && in_shell(&line.text, name).is_some_and(|own| is_wanted(&own.value))
        };
        let statement = |(index, line): (usize, &'_ Line)| {
            let joined = Joined::around(line);
            let mut setting = in_shell(&joined.text(), name)?;
            if joined.range.len() > 1 && matches!(setting.shape, Shape::Alone(_))
                || line.text.ends_with(MARK)
            {
                setting.shape = Shape::Last;
            }
            Some((index, setting, joined.role(&self.shell)))
        };
        let found = self
            .lines
            .iter()
            .enumerate()
            .filter(is_one)
            .take(MOST_STATEMENTS)
            .filter_map(statement);
        let found = found.map(|(index, setting, role)| Statement {
            line: &self.lines[index],
            setting,
            role,
            index,
        });
        found.filter(|own| own.role != Role::Text).collect()
    }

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

    /// Whether it may set or remove `name` in a way that no search shows.
    pub fn may_change_unseen(&self, name: &str, is_accounted_for: bool) -> bool {
        let is_opaque = |line: &Line, words: &[&str]| match words {
            ["source" | ".", ..] => sourced(line, self.launch).is_none(),
            ["eval", ..] | [_, "activate" | "deactivate", ..] => true,
            ["export" | "unset", names @ ..] => names
                .iter()
                .any(|word| word.split('=').next().is_some_and(|own| own.contains(['$', '`']))),
            _ => false,
        };
        self.lines.iter().filter(|line| !line.text.ends_with(MARK)).any(|line| {
            !is_accounted_for && in_shell(&line.text, name).is_some()
                || commands(&line.text).iter().any(|words| is_opaque(line, words))
        })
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
        let has_room = |own: &Joined| {
            let above = own.lines[..own.range.start]
                .iter()
                .rfind(|line| !commands(&line.text)[0].is_empty());
            above.is_none_or(|line| {
                !line.text.trim_end().ends_with(['&', '|']) || line.text.trim_end().ends_with(" &")
            }) && matches!(own.role(&self.shell), Role::Conditional | Role::Unconditional)
        };
        joined
            .filter(has_room)
            .map(|own| LineOfFile { file: self.file.clone(), line: own.range.start + 1 })
            .collect()
    }

    /// Whether no command follows `statement`.
    pub fn ends_with(&self, statement: &Statement) -> bool {
        let end = Joined::around(statement.line).range.end;
        let is_after = |line: &&Line| line.file != statement.line.file || line.number > end;
        self.lines[statement.index..]
            .iter()
            .filter(is_after)
            .all(|line| commands(&line.text)[0].is_empty())
    }

    /// The means of changing what `statement` does. It is edited only if it `is_the_source` for sure,
    /// and a line of ours can overrule it otherwise.
    pub fn assignment(&self, name: &str, statement: &Statement, is_the_source: bool) -> Assignment {
        let Statement { line, setting, role, .. } = statement;
        let is_a_command = matches!(role, Role::Conditional | Role::Unconditional);
        let may_edit = is_a_command
            && is_the_source
            && setting.value != Value::Default
            && self.owns(&line.file);
        let text = match &setting.shape {
            _ if !may_edit => None,
            Shape::Alone(text)
                if line.file != self.file
                    && has_only_variables(&line.file)
                    && !matches!(setting.value, Value::Computed | Value::Removed) =>
            {
                Some((Syntax::EnvironmentFile, text.clone()))
            }
            Shape::Alone(text) => Some((Syntax::ShellCommand, text.clone())),
            Shape::Prefix { word, .. } => {
                let spaced = Some(format!("{word} ")).filter(|own| line.text.contains(own));
                Some((Syntax::ShellWord, spaced.unwrap_or(word.clone())))
            }
            Shape::Last | Shape::Other => None,
        };
        let may_overrule = is_a_command
            && text.is_none()
            && matches!(setting.shape, Shape::Alone(_) | Shape::Last);
        let overruled_below = may_overrule.then(|| self.end_of(statement)).flatten();
        Assignment { overruled_below, ..assignment(name, &line.file, Some(line.number), text) }
    }

    /// The script's own line after which the statement has run, and no program has started yet.
    fn end_of(&self, statement: &Statement) -> Option<LineOfFile> {
        let own = self.lines[..=statement.index].iter().rfind(|line| line.file == self.file)?;
        let joined = Joined::around(own);
        let sources_and_ends = || {
            let text = joined.text();
            let at =
                commands(&text).iter().position(|words| matches!(words[..], ["source" | ".", ..]));
            let role = joined.role(&self.shell);
            at.is_some_and(|at| is_last(&text, at)) && !matches!(role, Role::Text | Role::Fragment)
        };
        (statement.line.file == self.file || sources_and_ends())
            .then(|| LineOfFile { file: self.file.clone(), line: joined.range.end })
    }

    /// Whether a file that it reads is no other program's, as far as its folder shows.
    fn owns(&self, file: &FilePath) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or(path.into());
        let (script, file) = (real(self.file.as_path()), real(file.as_path()));
        let Some(folder) = script.parent().filter(|_| file != script) else { return true };
        let is_home = self.launch.paths("HOME").iter().any(|home| real(home) == folder);
        let is_for_variables = file.as_os_str().as_encoded_bytes().ends_with(b".env");
        let is_a_script = |own: &PathBuf| {
            own.extension().is_some_and(|kind| kind == "sh") || files::is_program(own)
        };
        let beside =
            files::starting_with(folder, "").into_iter().filter(is_a_script).take(MOST_FILES);
        let mut others = beside
            .filter(|own| ![&script, &file].contains(&&real(own)))
            .chain(startup_files(self.launch));
        let reads_it = |own: PathBuf| {
            let mut read = Vec::from_iter(
                shell_lines(&own.into(), self.launch).into_iter().map(|line| line.file),
            );
            read.dedup();
            read.iter().any(|own| real(own.as_path()) == file)
        };
        file.starts_with(folder) && (!is_home || is_for_variables) && !others.any(reads_it)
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
    let has =
        |start: &Start, word: &OsString| start.words.iter().any(|own| last_part(own) == *word);
    starts.iter().any(|start| words.iter().all(|word| has(start, word)))
}

/// Other tools read such a file too, so it must not get a command.
fn has_only_variables(file: &FilePath) -> bool {
    let is_plain = |line: &Line| match &commands(&line.text)[0][..] {
        [word] => word.contains('='),
        words => words.is_empty(),
    };
    read_lines(file).iter().all(is_plain)
}
