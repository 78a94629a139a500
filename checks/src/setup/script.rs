//! Steps, as one bash script.

use crate::fix::{Fix, FixContext};
use crate::shell::{folded, quote, words};

const WIDTH: usize = 80;

/// Something that a step needs from the distribution.
#[derive(Clone, PartialEq)]
pub(super) struct Need {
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
pub(super) struct Script {
    /// Commands that change nothing, and stop the script where it must not run.
    pub guards: Vec<String>,
    pub removals: Vec<Fix>,
    needs: Vec<Need>,
    pub steps: Vec<Fix>,
}

/// The command that ends the script unless `test` succeeds.
pub(super) fn require(test: &str, otherwise: &str) -> String {
    format!("{test} || stop {}", quote(otherwise))
}

/// The test for a file, or for a program or package, that prints nothing.
pub(super) fn quietly(test: &str) -> String {
    format!("{test} &>/dev/null")
}

/// `commands` for where `test` succeeds.
pub(super) fn only_if(test: &str, commands: &[String]) -> Vec<String> {
    let body = commands.iter().map(|command| format!("  {command}"));
    [format!("if {test}; then")].into_iter().chain(body).chain(["fi".into()]).collect()
}

/// Adds `line` to `file` unless it is there, so that the script can be run again. `file` is a word
/// of the shell's, and may lack its last line feed.
pub(super) fn add_line(line: &str, file: &str, sudo: &str) -> String {
    let line = quote(line);
    format!(r"grep -qsxF {line} {file} || printf '\n%s\n' {line} | {sudo}tee -a {file}")
}

impl Script {
    pub fn need(&mut self, need: Need) {
        if !self.needs.contains(&need) {
            self.needs.push(need);
        }
    }

    /// Certificates, and with them fresh package lists.
    pub fn need_downloads(&mut self) {
        self.need(Need::package(["ca-certificates"; 2]));
    }

    pub fn need_curl(&mut self) {
        self.need_downloads();
        self.need(Need::program("curl", "curl"));
    }

    /// Where we do not know the package manager, the script can only look for the programs.
    fn prerequisites(&self, context: &FixContext) -> (Vec<String>, Option<Fix>) {
        let step = Fix::new("install-prerequisites", "Install what the next steps need");
        let names =
            |name: fn(&Need) -> String| Vec::from_iter(self.needs.iter().map(name)).join(" ");
        let step = match context.package_manager() {
            _ if self.needs.is_empty() => None,
            Some("apt") => Some(
                step.run("sudo apt update")
                    .run(format!("sudo apt install -y {}", names(|need| need.apt.clone()))),
            ),
            // Some images have curl-minimal, which provides the program and conflicts with curl.
            Some(manager) => Some(step.run(format!(
                "sudo {manager} install -y {}",
                names(|need| {
                    need.program.map_or(need.dnf.clone(), |own| format!("/usr/bin/{own}"))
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

    /// It is one subshell, so that a terminal reads all of a pasted copy before any of it runs, and
    /// stays open when it stops.
    pub fn text(&self, context: &FixContext) -> String {
        let (more_guards, prerequisites) = self.prerequisites(context);
        let steps: Vec<_> = self.removals.iter().chain(&prerequisites).chain(&self.steps).collect();
        let uses =
            |text| steps.iter().flat_map(|step| &step.commands).any(|own| own.contains(text));
        let mut commands = Vec::from(
            ["(", "set -euo pipefail", r#"stop() { echo "$1" >&2; exit 1; }"#].map(String::from),
        );
        commands.extend(self.guards.iter().cloned().chain(more_guards));
        if uses("sudo ") {
            commands.push(r#"[ "$(id -u)" != 0 ] || sudo() { env "$@"; }"#.into());
        }
        if uses("curl -fLO ") {
            commands.push("downloads=$(mktemp -d)".into());
            commands.push(r#"trap 'rm -rf "$downloads"' EXIT"#.into());
            commands.push(r#"cd "$downloads""#.into());
        }
        for (step, number) in steps.iter().zip(1..) {
            let title = step.summary.split(". ").next().unwrap_or_default();
            let heading = format!("== {number}/{}: {title}", steps.len());
            commands.extend([String::new(), format!("echo {}", quote(&heading))]);
            commands.extend(step.commands.iter().flat_map(|command| unchained(command)));
        }
        commands.push(")".into());
        commands.iter().flat_map(|command| lines(command)).map(|line| line + "\n").collect()
    }
}

/// `set -e` lets a script go on past a failure before `&&`, so each link gets a line of its own.
fn unchained(command: &str) -> Vec<String> {
    let words = words(command.trim_start());
    let indent = &command[..command.len() - command.trim_start().len()];
    let links = words.split(|word| *word == "&&").map(|link| match link {
        ["{", inner @ .., "}"] => inner.join(" ").trim_end_matches(';').into(),
        _ => link.join(" "),
    });
    links.map(|link: String| format!("{indent}{link}")).collect()
}

/// A command of several lines is laid out already. A long one breaks after its last `||` first.
fn lines(command: &str) -> Vec<String> {
    if command.contains('\n') {
        return vec![command.into()];
    }
    let words = words(command.trim_start());
    let indent = command.len() - command.trim_start().len();
    let end = words.iter().rposition(|word| *word == "||").filter(|_| command.len() > WIDTH);
    let (head, rest) = words.split_at(end.map_or(words.len(), |at| at + 1));
    let rest = (!rest.is_empty()).then(|| folded(&rest.join(" "), indent + 2, WIDTH));
    [folded(&head.join(" "), indent, WIDTH), rest.unwrap_or_default()].concat()
}
