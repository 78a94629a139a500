//! A recipe as it is put together, and the steps that several purposes share.

use super::card::Card;
use super::script::{Need, Script, add_line, only_if, quietly, require};
use crate::facts::{DidsConf, EnvChange, FilePath, Generation, Runtime, Version};
use crate::fix::owner::Owner;
use crate::fix::rocm::{INSTALLER, UNINSTALL, has_another_for_wsl};
use crate::fix::standalone::{self, BRIDGE_PACKAGE};
use crate::fix::system::{self, DISTRO_RUNTIME};
use crate::fix::{Fix, FixContext};
use crate::tables::packages::{STANDALONE_ROCM, Ubuntu, override_for_7_2};
use crate::tables::releases::{DETECTION_ON_BY_DEFAULT, LEGACY_PACKAGE, NEWEST_BRIDGE};
use crate::variables::{DETECTION, GFX_OVERRIDE};

pub(super) struct Job<'a> {
    pub card: &'a Card,
    /// The system that the script is for, with the card as its GPU.
    pub context: FixContext,
    pub is_windows_10: bool,
    pub script: Script,
    /// What the user must do before the script, which it cannot.
    pub first: Vec<Fix>,
    pub notes: Vec<String>,
}

/// What a purpose says of its steps.
pub(super) struct Outline {
    /// Completes "The script".
    pub effect: String,
    /// Who has confirmed it, in whole sentences.
    pub confirmation: &'static str,
    /// The release that the GPU is reached with, if it is known.
    pub rocm: Option<Version>,
    /// The commands that end in `rocdxg-doctor run`.
    pub test: Vec<String>,
}

/// Why there is no script for this system.
pub(super) enum Obstacle {
    /// A new distribution would do. The text says why this one will not, as a clause.
    Distribution(&'static str),
    /// None would. The first text says why, in sentences, and the second what to do instead.
    NoPath(String, &'static str),
}

pub(super) fn has_package(name: &str) -> String {
    quietly(&format!("dpkg -s {name}"))
}

impl<'a> Job<'a> {
    pub fn new(card: &'a Card, context: FixContext, is_windows_10: bool) -> Self {
        let context =
            FixContext { gfx: card.gfx, device_id: card.device_ids.first().copied(), ..context };
        let (script, first, notes) = Default::default();
        Self { card, context, is_windows_10, script, first, notes }
    }

    pub fn step(&mut self, step: Fix) {
        self.script.steps.push(step);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub fn system_runtime(&self, generation: Generation) -> Option<&Runtime> {
        self.context.system_runtime().filter(|own| own.generation == generation)
    }

    /// Removals have no `-y`, so that apt lists what goes and asks.
    pub fn leave_legacy_runtime(&mut self) {
        if !self.context.has_package(LEGACY_PACKAGE) {
            if let Some(runtime) = self.system_runtime(Generation::LegacyWsl) {
                self.have_it_removed(runtime.library.file.clone());
            }
            return;
        }
        // amdgpu-install removes every release at once, a newer one too.
        let removes_all =
            self.context.has_package(INSTALLER) && !has_another_for_wsl(&self.context);
        let uninstall = [UNINSTALL.into(), format!("sudo apt purge {INSTALLER}")];
        let purge = [format!("sudo apt purge {LEGACY_PACKAGE}")];
        let is_there = has_package(LEGACY_PACKAGE);
        let step = Fix::new("remove-legacy-runtime", "Remove the old ROCm for WSL")
            .run_all(if removes_all { only_if(&is_there, &uninstall) } else { Vec::new() })
            .run_all(only_if(&is_there, &purge));
        self.script.removals.push(step);
        self.note(
            "The script first removes the old ROCm for WSL, and asks before it does. Whatever uses \
             that ROCm will stop working, so if it works for you, keep it and your current driver.",
        );
    }

    fn have_it_removed(&mut self, runtime: FilePath) {
        let summary = format!(
            "Remove the old ROCm in {}, with the tool that installed it",
            runtime.parent().parent()
        );
        self.first.push(Fix::new("remove-rocm", summary));
        let is_gone = quietly(&format!("! ls {}", runtime.quoted()));
        self.script.guards.push(require(&is_gone, "Remove the old ROCm first."));
    }

    /// Makes way for a new ROCm on the system, where it has one that knows nothing of WSL.
    pub fn remove_native_runtime(&mut self) {
        let Some(old) = self.system_runtime(Generation::KfdOnly).cloned() else { return };
        let Runtime { library, .. } = &old;
        let (is_there, commands) = match self.context.owner_of(&library.path) {
            _ if library.package.as_ref().is_some_and(|own| own.name == DISTRO_RUNTIME) => {
                (has_package(DISTRO_RUNTIME), system::remove_distributions().commands)
            }
            Owner::Amd if self.context.has_package(INSTALLER) => {
                (quietly(&format!("ls {}", library.file.quoted())), vec![UNINSTALL.into()])
            }
            _ => return self.have_it_removed(library.file.clone()),
        };
        let step = Fix::new("remove-rocm", "Remove the ROCm that cannot work on WSL");
        self.script.removals.push(step.run_all(only_if(&is_there, &commands)));
        self.note(format!(
            "The script first removes {}, which cannot work on WSL, and the packages that need it. \
             apt lists them and asks first.",
            old.label()
        ));
    }

    /// A script that takes AMD's packages for one release of Ubuntu must run on no other.
    pub fn require_ubuntu(&mut self, Ubuntu { version, codename, .. }: Ubuntu) {
        let test = format!("grep -qsx VERSION_CODENAME={codename} /etc/os-release");
        let guard = require(&test, &format!("This script is for Ubuntu {version}."));
        if !self.script.guards.contains(&guard) {
            self.script.guards.push(guard);
        }
    }

    /// The last ROCm for the standalone librocdxg, and then that.
    pub fn install_standalone_rocm(&mut self, ubuntu: Ubuntu) {
        self.require_ubuntu(ubuntu);
        self.remove_native_runtime();
        if self.context.has_package(BRIDGE_PACKAGE) {
            self.note(format!(
                "The script removes {BRIDGE_PACKAGE}, with its dids.conf, and installs it again \
                 after ROCm."
            ));
        }
        let step = Fix::new("install-rocm", format!("Install ROCm {STANDALONE_ROCM}"));
        self.step(system::install_standalone(step, ubuntu, &self.context));
        self.install_bridge();
        self.list_the_card();
    }

    /// The standalone librocdxg, for a ROCm that is there already or that a program brings.
    pub fn complete_bridge(&mut self) {
        let loaded = self.context.librocdxg >= Some(NEWEST_BRIDGE);
        if !loaded && !standalone::is_installed(&self.context) {
            self.install_bridge();
        }
        self.list_the_card();
    }

    fn install_bridge(&mut self) {
        self.need_to_fetch_a_deb();
        let summary = format!("Install librocdxg {NEWEST_BRIDGE}, which connects ROCm to Windows");
        let step = Fix::new("install-librocdxg", summary);
        self.step(standalone::install(step, BRIDGE_PACKAGE, &self.context));
    }

    pub fn need_to_fetch_a_deb(&mut self) {
        self.script.need_curl();
        if self.context.without_apt {
            self.script.need(Need::program("ar", "binutils"));
            self.script.need(Need::program("tar", "tar"));
        }
    }

    fn list_the_card(&mut self) {
        let file = DidsConf::path_for(&FixContext::default().bridge_path());
        self.list_the_card_in(&file.parent().quoted(), &file.quoted(), "sudo ");
    }

    /// `folder` and the dids.conf in it are words of the shell's.
    pub fn list_the_card_in(&mut self, folder: &str, file: &str, sudo: &str) {
        let lines = self.card.dids_lines();
        if !lines.is_empty() {
            let step = Fix::new("add-to-dids-conf", "Add the GPU to librocdxg's list of GPUs")
                .run(format!("{sudo}mkdir -p {folder}"))
                .run_all(lines.iter().map(|line| add_line(line, file, sudo)));
            self.step(step);
        }
    }

    /// The variables that a program needs in order to use the card through `rocm`.
    pub fn variables(&self, rocm: Option<Version>) -> Vec<EnvChange> {
        if rocm >= Some(DETECTION_ON_BY_DEFAULT) {
            return Vec::new();
        }
        let target = self.card.gfx.and_then(override_for_7_2);
        let target = target.map(|value| EnvChange::set(GFX_OVERRIDE, value));
        [EnvChange::set(DETECTION, "1")].into_iter().chain(target).collect()
    }
}
