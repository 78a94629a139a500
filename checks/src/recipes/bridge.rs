//! The standalone librocdxg: for the system, or as a copy that belongs to one program.

use super::job::InstallJob;
use super::script::{Need, add_line};
use crate::advice::Fix;
use crate::advice::standalone::{self, BRIDGE_PACKAGE};
use crate::evidence::stack::Stack;
use crate::facts::{DidsConf, FilePath};
use crate::tables::releases::{BRIDGE_WITH_WINDOWS_10_FIXES, NEWEST_BRIDGE};
use crate::tables::symbols::is_required;

pub(super) fn systems_dids_conf() -> FilePath {
    DidsConf::path_for(&Stack::default().bridge_path())
}

impl InstallJob<'_> {
    /// Whether the system has one that will do, and that programs may be using now.
    pub fn has_a_bridge(&self) -> bool {
        let is_demanding = self.stack.is_windows_10 || !self.card.dids_lines().is_empty();
        let oldest = Some(BRIDGE_WITH_WINDOWS_10_FIXES).filter(|_| is_demanding);
        let loaded = self.stack.system().and_then(|system| system.bridge.known());
        loaded.is_some_and(|bridge| {
            bridge.release().is_some_and(|release| Some(release) >= oldest)
                && !bridge.lacks.iter().any(|name| is_required(name))
        })
    }

    /// For a ROCm that is on the system already.
    pub fn complete_bridge(&mut self) {
        if !self.has_a_bridge() {
            let (step, file) = self.download_bridge(format!(
                "Install librocdxg {NEWEST_BRIDGE}, which connects ROCm to Windows"
            ));
            let step = step.run_all(standalone::shield_the_wheels(&self.stack));
            self.step(step.run_all(standalone::unpack(&file, &self.stack)));
        }
        self.list_the_card();
    }

    /// A step that starts by fetching its package, and the name of that file.
    pub fn download_bridge(&mut self, summary: String) -> (Fix, String) {
        self.script.need_curl();
        if self.stack.without_apt {
            self.script.need(Need::program("ar", "binutils"));
            self.script.need(Need::program("tar", "tar"));
        }
        standalone::download(Fix::new("install-librocdxg", summary), BRIDGE_PACKAGE)
    }

    /// A step that puts the package's files under `folder`, which is a word of the shell's.
    pub fn unpack_bridge(&mut self, summary: String, folder: &str) -> Fix {
        let (step, file) = self.download_bridge(summary);
        step.run(format!("mkdir -p {folder}")).run(match self.stack.without_apt {
            true => format!("ar x {file} && tar -C {folder} -xf data.tar.*"),
            false => format!("dpkg -x {file} {folder}"),
        })
    }

    pub fn list_the_card(&mut self) {
        let file = systems_dids_conf();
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
}
