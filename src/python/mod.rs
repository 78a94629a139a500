//! A Python environment as a place for fixes, and what those do when its interpreter starts.

mod prefix;
mod startup;

pub use prefix::{PREFIX_VARIABLES, Prefix};
pub use startup::{Startup, Step};
