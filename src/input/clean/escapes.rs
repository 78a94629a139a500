//! Undoing the escapes of mail, Markdown and HTML. Lines keep their numbers.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr2, memmem};
use quick_xml::escape::{resolve_xml_entity, unescape_with};
use quoted_printable::ParseMode;

use crate::text::{lines_of, plain};

pub fn without_quoted_printable(block: &[u8]) -> Cow<'_, [u8]> {
    if !is_quoted_printable(block) {
        return block.into();
    }
    let (mut text, mut joined) = (Vec::with_capacity(block.len()), 0);
    for line in lines_of(block) {
        let (body, continues) = match line.trim_ascii_end().strip_suffix(b"=") {
            Some(body) if !body.ends_with(b"=") => (body, true),
            _ => (line.trim_ascii_end(), false),
        };
        // The decoder would drop the space before a soft break.
        let (words, spaces) = body.split_at(body.trim_ascii_end().len());
        text.extend(quoted_printable::decode(words, ParseMode::Strict).unwrap_or(words.into()));
        text.extend_from_slice(spaces);
        joined += usize::from(line.ends_with(b"\n"));
        if !continues {
            text.extend(std::iter::repeat_n(b'\n', std::mem::take(&mut joined)));
        }
    }
    text.extend(std::iter::repeat_n(b'\n', joined));
    text.into()
}

/// Whether more equals signs are escapes than are not. A header that names the encoding outweighs
/// the few that other headers have.
fn is_quoted_printable(block: &[u8]) -> bool {
    let header = memmem::find(block, b"ncoding: quoted-printable");
    let (block, lead) = header.map_or((block, 0), |at| (&block[at..], 3));
    let vote = |at: usize| match &block[at + 1..] {
        [b'\r' | b'\n', ..] => {
            let line = block[..at].rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
            if (70..80).contains(&line.len()) && !line.ends_with(b"=") { 1 } else { -1 }
        }
        // As in dimensions=3D, which is no escape.
        [b'3', b'D', b',' | b')' | b'\r' | b'\n', ..] => 0,
        [b'3', b'D', ..] | [b'2', b'0', b'\r' | b'\n', ..] | [b'1', b'B', b'[', ..] => 1,
        [b'C' | b'E', _, b'=', ..] => 4,
        _ => -1,
    };
    memchr_iter(b'=', block).take(4096).map(vote).sum::<i32>() + lead > 0
}

pub fn without_markup(block: &[u8]) -> Cow<'_, [u8]> {
    if memchr2(b'\\', b'&', block).is_none() {
        return block.into();
    }
    // Elsewhere a doubled backslash is JSON's or Python's, and stays.
    let is_escaped = |at: usize| block[..at].ends_with(b"\\");
    let is_thorough = memchr(b'_', block).is_some()
        && memchr_iter(b'_', block).all(is_escaped)
        && !block.windows(3).any(|w| w[0] != b'\\' && w[1] == b'\\' && is_no_markup(w[2]));
    let mut text = Vec::with_capacity(block.len());
    for line in lines_of(block) {
        push_unescaped(&without_entities(line), is_thorough, &mut text);
    }
    text.into()
}

fn is_no_markup(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'"'
}

fn without_entities(line: &[u8]) -> Cow<'_, [u8]> {
    // Among real quote marks, as in a report's JSON, an escaped one is meant as it stands.
    let is_literal = || line.contains(&b'"') && memmem::find(line, b"&quot;").is_some();
    if memchr(b'&', line).is_none() || is_literal() {
        return line.into();
    }
    let source = String::from_utf8_lossy(line);
    let (body, end) = source.split_at(source.trim_end_matches('\n').len());
    let decoded = String::from_iter(body.split_inclusive(';').map(without_its_last_entity));
    plain((decoded.replace('\n', " ") + end).as_bytes()).into_owned().into()
}

/// Only the names that escaping writes. Every start of the binary would pay to relocate a table of
/// all of HTML's.
fn without_its_last_entity(text: &str) -> Cow<'_, str> {
    let Some((before, entity)) = text.rfind('&').map(|at| text.split_at(at)) else {
        return text.into();
    };
    let named = |name: &str| if name == "nbsp" { Some(" ") } else { resolve_xml_entity(name) };
    unescape_with(entity, named)
        .map_or(text.into(), |character| format!("{before}{character}").into())
}

fn push_unescaped(mut line: &[u8], is_thorough: bool, text: &mut Vec<u8>) {
    let mut is_in_a_path = false;
    while let Some(at) = memchr(b'\\', line) {
        let (before, escape) = (&line[..at], &line[at..line.len().min(at + 2)]);
        is_in_a_path &= !before.contains(&b' ') && !before.contains(&b'"');
        text.extend_from_slice(before);
        text.extend_from_slice(match escape {
            br"\\" if is_thorough => &escape[1..],
            [_, next] if !is_in_a_path && b"_*[]()<>#+-.!|~`{}".contains(next) => &escape[1..],
            _ => escape,
        });
        is_in_a_path |= escape.last().is_some_and(u8::is_ascii_alphabetic);
        line = &line[at + escape.len()..];
    }
    text.extend_from_slice(line);
}

#[cfg(test)]
mod tests {
    #[test]
    fn entities_are_decoded_once_and_other_ampersands_stay() {
        let line = b"a &amp;&amp; b && c;&nbsp;&lt;&#39;&#x41;&quot; &amp;lt; &what; &#0; R&D\n";
        let decoded = String::from_utf8(super::without_entities(line).into()).unwrap();
        assert_eq!(decoded, "a && b && c; <'A\" &lt; &what; &#0; R&D\n");
    }
}
