//! What the facts prove, before any fault is asked.

pub mod activity;
pub(crate) mod condition;
pub mod fences;
pub mod holders;
pub(crate) mod owner;
pub mod pinning;
pub mod stack;
pub(crate) mod trials;
pub mod vram;
