//! Finding where a variable gets its value. Files are searched, not interpreted: a line counts only
//! if the value that the program really had bears it out.

pub mod conda;
pub mod dotenv;
mod imports;
mod launcher;
mod lines;
mod readers;
pub mod script;
mod startup;
pub mod statement;

pub use launcher::{assignments, readers_in};
pub use lines::{Line, MARK, assignment, read_lines, variables};
pub use readers::readers;
pub use startup::inherited;
