//! Fixes pasted into bash, with mocks for every program that fetches or installs.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::Fix;
use super::python::Pip;
use crate::evidence::stack::Stack;
use crate::facts::{Installer, Route, Step};
use crate::testing::{Does, Machine};

/// A home folder, whose `bin` is the whole search path.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        fs::create_dir(home.path("bin")).unwrap();
        for name in ["cp", "mkdir", "mktemp", "mv", "rm", "sh"] {
            symlink(Path::new("/bin").join(name), home.path("bin").join(name)).unwrap();
        }
        home.mock("bin/sudo", r#""$@""#);
        home.mock("bin/apt", "");
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A program that records its call, and then runs `body`.
    fn mock(&self, name: &str, body: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\necho \"${{0##*/}} $*\" >>\"$HOME/calls\"\n{body}\n"))
            .unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Returns the calls of the mocks. As in a terminal, a line that fails does not stop the next.
    fn paste(&self, fix: &Fix) -> String {
        fs::write(self.path("calls"), "").unwrap();
        let ran = Command::new("/bin/bash")
            .args(["--norc", "-c", &fix.commands.join("\n")])
            .current_dir(self.0.path())
            .env_clear()
            .envs([("HOME", self.0.path()), ("TMPDIR", self.0.path()), ("PATH", &self.path("bin"))])
            .output()
            .unwrap();
        assert!(!String::from_utf8_lossy(&ran.stderr).contains("syntax error"), "{ran:?}");
        fs::read_to_string(self.path("calls")).unwrap()
    }
}

#[test]
fn open_mpi_is_unpacked_and_put_on_the_library_path() {
    let import = Does::Refuse(Step::Import, "libmpi.so.40: cannot open shared object file");
    let report = Machine::recorded("torch").run(import.through(Route::Torch).always()).report();
    let home = Home::new();
    home.mock("bin/apt", r#"[ "$1" = download ] && shift && for name; do : >"$name.deb"; done"#);
    home.mock("bin/dpkg", r#"mkdir -p "$3/usr/lib/x86_64-linux-gnu/$2""#);
    home.mock("bin/program", r#"[ -e "$LD_LIBRARY_PATH/libopenmpi3t64.deb" ] && : >~/found"#);
    let calls = home.paste(&report.findings[0].fixes[0].clone().run("program"));
    assert!(home.path("found").exists() && !calls.contains("install"), "{calls}");
    assert_eq!(calls.matches("dpkg -x").count(), 4);
}

/// Any package, for the environment of `interpreter`.
fn install(interpreter: PathBuf, installer: Installer) -> Fix {
    let machine = Machine::recorded("torch-cpu").python_setup(|setup| setup.installer = installer);
    let stack = Stack { python: Some(interpreter.into()), ..Stack::of(&machine.facts) };
    Pip::of(&stack).install("install", "Install it", "it")
}

/// A home with a Python and a uv that can each make an environment.
fn home_with_python() -> Home {
    let home = Home::new();
    let make = r#"case "$1 $2" in venv* | *venv) for to; do :; done; mkdir -p "$to/bin"; cp ~/bin/python "$to/bin"; esac"#;
    home.mock("bin/python", make);
    home.mock("bin/uv", make);
    home
}

#[test]
fn a_new_environment_never_takes_a_folder_that_exists() {
    let home = home_with_python();
    let fix = install(home.path("bin/python"), Installer::ExternallyManaged);
    assert!(home.paste(&fix).contains("pip install"));
    let again = home.paste(&fix);
    assert!(!again.contains("venv") && !again.contains("pip install"), "{again}");
}

#[test]
fn a_new_environment_is_never_the_one_that_was_examined() {
    let examined = "/home/a/rocm-python3.12-venv/bin/python";
    let fix = install(examined.into(), Installer::ExternallyManaged);
    assert!(fix.commands.concat().contains("mkdir ~/rocm-python3.12-venv-new "), "{fix:?}");
}

#[test]
fn uv_is_installed_only_where_it_is_missing_and_is_then_found() {
    let home = home_with_python();
    let fix = install(home.path("bin/python"), Installer::Uv);
    home.mock("bin/curl", r#"echo 'mkdir -p "$UV_INSTALL_DIR"; cp ~/uv "$UV_INSTALL_DIR"'"#);
    fs::rename(home.path("bin/uv"), home.path("uv")).unwrap();
    let calls = home.paste(&fix);
    assert!(calls.starts_with("curl ") && calls.contains("uv pip install"), "{calls}");
    assert!(!home.paste(&fix).contains("curl"));
}

#[test]
fn venv_is_installed_only_where_it_is_missing() {
    let home = home_with_python();
    let fix = install(home.path("bin/python"), Installer::ExternallyManaged);
    assert!(!home.paste(&fix).contains("apt "));
    home.mock("bin/python", "exit 1");
    assert!(home.paste(&fix).contains("apt install -y --no-remove python3.12-venv\n"));
}
