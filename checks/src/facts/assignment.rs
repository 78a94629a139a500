//! Where a variable gets its value.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FilePath;

/// A place that has the last word on a variable. There are several where any of them may have run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    pub variable: String,
    /// The file that sets it. Without a `line`, it is the script during which it changed.
    pub file: FilePath,
    pub line: Option<usize>,
    /// The part of that line that sets it, where that can be replaced as it stands.
    pub text: Option<(Syntax, String)>,
    pub needs_root: bool,
    pub precedence: Precedence,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub setter: Setter,
    /// Where it cannot be edited, the launcher's line below which a new one would overrule it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruled_below: Option<LineOfFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineOfFile {
    pub file: FilePath,
    pub line: usize,
}

/// A line of the program's that could fail if the variable were removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reader {
    pub variable: String,
    pub at: LineOfFile,
}

impl fmt::Display for LineOfFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {} of {}", self.line, self.file)
    }
}

/// What kind of place an assignment is, and so what its `file` is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Setter {
    #[default]
    File,
    /// The arguments of the program `file`, as in `env A=1 app`.
    Arguments,
    /// The program `file`, for a reason that was not found.
    Program,
    /// conda's own variables for the environment whose folder is `file`.
    Conda,
}

/// A variable that a fix changes, and whose value comes from the user's shell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inherited {
    pub variable: String,
    /// What gives it to the shell, if that was found.
    pub origin: Option<Assignment>,
}

/// What else bears on the variable.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precedence {
    /// Nothing: only a change in that place reaches the program.
    Final,
    /// The script was given the same value, so the line may not have run at all.
    AlsoInherited,
    /// A later drop-in would outrank it.
    BelowDropIns,
    /// A drop-in can remove the variable, but cannot replace its value.
    BelowRemoval,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Syntax {
    /// A whole command, such as `export A=1` or `unset A`.
    ShellCommand,
    /// One word of a command, as in `A=1 python main.py`.
    ShellWord,
    /// Only in the reports of release 0.1.0. Such a line is never edited.
    Python,
    /// A whole `Environment=` or `UnsetEnvironment=` line.
    Unit,
    EnvironmentFile,
}

impl Assignment {
    /// Such as "line 3 of /opt/app/start.sh".
    pub fn place(&self) -> String {
        let (file, name) = (&self.file, self.file.file_name());
        match (self.setter, self.line) {
            (Setter::File, Some(line)) => format!("line {line} of {file}"),
            (Setter::File, None) => file.to_string(),
            (Setter::Arguments, _) => format!("the arguments of {name}"),
            (Setter::Program, _) => format!("{name} or a file that {name} reads"),
            (Setter::Conda, _) => format!("conda's settings for the environment {file}"),
        }
    }
}
