//! Running the tests in a test container, whose options are corrected until ROCm finds the GPU.

use std::path::PathBuf;

use anyhow::{Context, Result};
use rocdxg_doctor_checks::facts::{
    ConsumerKind, DidsConf, Fact, Facts, FilePath, Gap, Generation, Install, WslBridge, WslFiles,
};
use rocdxg_doctor_checks::tables::releases::{NEWEST_BRIDGE, UNPACKED_BRIDGE};
use rocdxg_doctor_checks::{corrections, outside};

use super::install::{Programs, dids};
use super::site::{EarlyStart, Entered, Remote, Runner, Site};
use crate::container::Throwaway;
use crate::files;
use crate::launch::{Launch, caller};
use crate::supervise::Supervisor;
use crate::worker::Job;

pub struct TestContainer<'a> {
    throwaway: &'a Throwaway,
    early: &'a EarlyStart,
    programs: &'a Programs,
    runner: Runner,
}

impl<'a> TestContainer<'a> {
    /// Replaces what `facts` has installed, which is WSL's, with what the container has.
    pub fn enter(
        throwaway: &'a Throwaway,
        early: &'a EarlyStart,
        programs: &'a Programs,
        facts: &mut Facts,
        supervisor: &Supervisor,
    ) -> Self {
        let in_wsl = facts.install.known().map(files_in_wsl).unwrap_or_default();
        facts.container.iter_mut().for_each(|container| container.in_wsl = in_wsl.clone());
        let mut this = Self { throwaway, early, programs, runner: Runner::Doctor };
        this.start(facts, supervisor);
        this
    }

    /// Without a test container nothing is known to be installed, so no trial runs outside one.
    fn start(&mut self, facts: &mut Facts, supervisor: &Supervisor) {
        self.runner = Runner::Doctor;
        facts.install = loop {
            match self.try_the_options(facts, supervisor) {
                Ok((_, Some(error))) if corrections::after_a_closed_device(facts, &error) => {}
                Ok((remote, _)) => {
                    let install = remote.install(self.programs, supervisor);
                    (facts.limits, self.runner) =
                        (remote.limits.clone(), Runner::Agent(remote.into()));
                    break install.into();
                }
                Err(error) if corrections::after_a_refusal(facts, &error.to_string()) => {}
                Err(error) => {
                    let reason = format!("no test container could be started ({error})");
                    facts
                        .program
                        .iter_mut()
                        .for_each(|program| program.untested.push(Gap::Other(reason.clone())));
                    break Fact::Unknown(reason);
                }
            }
        };
    }

    /// Also gives the reason why the GPU's device does not open there, if it does not.
    fn try_the_options(
        &self,
        facts: &Facts,
        supervisor: &Supervisor,
    ) -> Result<(Remote, Option<String>)> {
        let launch = &self.programs.launch;
        let container = facts.container.as_ref().context("no container was named")?;
        let throwaway = self.throwaway.corrected(container, launch.account.as_ref());
        let site = Site::Container(throwaway.into(), self.early.clone());
        let remote = Remote::start(&site, launch, supervisor)?;
        let open = |path: FilePath| {
            remote
                .work::<Option<String>>(
                    &Job::Open(path.as_path().into()),
                    &Launch::default(),
                    supervisor,
                )
                .0
        };
        let error = outside::device(facts).and_then(open);
        Ok((remote, error))
    }
}

impl Entered for TestContainer<'_> {
    fn runner(&self) -> &Runner {
        &self.runner
    }

    fn take_the_blame(&mut self, facts: &mut Facts, supervisor: &Supervisor) -> bool {
        let is_to_blame = supervisor.cutoff().is_none() && corrections::after_the_trials(facts);
        if is_to_blame {
            (facts.trials, facts.profiler_counts) = (Vec::new(), Vec::new());
            self.start(facts, supervisor);
        }
        is_to_blame
    }
}

fn files_in_wsl(install: &Install) -> WslFiles {
    let system = install.consumers.iter().find(|consumer| consumer.kind == ConsumerKind::System);
    let home = caller::user().map(|user| user.dir).or(std::env::var_os("HOME").map(PathBuf::from));
    let unpacked =
        home.map(|home| FilePath::from(home.join(format!("{UNPACKED_BRIDGE}{NEWEST_BRIDGE}"))));
    let unpacked =
        unpacked.map(|path| (path.join("opt/rocm/lib/librocdxg.so"), path.join("dids.conf")));
    let loaded =
        system.and_then(|consumer| consumer.bridge.known()).map(|bridge| &bridge.library.path);
    let on_disk =
        install.bridges_on_disk.iter().filter(|bridge| bridge.file_name() == "librocdxg.so");
    let installed = loaded
        .into_iter()
        .chain(on_disk)
        .map(|bridge| (bridge.clone(), DidsConf::path_for(bridge)));
    let lists_a_gpu = |list: &FilePath| {
        files::read(list.as_path(), 1 << 20)
            .known()
            .is_some_and(|bytes| !dids::parse(bytes).entries.is_empty())
    };
    let mut bridges: Vec<WslBridge> = Vec::new();
    for (path, list) in unpacked.into_iter().chain(installed) {
        if path.as_path().is_file() && bridges.iter().all(|bridge| bridge.path != path) {
            bridges.push(WslBridge {
                path,
                device_list: Some(list).filter(lists_a_gpu),
                is_too_old: false,
            });
        }
    }
    let legacy = system
        .and_then(|consumer| consumer.runtime.known())
        .filter(|runtime| runtime.generation == Generation::LegacyWsl);
    WslFiles {
        dxcore: install.dxcore_on_disk.clone(),
        bridges,
        legacy_runtime: legacy.map(|runtime| (runtime.library.path.clone(), runtime.rocm)),
    }
}
