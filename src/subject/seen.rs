//! What a command, a process and a service have in common: a program, and the place where it runs.

use std::sync::Arc;

use rocdxg_doctor_checks::facts::{
    Assignment, Fact, FilePath, Gap, Limit, Precedence, Program, Resource, SandboxSetting, Source,
};

use super::Description;
use crate::launch::Launch;
use crate::origin;
use crate::probes::install::Programs;
use crate::probes::install::python::Environment;
use crate::probes::site::Site;
use crate::proc;
use crate::process::{Snapshot, Start, is_python};
use crate::python::Startup;
use crate::systemd::{Service, device_rules_above};

/// A list of system calls runs to thousands of bytes.
const LONGEST_SETTING: usize = 100;

#[derive(Clone)]
pub struct Seen {
    pub program: Program,
    pub launch: Launch,
    pub site: Site,
    /// How the process that is the program was started.
    pub start: Option<Arc<Start>>,
    /// The libraries that the tests are to use, because the program did.
    pub loaded: Vec<FilePath>,
    pub startup: StartupState,
}

/// Where the variables stand to our file in the program's Python environment.
#[derive(Clone, Copy, PartialEq)]
pub enum StartupState {
    /// They do not show what it does yet.
    Ahead,
    Done,
    /// The process is older than the file, or was told not to read such files.
    Missed,
}

impl StartupState {
    fn of(snapshot: &Snapshot, pid: Option<u32>, startup: Option<&Startup>) -> Self {
        let written = startup.and_then(|startup| startup.file.metadata().ok()?.modified().ok());
        let is_older =
            written.zip(pid.and_then(proc::start_time)).is_some_and(|(file, time)| time < file);
        match () {
            () if is_older || snapshot.start.skips_site() => Self::Missed,
            () if snapshot.variables.is_some() => Self::Done,
            () => Self::Ahead,
        }
    }
}

/// Where each of the program's variables is decided, going by its files as they are now.
pub fn assignments(lineage: &[&Start], last: &Launch) -> Vec<Assignment> {
    let Some(start) = lineage.last() else { return Vec::new() };
    let mut expected = start.launch.clone();
    startup_of(&start.executable).map(|startup| startup.apply(&mut expected, |_| false));
    let as_expected =
        Vec::from_iter(origin::variables().filter(|name| expected.get(name) == last.get(name)));
    origin::assignments(lineage, last, &as_expected)
}

fn startup_of(executable: &FilePath) -> Option<Startup> {
    is_python(executable).then(|| Startup::of(executable.as_path()))?
}

impl Seen {
    /// A program of which no process was read.
    pub fn unread(program: Program, launch: Launch) -> Self {
        let (site, startup) = (Site::Here, StartupState::Ahead);
        Self { program, launch, site, start: None, loaded: Vec::new(), startup }
    }

    pub fn of(snapshot: &Snapshot, source: Source) -> Self {
        let (launch, surroundings) = (snapshot.launch(), snapshot.surroundings.as_ref());
        let start = &snapshot.start;
        let mut program = Program {
            script: start.script.clone(),
            libraries: Fact::Known(snapshot.libraries.clone()),
            assignments: assignments(&start.lineage(), &launch),
            readers: origin::readers_in(&start.lineage(), &launch),
            device: surroundings.map_or(Fact::unknown("it was not read"), |surroundings| {
                surroundings.device.clone()
            }),
            ..Program::new(source, start.executable.clone())
        };
        // Our workers need /proc, and its /proc lists only its own processes.
        let site = match surroundings
            .map(|surroundings| (surroundings.has_own_pids, surroundings.namespaces.clone()))
        {
            Some((true, _)) => {
                program.untested.push(Gap::Other("it runs in a container or the like".into()));
                Site::Here
            }
            Some((_, Some(namespaces))) => Site::Namespaces(namespaces),
            _ => Site::Here,
        };
        let startup =
            StartupState::of(snapshot, program.pid(), startup_of(&start.executable).as_ref());
        Self {
            program,
            launch,
            site,
            start: Some(start.clone()),
            loaded: snapshot.libraries.clone(),
            startup,
        }
    }

    /// Has the tests run with the account and the sandbox of `service`, or says why they cannot.
    pub fn confine_like(&mut self, service: &Service) {
        let Self { program, launch, site, .. } = self;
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
        let Self { program, mut launch, site, loaded, startup, .. } = self.clone();
        // The program's own code runs after our file.
        let is_known = |name: &str| {
            startup == StartupState::Done
                || self.start.is_some()
                    && program
                        .assignment(name)
                        .is_some_and(|assignment| assignment.precedence == Precedence::Final)
        };
        let file = startup_of(&program.executable).filter(|_| startup != StartupState::Missed);
        let python_startup = file.and_then(|startup| startup.apply(&mut launch, is_known));
        let executable = program.executable.as_path().to_owned();
        // A Python with no GPU framework in it can still load ROCm, as any other program does.
        let has_a_framework = is_python(&program.executable)
            && Environment::of(executable.clone(), &launch).uses_a_gpu();
        let programs = Programs {
            python: has_a_framework.then(|| executable.clone()),
            app: (!has_a_framework).then_some(executable),
            launch,
            loaded: loaded.iter().map(|file| file.as_path().into()).collect(),
            with_others: false,
        };
        Description {
            programs,
            site,
            program: Some(program),
            python_startup,
            ..Description::default()
        }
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
