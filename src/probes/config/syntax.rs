//! The grammar that WSL has for both of its files, which is Git's rather than Windows' INI.

use std::str::Chars;

use rocdxg_doctor_checks::facts::Mistake;

pub enum Line {
    /// `key` is `section.key`, in lower case.
    Setting {
        key: String,
        value: String,
    },
    Malformed(Mistake),
}

/// Each setting and each malformed line, with its number.
pub fn lines(text: &str) -> Vec<(usize, Line)> {
    let (mut found, mut section) = (Vec::new(), String::new());
    let mut rest = text.split('\n').zip(1..);
    while let Some((line, number)) = rest.next() {
        let line = read(line, &mut section, &mut || rest.next().map(|(line, _)| line));
        found.extend(
            line.unwrap_or_else(|mistake| Some(Line::Malformed(mistake))).map(|l| (number, l)),
        );
    }
    found
}

type NextLine<'a, 'b> = &'b mut dyn FnMut() -> Option<&'a str>;

fn read<'a>(
    line: &'a str,
    section: &mut String,
    next: NextLine<'a, '_>,
) -> Result<Option<Line>, Mistake> {
    let line = without_indent(line);
    if is_blank(line) {
        return Ok(None);
    }
    if let Some(header) = line.strip_prefix('[') {
        return enter(header, section).map(|()| None);
    }
    let mistake = if line.starts_with(';') { Mistake::Semicolon } else { Mistake::NotASetting };
    let (key, rest) = name(line).ok_or(mistake)?;
    let rest = without_indent(rest).strip_prefix('=').ok_or(mistake)?;
    let value = value(without_indent(rest).chars(), next)?;
    Ok(Some(Line::Setting { key: format!("{section}.{key}"), value }))
}

fn enter(header: &str, section: &mut String) -> Result<(), Mistake> {
    let (name, rest) = name(header).ok_or(Mistake::BadSection)?;
    if rest.strip_prefix(']').is_some_and(|rest| is_blank(without_indent(rest))) {
        *section = name;
        return Ok(());
    }
    // WSL has overwritten the section's name by now, but keeps the old one's length.
    *section = format!("{name:?<0$.0$}", section.len());
    Err(Mistake::BadSection)
}

fn value<'a>(mut rest: Chars<'a>, next: NextLine<'a, '_>) -> Result<String, Mistake> {
    let (mut value, mut length, mut is_quoted) = (String::new(), 0, false);
    while let Some(character) = rest.next() {
        match character {
            '\r' => break,
            '#' if !is_quoted => break,
            '"' => is_quoted = !is_quoted,
            '\\' => match rest.next() {
                Some(literal @ ('\\' | '"')) => value.push(literal),
                Some('b') => value.push('\x08'),
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some(_) => return Err(Mistake::UnknownEscape),
                None => rest = next().ok_or(Mistake::UnknownEscape)?.chars(),
            },
            other => value.push(other),
        }
        if !matches!(character, ' ' | '\t') {
            length = value.len();
        }
    }
    value.truncate(length);
    if is_quoted { Err(Mistake::OpenQuote) } else { Ok(value) }
}

/// A letter, then letters and digits, and what follows them.
fn name(text: &str) -> Option<(String, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len());
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic());
    starts_well.then(|| (text[..end].to_ascii_lowercase(), &text[end..]))
}

fn without_indent(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

fn is_blank(text: &str) -> bool {
    text.is_empty() || text.starts_with(['#', '\r'])
}
