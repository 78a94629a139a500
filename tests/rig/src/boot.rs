//! Booting real systemd as process 1 of a machine. It gets no network, its own cgroups, read-only
//! kernel settings and few units, so that it cannot change the real machine.

use std::fs;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::mount::{MsFlags, mount};
use rig_model::VIOLATIONS;

use crate::enter::{MISUSE_STATUS, mount_new};
use crate::tree::{HOST_NAME, Tree};

/// Names the descriptor to which the machine writes its command's exit status.
const STATUS: &str = "RIG_STATUS";
/// Every other unit that the packages start at boot is masked.
const NEEDED: [&str; 9] = [
    "dbus.service",
    "dbus.socket",
    "systemd-journald.service",
    "systemd-journald.socket",
    "systemd-journald-dev-log.socket",
    "systemd-logind.service",
    "systemd-sysusers.service",
    "systemd-tmpfiles-setup.service",
    "systemd-user-sessions.service",
];

/// Runs `unshare`, which starts the machine, in a cgroup of its own. Returns the command's status.
pub fn supervise(mut unshare: Command) -> Result<u8> {
    let outer = own_cgroup()?;
    let inner = outer.join(format!("rig-{}", std::process::id()));
    fs::create_dir(&inner).context("a machine that boots needs root, and cgroup v2")?;
    let (mut status, writer) = std::io::pipe()?;
    fcntl(&writer, FcntlArg::F_SETFD(FdFlag::empty()))?;
    fs::write(inner.join("cgroup.procs"), "0")?;
    let machine = unshare.env(STATUS, writer.as_raw_fd().to_string()).spawn();
    fs::write(outer.join("cgroup.procs"), "0")?;
    drop(writer);

    let (mut machine, mut digits) = (machine?, [0; 3]);
    let has_ended = status.read_exact(&mut digits);
    machine.kill().and_then(|()| machine.wait())?;
    let since = Instant::now();
    while remove_cgroups(&inner).is_err() && since.elapsed() < Duration::from_secs(10) {
        std::thread::sleep(Duration::from_millis(10));
    }
    has_ended.context("the machine did not boot")?;
    Ok(std::str::from_utf8(&digits)?.parse()?)
}

fn own_cgroup() -> Result<PathBuf> {
    let mounts = fs::read_to_string("/proc/self/mounts")?;
    let mount = mounts.lines().find(|line| line.split(' ').nth(2) == Some("cgroup2"));
    let root = mount.and_then(|line| line.split(' ').nth(1)).context("cgroup v2 is not mounted")?;
    let groups = fs::read_to_string("/proc/self/cgroup")?;
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    Ok(Path::new(root).join(own))
}

fn remove_cgroups(cgroup: &Path) -> std::io::Result<()> {
    let children = fs::read_dir(cgroup)?.flatten().map(|entry| entry.path());
    children.filter(|path| path.is_dir()).try_for_each(|child| remove_cgroups(&child))?;
    fs::remove_dir(cgroup)
}

/// Writes what the packages' install scripts would have, and masks the units.
pub fn configure(tree: &Tree) -> Result<()> {
    let user = &tree.machine.user;
    let session = "session required pam_permit.so\n";
    for (path, text) in [
        ("/etc/hosts", format!("127.0.0.1 localhost {HOST_NAME}\n")),
        ("/etc/machine-id", format!("{}\n", "0123456789abcdef".repeat(2))),
        ("/etc/pam.d/common-account", "account required pam_permit.so\n".into()),
        ("/etc/pam.d/common-auth", "auth required pam_permit.so\n".into()),
        ("/etc/pam.d/common-password", "password required pam_deny.so\n".into()),
        ("/etc/pam.d/common-session", format!("{session}session optional pam_env.so\n")),
        ("/etc/pam.d/common-session-noninteractive", session.into()),
        (
            "/etc/pam.d/systemd-user",
            "@include common-account\nsession optional pam_systemd.so\n".into(),
        ),
        ("/etc/systemd/journald.conf", "[Journal]\nReadKMsg=no\nAudit=\nStorage=volatile\n".into()),
        ("/etc/sysusers.d/user.conf", format!("m {user} systemd-journal\n")),
        (
            "/etc/sudoers.d/user",
            format!(
                "{user} ALL=(ALL) NOPASSWD: ALL\nDefaults secure_path=/rig/bin:/usr/bin:/usr/sbin\n"
            ),
        ),
        ("/root/", String::new()),
    ] {
        tree.write(path, text)?;
    }
    let units = tree.packages.debian("systemd").join("lib/systemd/system");
    let lists = fs::read_dir(units)?.flatten().map(|entry| entry.path());
    for list in lists.filter(|path| path.extension().is_some_and(|kind| kind == "wants")) {
        for unit in fs::read_dir(list)?.flatten().map(|entry| entry.file_name()) {
            if NEEDED.iter().all(|needed| unit != **needed) {
                tree.link(&format!("/etc/systemd/system/{}", unit.display()), "/dev/null")?;
            }
        }
    }
    // logind asks for these.
    ["modprobe@.service", "systemd-remount-fs.service"]
        .iter()
        .try_for_each(|unit| tree.link(&format!("/etc/systemd/system/{unit}"), "/dev/null"))
}

/// Becomes systemd. `command` starts beside it, as a WSL terminal does, once it has booted.
pub fn boot(command: &Command) -> Result<u8> {
    mount_for_systemd()?;
    let script = format!(
        r#"until [ -S /run/systemd/private ]; do sleep 0.01; done
           systemctl is-system-running --wait > /dev/null
           status_to=$1; shift; "$@" {{status_to}}>&-; status=$?
           if [ -s {VIOLATIONS} ]; then cat {VIOLATIONS} >&2; status={MISUSE_STATUS}; fi
           printf %03d $status >&$status_to"#
    );
    let status = std::env::var(STATUS)?;
    let mut beside = Command::new("/usr/bin/bash");
    beside.args(["-c", &script, "rig", &status]).arg(command.get_program());
    beside.args(command.get_args()).current_dir(command.get_current_dir().unwrap_or("/".as_ref()));
    let variables = command.get_envs().filter_map(|(name, value)| Some((name, value?)));
    // systemd, which this process becomes, reaps it.
    drop(beside.env_clear().envs(variables).spawn()?);
    nix::unistd::close(status.parse::<i32>()?)?;

    let mut systemd = Command::new("/usr/bin/setpriv");
    systemd.arg("--bounding-set=-sys_module,-sys_time,-sys_rawio,-sys_boot");
    systemd.args(["/usr/lib/systemd/systemd", "--unit=multi-user.target"]).env_clear();
    let error = systemd.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).exec();
    Err(error).context("cannot start systemd")
}

/// systemd mounts the real /dev and /sys over any that is not a mount point.
fn mount_for_systemd() -> Result<()> {
    let (none, bind) = (None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC);
    fs::create_dir_all("/sys/fs/cgroup")?;
    fs::create_dir_all("/run")?;
    for folder in ["/dev", "/dev/shm", "/run", "/sys", "/proc/sys"] {
        mount(Some(folder), folder, none, bind, none)?;
    }
    for folder in ["/sys/devices/system", "/sys", "/proc/sys"] {
        let read_only = MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY;
        mount(none, folder, none, read_only, none)?;
    }
    mount_new("cgroup2", "/sys/fs/cgroup".as_ref(), "")?;
    let groups = fs::read_to_string("/proc/self/cgroup")?;
    ensure!(groups.lines().any(|line| line == "0::/"), "the machine has no cgroups of its own");
    Ok(mount(none, "/", none, MsFlags::MS_SHARED | MsFlags::MS_REC, none)?)
}
