//! dpkg's database and apt's sources, read as files.

use std::cell::OnceCell;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use memchr::memmem::Finder;
use rocdxg_doctor_checks::facts::{AptSource, Fact, Package, Version};
use rocdxg_doctor_checks::faults;

use crate::{files, text};

const MOST_PACKAGES: usize = 24;
const MOST_STATUS_BYTES: u64 = 64 << 20;

pub struct Packages {
    pub installed: Fact<Vec<Package>>,
    /// Each installed package's list of files.
    contents: OnceCell<Vec<String>>,
}

impl Packages {
    pub fn read() -> Self {
        let status = files::open_regular(Path::new("/var/lib/dpkg/status"));
        let installed = status
            .map(|file| installed(BufReader::with_capacity(1 << 16, file.take(MOST_STATUS_BYTES))));
        Self { installed, contents: OnceCell::new() }
    }

    pub fn owner(&self, file: &Path) -> Option<Package> {
        let list = |package: &Package| {
            ["", ":amd64"]
                .map(|arch| {
                    files::text_or_empty(format!("/var/lib/dpkg/info/{}{arch}.list", package.name))
                })
                .concat()
        };
        let contents =
            self.contents.get_or_init(|| self.installed.items().iter().map(list).collect());
        let file = file.to_str()?;
        // With /usr merged, a package may list a file under /lib.
        let is_it = |listed: &str| listed == file || Some(listed) == file.strip_prefix("/usr");
        let index = contents.iter().position(|list| list.lines().any(is_it))?;
        self.installed.items().get(index).cloned()
    }
}

pub fn installed(mut status: impl BufRead) -> Vec<Package> {
    let mut found = Vec::new();
    let (mut name, mut is_installed) = (None, false);
    let mut line = Vec::new();
    let heading = Finder::new(b"\nPackage:");
    // There are thousands of packages, and a list is quicker to go through than the set.
    let wanted = Vec::from_iter(faults::recorded().packages.iter().map(String::as_bytes));
    while found.len() < MOST_PACKAGES
        && status.read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
    {
        let field = |key: &str| {
            Some(
                String::from_utf8_lossy(line.strip_prefix(key.as_bytes())?.trim_ascii())
                    .into_owned(),
            )
        };
        if let Some(package) = line.strip_prefix(b"Package:").map(<[u8]>::trim_ascii) {
            let is_wanted = wanted.iter().any(|start| package.starts_with(start));
            name = is_wanted.then(|| String::from_utf8_lossy(package).into_owned());
        } else if name.is_some() {
            // A module that failed to build leaves its package half configured.
            is_installed = field("Status:").map_or(is_installed, |s| {
                !s.ends_with("config-files") && !s.ends_with("not-installed")
            });
            if let Some(version) = field("Version:") {
                found.extend(
                    name.take().filter(|_| is_installed).map(|name| Package { name, version }),
                );
            }
        }
        line.clear();
        // Nearly every package is of no interest, and is skipped as far as it has been read.
        if name.is_none() {
            let rest = status.fill_buf().ok().filter(|rest| !rest.starts_with(b"Package:"));
            let end = rest.and_then(|rest| heading.find(rest));
            status.consume(end.map_or(0, |end| end + 1));
        }
    }
    found
}

pub fn apt_source() -> Option<AptSource> {
    let lists = files::starting_with("/etc/apt/sources.list.d", "");
    let mut active = lists
        .iter()
        .filter(|file| file.extension().is_some_and(|kind| kind == "list" || kind == "sources"));
    active.find_map(|file| rocm_source(&files::text_or_empty(file)))
}

/// AMD's ROCm repository, in a list of either of apt's formats.
pub fn rocm_source(list: &str) -> Option<AptSource> {
    let words = text::lines(list)
        .flat_map(|line| line.split('#').next().unwrap_or_default().split_whitespace());
    let mut words = words.skip_while(|word| !word.contains("/rocm/apt/"));
    let rocm = Version::after("/rocm/apt/", words.next()?);
    let codename = words.find(|word| !word.ends_with(':'))?;
    Some(AptSource { rocm, codename: codename.chars().take(32).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relevant_packages_that_are_there_are_listed() {
        let status = "Package: bash\nStatus: install ok installed\nVersion: 5\n\n\
                      Package: hsa-rocr\nStatus: deinstall ok config-files\nVersion: 1\n\n\
                      Package: amdgpu-dkms\nStatus: install ok half-configured\nVersion: 1:6.8.5\n";
        assert_eq!(
            installed(status.as_bytes()),
            [Package { name: "amdgpu-dkms".into(), version: "1:6.8.5".into() }]
        );
    }

    #[test]
    fn both_of_apts_formats_are_read() {
        let one_line = "# deb https://repo.radeon.com/rocm/apt/6.0 jammy main\n\
                        deb [arch=amd64] https://repo.radeon.com/rocm/apt/7.0.2 noble main";
        let stanza =
            "Types: deb\r\nURIs: https://repo.radeon.com/rocm/apt/7.0.2/\r\nSuites: noble\r\n";
        for list in [one_line, stanza] {
            assert_eq!(
                rocm_source(list),
                Some(AptSource { rocm: Version::leading("7.0.2"), codename: "noble".into() })
            );
        }
    }
}
