//! Where a process runs: its account, its limits, and what it can see.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use procfs::process::LimitValue;
use rocdxg_doctor_checks::facts::{DeviceUse, Fact, Limit, Resource};

use crate::launch::{Account, Namespaces};
use crate::{files, proc};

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
        let pids = |of: &str| fs::read_link(format!("/proc/{of}/ns/pid")).ok();
        Self {
            account: proc::status(pid)
                .and_then(|status| Account::new(status.euid, status.egid, status.groups)),
            limits: lower_limits(pid),
            namespaces: Namespaces::of(pid).map(Arc::new),
            has_own_pids: pids(&pid.to_string()).is_some_and(|other| Some(other) != pids("self")),
            cgroup: proc::cgroup(pid),
            device: device_use(pid),
        }
    }
}

fn lower_limits(pid: u32) -> Vec<Limit> {
    let ours = soft_limits("self");
    let is_lower = |its: &Limit| {
        !ours.iter().any(|limit| limit.resource == its.resource && limit.value <= its.value)
    };
    soft_limits(pid).into_iter().filter(is_lower).collect()
}

fn soft_limits(id: impl std::fmt::Display) -> Vec<Limit> {
    let Some(all) = proc::limits(id) else { return Vec::new() };
    let on_memory = [
        (Resource::AddressSpace, all.max_address_space.soft_limit),
        (Resource::Data, all.max_data_size.soft_limit),
    ];
    let if_set = |(resource, limit)| match limit {
        LimitValue::Value(value) => Some(Limit { resource, value }),
        LimitValue::Unlimited => None,
    };
    on_memory.into_iter().filter_map(if_set).collect()
}

fn device_use(pid: u32) -> Fact<DeviceUse> {
    // A test container that reads another's processes has no device of its own.
    let roots = [String::new(), format!("/proc/{pid}/root")];
    let exists =
        |device: &&str| roots.iter().any(|root| Path::new(&format!("{root}{device}")).exists());
    let Some(device) = DEVICES.into_iter().find(exists) else {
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
        |path: &str| fs::metadata(format!("/proc/{pid}/root{path}")).map_err(|error| error.kind());
    match (look(device), look("/")) {
        (Ok(_), _) => Fact::Known(DeviceUse::Visible),
        (Err(ErrorKind::NotFound), Ok(_)) => Fact::Known(DeviceUse::Missing),
        _ => Fact::unknown("the process could not be read"),
    }
}
