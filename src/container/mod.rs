//! Asking Docker, Podman and Compose, and starting test containers.

pub mod compose;
mod engine;
mod history;
mod rebuild;
mod record;
mod throwaway;

pub use engine::{Engine, NoMountPoint, complaint};
pub use history::{end_of, execution, is_a_directory_in, own_files};
pub use record::{Image, Record};
pub use throwaway::{Leftover, OWN_FILE, Setup, Throwaway};
