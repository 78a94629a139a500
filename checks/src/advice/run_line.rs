//! A container's corrected options, as commands.

use crate::facts::{Correction, Engine, EngineClient, Flag, Instance, Operation, RunLine, Word};
use crate::text::shell::{quote, quote_around_expansions};

fn quoted(word: &Word) -> String {
    let text = word.whole();
    // `quote` takes more care than an argument needs, and the line is to look like the user's own.
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_=,:./@+-".contains(c));
    match word.expands {
        _ if is_plain => text,
        true => quote_around_expansions(&text),
        false => quote(&text),
    }
}

fn flag_words(flag: &Flag) -> impl Iterator<Item = String> {
    [quote(&flag.name)].into_iter().chain(flag.value.as_ref().map(quoted))
}

impl EngineClient {
    /// The start of a command for it.
    pub fn command(&self) -> String {
        let start = self.with_sudo.then_some("sudo").into_iter().chain([self.engine.program()]);
        Vec::from_iter(start.map(String::from).chain(self.flags.iter().flat_map(flag_words)))
            .join(" ")
    }
}

/// The commands that start `line` with `corrections`, in place of `old`.
pub(crate) fn commands(
    line: &RunLine,
    corrections: &[Correction],
    old: Option<&Instance>,
) -> Vec<String> {
    let (new, client) = (line.corrected(corrections), line.client.command());
    let words = new
        .flags
        .iter()
        .flat_map(flag_words)
        .chain([&new.image].into_iter().chain(&new.command).map(quoted));
    // Docker would pass on the shell's value.
    let unset = corrections.iter().filter_map(|correction| match correction {
        Correction::Variable { change, is_in_image: true }
            if *change.operation() == Operation::Unset && line.client.engine == Engine::Docker =>
        {
            Some(change.command())
        }
        _ => None,
    });
    let run = format!("{client} run {}", Vec::from_iter(words).join(" "));
    old.into_iter().flat_map(|old| make_way(old, line, &client)).chain(unset).chain([run]).collect()
}

/// The old container may hold files of the user's, so it gives up its name and ports, and stays.
fn make_way(old: &Instance, line: &RunLine, client: &str) -> Vec<String> {
    let (name, id) = (quote(&old.name), quote(&old.id));
    // The engine would also remove its volumes that have no name.
    if old.removes_itself && old.has_run {
        let warning = format!(
            "# Stopping {name} deletes its files. Save what you need, and then run: {client} stop {id}"
        );
        return vec![warning];
    }
    let comes_back = line.value_of("restart").is_some_and(|policy| policy != "no");
    [
        (comes_back, format!("{client} update --restart no {id}")),
        (old.is_running, format!("{client} stop {id}")),
        (line.has("name"), format!("{client} rename {id} {name}-old-{id}")),
    ]
    .into_iter()
    .filter_map(|(is_needed, command)| is_needed.then_some(command))
    .collect()
}
