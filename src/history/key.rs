//! Which runs are about the same thing.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, absolute};

use rocdxg_doctor_checks::facts::{ConsumerKind, Facts, Source};

use super::store::Key;
use crate::subject::Named;

pub fn of(named: &Named, facts: &Facts) -> Key {
    let mut parts: Vec<OsString> =
        match facts.program.as_ref().map(|program| (program, &program.source)) {
            Some((_, Source::Container(name))) => vec!["container".into(), name.into()],
            Some((_, Source::Unit(unit))) => vec!["unit".into(), (&unit.name).into()],
            Some((program, Source::Process(_))) => {
                vec![
                    "process".into(),
                    (&program.script.as_ref().unwrap_or(&program.executable).0).into(),
                ]
            }
            // Which of a command's processes is the program depends on how far it gets.
            _ if !named.command.is_empty() => {
                of_command(&named.command, &std::env::current_dir().unwrap_or_default())
            }
            _ => {
                let targets = facts
                    .targets()
                    .into_iter()
                    .filter(|consumer| consumer.kind != ConsumerKind::System);
                let files = targets
                    .filter_map(|consumer| absolute(consumer.program.as_ref()?.as_path()).ok());
                files.map(Into::into).collect()
            }
        };
    parts.extend(
        facts.request.iter().flat_map(|request| &request.gpu).map(|choice| (&choice.0).into()),
    );
    let mut sum = flate2::Crc::new();
    parts.iter().for_each(|part| sum.update(&[part.as_bytes(), &[0]].concat()));
    Key(format!("{:08x}", sum.sum()))
}

/// Its folder, and its words up to the script. The script's own options may change.
fn of_command(words: &[OsString], folder: &Path) -> Vec<OsString> {
    let is_the_script = |at: &usize| {
        let is_a_file = folder.join(&words[*at]).is_file()
            && !Path::new(&words[*at])
                .file_name()
                .is_some_and(|name| name.as_bytes().starts_with(b"python"));
        is_a_file || at.checked_sub(1).is_some_and(|before| words[before] == "-m")
    };
    let end = (0..words.len()).find(is_the_script).map_or(words.len(), |at| at + 1);
    // A variable that is set on the way, as with `env`, is what may have changed.
    let words =
        words[..end].iter().filter(|word| *word != "env" && !word.as_bytes().contains(&b'='));
    [folder.into()].into_iter().chain(words.cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_the_same_whatever_its_scripts_options_and_variables() {
        let folder = tempfile::tempdir().unwrap();
        ["a.py", "b.py", "python"]
            .iter()
            .for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
        let key = |line: &str| {
            of_command(&Vec::from_iter(line.split(' ').map(OsString::from)), folder.path())
        };
        assert_eq!(key("python a.py --steps 5"), key("env A=1 python a.py"));
        assert_eq!(key("python -m vllm x"), key("python -m vllm y"));
        assert_ne!(key("./python a.py"), key("./python b.py"));
        assert_ne!(key("ollama serve"), key("ollama list"));
    }
}
