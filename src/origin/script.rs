//! Which lines of a shell script set a variable, and how each could be changed without harm.

mod programs;
mod role;

use std::path::{Path, PathBuf};

use rocdxg_doctor_checks::facts::{Assignment, FilePath, LineOfFile, Syntax};
use role::Joined;
pub use role::Role;

use super::lines::{
    Line, MARK, MOST_FILES, assignment, read_lines, shell_lines, sourced, startup_files,
};
use super::statement::{Shape, Value, VariableLine, commands, in_shell, is_last};
use crate::files;
use crate::launch::Launch;

/// Each costs three runs of the shell.
const MOST_STATEMENTS: usize = 16;

pub struct Script<'a> {
    file: FilePath,
    shell: PathBuf,
    launch: &'a Launch,
    /// With those of the files that it sources.
    pub lines: Vec<Line>,
}

pub struct Statement<'a> {
    pub line: &'a Line,
    pub setting: VariableLine,
    pub role: Role,
    /// Its place among the script's lines.
    index: usize,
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
                && in_shell(&line.text, name).is_some_and(|setting| is_wanted(&setting.value))
        };
        let statement = |(index, line): (usize, &'_ Line)| {
            let joined = Joined::around(line);
            let mut setting = in_shell(&joined.text(), name)?;
            let is_alone = matches!(setting.shape, Shape::Alone(_));
            if is_alone && joined.range.len() > 1 || !is_alone && line.text.ends_with(MARK) {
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
        found.filter(|statement| statement.role != Role::Text).collect()
    }

    /// Whether it may set or remove `name` in a way that no search shows.
    pub fn may_change_unseen(&self, name: &str, is_accounted_for: bool) -> bool {
        let is_opaque = |line: &Line, words: &[&str]| match words {
            ["source" | ".", ..] => sourced(line, self.launch).is_none(),
            ["eval", ..] | [_, "activate" | "deactivate", ..] => true,
            ["export" | "unset", names @ ..] => names
                .iter()
                .any(|word| word.split('=').next().is_some_and(|key| key.contains(['$', '`']))),
            _ => false,
        };
        self.lines.iter().filter(|line| !line.text.ends_with(MARK)).any(|line| {
            !is_accounted_for && in_shell(&line.text, name).is_some()
                || commands(&line.text).iter().any(|words| is_opaque(line, words))
        })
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
        let may_edit = role.is_a_command()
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
                let spaced = Some(format!("{word} ")).filter(|spaced| line.text.contains(spaced));
                Some((Syntax::ShellWord, spaced.unwrap_or(word.clone())))
            }
            Shape::Last | Shape::Other => None,
        };
        let may_overrule = role.is_a_command()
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
            at.is_some_and(|at| is_last(&text, at)) && role.is_a_command()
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
        let is_a_script = |path: &PathBuf| {
            path.extension().is_some_and(|kind| kind == "sh") || files::is_program(path)
        };
        let beside =
            files::starting_with(folder, "").into_iter().filter(is_a_script).take(MOST_FILES);
        let mut others = beside
            .filter(|path| ![&script, &file].contains(&&real(path)))
            .chain(startup_files(self.launch));
        let reads_it = |path: PathBuf| {
            let mut read = Vec::from_iter(
                shell_lines(&path.into(), self.launch).into_iter().map(|line| line.file),
            );
            read.dedup();
            read.iter().any(|path| real(path.as_path()) == file)
        };
        file.starts_with(folder) && (!is_home || is_for_variables) && !others.any(reads_it)
    }
}

/// Other tools read such a file too, so it must not get a command.
fn has_only_variables(file: &FilePath) -> bool {
    let is_plain = |line: &Line| match &commands(&line.text)[0][..] {
        [word] => word.contains('='),
        words => words.is_empty(),
    };
    read_lines(file).iter().all(is_plain)
}
