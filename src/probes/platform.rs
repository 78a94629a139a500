use std::fs;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use rocdxg_doctor_checks::facts::{Bytes, Distribution, Fact, NodeKind, Platform};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{dxg, files, text};

pub fn probe() -> Platform {
    let exists = |path: &str| Path::new(path).exists();
    let release =
        fs::read_to_string("/proc/sys/kernel/osrelease").or_else(|_| System::kernel_version());
    let paths = [
        "/run/WSL",
        "/usr/lib/wsl",
        "/proc/sys/fs/binfmt_misc/WSLInterop",
        "/proc/sys/fs/binfmt_misc/WSLInterop-late",
    ];
    let variables = ["WSL_DISTRO_NAME", "WSL_INTEROP"]
        .into_iter()
        .filter(|name| std::env::var_os(name).is_some());
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()),
    );
    Platform {
        kernel: release.unwrap_or_default().trim().into(),
        wsl_signs: paths
            .into_iter()
            .filter(|path| exists(path))
            .chain(variables)
            .map(String::from)
            .collect(),
        container: exists("/.dockerenv") || exists("/run/.containerenv") || is_named_a_container(),
        dxg_node: dxg_node(),
        has_kfd: exists("/dev/kfd"),
        amdgpu_loaded: files::text_or_empty("/proc/modules")
            .lines()
            .any(|line| line.starts_with("amdgpu ")),
        distribution: files::text("/etc/os-release").map(|text| distribution(&text)),
        cpu: cpu_name(),
        ram: system.ok().map(|system| Bytes(system.total_memory())).filter(|ram| ram.0 > 0),
    }
}

/// WSL's own init sets `container=wsl` for systemd.
fn is_named_a_container() -> bool {
    std::env::var_os("container").is_some_and(|name| !name.is_empty() && name != "wsl")
}

fn dxg_node() -> Fact<NodeKind> {
    match fs::metadata(dxg::NODE).map(|metadata| metadata.file_type()) {
        Ok(kind) if kind.is_char_device() => Fact::Known(NodeKind::CharacterDevice),
        Ok(kind) if kind.is_dir() => Fact::Known(NodeKind::Directory),
        Ok(_) => Fact::Known(NodeKind::OtherFile),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Fact::Absent,
        Err(error) => Fact::Unknown(files::reason(&error)),
    }
}

pub fn distribution(os_release: &str) -> Distribution {
    let field = |name: &str| {
        let value = text::lines(os_release)
            .find_map(|line| line.trim().strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default().trim_matches(['"', '\'']).to_owned()
    };
    let name = ["PRETTY_NAME", "NAME", "ID"].map(field).into_iter().find(|name| !name.is_empty());
    Distribution {
        id: field("ID"),
        name: name.unwrap_or("Linux".into()),
        version: field("VERSION_ID"),
        codename: field("VERSION_CODENAME"),
        like: field("ID_LIKE"),
    }
}

/// From the first processor's entry alone: the whole file is slow to produce on a large machine.
fn cpu_name() -> Option<String> {
    let mut head = [0; 512];
    let length = fs::File::open("/proc/cpuinfo").ok()?.read(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head[..length]);
    Some(
        head.lines()
            .find_map(|line| line.strip_prefix("model name")?.split_once(':'))?
            .1
            .trim()
            .into(),
    )
}
