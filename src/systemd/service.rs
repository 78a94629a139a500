//! One service, as systemd has it and as its files have it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{Uid, User, geteuid};
use rocdxg_doctor_checks::facts::{Assignment, Execution, Fallback, SandboxSetting, Unit};

use super::definition::{Definition, Exemption};
use super::environment_file;
use super::journal;
use super::manager::{Manager, Properties};
use super::transient::Transient;
use super::unit_file::{UnitFile, is_off};
use crate::launch::{Account, Launch};
use crate::{origin, proc};

const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin";
const NOBODY: u32 = 65534;

pub struct Service {
    pub name: String,
    manager: Manager,
    definition: Definition,
    /// Why that is not systemd's.
    fallback: Option<Fallback>,
    /// What systemd says, if it answers.
    shown: Option<(Properties, Transient)>,
    /// `None` if its files cannot be read, and systemd has answered.
    file: Option<UnitFile>,
}

impl Service {
    /// `name` ends in `.service`.
    pub fn find(name: &str, manager: &Manager) -> Result<Option<Self>> {
        let ask = || {
            let shown = manager.show(name)?;
            if shown.get("LoadState") != "loaded" {
                return Ok(Err(shown));
            }
            let definition = Definition::from_systemd(manager, shown.get("Id"))?;
            let transient = Transient::like(manager, &shown, definition.exemption)?;
            anyhow::Ok(Ok((definition, (shown, transient))))
        };
        let (loaded, fallback) = match manager.is_running().then(ask) {
            Some(Ok(Ok(loaded))) => (Some(loaded), Fallback::NotReloaded),
            Some(Ok(Err(shown))) if ["error", "bad-setting"].contains(&shown.get("LoadState")) => {
                let file = UnitFile::read(name, &manager.folders(), manager);
                if file
                    .is_ok_and(|file| file.is_some_and(|file| file.definition().command.is_empty()))
                {
                    bail!("it has no ExecStart= line, so systemd cannot start it");
                }
                bail!("systemd cannot load it. To see why, run: systemctl status {name}")
            }
            Some(Ok(Err(_))) => (None, Fallback::NotReloaded),
            _ => (None, Fallback::NoSystemd),
        };
        let real = loaded.as_ref().map_or(name, |(_, (shown, _))| shown.get("Id"));
        let file = UnitFile::read(real, &manager.folders(), manager);
        let own = |name: &str, definition, fallback, shown, file| {
            Some(Self {
                name: name.into(),
                manager: manager.clone(),
                definition,
                fallback,
                shown,
                file,
            })
        };
        Ok(match (loaded, file) {
            (Some((known, shown)), Ok(Some(file))) if is_stale(&shown.0, &file) => {
                let definition = Definition { inherited: known.inherited, ..file.definition() };
                let shown = (shown.0, Transient::from_files(manager, &file, definition.exemption));
                own(&file.name.clone(), definition, Some(fallback), Some(shown), Some(file))
            }
            (Some((known, shown)), file) => {
                let name = shown.0.get("Id").to_owned();
                own(&name, known, None, Some(shown), file.ok().flatten())
            }
            (None, file) => file?.and_then(|file| {
                own(&file.name.clone(), file.definition(), Some(fallback), None, Some(file))
            }),
        })
    }

    /// The service that the control group with this path belongs to.
    pub fn of_cgroup(cgroup: &str) -> Option<Self> {
        let (name, user) = unit_of(cgroup)?;
        let user = user.map(|uid| User::from_uid(uid).ok().flatten());
        let manager =
            user.map_or(Some(Manager::SYSTEM), |user| Some(Manager { user: Some(user?) }))?;
        Self::find(name, &manager).ok()?
    }

    /// The same, as it is now.
    pub fn again(&self) -> Result<Self> {
        Self::find(&self.name, &self.manager)?.context("there is no such service")
    }

    pub fn pids(&self) -> Vec<u32> {
        let own = (&*self.name, self.manager.user.as_ref().map(|user| user.uid));
        let pids = proc::pids().into_iter();
        let mut pids = Vec::from_iter(pids.filter(|pid| unit_of(&proc::cgroup(pid)) == Some(own)));
        pids.sort_unstable();
        pids
    }

    pub fn describe(&self, pid: Option<u32>, read_from_files: Option<Fallback>) -> Unit {
        let drop_in_folder = self.manager.own_folder().join(format!("{}.d", self.name)).into();
        let (name, is_of_user) = (self.name.clone(), self.manager.user.is_some());
        Unit { name, is_of_user, drop_in_folder, pid, read_from_files }
    }

    /// With its variables not yet expanded.
    pub fn command(&self) -> &[String] {
        &self.definition.command
    }

    /// What it will next start with, and why systemd did not say so, if it did not.
    pub fn launch(&self) -> Result<(Launch, Option<Fallback>)> {
        let user = self.user();
        // Its code must not run as root, even if its account exists only while it runs.
        let unknown = || self.account_name().and_then(|_| Account::new(NOBODY, NOBODY, Vec::new()));
        let account = user.as_ref().map_or_else(unknown, Account::of);
        let mut launch =
            Launch { account, folder: self.folder(user.as_ref()), ..Launch::default() };
        if let Some(Ok(variables)) =
            self.transient().map(|transient| transient.variables(&self.definition))
        {
            return Ok((Launch { variables, ..launch }, self.fallback));
        }
        launch.set("PATH", DEFAULT_PATH);
        // Tests that stay in our account keep its home for their caches.
        match user.filter(|_| launch.account.is_some()) {
            Some(user) => launch.set("HOME", user.dir),
            None => launch.variables.extend(
                std::env::vars_os().filter(|(name, _)| name == "HOME" || name == "XDG_CACHE_HOME"),
            ),
        }
        self.definition.apply(&mut launch)?;
        let reads_files = !self.definition.environment_files.is_empty();
        Ok((launch, self.fallback.or(reads_files.then_some(Fallback::EnvironmentFiles))))
    }

    /// What it will next start with.
    fn setting(&self, name: &str) -> Option<String> {
        match &self.shown {
            Some((shown, _)) if self.fallback.is_none() => Some(shown.get(name).to_owned()),
            _ => self.file.as_ref()?.values(name).pop(),
        }
        .filter(|value| !value.is_empty())
    }

    fn state(&self, name: &str) -> Option<&str> {
        Some(self.shown.as_ref()?.0.get(name)).filter(|value| !value.is_empty())
    }

    /// Whether something that it started has given the process mounts of its own.
    pub fn has_confined(&self, pid: u32) -> bool {
        let mounts = |pid: &str| std::fs::read_link(format!("/proc/{pid}/ns/mnt")).ok();
        let both = self.state("MainPID").and_then(mounts).zip(mounts(&pid.to_string()));
        both.is_some_and(|(main, other)| main != other)
    }

    /// `None` where it runs in its manager's account.
    fn account_name(&self) -> Option<String> {
        let dynamic = || {
            self.setting("DynamicUser").filter(|value| !is_off(value)).map(|_| self.name.clone())
        };
        self.setting("User")
            .or_else(dynamic)
            .filter(|_| self.definition.exemption == Exemption::None)
    }

    fn user(&self) -> Option<User> {
        let Some(name) = self.account_name() else { return self.manager.user.clone() };
        User::from_name(&name)
            .ok()?
            .or_else(|| User::from_uid(name.parse::<u32>().ok()?.into()).ok()?)
    }

    /// Whether its account may lack something that ours has, or get variables from PAM.
    pub fn has_another_account(&self) -> bool {
        let is_no_less = |user: User| user.uid.is_root() || user.uid == geteuid();
        self.account_name().is_some() && !self.user().is_some_and(is_no_less)
            || self.setting("PAMName").is_some()
    }

    fn folder(&self, user: Option<&User>) -> Option<PathBuf> {
        let folder = match self.setting("WorkingDirectory")?.trim_start_matches(['-', '!']) {
            "~" => user?.dir.clone(),
            path => path.into(),
        };
        (folder.is_absolute() && folder.join(".").is_dir()).then_some(folder)
    }

    /// A unit like it for its process in `account`. That process may have left root's, or have been
    /// started before `User=` was changed.
    pub fn transient_for(&self, account: Option<&Account>) -> Option<Transient> {
        let is_another = |account: &&Account| {
            self.account_name().is_none()
                || self.user().is_some_and(|user| user.uid.as_raw() != account.user)
        };
        let changed_to = account.filter(is_another).filter(|_| self.manager.user.is_none());
        Some(changed_to.into_iter().fold(self.transient()?.clone(), Transient::in_account))
    }

    /// A unit like it, if we may start one.
    fn transient(&self) -> Option<&Transient> {
        self.shown.as_ref().map(|(_, transient)| transient).filter(|_| self.manager.obeys_us())
    }

    pub fn is_known_to_systemd(&self) -> bool {
        self.shown.is_some()
    }

    pub fn sandbox(&self) -> Vec<SandboxSetting> {
        let in_files = || self.file.iter().flat_map(UnitFile::sandbox).collect();
        self.shown.as_ref().map_or_else(in_files, |(_, transient)| transient.sandbox.clone())
    }

    /// The control group that it runs in, or would.
    pub fn cgroup(&self) -> String {
        let in_slice = || self.setting("Slice").filter(|_| self.manager.user.is_none());
        self.state("ControlGroup").map(String::from).or_else(in_slice).unwrap_or_default()
    }

    /// The lines that give the variables the values which they have in `launch`.
    pub fn assignments(&self, launch: &Launch) -> Vec<Assignment> {
        let Some(file) = &self.file else { return Vec::new() };
        let places = file.places();
        let find = |name| {
            let real = launch.get(name).map(|value| value.to_string_lossy().into_owned());
            let agreeing = places
                .iter()
                .rfind(|(value, assignment)| assignment.variable == name && *value == real);
            file.in_command(name).or(agreeing.map(|(_, place)| place.clone()))
        };
        origin::variables().filter_map(find).collect()
    }

    /// Its latest start, unless that has ended and its files have changed since it began.
    pub fn latest_start(&self) -> Option<Execution> {
        let (shown, _) = self.shown.as_ref()?;
        let is_current = shown.get("MainPID") != "0" || !self.has_changed_since_its_start();
        journal::latest(&self.manager, shown).ok()?.filter(|_| is_current)
    }

    pub fn has_changed_since_its_start(&self) -> bool {
        let age = || {
            let began = self.state("InactiveExitTimestampMonotonic")?.parse().ok()?;
            let now = Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC).ok()?);
            (began != 0).then(|| now.saturating_sub(Duration::from_micros(began)))
        };
        let Some(age) = age() else { return false };
        let patterns = self.definition.environment_files.iter();
        let files = patterns.flat_map(|(pattern, _)| environment_file::matching(pattern));
        let mut files = files.chain(self.file.iter().flat_map(|file| file.files.clone()));
        let changed = |file: PathBuf| file.metadata().and_then(|metadata| metadata.modified()).ok();
        let is_newer = |time: SystemTime| time.elapsed().is_ok_and(|since| since < age);
        files.any(|file| changed(file).is_some_and(is_newer))
    }
}

/// Some releases of systemd do not notice a drop-in directory that is new.
fn is_stale(shown: &Properties, file: &UnitFile) -> bool {
    let is_known = |path: &PathBuf| {
        let folder = path.parent().and_then(|name| name.file_name()).unwrap_or_default();
        let end = PathBuf::from(folder).join(path.file_name().unwrap_or_default());
        shown.get("DropInPaths").replace("\\\\", "\\").contains(&*end.to_string_lossy())
    };
    shown.get("NeedDaemonReload") == "yes"
        || !file
            .files
            .iter()
            .skip(1)
            .all(|path| is_known(path) || environment_file::is_masked(path))
}

/// The service in a control group's path, and the account whose systemd runs it.
fn unit_of(cgroup: &str) -> Option<(&str, Option<Uid>)> {
    let mut units =
        cgroup.split('/').filter(|part| part.ends_with(".service") || part.ends_with(".scope"));
    let first = units.next()?;
    let uid = first
        .strip_prefix("user@")
        .and_then(|rest| rest.strip_suffix(".service")?.parse::<u32>().ok());
    let unit = if uid.is_some() { units.next()? } else { first };
    unit.ends_with(".service").then_some((unit, uid.map(Uid::from)))
}

/// A slice or a scope in this path that has rules on devices, which the doctor is not under.
pub fn device_rules_above(cgroup: &str) -> Option<String> {
    let ours = proc::cgroup("self");
    let of_system = cgroup.split('/').take_while(|unit| !unit.ends_with(".service"));
    let mut others =
        of_system.filter(|unit| unit.contains('.') && ours.split('/').all(|part| part != *unit));
    let restricts = |shown: Properties| {
        shown.get("DevicePolicy") != "auto" || !shown.get("DeviceAllow").is_empty()
    };
    let has_rules = |unit: &&str| {
        Manager::SYSTEM.is_running() && Manager::SYSTEM.show(unit).is_ok_and(restricts)
    };
    others.find(has_rules).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_control_group_names_its_service_and_whose_systemd_runs_that() {
        let of_user = "/user.slice/user-1000.slice/user@1000.service";
        for (cgroup, expected) in [
            ("/system.slice/a.service/worker".into(), Some(("a.service", None))),
            (format!("{of_user}/app.slice/a.service"), Some(("a.service", Some(Uid::from(1000))))),
            (format!("{of_user}/app.slice/tmux.scope"), None),
            ("/system.slice/docker-1.scope/a.service".into(), None),
            (String::from("/init.scope"), None),
        ] {
            assert_eq!(unit_of(&cgroup), expected, "{cgroup}");
        }
    }
}
