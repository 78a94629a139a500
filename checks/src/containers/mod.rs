//! Reading a container's options from a command and from Compose's form of them.

mod compose;
mod flags;
mod run;
#[cfg(test)]
mod tests;

pub use compose::{Variables, listed_variables, service_line, service_variables};
pub use flags::{command_words, flag};
pub use run::{client_of, pasted_line, run_line};
