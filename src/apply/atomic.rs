//! Making files, links and folders so that a kill or a full disk never leaves one half made.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use nix::unistd::geteuid;

/// For files and folders that are new. The loader and systemd must be able to read them.
pub const PUBLIC: u32 = 0o644;
pub const PRIVATE: u32 = 0o600;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// `folder` and those above it that are not there, the outermost first.
pub fn missing_folders(folder: &Path) -> Vec<PathBuf> {
    let missing = folder.ancestors().take_while(|folder| !exists(folder)).map(PathBuf::from);
    missing.collect::<Vec<_>>().into_iter().rev().collect()
}

/// The name is fixed, so that an undo can clear away what a kill left.
fn scratch_for(path: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.extend([path.file_name().unwrap_or_default(), ".rocdxg-doctor-new".as_ref()]);
    path.with_file_name(name)
}

pub fn clear_scratch(path: &Path) {
    let scratch = scratch_for(path);
    let _ = fs::remove_file(&scratch).or_else(|_| fs::remove_dir_all(&scratch));
}

/// Replaces the bytes of `path`, keeping its mode, owner and ACL. A new file gets `mode`.
pub fn write(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    in_one_step(path, |scratch| {
        let mode = if old.is_some() { PRIVATE } else { mode };
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(scratch)?;
        file.write_all(bytes)?;
        match &old {
            Some(old) => {
                give_owner(scratch, old)?;
                copy_attributes(path, scratch)?;
                // A Windows drive refuses chmod, and gives every file the same mode anyway.
                if file.metadata()?.mode() != old.mode() {
                    file.set_permissions(old.permissions())?;
                }
            }
            None => give_folders_owner(scratch)?,
        }
        file.sync_all()
    })
}

/// A file system that has none cannot list them. Those under `security.` are the system's to give.
fn copy_attributes(from: &Path, to: &Path) -> io::Result<()> {
    let names = xattr::list(from).into_iter().flatten();
    for name in names.filter(|name| !name.as_encoded_bytes().starts_with(b"security.")) {
        xattr::set(to, &name, &xattr::get(from, &name)?.unwrap_or_default())?;
    }
    Ok(())
}

pub fn link(path: &Path, target: &Path) -> io::Result<()> {
    in_one_step(path, |scratch| symlink(target, scratch).and_then(|()| give_folders_owner(scratch)))
}

pub fn make_folder(path: &Path) -> io::Result<()> {
    in_one_step(path, create_folder)
}

fn create_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o755).create(path).and_then(|()| give_folders_owner(path))
}

/// Makes `folder`, and the private `file` somewhere inside it. Neither is ever there alone.
pub fn make_folder_with(folder: &Path, file: &Path, bytes: &[u8]) -> io::Result<()> {
    in_one_step(folder, |scratch| {
        let file = scratch.join(file.strip_prefix(folder).map_err(io::Error::other)?);
        missing_folders(folder_of(&file)).iter().try_for_each(|folder| create_folder(folder))?;
        write(&file, bytes, PRIVATE)
    })
}

/// Removes `folder` with all that is in it.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    clear_scratch(folder);
    rename(folder, &scratch_for(folder)).map(|()| clear_scratch(folder))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).map(|()| sync_folder_of(to))
}

pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).map(|()| sync_folder_of(path))
}

fn in_one_step(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let scratch = scratch_for(path);
    clear_scratch(path);
    make(&scratch).and_then(|()| rename(&scratch, path)).inspect_err(|_| clear_scratch(path))
}

/// The change is made by now, so a file system that cannot sync a folder is no reason to fail.
fn sync_folder_of(path: &Path) {
    let _ = File::open(folder_of(path)).and_then(|folder| folder.sync_all());
}

/// Under sudo, what is made in the user's folders is the user's.
fn give_folders_owner(path: &Path) -> io::Result<()> {
    match geteuid().is_root() {
        true => give_owner(path, &fs::metadata(folder_of(path))?),
        false => Ok(()),
    }
}

fn give_owner(path: &Path, like: &fs::Metadata) -> io::Result<()> {
    let own = fs::symlink_metadata(path)?;
    match (own.uid(), own.gid()) == (like.uid(), like.gid()) {
        true => Ok(()),
        false => lchown(path, Some(like.uid()), Some(like.gid())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_replaced_keeps_its_acl() {
        const ACL: &str = "system.posix_acl_access";
        // Each entry is a tag, permissions and an id. The second lets user 1234 read and write.
        let entries = [(1_u16, 6_u16, !0_u32), (2, 6, 1234), (4, 4, !0), (16, 6, !0), (32, 0, !0)];
        let entries = entries.map(|(tag, may, id)| {
            [&tag.to_le_bytes()[..], &may.to_le_bytes(), &id.to_le_bytes()].concat()
        });
        let acl = [2_u32.to_le_bytes().into(), entries.concat()].concat();
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("start.sh");
        fs::write(&file, "old").unwrap();
        xattr::set(&file, ACL, &acl).expect("the temporary directory must have ACLs");
        write(&file, b"new", PUBLIC).unwrap();
        assert_eq!(
            (fs::read(&file).unwrap(), xattr::get(&file, ACL).unwrap()),
            (b"new".into(), Some(acl))
        );
    }
}
