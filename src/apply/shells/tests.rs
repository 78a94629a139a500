use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::json;

use super::*;
use crate::apply::testing::{Home, setting};
use crate::launch::parse_variables;

const AWKWARD: &str = r#"/-n it's "$(touch pwned)" `x` *{a,b} \n ü"#;
/// Ubuntu's returns early unless the shell is interactive.
const BASHRC: &[u8] = b"case $- in *i*) ;; *) return ;; esac\necho hello\nexport GONE=1 LIST=/mine";
const PROFILE: &[u8] = b"[ -n \"$BASH_VERSION\" ] && . ~/.bashrc\nexport GONE=1 LIST=/mine\n";

fn files_of(user: &User) -> Vec<StartupFile> {
    Shells::of(user, false).startup_files().unwrap()
}

fn names(files: &[StartupFile], home: &Home) -> String {
    Vec::from_iter(
        files.iter().map(|file| file.path.strip_prefix(&home.path).unwrap().to_str().unwrap()),
    )
    .join(" ")
}

fn assert_gets_the_variables(shell: &str, files: &[(&str, &[u8])]) {
    let home = Home::with(files);
    let user = home.user(shell);
    let changes = [
        setting("SET", json!({"set": AWKWARD}), None),
        setting("LIST", json!({"prepend": AWKWARD}), None),
        setting("NEW", json!({"prepend": "/lib"}), None),
        setting("GONE", json!("unset"), Some("1")),
        setting("LIST", json!("unset"), Some("/another")),
        setting("SHELL", json!({"set": "/elsewhere"}), Some("/another")),
        setting("RIGHT", json!({"set": "2"}), Some("1")),
    ];
    let add_all = |draft: &mut Draft| {
        let files = files_of(&user);
        changes.iter().try_for_each(|setting| add(setting, &files, &user, draft))?;
        draft.check_syntax(None)
    };
    home.change(add_all);
    assert_eq!(home.change(add_all), 0);

    let mut all = vec![user.terminal(&user.launch).unwrap().variables];
    // dash reads no file of the user's unless it is a login shell.
    for option in ["-l", "-i"].into_iter().filter(|option| (shell, *option) != ("dash", "-i")) {
        let mut command = Command::new("setsid");
        user.launch.configure(command.args([shell, option, "-c", "env -0 > ~/env"]));
        assert!(command.stdin(Stdio::null()).output().unwrap().status.success());
        all.push(parse_variables(home.read("env").split(|byte| *byte == 0)));
    }
    for variables in all {
        let get =
            |name: &str| variables.get(std::ffi::OsStr::new(name)).and_then(|value| value.to_str());
        assert_ne!(get("SHELL"), Some("/elsewhere"));
        let list = format!("{AWKWARD}:/mine");
        assert_eq!(
            ["SET", "LIST", "NEW", "GONE", "RIGHT"].map(get),
            [Some(AWKWARD), Some(&list), Some("/lib"), None, Some("2")],
            "{shell}"
        );
    }
}

#[test]
fn bash_and_sh_get_each_change_once_whatever_their_files_set_before() {
    let files = [(".bashrc", BASHRC), (".profile", PROFILE), (".bash_profile", PROFILE)];
    assert_gets_the_variables("bash", &files[..2]);
    assert_gets_the_variables("bash", &files);
    assert_gets_the_variables("dash", &files);
}

#[test]
#[ignore = "needs zsh and fish: run tests/run"]
fn zsh_and_fish_do_too() {
    let exports = &b"export GONE=1 LIST=/mine"[..];
    assert_gets_the_variables("zsh", &[(".zshenv", exports), (".zshrc", exports)]);
    assert_gets_the_variables("zsh", &[(".zlogin", exports), (".zshrc", exports)]);
    let config = &b"set -gx GONE 1; set -Ux LIST /mine"[..];
    assert_gets_the_variables("fish", &[(".config/fish/config.fish", config)]);
}

#[test]
fn a_line_that_is_left_behind_does_nothing_once_our_file_is_gone() {
    let home = Home::with(&[]);
    let user = home.user("bash");
    home.change(|draft| add(&setting("A", json!("unset"), None), &files_of(&user), &user, draft));
    std::fs::remove_file(own_file(&user, Dialect::Posix)).unwrap();
    let mut command = Command::new("sh");
    user.launch.configure(command.args(["-euc", ". ~/.profile"]));
    let ran = command.output().unwrap();
    assert!(ran.status.success() && ran.stderr.is_empty(), "{ran:?}");
}

#[test]
fn a_terminal_that_is_handed_to_another_program_is_said_not_to_be_reached() {
    let home = Home::with(&[(".profile", b"export A=1\ncase $- in *i*) exec cat ;; esac")]);
    let user = home.user("bash");
    let terminal = user.terminal(&user.launch).unwrap();
    assert!(!terminal.was_reached && terminal.variables[std::ffi::OsStr::new("A")] == "1");
    std::fs::write(home.at(".profile"), "exit").unwrap();
    assert!(format!("{:#}", user.terminal(&user.launch).err().unwrap()).contains("startup files"));
}

#[test]
#[ignore = "needs zsh and fish: run tests/run"]
fn only_the_shells_that_a_terminal_runs_get_a_line_and_it_is_the_last_that_is_checked() {
    let zshenv = (".zshenv", &b"ZDOTDIR=$HOME/zsh"[..]);
    for (bashrc, expected) in [
        ("read answer", ".profile .bashrc"),
        ("read answer; exec zsh", ".profile .bashrc zsh/.zshrc"),
        ("zsh", ".profile .bashrc zsh/.zshrc"),
        ("exec fish", ".profile .bashrc .config/fish/config.fish"),
    ] {
        let home = Home::with(&[
            (".profile", b". ~/.bashrc"),
            (".bashrc", bashrc.as_bytes()),
            zshenv,
            (".zshrc", b""),
        ]);
        let user = home.user("bash");
        let files = files_of(&user);
        assert_eq!(names(&files, &home), expected);
        home.change(|draft| add(&setting("A", json!({"set": "1"}), None), &files, &user, draft));
        let terminal = user.terminal(&user.launch).unwrap();
        assert!(
            terminal.was_reached && terminal.variables.contains_key(std::ffi::OsStr::new("A")),
            "{bashrc}"
        );
    }
}

#[test]
fn a_value_that_not_every_shell_could_read_is_refused() {
    assert!(Dialect::Posix.line(&setting("A", json!({"prepend": "/a\nb"}), None)).is_err());
}

#[test]
fn a_locked_file_is_never_edited() {
    let home = Home::with(&[(".bashrc", b""), (".profile", b"")]);
    std::fs::set_permissions(home.at(".bashrc"), PermissionsExt::from_mode(0o444)).unwrap();
    let (change, user) = (setting("A", json!("unset"), None), home.user("bash"));
    let error = add(&change, &files_of(&user), &user, &mut Draft::default()).unwrap_err();
    assert!(error.to_string().contains(".bashrc is read-only"), "{error}");
}
