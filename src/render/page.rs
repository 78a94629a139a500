//! Text for a terminal: wrapped, coloured, and safe whatever the outside text in it.

use std::fmt::Write;

use comfy_table::{ContentArrangement, Table, presets};
use owo_colors::{OwoColorize, Style};
use rocdxg_doctor_checks::shell::is_unprintable;
use textwrap::{Options, WordSplitter};

const USUAL_WIDTH: usize = 80;

/// `text` with every character that would act on a terminal, or on a CI runner that reads our
/// output, turned into one that shows.
pub fn printable(text: &str) -> String {
    let show = |c: char| match c {
        '\t' => " ".into(),
        _ if is_unprintable(c) => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(show).collect::<String>().replace("##[", "## [")
}

/// It is always coloured; the stream that prints it strips that where it does not belong.
pub struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub fn for_stdout() -> Self {
        let terminal = terminal_size::terminal_size_of(std::io::stdout());
        Self::of_width(
            terminal.map_or(USUAL_WIDTH, |(width, _)| usize::from(width.0).clamp(40, 100)),
        )
    }

    pub fn of_width(width: usize) -> Self {
        Self { text: String::new(), width }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn line(&mut self, line: &str, style: Style) {
        // GitHub's runner takes a line that starts like this for a command.
        let line = if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line.into()
        };
        let _ = writeln!(self.text, "{}", line.trim_end().style(style));
    }

    /// A paragraph whose first line starts with `lead`, and whose others are indented as far.
    pub fn styled(&mut self, lead: &str, text: &str, style: Style) {
        let hang = " ".repeat(lead.len());
        let options = Options::new(self.width).initial_indent(lead).subsequent_indent(&hang);
        for line in
            textwrap::wrap(&printable(text), options.word_splitter(WordSplitter::NoHyphenation))
        {
            self.line(&line, style);
        }
    }

    pub fn paragraph(&mut self, lead: &str, text: &str) {
        self.styled(lead, text, Style::new());
    }

    /// A command that still works when pasted: it is folded only between words, with backslashes.
    pub fn command(&mut self, indent: usize, command: &str) {
        let command = printable(command);
        let words = shell_words(&command);
        let mut line = " ".repeat(indent);
        for (index, word) in words.iter().enumerate() {
            let ending = if index + 1 < words.len() { " \\" } else { "" };
            if index > 0 && line.len() + word.len() + ending.len() > self.width {
                self.line(&format!("{line}\\"), Style::new().bold());
                line = " ".repeat(indent + 2);
            }
            line = format!("{line}{word} ");
        }
        self.line(&line, Style::new().bold());
    }

    /// A line that must not be folded at all.
    pub fn verbatim(&mut self, indent: usize, text: &str) {
        self.line(&format!("{:indent$}{}", "", printable(text)), Style::new().bold());
    }

    /// Rows whose last column wraps. A row's style colours its first cell.
    pub fn table<const N: usize>(&mut self, rows: &[([String; N], Style)]) {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(self.width as u16);
        table.add_rows(
            rows.iter()
                .map(|(cells, _)| cells.iter().map(|cell| printable(cell)).collect::<Vec<_>>()),
        );
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((2, 0));
            if index + 1 < N {
                column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
            }
        }
        let mut pending = rows.iter().filter(|(cells, _)| !cells[0].is_empty()).peekable();
        for line in table.lines().filter(|_| !rows.is_empty()) {
            match pending.next_if(|(cells, _)| line.starts_with(&format!("  {}", cells[0]))) {
                Some((cells, style)) => {
                    let _ = writeln!(
                        self.text,
                        "  {}{}",
                        cells[0].style(*style),
                        line[2 + cells[0].len()..].trim_end()
                    );
                }
                None => self.line(&line, Style::new()),
            }
        }
    }
}

/// Splits at the spaces that are outside every kind of quoting.
fn shell_words(command: &str) -> Vec<&str> {
    let (mut words, mut start) = (Vec::new(), 0);
    let (mut open, mut is_escaped): (Vec<char>, bool) = (Vec::new(), false);
    for (at, c) in command.char_indices() {
        match (open.last(), c) {
            _ if is_escaped => is_escaped = false,
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => is_escaped = true,
            (_, '(') if command[..at].ends_with('$') => open.push(c),
            (None | Some('('), '\'' | '"') => open.push(c),
            (None, ' ') => words.push(&command[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    words.push(&command[start..]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(page: Page) -> String {
        anstream::adapter::strip_str(&page.finish()).to_string()
    }

    #[test]
    fn a_folded_command_means_the_same_to_a_shell() {
        let command =
            r#"printf '[%s]' 'a b  c' "$(echo "d e" | tr -d ' ')"/f\ g one two three four five"#;
        let mut page = Page::of_width(30);
        page.command(4, command);
        let folded = plain(page);
        assert!(folded.lines().count() > 2);
        let run = |script: &str| {
            std::process::Command::new("sh").args(["-c", script]).output().unwrap().stdout
        };
        assert_eq!(run(&folded), run(command));
    }

    #[test]
    fn outside_text_cannot_act_on_a_terminal_or_a_runner() {
        let mut page = Page::of_width(40);
        page.paragraph("", "::error::x \x1b]0;title\x07\u{202e}\u{9b}\n##[error]");
        let text = plain(page);
        assert!(!text.trim_end().replace('\n', "").contains(is_unprintable), "{text:?}");
        assert!(text.contains("title") && !text.starts_with("::") && !text.contains("##["));
    }
}
