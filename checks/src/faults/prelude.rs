//! What faults are written with.

pub(super) use crate::advice::{Fix, FixPlace};
pub(super) use crate::evidence::condition::Holds;
pub(super) use crate::evidence::stack::Stack;
pub(super) use crate::evidence::trials::Health;
pub(super) use crate::facts::{
    Adapter, CheckId, EnvChange, Fact, Generation, LogFacts, Origin, Route, Version,
};
pub(super) use crate::model::{
    Basis, Detection, Diagnosis, FailedTrial, Fault, Input, Order, Rule, Run, Severity, Target,
};
pub(super) use crate::symptoms::{Clue, Search, Signature, SymptomKind};
