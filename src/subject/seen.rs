//! What a command, a process and a service have in common: a program, and the place where it runs.

use rocdxg_doctor_checks::facts::{Fact, Gap, Limit, Program, Resource, SandboxSetting, Source};

use super::Description;
use crate::launch::Launch;
use crate::origin;
use crate::probes::install::Programs;
use crate::probes::install::python::Environment;
use crate::probes::site::Site;
use crate::process::{Snapshot, is_python};
use crate::systemd::{Service, device_rules_above};

/// A list of system calls runs to thousands of bytes.
const LONGEST_SETTING: usize = 100;

#[derive(Clone)]
pub struct Seen {
    pub program: Program,
    pub launch: Launch,
    pub site: Site,
}

impl Seen {
    pub fn of(snapshot: &Snapshot, source: Source) -> Self {
        let (launch, surroundings) = (snapshot.launch(), snapshot.surroundings.as_ref());
        let mut program = Program {
            script: snapshot.start.script.clone(),
            libraries: Fact::Known(snapshot.libraries.clone()),
            assignments: origin::assignments(&snapshot.start.lineage(), &launch, &[]),
            readers: origin::readers_in(&snapshot.start.lineage(), &launch),
            device: surroundings.map_or(Fact::unknown("it was not read"), |own| own.device.clone()),
            ..Program::new(source, snapshot.start.executable.clone())
        };
        // Our workers need /proc, and its /proc lists only its own processes.
        let site = match surroundings.map(|own| (own.has_own_pids, own.namespaces.clone())) {
            Some((true, _)) => {
                program.untested.push(Gap::Other("it runs in a container or the like".into()));
                Site::Here
            }
            Some((_, Some(namespaces))) => Site::Namespaces(namespaces),
            _ => Site::Here,
        };
        Self { program, launch, site }
    }

    /// Has the tests run with the account and the sandbox of `service`, or says why they cannot.
    pub fn confine_like(&mut self, service: &Service) {
        let Self { program, launch, site } = self;
        program.sandbox = service.sandbox().into_iter().map(shortened).collect();
        // Mounts that no setting made are the process's own doing, unless the settings have changed.
        let has_made_its_mounts = matches!(site, Site::Namespaces(_))
            && (program.sandbox.is_empty() && !service.has_changed_since_its_start()
                || program.pid().is_some_and(|pid| service.has_confined(pid)));
        match service.transient_for(launch.account.as_ref()) {
            _ if has_made_its_mounts => {
                let reason = "it has made a sandbox of its own inside that of its service";
                program
                    .untested
                    .extend((!program.sandbox.is_empty()).then(|| Gap::Other(reason.into())));
            }
            Some(transient) => {
                launch.limits.retain(|limit| is_below_the_units(limit, &program.sandbox));
                (*site, program.untested) = (Site::Unit(transient), Vec::new());
            }
            None if program.sandbox.is_empty() => {}
            None => {
                *site = Site::Here;
                program.untested.push(match service.is_known_to_systemd() {
                    true => Gap::Sandbox,
                    false => Gap::Other("only systemd can set up its sandbox".into()),
                });
            }
        }
        let is_ours = matches!(site, Site::Unit(_)) || nix::unistd::geteuid().is_root();
        program
            .untested
            .extend((!is_ours && service.has_another_account()).then_some(Gap::Account));
        self.note_the_rules_above(&service.cgroup());
    }

    /// Our tests stay out of the program's control groups, and so are not under their rules.
    pub fn note_the_rules_above(&mut self, cgroup: &str) {
        let gap = |unit| {
            Gap::Other(format!("{unit} has rules of its own on which devices may be opened"))
        };
        self.program.untested.extend(device_rules_above(cgroup).map(gap));
    }

    pub fn describe(&self) -> Description {
        let Self { program, launch, site } = self.clone();
        let executable = program.executable.as_path().to_owned();
        // A Python with no GPU framework in it can still load ROCm, as any other program does.
        let has_a_framework = is_python(&program.executable)
            && Environment::of(executable.clone(), &launch).uses_a_gpu();
        let programs = Programs {
            python: has_a_framework.then(|| executable.clone()),
            app: (!has_a_framework).then_some(executable),
            launch,
            loaded: program.libraries.items().iter().map(|file| file.as_path().into()).collect(),
        };
        Description { programs, site, program: Some(program), ..Description::default() }
    }
}

/// Whether a start script has lowered it. The unit's own is left to systemd, so that the tests can
/// try without it.
fn is_below_the_units(limit: &Limit, sandbox: &[SandboxSetting]) -> bool {
    let name = if limit.resource == Resource::Data { "LimitDATA" } else { "LimitAS" };
    let settings = sandbox.iter().filter(|setting| setting.name == name);
    let mut soft = settings.filter_map(|setting| setting.value.split(':').next());
    soft.all(|soft| soft == "infinity" || soft.parse().is_ok_and(|soft: u64| limit.value < soft))
}

/// Lists of paths stay whole, since the checks look for the GPU's device in them.
fn shortened(mut setting: SandboxSetting) -> SandboxSetting {
    if setting.value.len() > LONGEST_SETTING && !setting.value.contains('/') {
        setting.value.truncate(setting.value.floor_char_boundary(LONGEST_SETTING));
        setting.value += "...";
    }
    setting
}
