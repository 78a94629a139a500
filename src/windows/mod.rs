//! What comes from the Windows side: paths, scripts, and a start through wsl.exe.

mod drives;
pub mod path;
pub mod script;
pub mod start;

pub use drives::Drives;
