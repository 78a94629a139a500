//! Quoting and folding for the commands that we print.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern::ascii;

// What redaction puts in place of names. Only the first works in a command.
pub const HOME: &str = "$HOME";
pub const USER: &str = "$USER";
pub const HOST: &str = "$HOSTNAME";
pub const WINDOWS_HOME: &str = "$WINHOME";
pub(crate) const HIDDEN: &str = "REDACTED";

/// `text` as one shell word. Nothing in it is expanded but the `$HOME` that starts a redacted path.
pub fn quote(text: &str) -> String {
    if text.is_empty() {
        return quote_literal(text);
    }
    let quoted = |piece: &str| if piece.is_empty() { String::new() } else { quote_literal(piece) };
    around_homes(text).into_iter().map(quoted).collect::<Vec<_>>().join(r#""$HOME""#)
}

/// What people have a shell fill into a `docker run` line, and what runs nothing of theirs.
static EXPANSION: LazyLock<Regex> = LazyLock::new(|| {
    ascii(r"^~|\$\w+|\$\{\w+\}|\$\((pwd|id -[ug]|getent group \w+ ?\| ?cut -d: -f3)\)|`pwd`")
});

pub(crate) fn has_only_plain_expansions(text: &str) -> bool {
    !EXPANSION.replace_all(text, "").contains(['$', '`'])
}

/// As `quote`, but a shell still fills in the plain expansions.
pub(crate) fn quote_around_expansions(text: &str) -> String {
    let (mut word, mut done) = (String::new(), 0);
    let quoted = |piece: &str| if piece.is_empty() { String::new() } else { quote_literal(piece) };
    for found in EXPANSION.find_iter(text) {
        let expansion = if found.as_str() == "~" { HOME } else { found.as_str() };
        word += &format!("{}\"{expansion}\"", quoted(&text[done..found.start()]));
        done = found.end();
    }
    if done == 0 { quote(text) } else { word + &quoted(&text[done..]) }
}

/// `text` for a reader that has no `$HOME` of the user's, such as systemd.
pub(crate) fn without_home(text: &str) -> String {
    around_homes(text).join(&format!("/home/{HIDDEN}"))
}

/// Whether any of these commands or lines has a gap where redaction took something out.
pub(crate) fn is_redacted(lines: &[String]) -> bool {
    lines.iter().any(|line| line.contains(HIDDEN))
}

/// Splits at each `$HOME` that redaction wrote. One inside a whole path is a folder's real name.
fn around_homes(text: &str) -> Vec<&str> {
    let (mut pieces, mut done, mut start) = (Vec::new(), 0, 0);
    for entry in text.split_inclusive(':') {
        for (at, _) in entry.match_indices(HOME).filter(|_| !entry.starts_with('/')) {
            if !entry[at + HOME.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_') {
                pieces.push(&text[done..start + at]);
                done = start + at + HOME.len();
            }
        }
        start += entry.len();
    }
    pieces.push(&text[done..]);
    pieces
}

/// Whether `c` would act on a terminal or reorder text, rather than show as itself.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `command` in lines of `width`, broken only between words, with backslashes.
pub fn folded(command: &str, indent: usize, width: usize) -> Vec<String> {
    let (words, mut lines) = (words(command), Vec::new());
    let mut line = " ".repeat(indent);
    for (index, word) in words.iter().enumerate() {
        let ending = if index + 1 < words.len() { " \\" } else { "" };
        if index > 0 && line.len() + word.len() + ending.len() > width {
            lines.push(format!("{line}\\"));
            line = " ".repeat(indent + 2);
        }
        line = format!("{line}{word} ");
    }
    lines.push(line.trim_end().into());
    lines
}

/// Splits at the spaces that are outside every kind of quoting.
pub(crate) fn words(command: &str) -> Vec<&str> {
    let spaces = gaps(command).filter(|(at, c)| *c == ' ' && *at < command.len());
    let (ends, mut start) = (spaces.map(|(at, _)| at).chain([command.len()]), 0);
    ends.map(|end| &command[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// The blanks and operators that are outside every kind of quoting, with their positions, which
/// `shlex` does not give. The end of the line counts as a space.
pub fn gaps(line: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut open, mut is_escaped) = (Vec::new(), false);
    line.char_indices().chain([(line.len(), ' ')]).filter(move |&(at, c)| {
        match (open.last(), c) {
            _ if is_escaped && at < line.len() => is_escaped = false,
            (Some(closer), _) if *closer == c => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => is_escaped = true,
            (last, '(') if last == Some(&')') || line[..at].ends_with('$') => open.push(')'),
            (None | Some(')'), '\'' | '"' | '`') => open.push(c),
            (last, _) => return last.is_none() && (c.is_whitespace() || ";&|".contains(c)),
        }
        false
    })
}

fn quote_literal(text: &str) -> String {
    match shlex::try_quote(text) {
        // The renderers would change these, since a terminal or a CI runner acts on them.
        Ok(quoted) if !text.contains(is_unprintable) && !text.contains("##[") => {
            quoted.into_owned()
        }
        _ => {
            let escape = |byte: u8| match byte {
                b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => {
                    char::from(byte).to_string()
                }
                _ => format!("\\{byte:03o}"),
            };
            format!("$'{}'", text.bytes().map(escape).collect::<String>())
        }
    }
}
