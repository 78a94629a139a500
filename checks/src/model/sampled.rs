use super::run::Run;
use crate::evidence::activity::State;
use crate::facts::{Activity, Program};

/// A program that was sampled while it ran, as a fault's rules are shown it.
pub(crate) struct Sampled<'a> {
    pub run: &'a Run<'a>,
    pub program: &'a Program,
    pub activity: &'a Activity,
    pub state: State,
    /// The first failure that the machine's facts have shown.
    pub cause: Option<&'static str>,
}
