//! Text for a terminal: wrapped, coloured, and safe whatever the outside text in it.

use std::fmt::Write;

use comfy_table::{Table, presets};
use owo_colors::{OwoColorize, Style};
use rocdxg_doctor_checks::text::shell::folded;
use textwrap::core::display_width;

use super::{printable, wrap};

const USUAL_WIDTH: usize = 80;
const NARROWEST_COLUMN: usize = 10;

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

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Another page as wide, to try something out on.
    pub fn empty(&self) -> Self {
        Self { text: String::new(), ..*self }
    }

    pub fn append(&mut self, other: &Self) {
        self.text.push_str(&other.text);
    }

    /// The rows that it takes on a terminal, which folds a line that is too wide.
    pub fn height(&self) -> usize {
        let rows = |line| display_width(line).div_ceil(self.width).max(1);
        self.text.trim_end().lines().map(rows).sum()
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
        let lines = wrap::lines(&printable(text), self.width.saturating_sub(lead.len()));
        for (index, line) in lines.iter().enumerate() {
            self.line(&format!("{}{line}", if index == 0 { lead } else { &hang }), style);
        }
    }

    pub fn paragraph(&mut self, lead: &str, text: &str) {
        self.styled(lead, text, Style::new());
    }

    /// A paragraph that may end with a command of ours, which must still paste.
    pub fn note(&mut self, text: &str) {
        match closing_command(text).filter(|_| display_width(text) > self.width) {
            Some((prose, command)) => {
                self.paragraph("", prose);
                self.command(4, command);
            }
            None => self.paragraph("", text),
        }
    }

    /// A command that still works when pasted: it is folded only between words, with backslashes.
    pub fn command(&mut self, indent: usize, command: &str) {
        // A backslash does not continue a comment.
        if command.starts_with('#') {
            return self.verbatim(indent, command);
        }
        for line in folded(&printable(command), indent, self.width) {
            self.line(&line, Style::new().bold());
        }
    }

    /// A line that must not be folded at all.
    pub fn verbatim(&mut self, indent: usize, text: &str) {
        self.unfolded(&format!("{:indent$}{text}", ""), Style::new().bold());
    }

    pub fn unfolded(&mut self, text: &str, style: Style) {
        self.line(&printable(text), style);
    }

    /// Rows whose last column wraps. A row's style colours its first cell.
    pub fn table<const N: usize>(&mut self, rows: &[([String; N], Style)]) {
        let mut texts: Vec<_> =
            rows.iter().map(|(cells, _)| cells.each_ref().map(|cell| printable(cell))).collect();
        let widest = |column: usize| texts.iter().map(|row| display_width(&row[column])).max();
        let indent = 2 + (0..N - 1).filter_map(widest).map(|width| width + 2).sum::<usize>();
        // The table's own wrapping would break a long path.
        let room = self.width.saturating_sub(indent).max(NARROWEST_COLUMN);
        texts.iter_mut().for_each(|row| row[N - 1] = wrap::lines(&row[N - 1], room).join("\n"));
        let mut table = Table::new();
        table.load_style(presets::NOTHING).add_rows(texts);
        table.column_iter_mut().for_each(|column| _ = column.set_padding((2, 0)));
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
                None => self.line(self.moved_left_to_fit(&line), Style::new()),
            }
        }
    }

    /// A row of a table, and its command: on the same line if that has room.
    pub fn row_with_a_command(&mut self, [label, text]: [String; 2], command: &str, style: Style) {
        let whole = format!("{text}: {command}");
        if display_width(&format!("  {label}  {}", printable(&whole))) <= self.width {
            return self.table(&[([label, whole], style)]);
        }
        let indent = display_width(&label) + 4;
        self.table(&[([label, text], style)]);
        self.command(
            if indent + display_width(command) <= self.width { indent } else { 4 },
            command,
        );
    }

    /// A line that is too wide, without as much of its indent as makes it fit.
    fn moved_left_to_fit<'a>(&self, line: &'a str) -> &'a str {
        let excess = display_width(line.trim_end()).saturating_sub(self.width);
        line.strip_prefix(&" ".repeat(excess)).unwrap_or(line)
    }
}

/// The words before the command that ends `text`, and that command: in backticks, or after a colon.
fn closing_command(text: &str) -> Option<(&str, &str)> {
    let starts = ["rocdxg-doctor ", "sudo "];
    let after = |mark: &str| starts.iter().filter_map(|s| text.find(&format!("{mark}{s}"))).min();
    match text.trim_end_matches('.').strip_suffix('`') {
        Some(quoted) => after("`").map(|at| (&text[..at], &quoted[at + 1..])),
        None => after(": ").map(|at| (&text[..=at], &text[at + 2..])),
    }
}

#[cfg(test)]
mod tests {
    use rocdxg_doctor_checks::text::shell::is_unprintable;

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
    fn the_command_that_ends_a_long_note_is_not_wrapped_as_prose() {
        let command = "rocdxg-doctor run --python '/a b/c'";
        for note in [format!("To test it: {command}"), format!("To test it: `{command}`.")] {
            let mut page = Page::of_width(40);
            page.note(&note);
            assert_eq!(plain(page), format!("To test it:\n    {command}\n"));
        }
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
