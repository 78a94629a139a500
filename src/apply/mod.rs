//! The only code that changes the machine: turning repairs into changes of files, and making those
//! so that they can be taken back.

mod atomic;
mod change;
mod dialect;
mod draft;
mod journal;
mod own_places;
mod package;
mod placement;
mod plan;
mod progress;
mod scope;
mod shells;
mod stub;
#[cfg(test)]
mod testing;

pub use change::{Change, Contents};
pub use draft::Draft;
pub use journal::{Entry, Journal, Outcome, Which};
pub use own_places::{OwnPlaces, PythonPlace};
pub use placement::{Obstacle, Places, Reach};
pub use plan::{Place, RepairPlan};
pub use progress::{Dropped, Restart, Stop, Way};
pub use scope::Scope;
pub use shells::Shells;
