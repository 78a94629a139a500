//! Where WSL has mounted Windows' drives.

use std::path::{Path, PathBuf};

use procfs::process::MountInfo;

use crate::files;

/// Each with its letter in lower case, C first.
#[derive(Debug, PartialEq)]
pub struct Drives(Vec<(char, PathBuf)>);

impl Drives {
    pub fn mounted() -> Self {
        Self::listed_in(&files::text_or_empty("/proc/self/mountinfo"))
    }

    pub fn listed_in(mountinfo: &str) -> Self {
        let mut drives = Vec::from_iter(mountinfo.lines().filter_map(drive));
        drives.sort_by_key(|(letter, _)| *letter != 'c');
        Self(drives)
    }

    pub fn first(&self) -> Option<&Path> {
        self.0.first().map(|(_, mount)| mount.as_path())
    }

    /// Where the drive is, or else where WSL would mount it.
    pub fn root(&self, letter: char) -> PathBuf {
        let letter = letter.to_ascii_lowercase();
        let mounted = self.0.iter().find(|(other, _)| *other == letter);
        mounted.map_or(format!("/mnt/{letter}").into(), |(_, mount)| mount.clone())
    }
}

fn drive(line: &str) -> Option<(char, PathBuf)> {
    let info = MountInfo::from_line(line).ok()?;
    // The crate leaves the kernel's escapes in.
    let mount = info.mount_point.to_str()?.replace("\\040", " ");
    let share = info.super_options.get("aname").and_then(Option::as_ref);
    let mut names = [&info.fs_type].into_iter().chain(&info.mount_source).chain(share);
    let is_windows = info.fs_type == "virtiofs" || names.any(|name| name.contains("drvfs"));
    match mount.rsplit('/').next()?.as_bytes() {
        [letter] if is_windows => Some((letter.to_ascii_lowercase().into(), mount.clone().into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_are_found_wherever_they_are_mounted() {
        let mountinfo = "70 1 0:5 / /win\\040drives/d rw - 9p D:\\134 rw,aname=drvfs;path=D:\\\n\
                         71 1 0:6 / /c rw - virtiofs tag rw\n\
                         72 1 0:7 / /usr/lib/wsl/drivers ro - 9p drivers ro,aname=drivers\n\
                         73 1 8:1 / /x rw - ext4 /dev/sdb rw\n";
        let expected = Drives(vec![('c', "/c".into()), ('d', "/win drives/d".into())]);
        assert_eq!(Drives::listed_in(mountinfo), expected);
    }
}
