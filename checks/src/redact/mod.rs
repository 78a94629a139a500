//! Redaction. It happens once, on the facts, so that no format can leak what another hides.

use std::sync::OnceLock;

use serde_json::Value;

use crate::facts::Facts;
pub use crate::shell::{HOME, HOST, USER, WINDOWS_HOME};

const HIDDEN: &str = "REDACTED";

/// Names that are also ordinary words of a report. They are hidden only where they are plainly a
/// name: in a home folder, or in `user@host`.
const COMMON_WORDS: &str = "\
    admin amd anaconda app apps bin build code compute conda core cpu cuda data debian default \
    demo desktop dev docker doctor dxg env error fedora gpu guest hip home host hsa jax kernel lib \
    linux llama local localhost main microsoft miniconda mnt nobody none ollama opt pro projects \
    public python pytorch radeon rocdxg rocm root run runner runtime ryzen server share src \
    standard sys system test tmp torch triton true false ubuntu user users usr venv vllm windows \
    work worker wsl";

/// The keys whose values are the doctor's own names for things. They are compared, never private.
const NAMES_OF_OURS: [&str; 3] = ["recorded", "variable", "shows"];

const SECRET_NAMES: [&str; 8] =
    ["token", "secret", "passw", "api_key", "apikey", "access_key", "credential", "authorization"];
const TOKEN_PREFIXES: [&str; 8] =
    ["hf_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "AKIA"];

/// Who and where the report is from. Home folders and `user@host` are hidden even without it.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The home folder, as given and with links followed.
    pub homes: Vec<String>,
    /// The account's name first, then any other that the user goes by, as under sudo.
    pub users: Vec<String>,
    pub host: Option<String>,
    pub windows_user: Option<String>,
    /// The values of environment variables that are named like credentials.
    pub secrets: Vec<String>,
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
        && !name.contains("tokens")
        && !name.contains("tokeniz")
}

impl Identity {
    pub fn redact(&self, facts: &Facts) -> Result<Facts, serde_json::Error> {
        let mut tree = serde_json::to_value(facts)?;
        self.redact_tree(&mut tree);
        serde_json::from_value(tree)
    }

    fn redact_tree(&self, tree: &mut Value) {
        match tree {
            Value::String(text) => {
                let redacted = self.redact_text(text);
                if redacted != *text && !is_a_term_of_the_format(text) {
                    *text = redacted;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_tree(item)),
            Value::Object(fields) => {
                let private =
                    fields.iter_mut().filter(|(key, _)| !NAMES_OF_OURS.contains(&key.as_str()));
                private.for_each(|(_, field)| self.redact_tree(field));
            }
            _ => {}
        }
    }

    pub fn redact_text(&self, text: &str) -> String {
        let mut text =
            self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
        for hide in [url_credentials, secret_values, tokens, uuids] {
            text = hide(&text);
        }
        for home in self.homes.iter().map(|home| home.trim_end_matches('/')).filter(|h| h.len() > 1)
        {
            text = own_home(&text, home);
        }
        // With no home of our own, as in triage, whichever appears is the reporter's.
        text = other_homes(&text, if self.homes.is_empty() { HOME } else { "/home/REDACTED" });
        text = prompts(&windows_homes(&text, self.windows_user.as_deref()));
        let short_host = self.host.as_deref().and_then(|host| host.split('.').next());
        let names = [
            (self.host.as_deref(), HOST),
            (short_host, HOST),
            (self.users.first().map(String::as_str), USER),
            (self.windows_user.as_deref(), HIDDEN),
        ];
        let aliases = self.users.iter().skip(1).map(|name| (Some(name.as_str()), HIDDEN));
        for (name, mark) in names.into_iter().chain(aliases) {
            if let Some(name) = name.filter(|name| is_distinctive(name)) {
                text = whole_words(&text, name, mark);
            }
        }
        text
    }
}

/// Whether `text` is one of the format's own words, such as a stage, which a user may be named after.
fn is_a_term_of_the_format(text: &str) -> bool {
    static SCHEMA: OnceLock<String> = OnceLock::new();
    text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        && SCHEMA
            .get_or_init(|| schemars::schema_for!(Facts).to_value().to_string())
            .contains(&format!("\"{text}\""))
}

fn is_distinctive(name: &str) -> bool {
    name.chars().count() > 2
        && name.contains(char::is_alphabetic)
        && !name.starts_with("gfx")
        && !COMMON_WORDS.split_whitespace().any(|word| word.eq_ignore_ascii_case(name))
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "._-".contains(c)
}

fn length_of(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

/// What to put in place of a match, and how many bytes around it go too.
struct Cut<'a> {
    before: usize,
    after: usize,
    with: &'a str,
}

/// Offers each occurrence of `needle`, in any ASCII case, to `decide`, with the text on each side.
fn rewrite<'a>(text: &str, needle: &str, decide: impl Fn(&str, &str) -> Option<Cut<'a>>) -> String {
    let occurs = |window: &[u8]| window.eq_ignore_ascii_case(needle.as_bytes());
    if needle.is_empty() || !text.as_bytes().windows(needle.len()).any(occurs) {
        return text.into();
    }
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in text.to_ascii_lowercase().match_indices(&needle.to_ascii_lowercase()) {
        let end = at + needle.len();
        if let Some(cut) = (at >= done).then(|| decide(&text[..at], &text[end..])).flatten() {
            result.push_str(&text[done..(at - cut.before).max(done)]);
            result.push_str(cut.with);
            done = end + cut.after;
        }
    }
    result + &text[done..]
}

fn url_credentials(text: &str) -> String {
    rewrite(text, "://", |_, rest| {
        let authority = &rest[..length_of(rest, |c| !c.is_whitespace() && c != '/')];
        Some(Cut { before: 0, after: authority.rfind('@')?, with: "://REDACTED" })
    })
}

fn secret_values(text: &str) -> String {
    let value = |rest: &str| {
        let lead = length_of(rest, |c| " \"'".contains(c));
        let lead = lead
            + ["Bearer ", "Basic "]
                .iter()
                .find(|s| rest[lead..].starts_with(*s))
                .map_or(0, |s| s.len());
        let length = length_of(&rest[lead..], |c| !c.is_whitespace() && !"\"'&,;)".contains(c));
        (length > 0).then_some(lead + length)
    };
    [("=", "=REDACTED"), (":", ": REDACTED")].iter().fold(text.into(), |text, (sign, with)| {
        rewrite(&text, sign, |before, rest| {
            let name = before.trim_end_matches(['"', '\'']).rsplit(|c| !is_name_char(c)).next()?;
            is_secret_name(name).then_some(Cut { before: 0, after: value(rest)?, with })
        })
    })
}

fn tokens(text: &str) -> String {
    TOKEN_PREFIXES.iter().fold(text.into(), |text, prefix| {
        rewrite(&text, prefix, |before, rest| {
            let body = &rest[..length_of(rest, |c| c.is_ascii_alphanumeric() || "_-".contains(c))];
            let is_random = body.split(['_', '-']).any(|part| part.len() >= 16);
            let starts_a_word = !before.ends_with(char::is_alphanumeric);
            (is_random && starts_a_word).then_some(Cut {
                before: 0,
                after: body.len(),
                with: HIDDEN,
            })
        })
    })
}

fn uuids(text: &str) -> String {
    rewrite(text, "GPU-", |_, rest| {
        let id = &rest[..length_of(rest, |c| c.is_ascii_hexdigit() || c == '-')];
        // All f is what an APU without a UUID prints, and identifies nobody.
        (id.len() >= 16 && id.contains(|c| c != 'f')).then_some(Cut {
            before: 0,
            after: id.len(),
            with: "GPU-REDACTED",
        })
    })
}

fn own_home(text: &str, home: &str) -> String {
    rewrite(text, home, |before, rest| {
        let is_whole = !before.ends_with(is_name_char) && !rest.starts_with(is_name_char);
        is_whole.then_some(Cut { before: 0, after: 0, with: HOME })
    })
}

fn other_homes(text: &str, with: &str) -> String {
    rewrite(text, "/home/", |_, rest| {
        let name = length_of(rest, is_name_char);
        (name > 0 && !rest.starts_with(HIDDEN)).then_some(Cut { before: 0, after: name, with })
    })
}

/// `/mnt/c/Users/NAME` and `C:\Users\NAME`, where the name may have spaces in it.
fn windows_homes(text: &str, known_user: Option<&str>) -> String {
    let name_length = |rest: &str| {
        let folder = length_of(rest, |c| !"/\\:\"'<>|?*$".contains(c));
        let is_known =
            |user: &&str| rest.starts_with(user) && !rest[user.len()..].starts_with(is_name_char);
        match known_user.filter(is_known) {
            Some(user) => user.len(),
            None if rest[folder..].starts_with(['/', '\\', '>']) && folder <= 40 => folder,
            None => length_of(rest, is_name_char),
        }
    };
    let text = rewrite(text, "/Users/", |before, rest| {
        let (root, drive) = before.rsplit_once('/').filter(|(_, drive)| drive.len() == 1)?;
        let mount = if root.ends_with("/mnt") { "/mnt/".len() } else { 1 };
        Some(Cut { before: mount + drive.len(), after: name_length(rest), with: WINDOWS_HOME })
    });
    [":\\Users\\", ":\\\\Users\\\\", ":/Users/"].iter().fold(text, |text, folder| {
        rewrite(&text, folder, |before, rest| {
            let has_drive = before.ends_with(|c: char| c.is_ascii_alphabetic());
            has_drive.then(|| Cut { before: 1, after: name_length(rest), with: "%USERPROFILE%" })
        })
    })
}

fn prompts(text: &str) -> String {
    rewrite(text, "@", |before, rest| {
        let user = before.rsplit(|c| !is_name_char(c)).next().filter(|user| *user != HIDDEN)?;
        let host = &rest[..length_of(rest, is_name_char)];
        let is_a_symbol_version =
            ["GLIBC", "CXXABI", "ROCR_", "hip_"].iter().any(|v| host.starts_with(v));
        (!user.is_empty() && host.starts_with(char::is_alphabetic) && !is_a_symbol_version)
            .then_some(Cut { before: user.len(), after: host.len(), with: "$USER@$HOSTNAME" })
    })
}

fn whole_words(text: &str, name: &str, with: &str) -> String {
    rewrite(text, name, |before, rest| {
        let is_whole = !before.ends_with(|c: char| c.is_alphanumeric() || c == '$')
            && !rest.starts_with(char::is_alphabetic);
        is_whole.then_some(Cut { before: 0, after: 0, with })
    })
}

#[cfg(test)]
mod tests;
