//! The saved reports in a text.

pub mod capture;
pub mod later;
mod rendering;
pub mod saved;
pub mod thread;
