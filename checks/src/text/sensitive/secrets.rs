//! Credentials, known by the name before them or by their own form.

use std::ops::Range;

use super::{Word, first_bytes, is_among, last_bytes, run_of};
use crate::text::shell::HIDDEN;

const ANYWHERE_IN_A_NAME: [&str; 12] = [
    "token",
    "secret",
    "passw",
    "passphrase",
    "api_key",
    "apikey",
    "access_key",
    "private_key",
    "credential",
    "authorization",
    "bearer",
    "cookie",
];
/// Alone, these are ordinary words.
const AT_THE_END_OF_A_NAME: &str = "key pass pwd pw auth ngrok pat dsn signature";
const TOKEN_PREFIXES: [&str; 25] = [
    "hf_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "sk-",
    "sk_",
    "AKIA",
    "ASIA",
    "AIza",
    "xoxb-",
    "xoxp-",
    "eyJ",
    "pypi-",
    "npm_",
    "dckr_pat_",
    "gsk_",
    "r8_",
    "nvapi-",
    "xai-",
    "wandb_v1_",
    "ya29.",
];
const QUOTES: [char; 3] = ['"', '\'', '`'];
/// How far to look for what may turn out to be no secret.
const LOOK_AHEAD: usize = 200;

/// Whether a variable, an option or a key of this name holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase().replace(['-', '.'], "_");
    // A language model's tokens are no secret.
    let plain = ["tokens", "tokeniz", "token_id"]
        .iter()
        .fold(lower, |name, word| if name.contains(word) { name.replace(word, "") } else { name });
    ANYWHERE_IN_A_NAME.iter().any(|word| plain.contains(word))
        // llama.cpp's short form of --hf-token.
        || name == "-hft"
        || name.ends_with("Key") && name != "Key"
        || plain
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')
            .rsplit_once('_')
            .is_some_and(|(_, last)| is_among(last, AT_THE_END_OF_A_NAME))
}

/// The secret that `word` is, or leads to.
pub(crate) fn find(word: Word) -> Option<Range<usize>> {
    in_url(word)
        .or_else(|| token(word))
        .or_else(|| login(word))
        .or_else(|| value(word))
        .or_else(|| after_a_short_option(word))
}

fn in_url(word: Word) -> Option<Range<usize>> {
    let rest = word.after.strip_prefix("://")?;
    let is_part = |c: char| !c.is_whitespace() && !"\"<>".contains(c);
    let authority = run_of(rest, |c| is_part(c) && c != '/');
    // A password may have a slash in it, but a port is a number.
    let has_password =
        authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let further = || run_of(first_bytes(rest, LOOK_AHEAD), is_part).find('@');
    let length = authority.rfind('@').or_else(|| has_password.then(further)?)?;
    (&rest[..length] != "git").then(|| word.place_of(rest, length))
}

/// A token of a known kind, or a GPU's UUID.
fn token(word: Word) -> Option<Range<usize>> {
    let text = Some(word.text.trim_end_matches('.')).filter(|text| text.len() > 16)?;
    let parts = text.match_indices(['-', '_', '.']).map(|(at, _)| at + 1);
    // In an escaped string, the n of a line feed sticks to the word.
    let escape = word.before.ends_with('\\').then(|| text.ceil_char_boundary(1));
    [0].into_iter().chain(escape).chain(parts).find_map(|at| {
        let rest = first_bytes(&text[at..], LOOK_AHEAD);
        if let Some(uuid) = rest.strip_prefix("GPU-").or(rest.strip_prefix("gpu-")) {
            let uuid = run_of(uuid, |c| c.is_ascii_hexdigit() || c == '-');
            let start = word.start() + at + "GPU-".len();
            // All f is what an APU without a UUID prints, and identifies nobody.
            return (uuid.len() >= 16 && uuid.contains(|c| c != 'f'))
                .then(|| start..start + uuid.len());
        }
        let body = TOKEN_PREFIXES.iter().find_map(|prefix| rest.strip_prefix(prefix))?;
        let is_random = body.split(['-', '_', '.']).any(|part| part.len() >= 16)
            || body.len() >= 20 && looks_random(body) && body.contains(char::is_uppercase);
        is_random.then(|| word.start() + at..word.start() + text.len())
    })
}

/// curl's `-u name:password`, and the name in sudo's question.
fn login(word: Word) -> Option<Range<usize>> {
    let (rest, is_sudos) = match word.text {
        "-u" | "--user" => (word.after.strip_prefix([' ', '='])?.trim_start_matches(QUOTES), false),
        "password" => (word.after.strip_prefix(" for ")?, true),
        _ => return None,
    };
    let login = bare(first_bytes(rest, LOOK_AHEAD));
    let (name, _) = login.split_once(':')?;
    // docker's -u takes a user and a group.
    let is_private = name.starts_with(char::is_alphabetic) && login != "root:root";
    is_private.then(|| word.place_of(rest, if is_sudos { name.len() } else { login.len() }))
}

/// What is given to a name that is a secret's.
fn value(name: Word) -> Option<Range<usize>> {
    let is_named = match name.text {
        "-p" => {
            ["login ", "sshpass "].iter().any(|prefix| last_bytes(name.before, 60).contains(prefix))
        }
        "login" => name.before.ends_with("wandb "),
        other if other.len() < 3 => return None,
        other => is_secret_name(other),
    };
    if !is_named && !is_among(name.text, "key pass pwd auth sig") {
        return None;
    }
    let (rest, sign) = after_the_sign(name.after);
    let first = bare(first_bytes(rest, LOOK_AHEAD).trim_start_matches(['\\', '"', '\'']));
    let is_an_option = name.text.starts_with('-');
    let is_given = match sign {
        // As in a list of folders, or a file and a line.
        Some(':') if name.before.ends_with('/') => false,
        Some('=' | ':') => is_named || looks_random(first) || name.before.ends_with("API "),
        Some(_) if is_an_option => !first.starts_with('-'),
        Some(' ') => is_named && !name.before.ends_with('/') && looks_random(first),
        _ => false,
    };
    if !is_given || first == HIDDEN && rest.starts_with(HIDDEN) {
        return None;
    }
    let (rest, length) = enclosed(rest).unwrap_or_else(|| (rest, unquoted(name, sign, rest)));
    let is_nothing = length == 0 || is_among(&rest[..length], "none null true false");
    (!is_nothing).then(|| name.place_of(rest, length))
}

/// A letter or two can stand for anything, so only the value tells a token from a number, a file or
/// a model's name.
fn after_a_short_option(option: Word) -> Option<Range<usize>> {
    let letters = option.text.strip_prefix('-')?;
    if !(1..=3).contains(&letters.len()) || !letters.chars().all(|c| c.is_ascii_alphabetic()) {
        return None;
    }
    let rest = given_to(option)?;
    let is_part = |c: char| c.is_ascii_alphanumeric() || "-_+=:".contains(c);
    let head = run_of(first_bytes(rest, LOOK_AHEAD), |c| is_part(c) || "./".contains(c));
    let head = head.trim_end_matches('.');
    let is_random = head.split(['-', '_', ':', '=']).any(looks_random)
        || head.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    (head.len() >= 20 && head.chars().all(is_part) && !head.starts_with('-') && is_random)
        .then(|| option.place_of(rest, run_of(rest, is_part).len()))
}

/// The text from the value that follows `name`.
pub(super) fn given_to(name: Word<'_>) -> Option<&str> {
    let (rest, sign) = after_the_sign(name.after);
    sign.map(|_| rest.trim_start_matches(['\\', '"', '\'', '`']))
}

/// Passes the end of a quoted name and what joins it to its value, and says which sign that is.
fn after_the_sign(after: &str) -> (&str, Option<char>) {
    let closed = after.trim_start_matches(['\\', '"', '\'', '`', ']']);
    let rest = closed.trim_start_matches([' ', '\t']);
    match ["::", "=>", ":=", "=", ":", ","].into_iter().find(|sign| rest.starts_with(sign)) {
        Some("::") => (rest, None),
        // A comma joins them only in a list of quoted arguments.
        Some(",") if closed.len() == after.len() => (rest, None),
        Some(sign) => (rest[sign.len()..].trim_start_matches([' ', '\t']), sign.chars().next()),
        None => (rest, (rest.len() < closed.len()).then_some(' ')),
    }
}

/// The inside of the quotes or brackets that `text` starts with, and its length.
fn enclosed(text: &str) -> Option<(&str, usize)> {
    // Python's bytes, and a string inside a string.
    let opened = text.strip_prefix(['b', 'r', 'f', '$']).filter(|rest| rest.starts_with(QUOTES));
    let opened = opened.unwrap_or(text);
    let unescaped = opened.trim_start_matches('\\');
    let closer = match unescaped.chars().next()? {
        '[' => ']',
        '(' => ')',
        '{' => '}',
        quote if QUOTES.contains(&quote) => quote,
        _ => return None,
    };
    let (inside, escapes) = (&unescaped[1..], opened.len() - unescaped.len());
    Some((inside, up_to(closer, escapes, inside)))
}

/// The length up to a `closer` that has no more than so many `escapes`, or else of the line.
fn up_to(closer: char, escapes: usize, text: &str) -> usize {
    let mut ends = text.match_indices([closer, '\n']).map(|(at, end)| {
        let length = text[..at].trim_end_matches('\\').len();
        (at - length <= escapes || end == "\n").then_some(length)
    });
    ends.find_map(|length| length).unwrap_or(text.len())
}

fn unquoted(name: Word, sign: Option<char>, rest: &str) -> usize {
    let lower = name.text.to_ascii_lowercase();
    let is_quoted_with_its_name = !name.after.starts_with(['\\', '"', '\'', '`']);
    let quote = name.before.chars().next_back().filter(|c| QUOTES.contains(c));
    if let Some(quote) = quote.filter(|_| is_quoted_with_its_name) {
        return up_to(quote, usize::MAX, rest);
    }
    if name.before.ends_with(['?', '&']) {
        return run_of(rest, |c| !c.is_whitespace() && c != '&' && !QUOTES.contains(&c)).len();
    }
    // These have spaces in them.
    if sign == Some(':') && (lower.contains("pass") || lower.contains("cookie")) {
        return rest[..up_to('\n', 0, rest)].trim_end().len();
    }
    let first = bare(rest);
    let is_a_scheme = first.len() < 12 && first.chars().all(char::is_alphabetic);
    let is_a_header = lower.contains("auth") || is_among(first, "bearer basic");
    match rest[first.len()..].strip_prefix(' ').filter(|_| is_a_scheme && is_a_header) {
        Some(credential) => first.len() + 1 + bare(credential).len(),
        None => first.len(),
    }
}

/// The first word of a shell's, without the punctuation of the text around it.
fn bare(text: &str) -> &str {
    let mut spaces = text.match_indices(char::is_whitespace);
    let end = spaces.find(|(at, space)| *space != " " || !text[..*at].ends_with('\\'));
    let end = end.map_or(text.len(), |(at, _)| at);
    text[..end].trim_end_matches(['"', '\'', '`', '\\', ',', ';', ')', ']', '}'])
}

pub(super) fn looks_random(word: &str) -> bool {
    word.len() >= 12
        && word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
}
