//! Undoing what terminals, editors and web pages do to text.

use memchr::memchr2;

const ESCAPE: u8 = 0x1b;

fn needs_work(byte: u8) -> bool {
    !byte.is_ascii() || byte == ESCAPE || byte == 0
}

pub fn is_plain(bytes: &[u8]) -> bool {
    bytes.is_ascii() && memchr2(ESCAPE, 0, bytes).is_none()
}

/// Appends `bytes` as valid UTF-8, with no escape sequence, and with plain quotes and spaces. Every
/// line feed stays, so lines keep their numbers.
pub fn normalise(mut bytes: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = bytes.iter().position(|byte| needs_work(*byte)) {
        out.extend_from_slice(&bytes[..at]);
        bytes = &bytes[at..];
        let length = match bytes[0] {
            0 => 1,
            ESCAPE => escape_length(bytes),
            _ => {
                let (character, length) = first_character(bytes);
                if let Some(character) = plain(character) {
                    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
                length
            }
        };
        bytes = &bytes[length..];
    }
    out.extend_from_slice(bytes);
}

/// A byte that is not UTF-8 is most likely from Windows' western code page.
fn first_character(bytes: &[u8]) -> (char, usize) {
    let valid = bytes[..bytes.len().min(4)]
        .utf8_chunks()
        .next()
        .and_then(|chunk| chunk.valid().chars().next());
    match (valid, bytes[0]) {
        (Some(character), _) => (character, character.len_utf8()),
        (None, 0x91 | 0x92) => ('\'', 1),
        (None, 0x93 | 0x94) => ('"', 1),
        (None, 0x96 | 0x97) => ('-', 1),
        (None, 0xa0) => (' ', 1),
        (None, _) => (char::REPLACEMENT_CHARACTER, 1),
    }
}

fn plain(character: char) -> Option<char> {
    match character {
        '\u{2018}'..='\u{201b}' => Some('\''),
        '\u{201c}'..='\u{201f}' => Some('"'),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => Some(' '),
        '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}' => None,
        other => Some(other),
    }
}

/// A sequence that is cut short ends with its line.
fn escape_length(bytes: &[u8]) -> usize {
    let through = |start: usize, is_inside: fn(&u8) -> bool, is_final: fn(&u8) -> bool| {
        let end = start + bytes[start..].iter().take_while(|byte| is_inside(byte)).count();
        end + usize::from(bytes.get(end).is_some_and(is_final))
    };
    match bytes.get(1) {
        Some(b'[') => {
            through(2, |byte| (0x20..0x40).contains(byte), |byte| (0x40..0x7f).contains(byte))
        }
        Some(b']') => {
            through(2, |byte| ![0x07, ESCAPE, b'\n'].contains(byte), |byte| *byte == 0x07)
        }
        _ => through(1, |byte| (0x20..0x30).contains(byte), |byte| (0x30..0x7f).contains(byte)),
    }
}
