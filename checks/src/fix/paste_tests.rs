//! Fixes pasted into bash, with mocks for every program that fetches or installs.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Fix, FixContext, ollama, python};
use crate::facts::{Fact, Installer, Ollama, Route, Step, Version};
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

fn update_ollama_in(folder: PathBuf) -> Fix {
    let ollama = Ollama {
        service_igpu_enable: Default::default(),
        folder: folder.into(),
        has_rocm_bundle: false,
        is_from_conda: false,
        service_enables_detection: Fact::Absent,
    };
    let machine = Machine::recorded("ollama").install(|own| own.ollama = Some(ollama));
    ollama::update(&FixContext::of(&machine.facts))
}

#[test]
fn ollamas_installer_runs_only_with_zstd_and_both_downloads() {
    let (home, fix) = (Home::new(), update_ollama_in("/usr/local/lib/ollama".into()));
    home.mock("bin/curl", r#"echo installer >"$2""#);
    home.mock("bin/installer", "");
    home.mock("bin/tar", "");
    let calls = home.paste(&fix);
    assert!(calls.ends_with("apt install -y zstd\n"), "{calls}");

    home.mock("zstd", "");
    home.mock("bin/apt", "cp ~/zstd ~/bin");
    let calls = home.paste(&fix);
    assert!(
        calls.contains("\ninstaller \n") && calls.ends_with("/rocm -C /usr/local\n"),
        "{calls}"
    );

    home.mock("bin/curl", r#"echo installer >"$2"; case $3 in *-rocm*) exit 22; esac"#);
    let calls = home.paste(&fix);
    assert!(calls.starts_with("zstd ") && calls.ends_with("-rocm.tar.zst\n"), "{calls}");
}

#[test]
fn ollamas_old_libraries_are_moved_aside_once_the_new_ones_are_here() {
    let home = Home::new();
    let fix = update_ollama_in(home.path("an app/lib/ollama"));
    let has = |name: &str| home.path("an app/lib").join(name).exists();
    assert!(fix.summary.contains("to lib/ollama.old"));
    home.mock("an app/lib/ollama/old.so", "");
    home.mock("bin/zstd", "");
    home.mock("bin/tar", r#"mkdir -p "$5/lib/ollama" && cp "$3" "$5/lib/ollama""#);
    home.mock("bin/curl", r#": >"$2"; case $3 in *-rocm*) exit 22; esac"#);
    home.paste(&fix);
    assert!(has("ollama/old.so") && !has("ollama/ollama"));

    home.mock("bin/curl", r#": >"$2""#);
    home.paste(&fix);
    assert!(has("ollama.old/old.so") && !has("ollama/old.so"));
    assert!(has("ollama/ollama") && has("ollama/rocm"));

    home.paste(&fix);
    assert!(has("ollama.old.~1~/old.so") && has("ollama.old/rocm") && has("ollama/rocm"));
}

#[test]
fn nothing_is_unpacked_into_a_snap() {
    assert!(update_ollama_in("/snap/ollama/105/lib/ollama".into()).commands.is_empty());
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

const VENV: &str = "rocm-10.1.0-venv";

fn install_torch(interpreter: PathBuf, minor: u32, installer: Installer) -> Fix {
    let machine = Machine::recorded("torch-cpu").python_setup(|own| {
        (own.python_version, own.installer) = (Some(Version::new([3, minor])), installer);
    });
    let context = FixContext { python: Some(interpreter.into()), ..FixContext::of(&machine.facts) };
    python::install_torch(&context).remove(0)
}

/// A home with a Python and a uv that can each make an environment.
fn home_with_python() -> Home {
    let home = Home::new();
    let make = r#"case "$1 $2" in venv* | *venv) for to; do :; done; mkdir -p "$to/bin"; cp ~/bin/python "$to/bin"; esac"#;
    home.mock("bin/python", make);
    home.mock("bin/uv", make);
    home.mock("bin/xargs", "");
    home
}

#[test]
fn a_new_environment_never_takes_a_folder_that_exists() {
    for minor in [9, 12] {
        let home = home_with_python();
        let fix = install_torch(home.path("bin/python"), minor, Installer::ExternallyManaged);
        let calls = home.paste(&fix);
        assert!(calls.contains("pip install") && calls.contains("xargs"), "{calls}");
        let again = home.paste(&fix);
        assert!(["venv", "pip install", "xargs"].iter().all(|own| !again.contains(own)), "{again}");
    }
}

#[test]
fn a_new_environment_is_never_the_one_that_was_examined() {
    let fix = install_torch(format!("/home/a/{VENV}/bin/python").into(), 9, Installer::Pip);
    assert!(fix.commands.concat().contains(&format!("mkdir ~/{VENV}-new ")), "{fix:?}");
}

#[test]
fn uv_is_installed_only_where_it_is_missing_and_is_then_found() {
    for (minor, installer) in [(9, Installer::Pip), (12, Installer::Uv)] {
        let home = home_with_python();
        let fix = install_torch(home.path("bin/python"), minor, installer);
        home.mock("bin/curl", r#"echo 'mkdir -p "$UV_INSTALL_DIR"; cp ~/uv "$UV_INSTALL_DIR"'"#);
        fs::rename(home.path("bin/uv"), home.path("uv")).unwrap();
        let calls = home.paste(&fix);
        assert!(calls.starts_with("curl ") && calls.contains("uv pip install"), "{calls}");
        assert!(!home.paste(&fix).contains("curl"));
    }
}

#[test]
fn venv_is_installed_only_where_it_is_missing() {
    let home = home_with_python();
    let fix = install_torch(home.path("bin/python"), 12, Installer::ExternallyManaged);
    assert!(!home.paste(&fix).contains("apt "));
    home.mock("bin/python", "exit 1");
    assert!(home.paste(&fix).contains("apt install -y python3.12-venv\n"));
}
