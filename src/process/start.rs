//! A process at the moment when it started a program.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rocdxg_doctor_checks::facts::FilePath;

use super::environ;
use crate::launch::Launch;
use crate::proc;

/// A script that starts itself again for ever must not fill our memory.
const MOST_GENERATIONS: usize = 64;

pub struct Start {
    /// By the path that it was started with, if that is what makes a virtual environment.
    pub executable: FilePath,
    /// The same with links followed.
    pub file: PathBuf,
    pub words: Vec<OsString>,
    pub script: Option<FilePath>,
    pub launch: Launch,
    /// The program that started this one.
    pub parent: Option<Arc<Start>>,
}

impl Start {
    pub fn read(pid: u32, parent: Option<Arc<Self>>) -> io::Result<Self> {
        let file = fs::read_link(format!("/proc/{pid}/exe"))?;
        let folder =
            fs::read_link(format!("/proc/{pid}/cwd")).ok().filter(|folder| folder.is_dir());
        let launch = Launch { variables: environ::at_start(pid)?, folder, ..Launch::default() };
        let words = proc::command_line(pid)?;

        let real = FilePath::from(&file);
        let script = (is_python(&real) || is_a_shell(&real)).then(|| script_of(&words, &launch));
        let is_the_same =
            |path: &PathBuf| path.canonicalize().is_ok_and(|real_path| real_path == file);
        let as_started = || {
            let named = launch.find(words.first()?).into_iter();
            // A program that has rewritten its own command line leaves only its variables to go by.
            let active =
                launch.paths("VIRTUAL_ENV").into_iter().map(|folder| folder.join("bin/python"));
            named.chain(active).find(is_the_same).map(FilePath::from)
        };
        let executable = is_python(&real).then(as_started).flatten().unwrap_or(real);
        let parent = parent.filter(|parent| parent.lineage().len() < MOST_GENERATIONS);
        Ok(Self { executable, file, script: script.flatten(), words, launch, parent })
    }

    /// The name of its script, or else of its executable.
    pub fn name(&self) -> &str {
        self.script.as_ref().unwrap_or(&self.executable).file_name()
    }

    /// Whether it is a Python that was told to ignore its site-packages, with `-S`.
    pub fn skips_site(&self) -> bool {
        let words = self.words.iter().skip(1).map(|word| word.as_bytes());
        let mut options = words.take_while(|word| word.starts_with(b"-"));
        is_python(&self.executable)
            && options.any(|word| !word.starts_with(b"--") && word.contains(&b'S'))
    }

    /// The programs that led to it, and then itself.
    pub fn lineage(&self) -> Vec<&Self> {
        let mut all =
            Vec::from_iter(std::iter::successors(Some(self), |start| start.parent.as_deref()));
        all.reverse();
        all
    }
}

pub fn is_python(executable: &FilePath) -> bool {
    executable.file_name().starts_with("python")
}

pub fn is_a_shell(executable: &FilePath) -> bool {
    ["sh", "dash", "bash", "zsh", "ksh"].contains(&executable.file_name())
}

/// An interpreter's script is its first word that names a file, unless code or a module comes first.
fn script_of(words: &[OsString], launch: &Launch) -> Option<FilePath> {
    let is_code = |word: &[u8]| {
        word.starts_with(b"-") && !word.starts_with(b"--") && word.ends_with(b"c") || word == b"-m"
    };
    let before_code = words.iter().skip(1).take_while(|word| !is_code(word.as_bytes()));
    before_code.map(|word| launch.resolve(word)).find(|file| file.is_file()).map(FilePath::from)
}

/// Whether the kernel would have given it privileges, had it not been traced.
pub fn is_setuid(file: &Path) -> bool {
    let euid = nix::unistd::geteuid();
    !euid.is_root()
        && fs::metadata(file)
            .is_ok_and(|metadata| metadata.mode() & 0o4000 != 0 && metadata.uid() != euid.as_raw())
}
