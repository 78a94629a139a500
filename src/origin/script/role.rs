//! What a line of a shell script is. The script's own shell tells, by whether it still accepts the
//! script with something else in that line's place.

use std::ops::Range;
use std::path::Path;

use crate::origin::lines::{Line, read_lines};
use crate::syntax;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// In a here-document or between quotes.
    Text,
    /// In an array or the like, or in a script that does not parse.
    Fragment,
    /// A command in a block or a function, or after a test.
    Conditional,
    Unconditional,
}

impl Role {
    pub fn is_a_command(self) -> bool {
        matches!(self, Self::Conditional | Self::Unconditional)
    }
}

/// A line, with those that backslashes join to it.
pub struct Joined {
    /// All of its file's.
    pub lines: Vec<Line>,
    pub range: Range<usize>,
}

impl Joined {
    pub fn around(line: &Line) -> Self {
        let lines = read_lines(&line.file);
        let goes_on =
            |line: &&Line| line.text.ends_with('\\') && !line.text.trim_start().starts_with('#');
        let at = (line.number - 1).min(lines.len());
        let start = at - lines[..at].iter().rev().take_while(goes_on).count();
        let end = at + 1 + lines[at..].iter().take_while(goes_on).count();
        Self { range: start..end.min(lines.len()), lines }
    }

    pub fn text(&self) -> String {
        self.lines[self.range.clone()].iter().map(|line| line.text.trim_end_matches('\\')).collect()
    }

    pub fn role(&self, shell: &Path) -> Role {
        let text =
            |lines: &[Line]| String::from_iter(lines.iter().flat_map(|line| [&*line.text, "\n"]));
        let (above, below) =
            (text(&self.lines[..self.range.start]), text(&self.lines[self.range.end..]));
        let parses = |text: &str| syntax::check(shell, None, text.as_bytes()).is_ok();
        let parses_with = |line| parses(&format!("{above}{line}\n{below}"));
        match () {
            () if parses_with("fi ;; done") => Role::Text,
            () if !parses_with("if :; then :; fi") => Role::Fragment,
            () if parses(&format!("{{ :\n{above}}}")) => Role::Unconditional,
            () => Role::Conditional,
        }
    }
}
