//! The quoting of systemd.syntax(7), and the variables of a command line.

use std::str::Chars;

use crate::launch::Launch;

/// The words of a setting, as far as they are well-formed: systemd keeps those before a mistake.
pub fn split(text: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while let Some((word, after)) = first_word(rest).filter(|_| !rest.is_empty()) {
        words.push(word);
        rest = after.trim_start();
    }
    words
}

fn first_word(text: &str) -> Option<(String, &str)> {
    let (mut word, mut quote, mut chars) = (String::new(), None, text.chars());
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', _) => word.push(escaped(&mut chars)?),
            ('"' | '\'', None) => quote = Some(c),
            _ if Some(c) == quote => quote = None,
            (' ' | '\t', None) => break,
            _ => word.push(c),
        }
    }
    quote.is_none().then_some((word, chars.as_str()))
}

fn escaped(chars: &mut Chars) -> Option<char> {
    let first = chars.next()?;
    let mut number = |start: &str, length, radix| {
        let digits = start.to_owned() + &String::from_iter(chars.take(length));
        char::from_u32(u32::from_str_radix(&digits, radix).ok()?)
    };
    match first {
        '\\' | '"' | '\'' => Some(first),
        'x' => number("", 2, 16),
        'u' => number("", 4, 16),
        'U' => number("", 8, 16),
        '0'..='3' => number(&first.to_string(), 2, 8),
        _ => "abfnrtvs".find(first).map(|at| char::from(b"\x07\x08\x0c\n\r\t\x0b "[at])),
    }
}

/// `word` as one word of a setting.
pub fn quote(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""))
}

/// A word that is `$NAME` becomes the words of its value, and `${NAME}` is replaced where it stands.
pub fn expand_variables(words: &[String], launch: &Launch) -> Vec<String> {
    let value = |name: &str| launch.get(name).unwrap_or_default().to_string_lossy().into_owned();
    let within = |text: &str| {
        let mut pieces = text.split("${");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |done, piece| match piece.split_once('}') {
            Some((name, rest)) => done + &value(name) + rest,
            None => done + "${" + piece,
        })
    };
    let expand = |word: &String| match word
        .strip_prefix('$')
        .filter(|name_alone| !name_alone.starts_with(['{', '$']))
    {
        Some(name) => split(&value(name)),
        None => vec![Vec::from_iter(word.split("$$").map(within)).join("$")],
    };
    words.iter().flat_map(expand).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_comment_is_words_too_and_a_mistake_ends_the_list() {
        assert_eq!(split(r#""A=1" # was B='a b'\x21"#), ["A=1", "#", "was", "B=a b!"]);
        assert_eq!(split(r#""A=0" "B=1"#), ["A=0"]);
        assert_eq!(split(r"A=\s\101 B=\q C=1"), ["A= A"]);
    }

    #[test]
    fn a_bare_variable_is_split_and_one_in_braces_is_not() {
        let mut launch = Launch::default();
        launch.set("X", "a 'b c'");
        let words = ["$X", "A=${X}$$", "$NONE", "B=$X"].map(String::from);
        assert_eq!(expand_variables(&words, &launch), ["a", "b c", "A=a 'b c'$", "B=$X"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_quoted_word_reads_back_and_no_text_is_a_trouble(word in "[a\\\\\"' \té$x0]{0,12}") {
            prop_assert_eq!(split(&quote(&word)), [word.clone()]);
            expand_variables(&split(&word), &Launch::default());
        }
    }
}
