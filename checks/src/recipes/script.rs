//! Steps, as one bash script.

use crate::advice::Fix;
use crate::evidence::stack::Stack;
use crate::text::shell::{folded, quote, words};

const WIDTH: usize = 80;
const END: &str = "END_OF_SCRIPT";

/// Something that a step needs from the distribution.
#[derive(Clone, PartialEq)]
pub(crate) struct Need {
    /// The program that shows it to be there. A library has none.
    program: Option<&'static str>,
    apt: String,
    dnf: String,
}

impl Need {
    pub fn program(name: &'static str, package: &str) -> Self {
        Self { program: Some(name), ..Self::package([package, package]) }
    }

    pub fn package([apt, dnf]: [&str; 2]) -> Self {
        Self { program: None, apt: apt.into(), dnf: dnf.into() }
    }
}

/// Its parts run in the order of these fields, whichever was added first.
#[derive(Default)]
pub(crate) struct Script {
    /// Commands that change nothing, and stop the script where it must not run.
    pub guards: Vec<String>,
    /// Tests of what the script would replace. They stop it if that works.
    pub trials: Vec<Fix>,
    needs: Vec<Need>,
    pub steps: Vec<Fix>,
    /// Whether the steps run in a temporary folder, which holds their downloads and has no
    /// project's settings in it.
    pub uses_scratch: bool,
}

/// The command that ends the script unless `test` succeeds.
pub(crate) fn require(test: &str, otherwise: &str) -> String {
    format!("{test} || stop {}", quote(otherwise))
}

/// The test for a file, or for a program or package, that prints nothing.
pub(crate) fn quietly(test: &str) -> String {
    format!("{test} &>/dev/null")
}

pub(crate) fn indented(commands: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let indent = |command: &str| format!("  {}", command.replace('\n', "\n  "));
    commands.into_iter().map(|command| indent(command.as_ref())).collect()
}

/// `commands` for where `test` succeeds.
pub(crate) fn only_if(test: &str, commands: &[impl AsRef<str>]) -> Vec<String> {
    [vec![format!("if {test}; then")], indented(commands), vec!["fi".into()]].concat()
}

/// Adds `line` to `file` unless it is there, so that the script can be run again. `file` is a word
/// of the shell's, and may lack its last line feed.
pub(crate) fn add_line(line: &str, file: &str, sudo: &str) -> String {
    let line = quote(line);
    format!(r"grep -qsxF {line} {file} || printf '\n%s\n' {line} | {sudo}tee -a {file}")
}

/// The command that prints `text` in lines that fit a terminal.
pub(crate) fn say(text: &str) -> String {
    let mut lines = vec![String::new()];
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH - 12) {
            Some(line) if line.is_empty() => *line += word,
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    if let [line] = &lines[..] {
        return format!("echo {}", quote(line));
    }
    let lines = lines.iter().filter(|line| !line.is_empty()).map(|line| quote(line));
    format!("printf '%s\\n' \\\n  {}", Vec::from_iter(lines).join(" \\\n  "))
}

impl Script {
    pub fn need(&mut self, need: Need) {
        if !self.needs.contains(&need) {
            self.needs.push(need);
        }
    }

    pub fn need_curl(&mut self) {
        self.uses_scratch = true;
        self.need(Need::package(["ca-certificates"; 2]));
        self.need(Need::program("curl", "curl"));
    }

    pub fn guard(&mut self, command: String) {
        if !self.guards.contains(&command) {
            self.guards.push(command);
        }
    }

    /// Where we do not know the package manager, the script can only look for the programs.
    fn prerequisites(&self, stack: &Stack) -> (Vec<String>, Option<Fix>) {
        let step = Fix::new("install-prerequisites", "Install what the next steps need");
        let names =
            |name: fn(&Need) -> String| Vec::from_iter(self.needs.iter().map(name)).join(" ");
        let step = match stack.package_manager() {
            _ if self.needs.is_empty() => None,
            Some("apt") => {
                let install =
                    ["sudo apt update", r#"sudo apt install -y --no-remove "${needed[@]}""#];
                let list = format!("needed=({})", names(|need| need.apt.clone()));
                let is_missing = quietly(r#"! dpkg -s "${needed[@]}""#);
                Some(step.run(list).run_all(only_if(&is_missing, &install)))
            }
            // Some images have curl-minimal, which provides the program and conflicts with curl.
            Some(manager) => Some(step.run(format!(
                "sudo {manager} install -y {}",
                names(|need| {
                    need.program.map_or(need.dnf.clone(), |program| format!("/usr/bin/{program}"))
                })
            ))),
            None => None,
        };
        let look_for = |need: &Need| {
            let test = quietly(&format!("command -v {}", need.program?));
            Some(require(&test, &format!("Install {} first.", need.dnf)))
        };
        (self.needs.iter().filter(|_| step.is_none()).filter_map(look_for).collect(), step)
    }

    /// A bash of its own reads it from a here-document. So a terminal takes all of a pasted copy
    /// before any of it runs, applies none of its aliases, and stays open when it stops.
    pub fn text(&self, stack: &Stack) -> String {
        let (more_guards, prerequisites) = self.prerequisites(stack);
        let steps: Vec<_> = self.trials.iter().chain(&prerequisites).chain(&self.steps).collect();
        let start = format!("bash /dev/fd/3 3<<'{END}'");
        let stop = r#"stop() { printf '%s\n' "$@" >&2; exit 1; }"#;
        let mut commands =
            Vec::from([&start, "exec 3<&-", "set -euo pipefail", stop].map(String::from));
        commands.extend(self.guards.iter().cloned().chain(more_guards));
        if steps.iter().flat_map(|step| &step.commands).any(|command| command.contains("sudo")) {
            commands.push(r#"[ "$(id -u)" != 0 ] || sudo() { env "$@"; }"#.into());
        }
        if self.uses_scratch {
            commands.push("scratch=$(mktemp -d)".into());
            commands.push(r#"trap 'rm -rf "$scratch"' EXIT"#.into());
            commands.push(r#"cd "$scratch""#.into());
        }
        for (step, number) in steps.iter().zip(1..) {
            let title = step.summary.split(". ").next().unwrap_or_default();
            let heading = format!("== {number}/{}: {title}", steps.len());
            commands.extend([String::new(), format!("echo {}", quote(&heading))]);
            commands.extend(step.commands.iter().cloned());
        }
        commands.push(END.into());
        commands.iter().flat_map(|command| laid_out(command)).map(|line| line + "\n").collect()
    }
}

/// A command of several lines is laid out already.
fn laid_out(command: &str) -> Vec<String> {
    match command.contains('\n') {
        true => vec![command.into()],
        false => unchained(command).iter().flat_map(|link| lines(link)).collect(),
    }
}

/// `set -e` lets a script go on past a failure before `&&`, so each link gets a line of its own.
fn unchained(command: &str) -> Vec<String> {
    let words = words(command.trim_start());
    if matches!(words[0], "if" | "elif" | "[[") {
        return vec![command.into()];
    }
    let indent = &command[..command.len() - command.trim_start().len()];
    words.split(|word| *word == "&&").map(|link| format!("{indent}{}", link.join(" "))).collect()
}

/// A long one breaks after its last `||` first.
fn lines(command: &str) -> Vec<String> {
    let words = words(command.trim_start());
    let indent = command.len() - command.trim_start().len();
    let end = words.iter().rposition(|word| *word == "||").filter(|_| command.len() > WIDTH);
    let (head, rest) = words.split_at(end.map_or(words.len(), |at| at + 1));
    let rest = (!rest.is_empty()).then(|| folded(&rest.join(" "), indent + 2, WIDTH));
    [folded(&head.join(" "), indent, WIDTH), rest.unwrap_or_default()].concat()
}
