//! The lines that could fail if a variable were removed.

use rocdxg_doctor_checks::facts::{LineOfFile, Reader};
use rocdxg_doctor_checks::variables::is_a_list;

use super::lines::{Line, variables};
use super::statement::{commands, in_python};
use crate::launch::Launch;

/// For each variable that `launch` has, the first such line of these shell or Python scripts.
pub fn readers(scripts: &[&[Line]], launch: &Launch) -> Vec<Reader> {
    let reader = |name: &str| {
        let Line { file, number, .. } = scripts.iter().find_map(|lines| first(name, lines))?;
        Some(Reader { variable: name.into(), at: LineOfFile { file: file.clone(), line: *number } })
    };
    variables()
        .filter(|name| launch.get(name).is_some() && !is_a_list(name))
        .filter_map(reader)
        .collect()
}

fn first<'a>(name: &str, lines: &'a [Line]) -> Option<&'a Line> {
    let code = || lines.iter().filter(|line| !line.text.trim_start().starts_with('#'));
    let mut mentions = code().filter(|line| line.text.contains(name)).peekable();
    mentions.peek()?;
    let is_strict = lines.iter().any(|line| forbids_unset_variables(&line.text));
    let test = format!("\"{name}\" in os.environ");
    let is_guarded = code().any(|line| line.text.replace('\'', "\"").contains(&test));
    mentions.find(|Line { text, .. }| {
        let only_prints = commands(text).iter().all(|words| matches!(words[..], [] | ["echo", ..]));
        shell_needs(text, name) && (is_strict || !only_prints)
            || python_needs(text, name) && !is_guarded
    })
}

fn forbids_unset_variables(line: &str) -> bool {
    let words = Vec::from_iter(line.split([' ', ';']));
    let is_the_option =
        |word: &&str| *word == "nounset" || word.starts_with('-') && word.contains('u');
    (line.starts_with("#!") || words.contains(&"set")) && words.iter().any(is_the_option)
}

fn shell_needs(line: &str, name: &str) -> bool {
    line.match_indices(name).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + name.len()..]);
        let has_a_default = after.trim_start_matches(':').starts_with(['-', '+', '=']);
        !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && (before.ends_with('$')
                || before.trim_end_matches('#').ends_with("${") && !has_a_default)
    })
}

fn python_needs(line: &str, name: &str) -> bool {
    let plain = line.replace('\'', "\"").replace("\\\"", "\"");
    let Some((before, after)) = plain.split_once(&format!("\"{name}\"")) else { return false };
    let gets_none = ["getenv(", "environ.get("].iter().any(|prefix| before.ends_with(prefix))
        && after.starts_with(')');
    let uses_it =
        before.contains("int(os.") && !before.contains("print(os.") || after.starts_with(").");
    before.ends_with("environ[") && in_python(line, name).is_none() || gets_none && uses_it
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(script: &str) -> bool {
        let line = |text: &str| Line { file: "/a".into(), number: 1, text: text.into() };
        first("V", &Vec::from_iter(script.lines().map(line))).is_some()
    }

    #[test]
    fn a_line_that_would_fail_without_the_variable_is_told_from_one_that_would_not() {
        for script in [
            "app --gpu $V",
            "set -euo pipefail\necho \"${V%%,*}\"",
            "#!/bin/sh -u\necho ${#V}",
            "app ${V:?}",
            "print(os.environ['V'])",
            "python3 -c \"print(os.environ[\\\"V\\\"])\"",
            "n = int(os.getenv('V'))",
            "os.environ.get('V').split(',')",
        ] {
            assert!(needs(script), "{script}");
        }
        for script in [
            "echo \"GPU $V\"",
            "set -u\napp ${V:-0} ${V+x} $VX\n# $V",
            "export V=1",
            "os.environ['V'] = '1'",
            "print(os.getenv('V'), int(os.environ.get('V', 0)))",
            "if 'V' in os.environ:\n  f(os.environ['V'])",
        ] {
            assert!(!needs(script), "{script}");
        }
    }
}
