//! The `.env` files from which uv, pipenv and python-dotenv take variables.

use std::path::PathBuf;

use rocdxg_doctor_checks::facts::{Assignment, Syntax};

use super::lines::{self, read_lines};
use super::statement::{Shape, in_shell};
use crate::launch::Launch;
use crate::process::{Start, is_a_shell};

const OPTION: &str = "--env-file";

/// The files that its arguments, or uv's own variable, tell it to read.
pub fn named_by(start: &Start) -> Vec<PathBuf> {
    let words = Vec::from_iter(start.words.iter().map(|word| word.to_string_lossy()));
    let apart = words.windows(2).filter(|pair| pair[0] == OPTION).map(|pair| &*pair[1]);
    let joined = words.iter().filter_map(|word| word.strip_prefix(OPTION)?.strip_prefix('='));
    let of_uv = start.launch.get("UV_ENV_FILE").filter(|_| start.name() == "uv");
    let of_uv = of_uv.and_then(|list| list.to_str()).unwrap_or_default().split_whitespace();
    apart.chain(joined).chain(of_uv).map(|file| start.launch.resolve(file)).collect()
}

/// The line that gives the value that `start` passed on in `after`. A file that nothing names
/// counts only if the variable `has_changed`, and the arguments do not account for that.
pub fn assignment(
    name: &str,
    start: &Start,
    after: &Launch,
    has_changed: bool,
) -> Option<Assignment> {
    let is_an_argument = start.words.iter().any(|word| word.to_string_lossy().contains(name));
    let beside = start.script.iter().map(|script| script.parent().as_path().join(".env"));
    let usual = beside.chain([".env".into()]).filter(|_| has_changed && !is_an_argument);

    let real = after.get(name)?.to_string_lossy();
    let files = named_by(start)
        .into_iter()
        .chain(usual.map(|file| start.launch.resolve(file)))
        .map(Into::into);
    files.flat_map(|file| read_lines(&file)).find_map(|line| {
        let setting =
            in_shell(&line.text, name).filter(|setting| setting.value.agrees_with(Some(&real)))?;
        let text = match setting.shape {
            // `export $(cat .env)` fails on a comment, so the text is taken out instead.
            Shape::Alone(text) if is_a_shell(&start.executable) => Some((Syntax::ShellWord, text)),
            Shape::Alone(text) => Some((Syntax::EnvironmentFile, text)),
            _ => None,
        };
        Some(lines::assignment(name, &line.file, Some(line.number), text))
    })
}
