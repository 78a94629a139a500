//! What is private by its shape, whoever it belongs to.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::pattern::ascii;
use crate::shell::WINDOWS_HOME;

pub(super) const HIDDEN: &str = "REDACTED";
/// A character of a name, which may be in any script.
const NAME: &str = r"(?u:[0-9A-Za-z._\-[^\x00-\x7f]])";
const SECRET_NAMES: [&str; 8] =
    ["token", "secret", "passw", "api_key", "apikey", "access_key", "credential", "authorization"];
const HARMLESS_NAMES: [&str; 2] = ["tokens", "tokeniz"];
const TOKEN_PREFIXES: [&str; 8] =
    ["hf_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "akia"];

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
        && !HARMLESS_NAMES.iter().any(|word| name.contains(word))
}

/// Most reports have nothing of most shapes, and compiling them all would slow every run. So a
/// shape is compiled only once a text has one of its `marks`, in any case.
struct Shape {
    marks: &'static [&'static str],
    regex: LazyLock<Regex>,
}

impl Shape {
    const fn new(marks: &'static [&'static str], compile: fn() -> Regex) -> Self {
        Self { marks, regex: LazyLock::new(compile) }
    }

    /// Replaces each match for which `with` has a replacement.
    fn replace(&self, text: String, with: impl Fn(&Captures) -> Option<String>) -> String {
        let lower = text.to_ascii_lowercase();
        if !self.marks.iter().any(|mark| lower.contains(mark)) {
            return text;
        }
        self.regex
            .replace_all(&text, |found: &Captures| with(found).unwrap_or(found[0].into()))
            .into()
    }
}

pub(super) fn credentials(text: String) -> String {
    static IN_URL: Shape = Shape::new(&["@"], || ascii(r"://(?u:[^[:space:]/])*@"));
    static ASSIGNED: Shape = Shape::new(&SECRET_NAMES, || {
        let (words, value) = (SECRET_NAMES.join("|"), r#"(?u:[^[:space:]"'&,;)])+"#);
        // A name such as max_tokens is passed over alone, since a secret may follow its value.
        let harmless = format!("{NAME}*(?i:{}){NAME}*", HARMLESS_NAMES.join("|"));
        let name = format!(r#"{NAME}*(?i:{words}){NAME}*["']*"#);
        ascii(&format!(r#"{harmless}|({name})([=:])[ "']*(?:Bearer |Basic )?{value}"#))
    });
    static TOKEN: Shape = Shape::new(&TOKEN_PREFIXES, || {
        let prefixes = TOKEN_PREFIXES.join("|");
        ascii(&format!(r"(^|(?u:[^[:alnum:]]))(?i:{prefixes})[\w-]*[[:alnum:]]{{16}}[\w-]*"))
    });
    static UUID: Shape = Shape::new(&["gpu-"], || ascii("(?i:GPU-)([[:xdigit:]-]{16,})"));

    let text = IN_URL.replace(text, |_| Some(format!("://{HIDDEN}@")));
    let text = ASSIGNED.replace(text, |found| {
        let sign = if found.get(2)?.as_str() == ":" { ": " } else { "=" };
        Some(format!("{}{sign}{HIDDEN}", &found[1]))
    });
    let text = TOKEN.replace(text, |found| Some(format!("{}{HIDDEN}", &found[1])));
    // All f is what an APU without a UUID prints, and identifies nobody.
    UUID.replace(text, |found| found[1].contains(|c| c != 'f').then(|| format!("GPU-{HIDDEN}")))
}

pub(super) fn linux_homes(text: String, with: &str) -> String {
    static HOME: Shape = Shape::new(&["/home/"], || ascii(&format!("(?i:/home/)({NAME}+)")));
    HOME.replace(text, |found| (!found[1].starts_with(HIDDEN)).then(|| with.into()))
}

/// `/mnt/c/Users/NAME` and `C:\Users\NAME`. A name may have spaces in it if the path goes on.
pub(super) fn windows_homes(text: String) -> String {
    static HOME: Shape = Shape::new(&["users"], || {
        let in_linux = "(?:/mnt)?/[[:alpha:]]/Users/";
        let in_windows = r"[[:alpha:]]:(?:\\{1,2}Users\\{1,2}|/Users/)";
        let folder = r#"(?u:[^/\\:"'<>|?*$]){0,40}([/\\>])"#;
        ascii(&format!("(?i:({in_linux})|{in_windows})(?:{HIDDEN}|{folder}|{NAME}*)"))
    });
    HOME.replace(text, |found| {
        let home = if found.get(1).is_some() { WINDOWS_HOME } else { "%USERPROFILE%" };
        Some(format!("{home}{}", found.get(2).map_or("", |separator| separator.as_str())))
    })
}

/// `user@host`, as in a shell's prompt.
pub(super) fn prompts(text: String) -> String {
    static PROMPT: Shape =
        Shape::new(&["@"], || ascii(&format!(r"({NAME}+)@((?u:[A-Za-z[^\x00-\x7f]]){NAME}*)")));
    PROMPT.replace(text, |found| {
        let is_a_symbol_version =
            ["GLIBC", "CXXABI", "ROCR_", "hip_"].iter().any(|own| found[2].starts_with(own));
        (&found[1] != HIDDEN && !is_a_symbol_version).then(|| "$USER@$HOSTNAME".into())
    })
}
