//! The Python package that a library was moved out of. Another release of it must not get that back.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::atomic::folder_of;
use crate::files;

/// PyTorch's has the version, and the commit that it was built from.
const VERSION_FILE: &str = "version.py";

fn package_of(file: &Path) -> Option<&Path> {
    let is_a_site =
        |folder: &Path| folder.ends_with("site-packages") || folder.ends_with("dist-packages");
    file.ancestors().skip(1).find(|folder| is_a_site(folder_of(folder)))
}

/// What tells this release of the package from another, if `file` is in a package.
pub fn release(file: &Path) -> Option<String> {
    let package = package_of(file)?;
    let start = format!("{}-", package.file_name()?.display());
    let mut records = files::list(folder_of(package));
    records.retain(|name| name.starts_with(&start));
    Some(format!("{}\n{}", records.join(" "), files::text_or_empty(package.join(VERSION_FILE))))
}

/// The release that `file` was moved out of, where that was not recorded. It is today's, unless the
/// package was written after the move, and then it is empty.
pub fn release_before(file: &Path, moved_to: &Path) -> Option<String> {
    let version = package_of(file)?.join(VERSION_FILE).metadata();
    let is_older = match (version, folder_of(moved_to).metadata()) {
        (Ok(metadata), Ok(aside)) => {
            (metadata.ctime(), metadata.ctime_nsec()) <= (aside.mtime(), aside.mtime_nsec())
        }
        _ => false,
    };
    if is_older { release(file) } else { Some(String::new()) }
}
