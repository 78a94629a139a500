//! The only code that changes the machine: turning repairs into changes of files, and making those
//! so that they can be taken back.

mod activation;
mod atomic;
mod change;
mod dialect;
mod draft;
mod journal;
mod package;
mod placement;
mod plan;
mod scope;
mod shells;
#[cfg(test)]
mod testing;

pub use change::{Change, Contents};
pub use journal::{Entry, Journal, Outcome, Which};
pub use placement::{Obstacle, Places};
pub use plan::{Place, Plan};
pub use scope::Scope;
