//! Services. systemd is asked about them, and their files are read only to find the line that sets
//! a variable, or where systemd cannot answer.

mod definition;
mod environment_file;
mod journal;
mod manager;
mod service;
mod transient;
mod unit_file;
mod words;

pub use manager::Manager;
pub use service::{Service, device_rules_above};
pub use transient::Transient;
pub use words::expand_variables;
