//! A unit of our own that has a service's account and sandbox, and none of its commands. It has a
//! control group of its own too, since our memory could get the service killed in the service's.

use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use nix::unistd::User;
use rocdxg_doctor_checks::facts::{Loosening, SandboxSetting};
use rocdxg_doctor_checks::tables::sandbox::SETTINGS;
use serde::de::IgnoredAny;

use super::definition::{Definition, Exemption};
use super::manager::{Manager, Properties, answer};
use super::unit_file::UnitFile;
use super::words::{self, quote};
use crate::launch::{Account, Variables, parse_variables};

/// systemd shows the default of every setting for a unit that it does not have.
const NO_SUCH_UNIT: &str = "rocdxg-doctor-has-no-such.service";
const DYNAMIC_UIDS: RangeInclusive<u32> = 61184..=65519;
const OF_THE_ACCOUNT: [&str; 5] =
    ["User", "Group", "SupplementaryGroups", "DynamicUser", "PAMName"];
/// Where a service keeps its files, and the variable that tells it so. These settings are not
/// copied: systemd would create the directories, reset their modes, and delete a runtime directory
/// when our unit ends.
const DIRECTORIES: [(&str, &str, &str); 4] = [
    ("StateDirectory", "/var/lib", "STATE_DIRECTORY"),
    ("CacheDirectory", "/var/cache", "CACHE_DIRECTORY"),
    ("LogsDirectory", "/var/log", "LOGS_DIRECTORY"),
    ("RuntimeDirectory", "/run", "RUNTIME_DIRECTORY"),
];

#[derive(Clone)]
pub struct Transient {
    manager: Manager,
    service: String,
    /// The account, and its access to the directories that belong to it.
    account: Vec<SandboxSetting>,
    pub sandbox: Vec<SandboxSetting>,
}

impl Transient {
    pub(super) fn like(
        manager: &Manager,
        shown: &Properties,
        exemption: Exemption,
    ) -> Result<Self> {
        let (service, defaults) = (shown.get("Id").to_owned(), manager.show(NO_SUCH_UNIT)?);
        let changed = |name: &str| {
            let lines = shown
                .0
                .iter()
                .filter(|(known, value)| known == name && value != defaults.get(name));
            Vec::from_iter(lines.map(|(name, value)| SandboxSetting::new(name, value)))
        };
        let mut sandbox = Vec::new();
        for (name, _) in SETTINGS {
            let soft = format!("{name}Soft");
            sandbox.extend(match changed(name) {
                lines if name.starts_with("Bind") && !lines.is_empty() => {
                    binds(manager, &service, name)?
                }
                lines
                    if name.starts_with("Limit")
                        && !(lines.is_empty() && changed(&soft).is_empty()) =>
                {
                    vec![SandboxSetting::new(
                        name,
                        &format!("{}:{}", shown.get(&soft), shown.get(name)),
                    )]
                }
                // An empty set is not shown at all.
                _ if name == "CapabilityBoundingSet" && shown.get(name).is_empty() => {
                    vec![SandboxSetting::new(name, "")]
                }
                lines => lines,
            });
        }
        Ok(Self::new(manager, service, sandbox, exemption, changed))
    }

    /// For a service whose files systemd has not read yet.
    pub(super) fn from_files(manager: &Manager, file: &UnitFile, exemption: Exemption) -> Self {
        let read = |name: &str| file.settings(name, if name == "DynamicUser" { "no" } else { "" });
        Self::new(manager, file.name.clone(), file.sandbox(), exemption, read)
    }

    fn new(
        manager: &Manager,
        service: String,
        mut sandbox: Vec<SandboxSetting>,
        exemption: Exemption,
        read: impl Fn(&str) -> Vec<SandboxSetting>,
    ) -> Self {
        let mut account = Vec::from_iter(OF_THE_ACCOUNT.into_iter().flat_map(&read));
        if !read("DynamicUser").is_empty() {
            let prefix = service.trim_end_matches(".service").split('@').next().unwrap_or_default();
            let user = read("User").pop().unwrap_or(SandboxSetting::new("User", prefix));
            // It would remove an ordinary account's shared memory when our unit ends.
            account.retain(|setting| {
                setting.name != "DynamicUser" || !is_an_ordinary_account(&user.value)
            });
            account.push(user);
        }
        if manager.user.is_none() {
            account.extend(DIRECTORIES.into_iter().flat_map(|kind| access_to(kind, &read)));
        }
        if exemption != Exemption::None {
            account.clear();
        }
        sandbox.retain(|setting| exemption != Exemption::Sandbox || setting.restricts_devices());
        Self { manager: manager.clone(), service, account, sandbox }
    }

    pub(super) fn in_account(mut self, account: &Account) -> Self {
        let others = account.other_groups.iter().map(|group| ("SupplementaryGroups", *group));
        let ids = [("User", account.user), ("Group", account.group)].into_iter().chain(others);
        self.account.retain(|setting| !OF_THE_ACCOUNT.contains(&&*setting.name));
        self.account.extend(ids.map(|(name, id)| SandboxSetting::new(name, &id.to_string())));
        self
    }

    pub fn loosened(&self, loosening: &Loosening) -> Self {
        let kept = self.sandbox.iter().filter(|setting| !loosening.dropped.contains(&setting.name));
        Self { sandbox: kept.cloned().chain(loosening.additions()).collect(), ..self.clone() }
    }

    /// systemd-run, before any further options and the command. The unit gets its standard streams.
    pub fn command(&self) -> Command {
        let mut command = self.manager.client("systemd-run");
        command.args(["--pipe", "--wait", "--quiet", "--collect", "--no-ask-password"]);
        command.arg(format!("--description=rocdxg-doctor's test for {}", self.service));
        let settings = self.account.iter().chain(&self.sandbox);
        command
            .args(settings.map(|setting| format!("--property={}={}", setting.name, setting.value)));
        command
    }

    /// What a process gets from `definition`, as printed by one that systemd starts with it.
    pub(super) fn variables(&self, definition: &Definition) -> Result<Variables> {
        let mut command = Self { sandbox: Vec::new(), ..self.clone() }.command();
        command.args(definition.options()).args(["/usr/bin/env", "-0"]);
        Ok(parse_variables(answer(command)?.split(|byte| *byte == 0)))
    }
}

fn is_an_ordinary_account(name: &str) -> bool {
    let uid = name.parse().ok().or_else(|| Some(User::from_name(name).ok()??.uid.as_raw()));
    uid.is_some_and(|uid| !DYNAMIC_UIDS.contains(&uid))
}

/// The settings that make a service's own directories as writable as systemd makes them for it.
fn access_to(
    (name, parent, variable): (&str, &str, &str),
    read: impl Fn(&str) -> Vec<SandboxSetting>,
) -> Vec<SandboxSetting> {
    let folders =
        Vec::from_iter(read(name).iter().flat_map(|setting| words::split(&setting.value)));
    let paths =
        |parent: &str| Vec::from_iter(folders.iter().map(|name| format!("{parent}/{name}")));
    let each = |name, parent| {
        Vec::from_iter(
            paths(parent).iter().map(|path| SandboxSetting::new(name, &quote(&format!("-{path}")))),
        )
    };
    // A dynamic account's are behind a directory that only root may enter.
    let private = format!("{parent}/private");
    let mut settings = match !read("DynamicUser").is_empty() && Path::new(&private).exists() {
        _ if folders.is_empty() => return Vec::new(),
        true => [
            vec![SandboxSetting::new("TemporaryFileSystem", &format!("{private}:ro"))],
            each("BindPaths", &private),
        ]
        .concat(),
        false => each("ReadWritePaths", parent),
    };
    let value = format!("{variable}={}", paths(parent).join(":"));
    settings.push(SandboxSetting::new("Environment", &quote(&value)));
    settings
}

/// `systemctl show` does not quote these paths.
fn binds(manager: &Manager, service: &str, name: &str) -> Result<Vec<SandboxSetting>> {
    let (binds,): (Vec<(String, String, bool, IgnoredAny)>,) =
        manager.typed(Some(service), &[name])?;
    let setting = |(from, to, is_optional, _): (String, String, bool, _)| {
        let from = format!("{}{from}", if is_optional { "-" } else { "" });
        SandboxSetting::new(name, &format!("{}:{}", quote(&from), quote(&to)))
    };
    Ok(binds.into_iter().map(setting).collect())
}
