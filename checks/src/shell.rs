//! Quoting for the commands that we print.

// What redaction puts in place of names.
pub const HOME: &str = "$HOME";
pub const USER: &str = "$USER";
pub const HOST: &str = "$HOSTNAME";
pub const WINDOWS_HOME: &str = "$WINHOME";

/// What each redaction placeholder becomes in a command, so that the command still works.
const EXPANSIONS: [(&str, &str); 4] = [
    (HOME, r#""$HOME""#),
    (USER, r#""$(id -un)""#),
    (HOST, r#""$(uname -n)""#),
    (
        WINDOWS_HOME,
        r#""$(wslpath "$(cmd.exe /d /c echo %USERPROFILE% 2>/dev/null | tr -d '\r')")""#,
    ),
];

/// `text` as one shell word. Nothing in it is expanded but our own placeholders.
pub fn quote(text: &str) -> String {
    let first = EXPANSIONS
        .iter()
        .filter_map(|(mark, expansion)| Some((text.find(mark)?, mark.len(), expansion)))
        .min();
    let Some((at, length, expansion)) = first else { return quote_literal(text) };
    let (before, after) = (&text[..at], &text[at + length..]);
    let before = if before.is_empty() { String::new() } else { quote_literal(before) };
    let after = if after.is_empty() { String::new() } else { quote(after) };
    format!("{before}{expansion}{after}")
}

/// Whether `c` would act on a terminal or reorder text, rather than show as itself.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn quote_literal(text: &str) -> String {
    match shlex::try_quote(text) {
        Ok(quoted) if !text.contains(is_unprintable) => quoted.into_owned(),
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
