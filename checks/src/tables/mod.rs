//! Dated facts about devices and releases. Anything newer than these tables is tested, not
//! condemned.

pub mod devices;
pub mod drivers;
pub mod libraries;
pub(crate) mod names;
pub(crate) mod packages;
pub(crate) mod products;
pub mod releases;
pub mod sandbox;
pub mod support;
pub mod symbols;

/// When the tables were last compared with AMD's releases.
pub const AS_OF: &str = "2026-12-25";
