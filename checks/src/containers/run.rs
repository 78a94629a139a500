//! A `docker run` or `podman run` command, as its words or as somebody pasted it.

use super::flags::{command_words, leading_flags};
use crate::facts::{Engine, EngineClient, FilePath, RunLine, Word};
use crate::text::shell;

/// The client that `words` start with, and the words from its subcommand on.
pub fn client_of(words: &[Word]) -> Option<(EngineClient, &[Word])> {
    let is = |word: &Word, name| FilePath::from(&word.text).file_name() == name;
    let with_sudo = is(words.first()?, "sudo");
    let (program, rest) = words[usize::from(with_sudo)..].split_first()?;
    let engine = [Engine::Docker, Engine::Podman]
        .into_iter()
        .find(|engine| is(program, engine.program()))?;
    let (flags, rest) = leading_flags(rest)?;
    Some((EngineClient { engine, with_sudo, flags }, rest))
}

/// The line, and how many of `words` come before its flags.
pub fn run_line(words: &[Word]) -> Option<(RunLine, usize)> {
    let (client, mut rest) = client_of(words)?;
    if rest.first()?.text == "container" {
        rest = &rest[1..];
    }
    let (_, rest) = rest.split_first().filter(|(verb, _)| verb.text == "run")?;
    let (flags, [image, command @ ..]) = leading_flags(rest)? else { return None };
    let command = command_words(command.iter().cloned());
    Some((RunLine { client, flags, image: image.clone(), command }, words.len() - rest.len()))
}

/// The command that starts in the first line of `text`. There is none if it is cut off, or if it
/// has more of the shell's syntax than we could give back as it was meant.
pub fn pasted_line(text: &str) -> Option<RunLine> {
    let first = text.lines().next()?;
    let at = ["docker run ", "podman run "].iter().find_map(|start| first.find(start))?;
    let (before, text) = text.split_at(at);
    let line = match before.trim_end_matches("sudo ").chars().next_back() {
        Some(end @ ('`' | '\'' | '"')) => joined(text.split_once(end)?.0)?,
        _ => joined(text)?,
    };
    let sudo = before.ends_with("sudo ").then(|| Word::plain("sudo"));
    let ends =
        |word: &&str| word.starts_with(['#', '|', '&', ';', '>', '<']) || word.starts_with("2>");
    let typed = shell::words(&line).into_iter().filter(|typed| !typed.is_empty());
    let words = Option::<Vec<_>>::from_iter(typed.take_while(|word| !ends(word)).map(word))?;
    let (line, _) = run_line(&Vec::from_iter(sudo.into_iter().chain(words)))?;
    let is_a_name = |c: char| c.is_ascii_alphanumeric() || "._-/:@${}".contains(c);
    let image = &line.image.text;
    (image.chars().all(is_a_name) && !image.ends_with('.')).then_some(line)
}

/// The first line and those that continue it, as in a POSIX shell, PowerShell or cmd.exe. Each
/// may follow the `>` of a prompt or a quotation.
fn joined(text: &str) -> Option<String> {
    let mut whole = String::new();
    for line in text
        .lines()
        .map(|line| line.trim_start_matches(['>', ' ']).trim())
        .filter(|line| !line.is_empty())
    {
        let Some(start) = line.strip_suffix(['\\', '`', '^']) else { return Some(whole + line) };
        whole = whole + start + " ";
    }
    None
}

fn word(typed: &str) -> Option<Word> {
    let [text] = <[String; 1]>::try_from(shlex::split(typed)?).ok().or_else(|| {
        // shlex takes the space in `$(id -u)` for the end of a word.
        (!typed.contains(['"', '\'', '\\'])).then(|| [typed.into()])
    })?;
    let is_literal = typed.contains('\'') || typed.contains(r"\$");
    let expands = !is_literal && (typed.contains(['$', '`']) || typed.starts_with('~'));
    // A backslash outside quotes is from a Windows path, which a POSIX shell would destroy.
    let is_lost = typed.contains('\\') && !typed.contains(['"', '\''])
        || shell::gaps(typed).any(|(at, _)| at < typed.len())
        || is_literal
            && !typed.starts_with('\'')
            && typed.split('\'').step_by(2).any(|unquoted| unquoted.contains('$'));
    (!is_lost && (!expands || shell::has_only_plain_expansions(&text))).then_some(Word {
        text,
        private: None,
        expands,
    })
}
