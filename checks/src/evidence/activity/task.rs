//! What one sample of one thread shows it to be doing.

use std::fmt;

use crate::facts::{Call, PythonLine, SampledThread, ThreadPlace, ThreadState};
use crate::tables::libraries::{Role, is_a_compiler};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// It is one of ROCm's own threads, which spin and wait whether or not there is work.
    Background,
    /// The program has called ROCm's runtime, and that has not returned.
    InRocm,
    /// It runs in a library that gives the GPU work.
    Launching,
    Compiling,
    /// Python modules or libraries.
    Loading,
    CpuMath,
    /// It runs any other code.
    Computing,
    /// It waits for Windows to read or write a file.
    OnADrive,
    /// It waits for any other disk, or for swap.
    OnADisk,
    Asleep,
    Suspended,
    /// It runs, and its stack could not be read.
    Unseen,
}

impl SampledThread {
    pub fn task_at(&self, place: &ThreadPlace) -> Task {
        let roles = Vec::from_iter(place.calls.iter().map(|call| Role::of(&call.library)));
        let mut telling = roles.iter().copied().filter(|role| *role != Role::System);
        let innermost = telling.next();
        let is_the_programs = self.id == self.pid
            || !place.python.is_empty()
            || innermost.into_iter().chain(telling).any(|role| !role.is_runtime());
        let sleeps_in = |part| place.wchan.as_deref().is_some_and(|wchan| wchan.contains(part));
        let is_in_rocm = innermost.is_some_and(Role::is_runtime) || sleeps_in("dxg");
        let is_compiling = is_a_compiler(&self.name)
            || roles.contains(&Role::Compiler)
            || place.python.iter().any(PythonLine::compiles);
        let calls = |start| {
            place
                .calls
                .iter()
                .flat_map(|call| &call.function)
                .any(|function| function.starts_with(start))
        };
        match place.state {
            ThreadState::Suspended => Task::Suspended,
            _ if is_in_rocm && !is_the_programs => Task::Background,
            _ if sleeps_in("p9_") => Task::OnADrive,
            ThreadState::Blocked if !sleeps_in("dxg") && !sleeps_in("vmbus") => Task::OnADisk,
            _ if is_in_rocm => Task::InRocm,
            ThreadState::Sleeping | ThreadState::Blocked => Task::Asleep,
            _ if is_compiling || calls("miopenFind") => Task::Compiling,
            _ if roles.contains(&Role::GpuMath) => Task::Launching,
            _ if innermost.is_none() && !place.lacks_gpu_libraries => Task::Unseen,
            // A server that polls for requests is not computing.
            _ if calls("sched_yield") || calls("__sched_yield") => Task::Asleep,
            _ if innermost == Some(Role::CpuMath) && !roles.contains(&Role::Loader) => {
                Task::CpuMath
            }
            _ if roles.contains(&Role::Loader) || place.python.iter().any(PythonLine::imports) => {
                Task::Loading
            }
            _ => Task::Computing,
        }
    }

    pub(crate) fn samples_of(&self, tasks: &[Task]) -> u32 {
        let places = self.places.iter().filter(|place| tasks.contains(&self.task_at(place)));
        places.fold(0, |sum, place| sum.saturating_add(place.samples))
    }
}

impl PythonLine {
    /// Whether it is in the user's own code, and not in Python's or a package's.
    pub fn is_the_programs(&self) -> bool {
        let others = ["/site-packages/", "/dist-packages/", "/lib/python3", "<frozen "];
        !others.into_iter().any(|part| self.file.0.contains(part))
    }

    pub fn imports(&self) -> bool {
        self.file.0.starts_with("<frozen importlib")
    }

    pub fn compiles(&self) -> bool {
        let files = [
            "/triton/compiler/",
            "/triton/runtime/autotuner",
            "/_inductor/compile_fx",
            "/_dynamo/convert_frame",
        ];
        // Importing these files is not compiling.
        files.into_iter().any(|part| self.file.0.contains(part)) && self.function != "<module>"
    }
}

impl ThreadPlace {
    /// The program's own line, or else the innermost.
    pub(crate) fn line(&self) -> Option<&PythonLine> {
        self.python.iter().find(|line| line.is_the_programs()).or(self.python.first())
    }

    /// The innermost call that says something and its caller, or else where in Linux it sleeps.
    pub(crate) fn native(&self) -> Option<String> {
        let is_glue = |call: &Call| {
            ["python", "libpython", "libffi", "_ctypes"]
                .iter()
                .any(|start| call.library.starts_with(start))
        };
        let telling = self.calls.iter().filter(|call| Role::of(&call.library) != Role::System);
        let calls = telling.take_while(|call| !is_glue(call)).take(2).map(Call::to_string);
        calls.reduce(|inner, outer| format!("{inner}, called from {outer}")).or(self.wchan.clone())
    }
}

impl fmt::Display for PythonLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "line {} of {}", self.line, self.file)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.function {
            Some(function) => write!(f, "{function} in {}", self.library),
            None => f.write_str(&self.library),
        }
    }
}
