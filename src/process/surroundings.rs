//! Where a process runs: its account, its limits, and what it can see.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use rocdxg_doctor_checks::facts::{DeviceUse, Fact, Limit, Resource};

use crate::launch::{Account, Namespaces};
use crate::{files, procfs};

const DEVICES: [&str; 2] = ["/dev/dxg", "/dev/kfd"];

#[derive(Clone)]
pub struct Surroundings {
    pub account: Option<Account>,
    pub limits: Vec<Limit>,
    pub namespaces: Option<Arc<Namespaces>>,
    /// Whether it numbers processes in a namespace of its own, as a container does.
    pub has_own_pids: bool,
    pub cgroup: String,
    pub device: Fact<DeviceUse>,
}

impl Surroundings {
    pub fn of(pid: u32) -> Self {
        let [users, groups, others] =
            ["Uid:", "Gid:", "Groups:"].map(|name| procfs::ids(pid, name));
        let ids = users.get(1).zip(groups.get(1));
        let pids = |of: &str| fs::read_link(format!("/proc/{of}/ns/pid")).ok();
        Self {
            account: ids.and_then(|(user, group)| Account::new(*user, *group, others)),
            limits: lower_limits(pid),
            namespaces: Namespaces::of(pid).map(Arc::new),
            has_own_pids: pids(&pid.to_string()).is_some_and(|own| Some(own) != pids("self")),
            cgroup: procfs::cgroup(pid),
            device: device_use(pid),
        }
    }
}

fn lower_limits(pid: u32) -> Vec<Limit> {
    let read = |(resource, name)| {
        let value = procfs::limit(pid, name)?;
        procfs::limit("self", name)
            .is_none_or(|ours| value < ours)
            .then_some(Limit { resource, value })
    };
    let names = [(Resource::AddressSpace, "Max address space"), (Resource::Data, "Max data size")];
    names.into_iter().filter_map(read).collect()
}

fn device_use(pid: u32) -> Fact<DeviceUse> {
    let Some(device) = DEVICES.into_iter().find(|device| Path::new(device).exists()) else {
        return Fact::unknown("this machine has no device file for a GPU");
    };
    let is_it = |fd: &String| {
        fs::read_link(format!("/proc/{pid}/fd/{fd}")).is_ok_and(|file| file == Path::new(device))
    };
    if files::list(format!("/proc/{pid}/fd")).iter().any(is_it) {
        return Fact::Known(DeviceUse::Open);
    }
    // A process that has ended has no root either.
    let look =
        |path: &str| fs::metadata(format!("/proc/{pid}/root{path}")).map_err(|own| own.kind());
    match (look(device), look("/")) {
        (Ok(_), _) => Fact::Known(DeviceUse::Visible),
        (Err(ErrorKind::NotFound), Ok(_)) => Fact::Known(DeviceUse::Missing),
        _ => Fact::unknown("the process could not be read"),
    }
}
