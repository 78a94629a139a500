//! Finding where a variable gets its value. Files are searched, not interpreted: a line counts only
//! if the value that the program really had bears it out.

pub mod conda;
mod dotenv;
mod launcher;
mod lines;
mod startup;
pub mod statement;

pub use launcher::assignments;
pub use lines::{Line, assignment, read_lines, shell_lines, variables};
pub use startup::inherited;
