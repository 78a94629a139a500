//! Changes as a unified diff. It has no lines of context, since those of ~/.bashrc hold secrets.

use std::path::{Path, PathBuf};

use owo_colors::Style;
use similar::TextDiff;

use crate::apply::{Change, Contents};
use crate::output::Page;

pub fn write(changes: &[Change], page: &mut Page) {
    for change in changes {
        match change {
            // The paths of the files show their folders.
            Change::MakeFolder { .. } => {}
            Change::Write { path, before, after } => file(path, before.as_ref(), Some(after), page),
            Change::Link { path, before, after } => link(path, before.as_ref(), Some(after), page),
            Change::Move { path, to } => rename(path, to, page),
        }
    }
}

/// The diff of taking them back.
pub fn write_reversed(changes: &[Change], page: &mut Page) {
    for change in changes {
        match change {
            Change::MakeFolder { .. } => {}
            Change::Write { path, before, after } => file(path, Some(after), before.as_ref(), page),
            Change::Link { path, before, after } => link(path, Some(after), before.as_ref(), page),
            Change::Move { path, to } => rename(to, path, page),
        }
    }
}

fn file(path: &Path, old: Option<&Contents>, new: Option<&Contents>, page: &mut Page) {
    if old.into_iter().chain(new).any(|contents| contents.0.contains(&0)) {
        let verb = if new.is_some() { "write" } else { "remove" };
        return page.verbatim(0, &format!("{verb} the binary file {}", path.display()));
    }
    let [old, new] = [("---", old), ("+++", new)].map(|(mark, contents)| {
        page.verbatim(
            0,
            &format!("{mark} {}", contents.map_or("/dev/null".as_ref(), |_| path).display()),
        );
        String::from_utf8_lossy(contents.map_or(&[], |contents| &contents.0))
    });
    let diff = TextDiff::from_lines(&*old, &*new);
    diff.unified_diff().context_radius(0).to_string().lines().for_each(|text| line(text, page));
}

fn link(path: &Path, old: Option<&PathBuf>, new: Option<&PathBuf>, page: &mut Page) {
    page.verbatim(0, &format!("symbolic link {}", path.display()));
    let targets =
        [('-', old), ('+', new)].into_iter().filter_map(|(mark, path)| Some((mark, path?)));
    targets.for_each(|(mark, target)| line(&format!("{mark}{}", target.display()), page));
}

fn rename(from: &Path, to: &Path, page: &mut Page) {
    page.verbatim(0, &format!("rename from {}", from.display()));
    page.verbatim(0, &format!("rename to {}", to.display()));
}

fn line(text: &str, page: &mut Page) {
    let style = match text.as_bytes().first() {
        Some(b'+') => Style::new().green(),
        Some(b'-') => Style::new().red(),
        _ => Style::new().dimmed(),
    };
    page.unfolded(text, style);
}
