//! Writing a machine's own files.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;
use rig_model::usage::USAGE;
use rig_model::{ARITHMETIC, EVENTS, MODEL_FILE, OPENINGS, PAGING, RESETS, VIOLATIONS};

use crate::Packages;
use crate::machine::{Interop, Machine, Platform};

pub const HOST_NAME: &str = "orchid-7";
const WINDOWS_USER: &str = "Quill Østby";
const SYSTEM32: &str = "/mnt/c/Windows/System32";
/// Has a line for each start of a Windows program.
const STARTS: &str = "/rig/log/starts";
const MULTIARCH: &str = "lib/x86_64-linux-gnu";

pub struct Tree<'a> {
    pub root: &'a Path,
    pub machine: &'a Machine,
    pub packages: &'a Packages,
    /// The target folder with the stand-ins in it.
    pub built: &'a Path,
}

impl Tree<'_> {
    /// `text` with `~` and `SITE` spelt out.
    pub fn expand(&self, text: &str) -> Result<String> {
        let mut text = text.to_owned();
        if text.contains("SITE") {
            let python = fs::read_link(self.packages.debian("base").join("bin/python3"))
                .context("Python is missing: run tests/run")?;
            let prefix = self.machine.torch.as_ref().map_or("~/venv", |torch| &torch.prefix);
            text = text.replace(
                "SITE",
                &format!(
                    "{prefix}/lib/{}/site-packages",
                    python.file_name().unwrap_or_default().display()
                ),
            );
        }
        Ok(text.replace("~/", &format!("{}/", self.machine.home())))
    }

    /// Where a path of the machine is now, with its folder made.
    pub fn place(&self, path: &str) -> Result<PathBuf> {
        let place = self.root.join(self.expand(path)?.trim_start_matches('/'));
        fs::create_dir_all(if path.ends_with('/') {
            &place
        } else {
            place.parent().unwrap_or(self.root)
        })?;
        Ok(place)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let (place, content) = (self.place(path)?, content.as_ref());
        if !path.ends_with('/') {
            fs::write(&place, content).with_context(|| format!("cannot write {path}"))?;
            let is_program = content.starts_with(b"#!") || content.starts_with(b"\x7fELF");
            fs::set_permissions(
                place,
                Permissions::from_mode(if is_program { 0o755 } else { 0o644 }),
            )?;
        }
        Ok(())
    }

    pub fn link(&self, path: &str, target: &str) -> Result<()> {
        let place = self.place(path)?;
        let _ = fs::remove_file(&place);
        symlink(self.expand(target)?, place).with_context(|| format!("cannot link {path}"))
    }

    fn original(&self, name: &str) -> Result<Vec<u8>> {
        let debian = |layer, file| self.packages.debian(layer).join(file);
        let path = match name {
            "rocr" => debian("rocr", format!("{MULTIARCH}/libhsa-runtime64.so.1")),
            "hip" => debian("hip", format!("{MULTIARCH}/libamdhip64.so.7")),
            "rocminfo" => debian("rocr", "bin/rocminfo".into()),
            "libz" => debian("base", format!("{MULTIARCH}/libz.so.1")),
            "old-rocr" => self.packages.conda("rocr").join("lib/libhsa-runtime64.so.1"),
            "old-libstdcxx" => self.packages.conda("libstdcxx").join("lib/libstdc++.so.6"),
            "conda-python" => self.packages.conda("torch").join("bin/python"),
            "bridge" | "d3d12" | "dxg" | "profiler" => {
                self.built.join(format!("libstand_in_{name}.so"))
            }
            _ => bail!("there is no original called {name}"),
        };
        fs::read(&path).with_context(|| format!("{} is missing: run tests/run", path.display()))
    }

    pub fn populate(&self) -> Result<()> {
        let machine = self.machine;
        for layer in machine.all_layers().filter(|layer| ["systemd", "llama"].contains(layer)) {
            copy_files(&self.packages.debian(layer).with_file_name("etc"), &self.place("/etc/")?)?;
        }
        self.linux()?;
        if matches!(machine.platform, Platform::Wsl) {
            self.wsl()?;
        }
        self.bridge()?;
        self.python()?;
        self.dpkg()?;
        for (path, copy) in &machine.copies {
            let mut bytes = patched(self.original(&copy.of)?, &copy.patch)?;
            bytes.truncate(copy.truncate.unwrap_or(usize::MAX));
            self.write(path, bytes)?;
        }
        machine.files.iter().try_for_each(|(path, text)| self.write(path, text))?;
        machine.links.iter().try_for_each(|(path, target)| self.link(path, target))
    }

    fn linux(&self) -> Result<()> {
        let Machine { user, kernel, ram_kib, windows, .. } = self.machine;
        for name in ["bin", "sbin", "lib", "lib64"] {
            self.link(&format!("/{name}"), &format!("usr/{name}"))?;
        }
        let boot = (windows.base_build > 0)
            .then(|| format!("Hyper-V: Host Build 10.0.{}.1-0-0", windows.base_build));
        let log: String = boot
            .iter()
            .chain(&self.machine.kernel_log)
            .map(|line| format!("6,1,1,-;{line}\n"))
            .collect();
        let wchan = match self.machine.dxg.lock_is_held {
            true => "dxgglobal_acquire_process_adapter_lock",
            false => "vmbus_teardown_gpadl",
        };
        for (path, text) in [
            (
                "/etc/passwd",
                format!("root:x:0:0::/root:/bin/sh\n{user}:x:1000:1000::/home/{user}:/bin/sh\n"),
            ),
            ("/etc/group", format!("root:x:0:\n{user}:x:1000:\n")),
            ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n".into()),
            ("/etc/ld.so.conf", format!("include /etc/ld.so.conf.d/*.conf\n/usr/{MULTIARCH}\n")),
            ("/dev/kmsg", log),
            ("/rig/proc/sys/kernel/osrelease", format!("{kernel}\n")),
            ("/rig/proc/version", format!("Linux version {kernel}\n")),
            (
                "/rig/proc/meminfo",
                format!(
                    "MemTotal: {ram_kib} kB\nMemFree: {ram_kib} kB\nMemAvailable: {ram_kib} kB\n"
                ),
            ),
            ("/rig/proc/cpuinfo", "processor\t: 0\nmodel name\t: Simulated CPU\n".into()),
            ("/rig/proc/vmstat", "oom_kill 0\n".into()),
            ("/rig/wchan", wchan.into()),
            (MODEL_FILE, serde_json::to_string(&self.machine.model())?),
        ] {
            self.write(path, text)?;
        }
        for log in [VIOLATIONS, EVENTS, RESETS, OPENINGS, PAGING, USAGE, STARTS, ARITHMETIC] {
            self.write(log, "")?;
        }
        // A test plays the out-of-memory killer by counting its kill there.
        for log in [
            VIOLATIONS,
            EVENTS,
            RESETS,
            OPENINGS,
            PAGING,
            USAGE,
            STARTS,
            ARITHMETIC,
            "/rig/proc/vmstat",
        ] {
            fs::set_permissions(self.place(log)?, Permissions::from_mode(0o666))?;
        }
        self.write("/rig/dxg.so", self.original("dxg")?)?;
        match self.machine.platform {
            Platform::Container => self.write("/.dockerenv", ""),
            Platform::Native => self.write("/dev/kfd", ""),
            _ => Ok(()),
        }
    }

    fn wsl(&self) -> Result<()> {
        self.write("/run/WSL/", "")?;
        if self.machine.layers.iter().any(|layer| layer == "d3d12") {
            self.write("/usr/lib/wsl/lib/libd3d12.so", self.original("d3d12")?)?;
            self.link("/usr/lib/wsl/lib/libdxcore.so", "libd3d12.so")?;
        } else {
            self.write("/usr/lib/wsl/lib/libdxcore.so", self.original("profiler")?)?;
        }
        self.write("/etc/ld.so.conf.d/ld.wsl.conf", "/usr/lib/wsl/lib\n")?;
        self.write(&format!("/mnt/c/Users/{WINDOWS_USER}/"), "")?;

        let crate::machine::Windows { build, release, interop, start_seconds, .. } =
            &self.machine.windows;
        let utf16 =
            |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
        let print = |bytes: &[u8]| {
            format!(
                "printf '{}'",
                bytes.iter().map(|byte| format!("\\{byte:03o}")).collect::<String>()
            )
        };
        let registry = format!(
            "\r\n    ProductName    REG_SZ    Windows 10 Pro\r\n    CurrentBuildNumber    REG_SZ    {build}\r\n    \
             DisplayVersion    REG_SZ    {release}\r\n    UBR    REG_DWORD    0x3e8\r\n    RegisteredOwner    REG_SZ    {WINDOWS_USER}\r\n"
        );
        let profile = print(&utf16(&format!("C:\\Users\\{WINDOWS_USER}\r\n")));
        let banner = print(
            &[
                b"\r\nMicrosoft Windows [\xb0\xe6\xb1\xbe ",
                format!("10.0.{build}.1000]\r\n").as_bytes(),
            ]
            .concat(),
        );
        let versions = print(&utf16(&format!(
            "DXCore-Version: 10.0.26100.1-240331\r\nWindows-Version: 10.0.{build}.1000\r\n"
        )));
        let reg = format!(
            "case $2 in *CurrentVersion) {} ;; *) echo '    TdrDelay    REG_DWORD    0x2' ;; esac",
            print(registry.as_bytes())
        );
        let cmd =
            format!("case $* in *USERPROFILE*) {profile} ;; *ver) {banner} ;; *) exit 1 ;; esac");
        let scripts: [&str; 3] = match interop {
            Interop::Works => [&reg, &cmd, &versions],
            Interop::ChineseCmd => ["exit 1", &cmd, "exit 1"],
            Interop::GermanWsl => ["exit 1", "exit 1", &versions],
            Interop::Hangs => ["sleep 1000"; 3],
            Interop::Off => [""; 3],
        };
        for (name, script) in ["reg.exe", "cmd.exe", "wsl.exe"].into_iter().zip(scripts) {
            let path = format!("{SYSTEM32}/{name}");
            let delay =
                if *start_seconds > 0.0 { format!("sleep {start_seconds}") } else { ":".into() };
            let start = format!(
                "#!/bin/sh\ntrap '' XFSZ; printf '%s\\n' \"{name} $*\" 2>/dev/null >> {STARTS}; {delay}"
            );
            // Without interop the programs are there, and the kernel does not know their format.
            self.write(
                &path,
                if script.is_empty() { "MZ\0".into() } else { format!("{start}\n{script}\n") },
            )?;
            fs::set_permissions(self.place(&path)?, Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    fn bridge(&self) -> Result<()> {
        let bridge = &self.machine.bridge;
        if bridge.at.is_empty() {
            return Ok(());
        }
        let [major, minor, patch] = bridge.version;
        let version = format!("{major}.{minor}.{patch}");
        let mut patches =
            BTreeMap::from([("BUILD ID: 0.0.0".to_owned(), format!("BUILD ID: {version}"))]);
        // A renamed symbol is a missing one.
        patches.extend(
            bridge.without.iter().map(|name| (format!("{name}\0"), format!("_{}\0", &name[1..]))),
        );
        if bridge.version < [1, 2, 1] {
            patches.insert("dids.conf".into(), "dids.none".into());
        }
        let name =
            if self.machine.platform == Platform::Native { "libdtif.so" } else { "librocdxg.so" };
        self.write(
            &format!("{}/{name}.{version}", bridge.at),
            patched(self.original("bridge")?, &patches)?,
        )?;
        self.link(&format!("{}/{name}.1", bridge.at), &format!("{name}.{version}"))?;
        self.link(&format!("{}/{name}", bridge.at), &format!("{name}.1"))?;
        if bridge.unregistered {
            Ok(())
        } else {
            self.write("/etc/ld.so.conf.d/rocdxg.conf", &bridge.at)
        }
    }

    fn python(&self) -> Result<()> {
        let Some(torch) = &self.machine.torch else { return Ok(()) };
        self.link(&format!("{}/bin/python", torch.prefix), "/usr/bin/python3")?;
        self.write(
            &format!("{}/pyvenv.cfg", torch.prefix),
            "home = /usr/bin\ninclude-system-site-packages = false\n",
        )?;
        for name in ["__init__.py", "bmm_outer_product.py", "operations.py", "version.py"] {
            let source = fs::read_to_string(crate::home().join("torch/torch").join(name))?;
            self.write(
                &format!("SITE/torch/{name}"),
                source.replace("\"0.0.0\"", &format!("{:?}", torch.version)),
            )?;
        }
        Ok(())
    }

    fn dpkg(&self) -> Result<()> {
        // As large as a desktop's, so that the benchmark pays for reading it.
        let filler = |number| {
            format!(
                "Package: filler{number}\nStatus: install ok installed\nVersion: 1\nDescription: {}\n\n",
                "x\n ".repeat(12) + &"x".repeat(800)
            )
        };
        let mut status: String = (0..900).map(filler).collect();
        for (name, entry) in &self.machine.packages {
            let (version, file) = entry.split_once(' ').unwrap_or((entry, ""));
            status +=
                &format!("Package: {name}\nStatus: install ok installed\nVersion: {version}\n\n");
            self.write(&format!("/var/lib/dpkg/info/{name}:amd64.list"), format!("/.\n{file}\n"))?;
        }
        self.write("/var/lib/dpkg/status", status)
    }
}

/// Links are left out, since writing through one would reach the real machine.
fn copy_files(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match (entry.file_type()?, to.join(entry.file_name())) {
            (kind, to) if kind.is_dir() => copy_files(&entry.path(), &to)?,
            (kind, to) if kind.is_file() => drop(fs::copy(entry.path(), to)?),
            _ => {}
        }
    }
    Ok(())
}

fn patched(mut bytes: Vec<u8>, patches: &BTreeMap<String, String>) -> Result<Vec<u8>> {
    for (old, new) in patches {
        let places: Vec<_> = memmem::find_iter(&bytes, old).collect();
        ensure!(!places.is_empty() && new.len() <= old.len(), "cannot patch {old:?} into {new:?}");
        for at in places {
            bytes[at..at + old.len()].fill(0);
            bytes[at..at + new.len()].copy_from_slice(new.as_bytes());
        }
    }
    Ok(bytes)
}
