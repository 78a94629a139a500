//! Reading files that may be anything: missing, huge, a FIFO, a loop of links.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::libc::O_NONBLOCK;
use rocdxg_doctor_checks::facts::Fact;

const MOST_TEXT_BYTES: u64 = 1 << 20;

/// An error in the C library's words, without Rust's "(os error N)".
pub fn reason(error: &io::Error) -> String {
    error
        .raw_os_error()
        .map_or(error.to_string(), |code| Errno::from_raw(code).desc().to_lowercase())
}

fn unreadable<T>(path: &Path, error: &io::Error) -> Fact<T> {
    Fact::Unknown(format!("{} cannot be read: {}", path.display(), reason(error)))
}

/// Opens without waiting for a FIFO's writer.
pub fn open_any(path: &Path) -> Fact<File> {
    match OpenOptions::new().read(true).custom_flags(O_NONBLOCK).open(path) {
        Ok(file) => Fact::Known(file),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Fact::Absent
        }
        Err(error) => unreadable(path, &error),
    }
}

pub fn open_regular(path: &Path) -> Fact<File> {
    open_with_length(path).map(|(file, _)| file)
}

fn open_with_length(path: &Path) -> Fact<(File, u64)> {
    open_any(path).and_then(|file| match file.metadata() {
        Ok(metadata) if metadata.is_file() => Fact::Known((file, metadata.len())),
        Ok(metadata) if metadata.is_dir() => {
            Fact::Unknown(format!("{} is a folder", path.display()))
        }
        _ => Fact::Unknown(format!("{} is not a regular file", path.display())),
    })
}

pub fn read(path: impl AsRef<Path>, limit: u64) -> Fact<Vec<u8>> {
    let path = path.as_ref();
    open_with_length(path).and_then(|(file, length)| {
        // A file of /proc claims to be empty, and would be read a few bytes at a time.
        let mut bytes = Vec::with_capacity(length.min(limit).max(4096) as usize + 1);
        match file.take(limit + 1).read_to_end(&mut bytes) {
            Ok(length) if length as u64 > limit => {
                Fact::Unknown(format!("{} is too large to read", path.display()))
            }
            Ok(_) => Fact::Known(bytes),
            Err(error) => unreadable(path, &error),
        }
    })
}

/// A small text file, in whichever encoding it was saved.
pub fn text(path: impl AsRef<Path>) -> Fact<String> {
    read(path, MOST_TEXT_BYTES).map(|bytes| crate::text::decode(&bytes))
}

/// The same, where a file that cannot be read is as good as empty.
pub fn text_or_empty(path: impl AsRef<Path>) -> String {
    text(path).known().cloned().unwrap_or_default()
}

/// The names in a folder, sorted; none if it cannot be read.
pub fn list(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

/// The entries of a folder whose names start with `prefix`.
pub fn starting_with(folder: impl AsRef<Path>, prefix: &str) -> Vec<PathBuf> {
    let folder = folder.as_ref();
    list(folder)
        .into_iter()
        .filter(|name| name.starts_with(prefix))
        .map(|name| folder.join(name))
        .collect()
}

pub fn is_program(path: &Path) -> bool {
    fs::metadata(path)
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

pub fn is_script(program: &Path) -> bool {
    let mut start = [0; 2];
    let file = open_regular(program);
    let is_read = file.known().is_some_and(|mut file| file.read_exact(&mut start).is_ok());
    is_read && start == *b"#!"
        || program.extension().is_some_and(|extension| extension == "sh" || extension == "py")
}

pub fn path_folders() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect()
}

/// The programs called `name` on PATH. WSL appends Windows' own PATH, where every look is slow, so
/// those folders are left out.
pub fn linux_programs(name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let is_windows = |folder: &PathBuf| {
        folder
            .strip_prefix("/mnt")
            .is_ok_and(|rest| rest.iter().next().is_some_and(|drive| drive.len() == 1))
    };
    programs_in(path_folders().into_iter().filter(|folder| !is_windows(folder)).collect(), name)
}

/// The programs called `name` in these folders. Each is looked at only when it is asked for.
pub fn programs_in(folders: Vec<PathBuf>, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    // An empty list would stand for the working folder.
    let list = std::env::join_paths(folders).ok().filter(|list| !list.is_empty());
    which::which_in_all(PathBuf::from(name), list, ".").into_iter().flatten()
}
