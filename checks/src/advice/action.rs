use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::{Correction, EnvChange, FilePath};
use crate::text::shell::quote;

/// One step of a fix. All but a manual one say exactly what they change.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    ChangeVariable(EnvChange),
    /// Creates or replaces a file, and makes its folder.
    WriteFile {
        path: FilePath,
        lines: Vec<String>,
        needs_root: bool,
    },
    /// Adds a line to a file, which is created, with its folder, if need be.
    AppendLine {
        path: FilePath,
        line: String,
        needs_root: bool,
    },
    /// Replaces the first `from` in one line of a file, counting from 1, and nothing if it has none.
    EditLine {
        path: FilePath,
        line: usize,
        from: String,
        to: String,
        needs_root: bool,
    },
    /// Makes `link` a symbolic link to `target`.
    Link {
        link: FilePath,
        target: FilePath,
        needs_root: bool,
    },
    /// Moves the files of `folder` whose names start with `prefix` into its subfolder `aside`.
    MoveAside {
        folder: FilePath,
        prefix: String,
    },
    /// Changes the options with which a container is next made.
    ChangeContainer {
        correction: Correction,
    },
    /// A command for the user to run, whose effects the doctor does not know.
    Manual {
        command: String,
    },
}

impl Action {
    pub(super) fn commands(&self) -> Vec<String> {
        let sudo = |needs_root: &bool| if *needs_root { "sudo " } else { "" };
        let make_folder =
            |path: &FilePath, sudo| format!("{sudo}mkdir -p {}", path.parent().quoted());
        match self {
            Self::ChangeVariable(change) => vec![change.command()],
            Self::WriteFile { path, lines, needs_root } => {
                let (sudo, lines) = (sudo(needs_root), lines.iter().map(|line| quote(line)));
                let lines = lines.collect::<Vec<_>>().join(" ");
                let write = format!(r"printf '%s\n' {lines} | {sudo}tee {}", path.quoted());
                vec![make_folder(path, sudo), write]
            }
            // The file's last line may lack its line feed.
            Self::AppendLine { path, line, needs_root } => {
                let (sudo, line) = (sudo(needs_root), quote(line));
                let append = format!(r"printf '\n%s\n' {line} | {sudo}tee -a {}", path.quoted());
                vec![make_folder(path, sudo), append]
            }
            Self::EditLine { path, line, from, to, needs_root } => {
                let script =
                    format!("{line}s|{}|{}|", sed_literal(from, ".*[^"), sed_literal(to, "&"));
                let (sudo, script) = (sudo(needs_root), quote(&script));
                vec![format!("{sudo}sed -i --follow-symlinks {script} {}", path.quoted())]
            }
            Self::Link { link, target, needs_root } => {
                vec![format!("{}ln -sfn {} {}", sudo(needs_root), target.quoted(), link.quoted())]
            }
            Self::MoveAside { folder, prefix } => move_aside(&folder.quoted(), prefix).into(),
            Self::ChangeContainer { .. } => Vec::new(),
            Self::Manual { command } => vec![command.clone()],
        }
    }
}

/// `text` as itself in sed's `s|||`, on the side where `special` has a meaning.
fn sed_literal(text: &str, special: &str) -> String {
    let escape = |c: char| match c {
        // Not as it stands, since `quote` would take $HOME for the mark of redaction.
        '$' if special == "&" => r"\x24".into(),
        '$' => "[$]".into(),
        '\n' => r"\n".into(),
        _ if r"\|".contains(c) || special.contains(c) => format!(r"\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// `folder` is a word of the shell's, which may work the path out when it is pasted.
pub(super) fn move_aside(folder: &str, prefix: &str) -> [String; 2] {
    let prefix = quote(prefix);
    [
        format!("lib={folder}"),
        format!(r#"mkdir -p "$lib/aside" && mv "$lib"/{prefix}* "$lib/aside""#),
    ]
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    const AWKWARD: &str = r#"-n it's "$(touch pwned)" `x` 100%s \n ü"#;

    /// Pastes the action into a shell, then runs `afterwards` there and returns what that prints.
    fn paste(action: &Action, afterwards: &str) -> String {
        let script =
            format!("set -e; {{ {}\n}} >/dev/null; {afterwards}", action.commands().join("\n"));
        let ran = Command::new("bash").args(["-c", &script]).env_clear().output().unwrap();
        assert!(ran.status.success(), "{script}: {ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    #[test]
    fn files_are_written_appended_to_linked_and_moved_as_the_actions_say() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = FilePath::from(scratch.path().join(AWKWARD));
        let (path, link) = (folder.join("libx.so.1"), folder.join("libx.so"));
        let read = |file: &FilePath| fs::read_to_string(file.as_path()).unwrap();

        let lines = vec![AWKWARD.into(), "two".into()];
        paste(&Action::WriteFile { path: path.clone(), lines, needs_root: false }, "");
        assert_eq!(read(&path), format!("{AWKWARD}\ntwo\n"));

        fs::write(path.as_path(), "unfinished").unwrap();
        paste(
            &Action::AppendLine { path: path.clone(), line: AWKWARD.into(), needs_root: false },
            "",
        );
        assert_eq!(read(&path), format!("unfinished\n{AWKWARD}\n"));

        paste(&Action::Link { link: link.clone(), target: path.clone(), needs_root: false }, "");
        assert_eq!(fs::read_link(link.as_path()).unwrap(), path.as_path());

        fs::write(folder.join("other").as_path(), "").unwrap();
        let moved = Action::MoveAside { folder: folder.clone(), prefix: "libx.so".into() };
        let listing = paste(&moved, &format!("cd {}; echo * aside/*", folder.quoted()));
        assert_eq!(listing, "aside other aside/libx.so aside/libx.so.1\n");
    }

    #[test]
    fn variables_are_changed_as_the_actions_say() {
        let value_after =
            |change| paste(&Action::ChangeVariable(change), r#"printf %s "${X-unset}""#);
        assert_eq!(value_after(EnvChange::set("X", AWKWARD)), AWKWARD);
        assert_eq!(value_after(EnvChange::prepend("X", AWKWARD.into())), AWKWARD);
        assert_eq!(value_after(EnvChange::unset("X")), "unset");
    }

    #[test]
    fn only_a_step_that_needs_root_has_sudo() {
        let path = FilePath::from("/etc/a/b");
        assert_eq!(
            Action::AppendLine { path, line: "c".into(), needs_root: true }.commands(),
            ["sudo mkdir -p /etc/a", r"printf '\n%s\n' c | sudo tee -a /etc/a/b"]
        );
    }

    #[test]
    fn one_line_is_edited_through_a_link_and_a_changed_line_is_left_alone() {
        let scratch = tempfile::tempdir().unwrap();
        let (file, link) = (scratch.path().join("start.sh"), scratch.path().join(AWKWARD));
        std::os::unix::fs::symlink(&file, &link).unwrap();
        let odd = r"^$HOME/a.*[b]|c\1&\ +?{2}(d)$";
        for (from, to) in [(AWKWARD, odd), (odd, AWKWARD)] {
            let edit = |line| Action::EditLine {
                path: link.as_path().into(),
                line,
                from: from.into(),
                to: to.into(),
                needs_root: false,
            };
            fs::write(&file, format!("{from}\r\n  {from} # x\r\nother")).unwrap();
            paste(&edit(2), "");
            paste(&edit(3), "");
            assert_eq!(
                fs::read_to_string(&file).unwrap(),
                format!("{from}\r\n  {to} # x\r\nother")
            );
        }
    }
}
