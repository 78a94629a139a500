//! The lines of a batch file or a PowerShell script that start a program in WSL.

use std::ops::Range;
use std::path::Path;

use crate::text;

/// wsl.exe's options for starting a program that take a value. With most others it starts none.
const WITH_A_VALUE: [&str; 7] =
    ["-d", "--distribution", "--distribution-id", "-u", "--user", "--cd", "--shell-type"];
/// Their arguments are only text.
const PRINTERS: [&str; 7] =
    ["rem", "echo", "title", "where", "write-host", "write-output", "get-command"];
/// A shell does these itself, so the doctor cannot start them.
const BUILT_INS: [&str; 6] = ["cd", "source", ".", "export", "exec", "conda"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Batch,
    PowerShell,
}

impl Language {
    pub fn of(file: &Path) -> Option<Self> {
        match file.extension()?.to_ascii_lowercase().to_str()? {
            "bat" | "cmd" => Some(Self::Batch),
            "ps1" => Some(Self::PowerShell),
            _ => None,
        }
    }

    /// It also continues a line.
    fn escape(self) -> char {
        if self == Self::Batch { '^' } else { '`' }
    }

    fn is_a_quote(self, c: char) -> bool {
        c == '"' || (self == Self::PowerShell && c == '\'')
    }

    /// Whether it ends a command's arguments, outside quotes.
    fn is_an_operator(self, c: char) -> bool {
        "&|<>".contains(c) || (self == Self::PowerShell && ";{}#".contains(c))
    }
}

#[derive(Debug, PartialEq)]
pub struct WslLine {
    pub number: usize,
    /// As the script has it.
    pub text: String,
    /// Its wsl command, changed so that the doctor starts the program.
    pub under_the_doctor: Option<String>,
}

/// `doctor` is the command that is to start the program, up to and with its `--`.
pub fn wsl_lines(script: &str, language: Language, doctor: &str) -> Vec<WslLine> {
    let examine = |(number, line): (usize, String)| {
        let mut calls = commands(&line, language).into_iter();
        let call = calls.find_map(|words| Call::among(&line, &words, language))?;
        let under_the_doctor = call.under(doctor, language);
        Some(WslLine { number, text: line.trim().into(), under_the_doctor })
    };
    whole_lines(script, language).into_iter().filter_map(examine).collect()
}

/// Each with the number of its first line, and without comments.
fn whole_lines(script: &str, language: Language) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let (mut is_continued, mut is_in_a_comment) = (false, false);
    for (number, line) in (1..).zip(text::lines(script)) {
        let start = line.trim_start().trim_start_matches('@').to_ascii_lowercase();
        is_in_a_comment |= start.starts_with("<#");
        if is_in_a_comment || ["#", "::", "rem "].iter().any(|mark| start.starts_with(mark)) {
            is_in_a_comment &= !line.contains("#>");
            continue;
        }
        let unfinished = line.strip_suffix(language.escape());
        match lines.last_mut().filter(|_| is_continued) {
            Some((_, whole)) => whole.push_str(unfinished.unwrap_or(line)),
            None => lines.push((number, unfinished.unwrap_or(line).into())),
        }
        is_continued = unfinished.is_some();
    }
    lines
}

/// The places of each command's words.
fn commands(line: &str, language: Language) -> Vec<Vec<Range<usize>>> {
    let (mut commands, mut words) = (Vec::new(), Vec::<Range<usize>>::new());
    let (mut quote, mut is_escaped) = (None, false);
    for (at, c) in line.char_indices() {
        let is_bare = quote.is_none() && !is_escaped;
        if !is_escaped && language.is_a_quote(c) && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
        is_escaped = !is_escaped && c == language.escape() && (is_bare || c == '`');
        if is_bare && language.is_an_operator(c) {
            // The 2 of `2>&1` is no argument.
            words.pop_if(|word| {
                c == '>' && word.end == at && ["1", "2"].contains(&&line[word.clone()])
            });
            commands.push(std::mem::take(&mut words));
            if c == '#' {
                break;
            }
        } else if !(is_bare && c.is_whitespace()) {
            let start = words.pop_if(|word| word.end == at).map_or(at, |word| word.start);
            words.push(start..at + c.len_utf8());
        }
    }
    commands.push(words);
    commands
}

enum Call<'a> {
    Plain {
        /// With wsl's own name.
        options: Vec<&'a str>,
        /// Whether wsl.exe gives `command` to the user's shell.
        uses_a_shell: bool,
        command: &'a str,
    },
    /// Its arguments are inside a string or a variable.
    Indirect,
}

impl<'a> Call<'a> {
    fn among(line: &'a str, places: &[Range<usize>], language: Language) -> Option<Self> {
        let words = Vec::from_iter(places.iter().map(|place| &line[place.clone()]));
        let name = |word: &str| {
            let word = word.trim_matches(['"', '\'', '@', '(']).to_ascii_lowercase();
            word.rsplit('\\').next().unwrap_or_default().trim_end_matches(".exe").to_owned()
        };
        let first = name(words.first()?);
        if PRINTERS.contains(&&*first) {
            return None;
        }
        // The title of `start` may well be "WSL".
        let is_a_title = |at: usize| first == "start" && at == 1 && words[1].starts_with('"');
        let is_wsl = |at: &usize| name(words[*at]) == "wsl" && !is_a_title(*at);
        let Some(start) = (0..words.len()).find(is_wsl) else {
            let has_it =
                |word: &&str| ["\"wsl ", "\"wsl.exe "].iter().any(|part| word.contains(part));
            return words.iter().any(has_it).then_some(Self::Indirect);
        };
        if words[..start].iter().any(|word| name(word) == "start-process") {
            return Some(Self::Indirect);
        }
        let mut at = start + 1;
        let (marks, uses_a_shell) = loop {
            match *words.get(at)? {
                "-e" | "--exec" => break (1, false),
                "--" => break (1, true),
                "~" | "--system" => at += 1,
                word if WITH_A_VALUE.contains(&word) => at += 2,
                word if word.starts_with('-') => return None,
                word if word.starts_with(if language == Language::Batch { '%' } else { '$' }) => {
                    return Some(Self::Indirect);
                }
                _ => break (0, true),
            }
        };
        let command = &line[places.get(at + marks)?.start..places.last()?.end];
        let options = [&["wsl"], &words[start + 1..at]].concat();
        Some(Self::Plain { options, uses_a_shell, command })
    }

    fn under(&self, doctor: &str, language: Language) -> Option<String> {
        let Self::Plain { options, uses_a_shell, command } = self else { return None };
        let (wsl, first) = (options.join(" "), command.split_whitespace().next()?);
        let outside_quotes = String::from_iter(command.split(['"', '\'']).step_by(2));
        let is_a_list = outside_quotes.contains([';', '&', '|']) || BUILT_INS.contains(&first);
        Some(match () {
            () if !uses_a_shell => format!("{wsl} -e {doctor} {command}"),
            () if is_a_list && command.contains('"') => return None,
            () if is_a_list => {
                format!("{wsl} -e {doctor} bash -c \"{}\"", command.replace(language.escape(), ""))
            }
            () if first.contains('=') => format!("{wsl} -- {doctor} env {command}"),
            () => format!("{wsl} -- {doctor} {command}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Language::*;
    use super::*;

    fn rewritten(script: &str, language: Language) -> Vec<Option<String>> {
        let lines = wsl_lines(script, language, "D --").into_iter();
        lines.map(|line| line.under_the_doctor).collect()
    }

    #[test]
    fn the_doctor_goes_between_the_options_and_the_program() {
        for (language, script, expected) in [
            (Batch, "@wsl -e python a.py", "wsl -e D -- python a.py"),
            (
                Batch,
                r#"start "WSL" /min WSL.exe -d "My Ubuntu" --cd ~ -- ./a.sh > log 2>&1"#,
                r#"wsl -d "My Ubuntu" --cd ~ -- D -- ./a.sh"#,
            ),
            (
                Batch,
                "wsl ^\r\n-u me bash -c \"cd a && b | c\" 2>&1 || pause",
                r#"wsl -u me -- D -- bash -c "cd a && b | c""#,
            ),
            (Batch, "wsl ~ A=1 python é.py", "wsl ~ -- D -- env A=1 python é.py"),
            (Batch, "wsl cd a ^&^& ./b; c", r#"wsl -e D -- bash -c "cd a && ./b; c""#),
            (
                PowerShell,
                "if ($a) { & 'C:\\Windows\\System32\\wsl.exe' `\n--exec sh -c 'a; b' } # wsl c",
                "wsl -e D -- sh -c 'a; b'",
            ),
        ] {
            assert_eq!(rewritten(script, language), [Some(expected.into())], "{script}");
        }
    }

    #[test]
    fn a_line_that_starts_no_program_is_left_out() {
        let batch =
            "REM a & wsl a\n:: wsl a\necho Starting wsl now\nwsl --shutdown\nwsl -d Ubuntu\nwsl -d";
        assert_eq!(rewritten(batch, Batch), []);
        assert_eq!(rewritten("<#\nwsl a\n#>\nWrite-Host wsl a\nwsl -l -v", PowerShell), []);
    }

    #[test]
    fn arguments_that_cannot_be_told_apart_are_not_guessed_at() {
        for (language, script) in [
            (PowerShell, "Start-Process wsl -ArgumentList '-e', 'a'"),
            (PowerShell, "wsl $options python a.py"),
            (Batch, r#"cmd /k "wsl -e a""#),
            (Batch, r#"wsl cd "a b"; ./c"#),
        ] {
            assert_eq!(rewritten(script, language), [None], "{script}");
        }
    }
}
