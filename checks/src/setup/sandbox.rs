//! A machine in a temporary folder, on which every program is `stand-in`. A program that a fresh
//! distribution may lack is not on the path until a script installs it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::facts::Facts;

pub const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/setup/stand-in");
const EVERYWHERE: &str = "cat env grep id ldconfig ln ls mkdir mktemp mv rm rocdxg-doctor sh sort \
                          systemctl tail tee touch xargs";

pub struct Sandbox {
    root: TempDir,
    variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub succeeded: bool,
    /// One line for each call of a program.
    pub calls: String,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// With the distribution, packages and programs of `facts`, for a user who has sudo.
    pub fn like(facts: &Facts) -> Self {
        let variables = vec![("USER_ID", "1000".into()), ("OLLAMA_HERE", "0.12.3".into())];
        let sandbox = Self { root: tempfile::tempdir().unwrap(), variables };
        for folder in ["bin", "home", "packages", "tmp"] {
            fs::create_dir(sandbox.path(folder)).unwrap();
        }
        let own = facts.platform.known().unwrap().distribution.known().unwrap();
        sandbox.write("system/etc/os-release", &format!("VERSION_CODENAME={}\n", own.codename));
        sandbox.write("system/dev/dxg", "");
        sandbox.provide(EVERYWHERE);
        sandbox.provide(match &*own.id {
            "ubuntu" if own.codename == "noble" => "sudo apt dpkg system-python3.12",
            "ubuntu" | "debian" => "sudo apt dpkg",
            "fedora" => "sudo dnf",
            // The script cannot install these, and looks for them.
            _ => "sudo ar curl tar zstd",
        });
        let install = facts.install.known().unwrap();
        for package in install.packages.items() {
            sandbox.write(&format!("packages/{}", package.name), "");
            if package.name == "amdgpu-install" {
                sandbox.provide("amdgpu-install");
            }
        }
        if install.docker.is_some() {
            sandbox.provide("docker");
        }
        if let Some(ollama) = &install.ollama {
            sandbox.provide("ollama");
            if let Some(folder) = ollama.folder.0.strip_prefix("$HOME/") {
                sandbox.write(&format!("home/{folder}/old"), "");
                fs::create_dir(sandbox.path(&format!("home/{folder}/../../bin"))).unwrap();
                symlink(STAND_IN, sandbox.path(&format!("home/{folder}/../../bin/ollama")))
                    .unwrap();
            }
        }
        if let Some(runtime) = facts.system_runtime() {
            sandbox.write(&format!("system{}", runtime.library.file), "");
            sandbox.write("system/opt/rocm/.info/version", "");
        }
        sandbox
    }

    /// As root, with no sudo.
    pub fn for_root(self) -> Self {
        fs::remove_file(self.path("bin/sudo")).unwrap();
        self.set("USER_ID", "0")
    }

    pub fn set(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn provide(&self, programs: &str) {
        for name in programs.split(' ') {
            symlink(STAND_IN, self.path("bin").join(name)).unwrap();
        }
    }

    /// Gives `script` to bash on its standard input, as pasting it does.
    pub fn run(&self, script: &str) -> Ran {
        self.write("calls", "");
        let folders = [("ROOT", ""), ("HOME", "home"), ("PATH", "bin"), ("TMPDIR", "tmp")];
        let folders = folders.map(|(name, own)| (name, PathBuf::from_iter(&self.path(own))));
        let mut bash = Command::new("/bin/bash")
            .arg("--norc")
            .current_dir(self.path("home"))
            .env_clear()
            .envs(folders)
            .envs(self.variables.iter().cloned())
            .env("STAND_IN", STAND_IN)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let script = script.replace("/usr/bin/python", "system-python");
        bash.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
        let output = bash.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            succeeded: output.status.success(),
            calls: self.read("calls").replace(self.root.path().to_str().unwrap(), ""),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}
