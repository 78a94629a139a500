//! An `EnvironmentFile=`, by the rules of systemd.exec(5). They are not a shell's: a comment cannot
//! follow a value, and a byte order mark spoils the first name.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rocdxg_doctor_checks::facts::Fact;

use crate::files;

const MOST_BYTES: u64 = 1 << 20;

pub struct Entry {
    pub name: String,
    pub value: String,
    pub line: usize,
    /// All of it, unless it takes several lines.
    pub text: Option<String>,
}

/// The files that a setting names, in the order in which they are read.
pub fn matching(pattern: &str) -> Vec<PathBuf> {
    let found = Vec::from_iter(glob::glob(pattern).into_iter().flatten().flatten());
    // A file in a directory that we may not search is there for systemd all the same.
    let is_hidden = found.is_empty() && !files::open_any(pattern.as_ref()).is_absent();
    if is_hidden { vec![pattern.into()] } else { found }
}

pub fn read(path: &Path) -> Result<Vec<Entry>> {
    match files::read(path, MOST_BYTES) {
        Fact::Known(bytes) => Ok(parse(&String::from_utf8_lossy(&bytes))),
        Fact::Unknown(reason) if !is_masked(path) => bail!("{reason}"),
        _ => Ok(Vec::new()),
    }
}

pub fn is_masked(file: &Path) -> bool {
    file.canonicalize().is_ok_and(|real| real == Path::new("/dev/null"))
}

pub fn is_a_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn parse(mut rest: &str) -> Vec<Entry> {
    let (mut entries, mut line) = (Vec::new(), 1);
    while !rest.is_empty() {
        let first = rest.split(['\n', '\r']).next().unwrap_or_default();
        let name = first.split_once('=').filter(|_| !first.trim_start().starts_with(['#', ';']));
        let length = match name {
            Some((name, _)) => {
                let (value, after) = value_in(&rest[name.len() + 1..]);
                let whole = &rest[..rest.len() - after.len()];
                let text = (whole.trim() == first.trim()).then(|| first.trim().into());
                let name = name.trim_matches([' ', '\t']).to_owned();
                entries.extend(is_a_name(&name).then_some(Entry { name, value, line, text }));
                whole.len()
            }
            None => rest.len().min(first.len() + 1),
        };
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    entries
}

/// The value that `text` starts with, and what follows its line. Quotes count only until the first
/// character that is outside any.
fn value_in(text: &str) -> (String, &str) {
    let (mut value, mut chars) = (String::new(), text.chars());
    let (mut quote, mut is_bare, mut length) = (None, false, 0);
    while let Some(c) = chars.next() {
        match (c, quote) {
            _ if Some(c) == quote => quote = None,
            ('\\', Some('"')) => match chars.next() {
                Some(next @ ('"' | '\\' | '`' | '$')) => value.push(next),
                Some('\n') | None => {}
                Some(next) => value.extend(['\\', next]),
            },
            (_, Some(_)) => value.push(c),
            ('\n' | '\r', None) => break,
            (' ' | '\t', None) => {
                value.extend(is_bare.then_some(c));
                continue;
            }
            ('"' | '\'', None) if !is_bare => quote = Some(c),
            ('\\', None) => {
                is_bare = true;
                value.extend(chars.next().filter(|next| !['\n', '\r'].contains(next)));
            }
            _ => {
                is_bare = true;
                value.push(c);
            }
        }
        length = value.len();
    }
    value.truncate(length);
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_as_systemd_reads_them_and_only_a_whole_line_can_be_edited() {
        let text = "\u{feff}GONE=1\nA=\"1\" # for WSL\r\n# B=1\nexport C=1\n D = x\\\n y \nE='\n'\nF=\\\"a\"";
        let entries = parse(text);
        let read = entries
            .iter()
            .map(|entry| (&*entry.name, &*entry.value, entry.line, entry.text.as_deref()));
        assert_eq!(
            Vec::from_iter(read),
            [
                ("A", "1# for WSL", 2, Some("A=\"1\" # for WSL")),
                ("D", "x y", 5, None),
                ("E", "\n", 7, None),
                ("F", "\"a\"", 9, Some("F=\\\"a\"")),
            ]
        );
    }
}
