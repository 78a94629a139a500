//! Being process 1 of a machine: building its root, and running a command in it as an ordinary user.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, SFlag, mknod};
use nix::unistd::{pivot_root, sethostname};
use rig_model::{Mishap, Node, VIOLATIONS};

use crate::machine::{Machine, Platform};
use crate::tree::{HOST_NAME, Tree};
use crate::{Packages, boot, engines, tar_pit};

/// The exit status when a stand-in saw its interface misused.
pub const MISUSE_STATUS: u8 = 97;
const USER_ID: u32 = 1000;
const PATH: &str = "/rig/bin:/usr/bin:/usr/sbin";
/// What the real machine's /usr may have, and a simulated one has only if its file says so.
const HIDDEN: [&str; 16] = [
    "bin/amd-smi",
    "bin/busctl",
    "bin/docker",
    "bin/docker-compose",
    "bin/journalctl",
    "bin/ollama",
    "bin/podman",
    "bin/rocm-smi",
    "bin/sudo",
    "bin/systemctl",
    "lib/systemd",
    "lib/sysusers.d",
    "lib/tmpfiles.d",
    "libexec/docker",
    "local/bin",
    "local/lib",
];
/// The device that `/dev/dxg` really is. Like that, it is a misc device which a restrictive device
/// policy refuses, and opening it does nothing.
const BEHIND_DXG: &str = "/dev/fuse";

pub fn bind(from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    let (from, to) = (from.as_ref(), to.as_ref());
    if !to.exists() {
        if from.is_dir() { fs::create_dir_all(to) } else { File::create(to).map(drop) }?;
    }
    mount(Some(from), to, None::<&str>, MsFlags::MS_BIND, None::<&str>)
        .with_context(|| format!("cannot bind {}", from.display()))
}

pub fn mount_new(kind: &str, at: &Path, options: &str) -> Result<()> {
    mount(Some(kind), at, Some(kind), MsFlags::empty(), Some(options))
        .with_context(|| format!("cannot mount {kind}"))
}

pub fn enter(machine: &Machine, built: &Path, command: &[String]) -> Result<u8> {
    let packages = Packages::locate()?;
    let is_real_root = std::env::var_os("RIG_IN_USER_NAMESPACE").is_none();
    let root = packages.0.join("root");
    fs::create_dir_all(&root)?;
    nix::sys::stat::umask(Mode::from_bits_truncate(0o022));
    mount_new("tmpfs", &root, "mode=755")?;
    let tree = Tree { root: &root, machine, packages: &packages, built };
    tree.populate()?;
    if machine.boots {
        boot::configure(&tree)?;
    }
    if machine.has_engines {
        engines::configure(&tree)?;
    }
    mount_usr(&tree)?;
    mount_devices(&tree, is_real_root)?;
    mount_rig(&tree, is_real_root)?;
    let environment = environment(&tree)?;
    let wedges = [machine.bridge.on_open, machine.bridge.on_unpin, machine.bridge.on_exit]
        .contains(&Mishap::Wedges)
        || machine.adapter.values().any(|gpu| gpu.paging.on_destroy == Mishap::Wedges)
        || machine.dxg.lock_is_held;
    let fuse = wedges.then(|| File::options().read(true).write(true).open("/dev/fuse")).transpose();

    std::env::set_current_dir(&root)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    sethostname(HOST_NAME)?;
    ensure!(
        Command::new("/sbin/ldconfig").args(["-X", "-i"]).output()?.status.success(),
        "ldconfig failed"
    );
    fs::write("/etc/ld.so.preload", "/rig/dxg.so\n")?;
    fuse.context("a process that survives SIGKILL needs /dev/fuse")?
        .map(tar_pit::open)
        .transpose()?;

    ensure!(is_real_root || !machine.starts_as_root, "a machine with two accounts needs root");
    let (program, arguments): (_, &[_]) = match is_real_root {
        true if machine.starts_as_root => ("/usr/bin/env", &[]),
        true => ("/usr/bin/setpriv", &["--reuid=1000", "--regid=1000", "--init-groups"]),
        false => ("/usr/bin/unshare", &["--map-user=1000", "--map-group=1000"]),
    };
    let mut user = Command::new(program);
    user.args(arguments).args(command).env_clear().envs(environment).current_dir(machine.home());
    if machine.boots {
        return boot::boot(&user);
    }
    let status = user.status()?;

    let violations = fs::read_to_string(VIOLATIONS)?;
    if !violations.is_empty() {
        eprint!("rig: a stand-in's interface was misused:\n{violations}");
        return Ok(MISUSE_STATUS);
    }
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// The machine's own files, over Debian's packages, over the real /usr. This swaps the loader and
/// the C library together, so programs built outside run unchanged.
fn mount_usr(tree: &Tree) -> Result<()> {
    for name in HIDDEN {
        // This device number is how overlayfs marks a file as deleted.
        mknod(&tree.place(&format!("/rig/hidden/{name}"))?, SFlag::S_IFCHR, Mode::empty(), 0)?;
    }
    let own = tree.place("/rig/usr")?;
    fs::rename(tree.place("/usr/")?, &own)?;
    let layers = tree.machine.all_layers().map(|layer| tree.packages.debian(layer));
    let layers: Vec<_> = [own]
        .into_iter()
        .chain(layers)
        .chain([tree.place("/rig/hidden/")?, "/usr".into()])
        .map(|layer| layer.display().to_string())
        .collect();
    mount_new("overlay", &tree.place("/usr/")?, &format!("lowerdir={}", layers.join(":")))
}

fn mount_devices(tree: &Tree, is_real_root: bool) -> Result<()> {
    for name in ["null", "zero", "full", "random", "urandom", "tty"] {
        bind(format!("/dev/{name}"), tree.place(&format!("/dev/{name}"))?)?;
    }
    mount_new("devpts", &tree.place("/dev/pts/")?, "ptmxmode=666")?;
    for (link, target) in [
        ("ptmx", "pts/ptmx"),
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
    ] {
        tree.link(&format!("/dev/{link}"), target)?;
    }
    for folder in ["/tmp/", "/dev/shm/"] {
        fs::set_permissions(tree.place(folder)?, Permissions::from_mode(0o1777))?;
    }
    match (tree.machine.platform, tree.machine.dxg.node) {
        (Platform::Native | Platform::Plain, _) | (_, Node::Absent) => {}
        (_, Node::Private) => {
            File::create(tree.place("/dev/dxg")?)?.set_permissions(Permissions::from_mode(0o000))?
        }
        // With a node of its own, inotify does not see another machine open it.
        _ if is_real_root => {
            let node = tree.place("/dev/dxg")?;
            mknod(&node, SFlag::S_IFCHR, Mode::empty(), fs::metadata(BEHIND_DXG)?.rdev())?;
            fs::set_permissions(node, Permissions::from_mode(0o666))?
        }
        _ => bind(BEHIND_DXG, tree.place("/dev/dxg")?)?,
    }
    mount_new("proc", &tree.place("/proc/")?, "")?;
    for name in ["sys/kernel/osrelease", "version", "meminfo", "cpuinfo", "vmstat"] {
        bind(tree.place(&format!("/rig/proc/{name}"))?, tree.root.join("proc").join(name))?;
    }
    bind("/sys/devices/system", tree.place("/sys/devices/system/")?)
}

fn mount_rig(tree: &Tree, is_real_root: bool) -> Result<()> {
    let checkout = crate::home().join("../..");
    let doctor =
        std::env::var_os("RIG_DOCTOR").map_or(tree.built.join("rocdxg-doctor"), PathBuf::from);
    bind(doctor, tree.place("/rig/bin/rocdxg-doctor")?)?;
    bind(checkout.join("src/workloads/kernels"), tree.place("/rig/kernels/")?)?;
    bind(tree.packages.conda("torch"), tree.place("/rig/real-torch/")?)?;
    if tree.machine.has_conda {
        bind(tree.packages.conda("base"), tree.place("/opt/conda/")?)?;
    }
    if let Some(folder) = std::env::var_os("RIG_SHARE") {
        bind(folder, tree.place("/rig/share/")?)?;
    }
    let home = tree.place("~/")?;
    if is_real_root {
        give_to_user(&home)?;
    }
    // HIP compiles its kernels on first use. Keeping them saves seconds on each machine.
    let cache = tree.packages.0.join(if is_real_root { "cache-of-root" } else { "cache" });
    fs::create_dir_all(&cache)?;
    fs::set_permissions(&cache, Permissions::from_mode(0o777))?;
    bind(cache, tree.place("/rig/cache/")?)
}

fn give_to_user(path: &Path) -> Result<()> {
    lchown(path, Some(USER_ID), Some(USER_ID))?;
    if path.symlink_metadata()?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| give_to_user(&entry?.path()))?;
    }
    Ok(())
}

fn environment(tree: &Tree) -> Result<Vec<(String, String)>> {
    let machine = tree.machine;
    let mut variables = vec![
        ("HOME".to_owned(), machine.home()),
        ("USER".into(), machine.user.clone()),
        ("PATH".into(), PATH.into()),
        ("XDG_CACHE_HOME".into(), "/rig/cache".into()),
    ];
    variables.extend(std::env::var("TERM").map(|term| ("TERM".into(), term)));
    variables
        .extend(machine.torch.iter().map(|torch| ("VIRTUAL_ENV".into(), torch.prefix.clone())));
    variables.extend(machine.env.clone());
    variables
        .into_iter()
        .map(|(name, value)| Ok((name, tree.expand(&value.replace("$PATH", PATH))?)))
        .collect()
}
