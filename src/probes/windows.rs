//! Asking Windows through interop.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use rocdxg_doctor_checks::facts::{
    BuildSource, Ending, Fact, FailedProgram, Version, Windows, WindowsBuild,
};

use super::config;
use super::threads::side_by_side;
use crate::supervise::Supervisor;
use crate::windows::Drives;
use crate::{files, text};

const LONGEST_WAIT: Duration = Duration::from_secs(5);
const VERSION_KEY: &str = r"HKLM\SOFTWARE\Microsoft\Windows NT\CurrentVersion";
const GRAPHICS_KEY: &str = r"HKLM\SYSTEM\CurrentControlSet\Control\GraphicsDrivers";

pub struct Interop<'a> {
    supervisor: &'a Supervisor,
    /// Read on first use, so that the survey does not wait for it.
    drives: LazyLock<Drives>,
    failed: Mutex<Vec<FailedProgram>>,
}

impl<'a> Interop<'a> {
    pub fn new(supervisor: &'a Supervisor) -> Self {
        Self { supervisor, drives: LazyLock::new(Drives::mounted), failed: Mutex::default() }
    }

    /// The facts, and the Windows user's name.
    pub fn probe(&self, base_build: fn() -> Option<WindowsBuild>) -> (Windows, Option<String>) {
        let (build, profile) = side_by_side(|| self.exact_build(), || self.profile_folder());
        let wslconfig = match profile.as_deref().and_then(|folder| self.linux_path(folder)) {
            Some(folder) if folder.is_dir() => config::read(&folder.join(".wslconfig")),
            _ => Fact::unknown("the Windows home folder cannot be reached from WSL"),
        };
        let mut failed_programs =
            self.failed.lock().map(|failed| failed.clone()).unwrap_or_default();
        failed_programs.sort_by(|a, b| a.name.cmp(&b.name));
        let build = build
            .or_else(base_build)
            .ok_or("neither Windows programs nor the hypervisor reported it");
        let user = profile.and_then(|folder| folder.rsplit('\\').next().map(String::from));
        (Windows { build: build.into(), wslconfig, failed_programs, ..Windows::default() }, user)
    }

    pub fn hw_sch_mode(&self) -> Fact<u32> {
        let listing = self.run("reg.exe", &["query", GRAPHICS_KEY]);
        listing
            .map_or(Fact::unknown("WSL cannot run Windows programs (interop is off)"), |listing| {
                dword(&listing, "HwSchMode").into()
            })
    }

    fn exact_build(&self) -> Option<WindowsBuild> {
        let from_banner = |program, arguments| build_in_banner(&self.run(program, arguments)?);
        let registry = self.run("reg.exe", &["query", VERSION_KEY]);
        registry
            .and_then(|listing| build_in_registry(&listing))
            .or_else(|| from_banner("cmd.exe", &["/d", "/c", "ver"]))
            .or_else(|| from_banner("wsl.exe", &["--version"]))
    }

    /// `/u` asks for UTF-16, which keeps a name that is not ASCII intact.
    fn profile_folder(&self) -> Option<String> {
        let reply = self.reply("cmd.exe", &["/d", "/u", "/c", "echo", "%USERPROFILE%"])?;
        text::lines(&encoding_rs::UTF_16LE.decode(&reply).0)
            .map(str::trim)
            .find(|line| line.get(1..3) == Some(":\\"))
            .map(String::from)
    }

    fn linux_path(&self, windows_path: &str) -> Option<PathBuf> {
        let root = self.drives.root(windows_path.chars().next()?);
        Some(root.join(windows_path.get(3..)?.replace('\\', "/")))
    }

    /// Windows' folders may be missing from PATH, and are slow to search when they are on it.
    fn locate(&self, name: &str) -> Option<PathBuf> {
        let system = |root: &Path| root.join("Windows/System32");
        let folders = self.drives.first().map(system).into_iter();
        let folders = folders.chain(files::path_folders()).chain([system(Path::new("/mnt/c"))]);
        files::programs_in(folders.collect(), name).next()
    }

    fn run(&self, name: &str, arguments: &[&str]) -> Option<String> {
        self.reply(name, arguments).map(|reply| text::decode(&reply))
    }

    fn reply(&self, name: &str, arguments: &[&str]) -> Option<Vec<u8>> {
        // Once one has hung, the next would too.
        if self.failed.lock().ok()?.iter().any(|failed| failed.process.hung()) {
            return None;
        }
        let program = self.locate(name)?;
        let mut command = Command::new(&program);
        // From a Linux folder, cmd.exe starts with a localised warning.
        command.args(arguments).current_dir(program.parent()?);
        let (reply, process) =
            self.supervisor.run(command, LONGEST_WAIT.min(self.supervisor.timeout));
        if process.hung() || process.crashed() {
            self.failed.lock().ok()?.push(FailedProgram { name: name.into(), process });
            return None;
        }
        (process.ending == Ending::Exited(0)).then_some(reply)
    }
}

/// Value names and type words are not translated.
fn registry_value<'a>(listing: &'a str, name: &str) -> Option<&'a str> {
    text::lines(listing).find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [known, kind, value] if known.eq_ignore_ascii_case(name) && kind.starts_with("REG_") => {
            Some(value)
        }
        _ => None,
    })
}

fn dword(listing: &str, name: &str) -> Option<u32> {
    u32::from_str_radix(registry_value(listing, name)?.strip_prefix("0x")?, 16).ok()
}

pub fn build_in_registry(listing: &str) -> Option<WindowsBuild> {
    let build =
        registry_value(listing, "CurrentBuildNumber").or(registry_value(listing, "CurrentBuild"));
    Some(WindowsBuild {
        build: build?.parse().ok()?,
        revision: dword(listing, "UBR"),
        release: registry_value(listing, "DisplayVersion")
            .filter(|name| name.len() <= 8)
            .map(String::from),
        source: BuildSource::Interop,
    })
}

/// The words around the number are localised. In `wsl.exe --version`, DXCore's number looks alike,
/// but has a suffix and comes before Windows' own.
pub fn build_in_banner(banner: &str) -> Option<WindowsBuild> {
    let line = text::lines(banner)
        .filter(|line| !line.contains("DXCore") && line.contains("10.0."))
        .last()?;
    let number = Version::after("10.0.", line)?;
    let (build, revision) = (number.parts()[0], number.parts().get(1).copied());
    (build >= 10240).then_some(WindowsBuild {
        build,
        revision,
        release: None,
        source: BuildSource::Interop,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_build_is_found_in_any_language_and_encoding() {
        let chinese_code_page =
            b"\r\nMicrosoft Windows [\xb0\xe6\xb1\xbe 10.0.19045.4651]\r\n".to_vec();
        let wsl = "WSL-Version: 2.6.1.0\r\nDXCore-Version: 10.0.26100.1-240331\r\nWindows-Version: 10.0.19045.4651\r\n";
        for bytes in [chinese_code_page, wsl.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            let found = build_in_banner(&text::decode(&bytes)).unwrap();
            assert_eq!((found.build, found.revision), (19045, Some(4651)));
        }
    }

    #[test]
    fn the_product_name_is_not_trusted() {
        let listing = "    ProductName    REG_SZ    Windows 10 Pro\r\n    CurrentBuildNumber    REG_SZ    26200\r\n\
                       UBR    REG_DWORD    0x1a\r\n    DisplayVersion    REG_SZ    25H2\r\n";
        assert_eq!(
            build_in_registry(listing).unwrap().to_string(),
            "Windows 11 25H2, build 26200.26"
        );
    }
}
