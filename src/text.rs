//! Text as people and Windows save it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The encoding of a text that starts with `head`. UTF-16 without a mark shows by its zero bytes,
/// which fall on one side of each pair.
pub fn encoding_of(head: &[u8]) -> &'static Encoding {
    if let Some((marked, _)) = Encoding::for_bom(head) {
        return marked;
    }
    let pairs = head.as_chunks::<2>().0.iter().take(4096);
    let count = |is_ascii: fn(&&[u8; 2]) -> bool| pairs.clone().filter(is_ascii).count();
    let (little, big) = (
        count(|[low, high]| *low != 0 && *high == 0),
        count(|[high, low]| *low != 0 && *high == 0),
    );
    match little.max(big) * 4 > pairs.len() {
        true if little > big * 4 => UTF_16LE,
        true if big > little * 4 => UTF_16BE,
        _ => UTF_8,
    }
}

pub fn decode(bytes: &[u8]) -> String {
    encoding_of(bytes).decode_with_bom_removal(bytes).0.into_owned()
}

/// The lines of a text, whichever system ended them.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_encoding_gives_the_same_text() {
        let text = "Microsoft Windows [版本 10.0.19045.4651]\r\n";
        let marked = format!("\u{feff}{text}");
        for source in [text, &marked] {
            let little: Vec<_> = source.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<_> = source.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [source.as_bytes(), &little, &big] {
                assert_eq!(decode(bytes), text);
            }
        }
    }
}
