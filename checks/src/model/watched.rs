use super::run::Run;
use crate::facts::{Execution, Program};

/// A program whose output and end are known, as a fault's rules are shown it.
pub(crate) struct Watched<'a> {
    pub run: &'a Run<'a>,
    pub program: &'a Program,
    pub execution: &'a Execution,
    /// The first failure that the machine's facts or the program's messages have already shown.
    pub cause: Option<&'static str>,
    /// Whether one of those leaves a program with no GPU.
    pub has_no_gpu: bool,
    /// Whether it printed a line that some fault of ROCm's is known by.
    pub has_rocm_message: bool,
}
