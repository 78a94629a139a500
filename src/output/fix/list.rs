//! What `fix --list` prints: the changes that are in the journal, for each program.

use rocdxg_doctor_checks::facts::DOCTOR_AS_ROOT;
use rocdxg_doctor_checks::report::TOOL_NAME;
use rocdxg_doctor_checks::text::shell::quote;

use super::diff;
use crate::apply::{Change, Entry, Scope};
use crate::output::Page;
use crate::output::table::style::instruction;

pub fn list(entries: &[Entry], mut page: Page) -> String {
    let mut scopes: Vec<&Scope> = Vec::new();
    for entry in entries.iter().filter(|entry| !matches!(entry.change, Change::MakeFolder { .. })) {
        scopes.extend((!scopes.contains(&&entry.scope)).then_some(&entry.scope));
    }
    for scope in &scopes {
        page.styled("", &format!("{}:", title(scope)), instruction());
        let own = entries.iter().filter(|entry| entry.scope == **scope);
        diff::write(&merged(own.clone().map(|entry| &entry.change)), &mut page);
        let is_a_system_service = matches!(scope, Scope::Service(_))
            && own.clone().any(|entry| entry.change.path().starts_with("/etc"));
        if let Some(command) = undo_command(scope, is_a_system_service) {
            page.note(&format!("To undo only this, run: {command}"));
        }
        page.blank();
    }
    page.note(match scopes.is_empty() {
        true => "No change of fix's is in place.",
        false => "To undo everything, run: rocdxg-doctor fix --undo",
    });
    page.finish()
}

/// Changes to one file that follow each other show as one.
fn merged<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Change> {
    let mut all: Vec<Change> = Vec::new();
    for change in changes {
        match (all.iter_mut().rfind(|other| other.path() == change.path()), change) {
            (
                Some(Change::Write { after: old, .. }),
                Change::Write { before: Some(before), after, .. },
            ) if old == before => {
                *old = after.clone();
            }
            _ => all.push(change.clone()),
        }
    }
    all
}

fn title(scope: &Scope) -> String {
    match scope {
        Scope::Shell => "For your shell, and every program that it starts".into(),
        Scope::Service(name) => format!("For the service {name}"),
        Scope::Program(path) => format!("For {}", path.display()),
        Scope::Compose(file) => format!("For the Compose project of {}", file.display()),
        Scope::Unknown => "From an earlier release, which did not record the program".into(),
    }
}

/// The command that undoes only what was changed for `scope`, if there is one.
pub(super) fn undo_command(scope: &Scope, needs_root: bool) -> Option<String> {
    let doctor = if needs_root { DOCTOR_AS_ROOT } else { TOOL_NAME };
    let (option, name) = match scope {
        Scope::Service(name) => ("--unit", name.clone()),
        Scope::Program(path) => {
            (if path.is_dir() { "--python" } else { "--" }, path.display().to_string())
        }
        Scope::Compose(file) => {
            let file = quote(&file.display().to_string());
            return Some(format!("{doctor} fix --undo -- docker compose -f {file} up"));
        }
        Scope::Shell | Scope::Unknown => return None,
    };
    Some(format!("{doctor} fix --undo {option} {}", quote(&name)))
}
