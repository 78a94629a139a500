//! Redaction. It happens once, on the facts, so that no format can leak what another hides.

mod patterns;

use std::sync::OnceLock;

use patterns::HIDDEN;
pub use patterns::is_secret_name;
use serde_json::Value;

use crate::facts::Facts;
pub use crate::shell::{HOME, HOST, USER, WINDOWS_HOME};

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
        let text =
            self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
        let mut text = patterns::credentials(text);
        for home in self.homes.iter().map(|home| home.trim_end_matches('/')).filter(|h| h.len() > 1)
        {
            text = replace_name(text, home, HOME, |before, after| {
                !before.ends_with(is_name_char) && !after.starts_with(is_name_char)
            });
        }
        // With no home of our own, as in triage, whichever appears is the reporter's.
        text = patterns::linux_homes(
            text,
            if self.homes.is_empty() { HOME } else { "/home/REDACTED" },
        );
        // Only knowing the name tells where one with a space in it ends.
        if let Some(name) = &self.windows_user {
            let follows_users = |before: &str| {
                let folder = before.trim_end_matches(['/', '\\']).as_bytes();
                folder.last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b"Users"))
            };
            text = replace_name(text, name, HIDDEN, |before, after| {
                follows_users(before) && !after.starts_with(is_name_char)
            });
        }
        text = patterns::prompts(patterns::windows_homes(text));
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
                text = replace_name(text, name, mark, is_a_whole_word);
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

fn is_a_whole_word(before: &str, after: &str) -> bool {
    !before.ends_with(|c: char| c.is_alphanumeric() || c == '$')
        && !after.starts_with(char::is_alphabetic)
}

/// Replaces `name`, in any ASCII case, wherever `stands_alone` agrees to the text on each side.
fn replace_name(
    text: String,
    name: &str,
    with: &str,
    stands_alone: impl Fn(&str, &str) -> bool,
) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (at, found) in text.to_ascii_lowercase().match_indices(&name.to_ascii_lowercase()) {
        if !found.is_empty() && stands_alone(&text[..at], &text[at + found.len()..]) {
            result.extend([&text[done..at], with]);
            done = at + found.len();
        }
    }
    if done == 0 { text } else { result + &text[done..] }
}

#[cfg(test)]
mod tests;
