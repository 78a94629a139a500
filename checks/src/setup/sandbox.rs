//! A machine in a temporary folder, on which every program is `stand-in`. A program that a fresh
//! distribution may lack is not on the path until a script installs it.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::machines::UNIT;
use crate::facts::{Facts, FilePath, Generation, Install, Ollama};
use crate::testing::Machine;

pub const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/setup/stand-in");
const EVERYWHERE: &str = "bash cat cp env grep id ldconfig ln ls mkdir mktemp mv rm rocdxg-doctor \
                          sed sh sort systemctl tee touch xargs";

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
        let variables = vec![("USER_ID", "1000".into()), ("SHELL", "bash".into())];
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
            _ => "sudo ar curl gcc tar zstd",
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
        if let Some(runtime) = facts.system_runtime() {
            sandbox.write(&Self::inside(&runtime.library.file), "");
            sandbox.write("system/opt/rocm/.info/version", "");
        }
        if sandbox.path("packages/rocdxg-roct").exists() {
            sandbox.write("system/opt/rocm/lib/librocdxg.so", "standalone\n");
            sandbox.write("system/opt/rocm/share/rocdxg/dids.conf", "0x1234,11,0,0\n");
        }
        install.ollama.iter().for_each(|ollama| sandbox.add_ollama(ollama, install));
        sandbox.add_environments(install);
        sandbox
    }

    /// Where a path of the facts is in a sandbox.
    pub fn inside(path: &FilePath) -> String {
        path.0
            .strip_prefix("$HOME")
            .map_or(format!("system{path}"), |relative| format!("home{relative}"))
    }

    fn add_ollama(&self, ollama: &Ollama, install: &Install) {
        let lib = Self::inside(&ollama.folder);
        let runtimes = install.discovered.iter().filter_map(|found| found.consumer.runtime.known());
        let bundle = runtimes
            .map(|runtime| Self::inside(&runtime.library.path))
            .find(|path| path.starts_with(&lib));
        let is_old = bundle.as_ref().is_some_and(|path| path.contains("/rocm/"));
        let version = if is_old { "0.12.3\n" } else { "0.33.0\n" };
        self.write(&format!("{lib}/libggml-cpu.so"), version);
        let program = Self::inside(&ollama.program());
        self.write(&program, &format!("echo ollama version is {version}"));
        fs::set_permissions(self.path(&program), Permissions::from_mode(0o755)).unwrap();
        if let Some(file) = bundle {
            self.write(
                &file,
                &if is_old { "only /dev/kfd".into() } else { format!("ENABLE_DXG_D {version}") },
            );
        }
        if !ollama.service_enables_detection.is_absent() {
            self.write(UNIT, "Environment=OLLAMA_MODELS=/mnt/d HSA_OVERRIDE_GFX_VERSION=11.0.1\n");
            symlink(self.path(&program), self.path("bin/ollama")).unwrap();
        }
        if ollama.is_packaged {
            self.write("packages/ollama", "");
        }
    }

    fn add_environments(&self, install: &Install) {
        for runtime in install.discovered.iter().filter_map(|found| found.consumer.runtime.known())
        {
            let folder = Self::inside(&runtime.library.path.parent());
            if folder.starts_with("home/second") {
                let has_a_bridge = folder.contains("_rocm_sdk_core");
                self.write(
                    &format!("{folder}/{}", if has_a_bridge { "librocdxg.so.1" } else { "x" }),
                    "",
                );
            }
        }
        if let Some(python) =
            install.python.known().filter(|python| python.interpreter.0.starts_with('$'))
        {
            for file in
                [".venv/bin/activate", ".venv/conda-meta/history", "pyproject.toml", "uv.lock"]
            {
                self.write(&format!("home/app/{file}"), "");
            }
            symlink(STAND_IN, self.path(&Self::inside(&python.interpreter))).unwrap();
        }
    }

    /// With the Windows driver that a legacy ROCm needs, if `machine` has such a ROCm.
    pub fn with_a_legacy_driver(self, machine: &Machine) -> Self {
        let system = machine.facts.system_runtime();
        if system.is_some_and(|runtime| runtime.generation == Generation::LegacyWsl) {
            self.write("has-legacy-driver", "");
        }
        self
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
        let folders = folders.map(|(name, folder)| (name, PathBuf::from_iter(&self.path(folder))));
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
        // The shell itself looks at what is under this.
        let script = script.replace("\nprefix=/", "\nprefix=$ROOT/system/");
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
