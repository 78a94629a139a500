//! Finding what is private by its shape, whoever it belongs to.
//!
//! A finder is asked about each word in turn. It reads only a bounded stretch of the text, or else
//! claims what it read, which is then not read again. So the time is linear in the text's length.

pub(crate) mod addresses;
pub(crate) mod folders;
mod hosts;
pub(crate) mod secrets;
pub(crate) mod urls;

use std::ops::Range;

/// A run of the characters that a name is made of, and the text around it.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
}

impl Word<'_> {
    pub fn start(&self) -> usize {
        self.before.len()
    }

    pub fn end(&self) -> usize {
        self.before.len() + self.text.len()
    }

    /// The place in the whole text of `length` bytes from `rest`, which is a tail of it.
    fn place_of(&self, rest: &str, length: usize) -> Range<usize> {
        let start = self.end() + self.after.len() - rest.len();
        start..start + length
    }
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '.' | '_' | '-' | '\u{300}'..='\u{36f}')
}

/// The start of `text`, up to the first character that `is_part` refuses.
fn run_of(text: &str, is_part: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !is_part(c)).unwrap_or(text.len())]
}

fn first_bytes(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

fn last_bytes(text: &str, most: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(most))..]
}

/// Whether `word`, in any case, is among the words of `list`.
fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|item| item.eq_ignore_ascii_case(word))
}

/// All that `find` finds, in order and without overlap.
fn find_all<T>(
    text: &str,
    mut find: impl FnMut(Word) -> Option<(Range<usize>, T)>,
) -> Vec<(Range<usize>, T)> {
    let (mut found, mut claimed, mut at) = (Vec::new(), 0, 0);
    while let Some(gap) = text[at..].find(is_name_char) {
        // An excerpt's dots are no part of its first word.
        let dots = if text[at + gap..].starts_with("...") { 3 } else { 0 };
        let (before, rest) = text.split_at(at + gap + dots);
        let (own, after) = rest.split_at(run_of(rest, is_name_char).len());
        at = before.len() + own.len();
        if let Some((place, what)) = find(Word { before, text: own, after }) {
            found.push((place.start.max(claimed)..place.end, what));
            (claimed, at) = (place.end, at.max(place.end));
        }
    }
    found
}

/// `text`, with each place that `find` names replaced by what it gives.
pub(crate) fn replace(
    text: &str,
    find: impl FnMut(Word) -> Option<(Range<usize>, String)>,
) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (place, with) in find_all(text, find) {
        result.extend([&text[done..place.start], &with]);
        done = place.end;
    }
    result + &text[done..]
}

/// The first place from `at` at which `text` can lose its start, and leave nothing private without
/// the words that it is known by.
pub(crate) fn safe_start(text: &str, at: usize) -> usize {
    let find = |word: Word| {
        let place = secrets::find(word)
            .or_else(|| urls::find(word).map(|(place, _)| place))
            .or_else(|| folders::find(word).map(|home| home.name))
            .or_else(|| addresses::in_context(word))?;
        Some((word.start()..place.end, ()))
    };
    let cut =
        find_all(text, find).into_iter().find(|(place, _)| place.start < at && at < place.end);
    cut.map_or(at, |(place, _)| place.end)
}
