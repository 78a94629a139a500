//! What a new process does between fork and exec, to stand where another one stands.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use nix::sched::{CloneFlags, setns};
use nix::sys::resource::{self, setrlimit};
use nix::unistd::{Gid, chroot, fchdir, geteuid, setgid, setgroups, setuid};
use rocdxg_doctor_checks::facts::{Limit, Resource};

use super::Account;

// NS_GET_USERNS, from ioctl_nsfs(2).
nix::ioctl_none!(owner_of_namespace, 0xb7, 0x1);

/// A process's view of the file system. The descriptors keep it alive after the process has ended.
pub struct Namespaces {
    /// The user namespace that owns `mounts`, where entering that gives us the right to enter them.
    owner: Option<File>,
    mounts: File,
    root: File,
}

impl Namespaces {
    /// `None` if it has the doctor's view, or may not be looked at.
    pub fn of(pid: u32) -> Option<Self> {
        let open = |name| File::open(format!("/proc/{pid}/{name}")).ok();
        let (mounts, root) = (open("ns/mnt")?, open("root")?);
        if is_ours(&mounts, "ns/mnt") && is_ours(&root, "root") {
            return None;
        }
        // SAFETY: the request takes no argument, and returns a new descriptor that nothing else owns.
        let owner =
            unsafe { owner_of_namespace(mounts.as_raw_fd()).map(|fd| File::from_raw_fd(fd)) };
        let owner = owner.ok().filter(|owner| !geteuid().is_root() && !is_ours(owner, "ns/user"));
        Some(Self { owner, mounts, root })
    }

    pub fn has_our_root(&self) -> bool {
        is_ours(&self.root, "root")
    }

    /// It must come before the account, which may have no right to enter.
    pub fn configure(self: Arc<Self>, command: &mut Command) {
        before_exec(command, move || {
            self.owner.iter().try_for_each(|owner| setns(owner, CloneFlags::CLONE_NEWUSER))?;
            setns(&self.mounts, CloneFlags::CLONE_NEWNS)?;
            fchdir(&self.root)?;
            chroot(c".")
        });
    }
}

/// Whether `file` is what the doctor has under that name in /proc.
fn is_ours(file: &File, name: &str) -> bool {
    let id = |metadata: io::Result<fs::Metadata>| {
        metadata.map(|metadata| (metadata.dev(), metadata.ino())).ok()
    };
    id(file.metadata()) == id(fs::metadata(format!("/proc/self/{name}")))
}

/// `Command::uid` would drop the other groups, one of which may be what opens the GPU.
pub(super) fn as_account(account: &Account, command: &mut Command) {
    let groups = Vec::from_iter(account.other_groups.iter().copied().map(Gid::from_raw));
    let (user, group) = (account.user.into(), account.group.into());
    before_exec(command, move || {
        setgroups(&groups)?;
        setgid(group)?;
        setuid(user)
    });
}

pub(super) fn with_limits(limits: &[Limit], command: &mut Command) {
    for &Limit { resource, value } in limits {
        let resource = match resource {
            Resource::AddressSpace => resource::Resource::RLIMIT_AS,
            Resource::Data => resource::Resource::RLIMIT_DATA,
            _ => continue,
        };
        before_exec(command, move || setrlimit(resource, value, value));
    }
}

/// `step` may only make system calls.
fn before_exec(command: &mut Command, step: impl Fn() -> nix::Result<()> + Send + Sync + 'static) {
    // SAFETY: each step in this file makes system calls on what was prepared before the fork. None
    // allocates or takes a lock, and neither does making an error of an errno.
    unsafe { command.pre_exec(move || Ok(step()?)) };
}
