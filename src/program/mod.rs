//! The user's own program: which process it is, and what that was started with.

mod command;
mod environ;
mod family;
mod launcher;
mod pid;
mod process;
mod ptrace;
mod relay;
mod snapshot;
mod start;
mod statement;
mod stop;
mod unit;
mod unit_file;

pub use command::{ARGUMENT, Watched, start_when_traced, watch};
pub use launcher::variables;
pub use pid::of_pid;
use rocdxg_doctor_checks::facts::{FilePath, Program};
pub use unit::{of_ollama, of_unit, of_unit_files};

use crate::launch::Launch;
use crate::probes::install::Programs;
use crate::probes::install::python::Environment;

/// What the report says of a program, and what the checks need to stand in its place.
pub struct Subject {
    pub program: Program,
    pub launch: Launch,
}

impl Subject {
    pub fn programs(&self) -> Programs {
        let Self { program, launch } = self;
        let executable = program.executable.as_path().to_owned();
        // A Python with no GPU framework in it can still load ROCm, as any other program does.
        let has_a_framework = is_python(&program.executable)
            && Environment::of(executable.clone(), launch).uses_a_gpu();
        Programs {
            python: has_a_framework.then(|| executable.clone()),
            app: (!has_a_framework).then_some(executable),
            launch: launch.clone(),
            loaded: program.libraries.items().iter().map(|file| file.as_path().into()).collect(),
        }
    }
}

fn is_python(executable: &FilePath) -> bool {
    executable.file_name().starts_with("python")
}
