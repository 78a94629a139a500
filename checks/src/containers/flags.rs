//! Splitting a client's words into flags, and keeping apart what may be private in them.

use crate::facts::{Flag, Private, Word};
use crate::faults;

/// The flags of `docker`, `podman` and their `run` that take no value.
const SWITCHES: &str = "debug detach disable-content-trust env-host help http-proxy init \
    interactive no-healthcheck no-hostname no-hosts oom-kill-disable passwd privileged publish-all \
    quiet read-only read-only-tmpfs remote replace rm rmi rootfs sig-proxy syslog tls tls-verify \
    tlsverify transient-store tty unsetenv-all use-api-socket";
const SHORT_SWITCHES: &str = "dDiPqrt";
/// The flags whose values a published report keeps.
const PUBLIC: &str = "cap-add cap-drop context cpus device entrypoint env-file gpus group-add ipc \
    memory mount name network pid platform publish pull restart runtime security-opt shm-size tmpfs \
    ulimit user userns volume volumes-from workdir";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|item| item == name)
}

/// `word`, with all that follows its first `public` bytes made private.
fn private_from(public: usize, word: Word) -> Word {
    let (text, rest) = word.text.split_at(public);
    let private = (!rest.is_empty()).then(|| Private(rest.into()));
    Word { text: text.into(), private, expands: word.expands }
}

pub fn flag(name: &str, value: Word) -> Flag {
    let flag = Flag::switch(name);
    let public = match (flag.long(), value.text.split_once('=')) {
        ("env", Some((variable, _))) if !faults::recorded().has_variable(variable) => {
            variable.len() + 1
        }
        (long, _) if long == "env" || is_among(PUBLIC, long) => value.text.len(),
        _ => 0,
    };
    Flag { value: Some(private_from(public, value)), ..flag }
}

/// A container's command, whose arguments may hold anything.
pub fn command_words(words: impl IntoIterator<Item = Word>) -> Vec<Word> {
    let is_a_program = |at, word: &Word| at == 0 && !word.text.contains([' ', '=']);
    let each = |(at, word)| if is_a_program(at, &word) { word } else { private_from(0, word) };
    words.into_iter().enumerate().map(each).collect()
}

/// The flags that `words` start with, and the rest. `None` if the last one lacks its value.
pub(super) fn leading_flags(mut words: &[Word]) -> Option<(Vec<Flag>, &[Word])> {
    let mut flags = Vec::new();
    while let [word, rest @ ..] = words
        && let Some(letters) = word.text.strip_prefix('-').filter(|letters| !letters.is_empty())
    {
        words = rest;
        let (name, joined) = match letters.strip_prefix('-') {
            Some("") => break,
            Some(long) => match long.split_once('=').unzip() {
                (name, _) if is_among(SWITCHES, name.unwrap_or(long)) => {
                    flags.push(Flag::switch(&word.text));
                    continue;
                }
                (name, value) => (format!("--{}", name.unwrap_or(long)), value),
            },
            None => {
                let valued = letters.trim_start_matches(|c| SHORT_SWITCHES.contains(c));
                let Some(letter) = valued.chars().next().filter(|letter| *letter != '=') else {
                    flags.push(Flag::switch(&word.text));
                    continue;
                };
                let switches = &word.text[..word.text.len() - valued.len()];
                flags.extend((switches != "-").then(|| Flag::switch(switches)));
                let value = Some(&valued[letter.len_utf8()..]).filter(|rest| !rest.is_empty());
                (format!("-{letter}"), value.map(|rest| rest.strip_prefix('=').unwrap_or(rest)))
            }
        };
        let value = match joined {
            Some(text) => Word { text: text.into(), ..word.clone() },
            None => words.split_off_first()?.clone(),
        };
        flags.push(flag(&name, value));
    }
    Some((flags, words))
}
