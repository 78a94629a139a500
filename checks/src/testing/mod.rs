//! Facts for tests: a machine of the rig as it was recorded, changed as a test likes, and run
//! again on a fake that answers the planner at once.

pub mod activity;
mod container;
mod fake;
pub mod settings;

use std::collections::BTreeSet;

pub use fake::Does;

use crate::advice::Fix;
use crate::facts::{
    Adapter, Bridge, CheckId, ConfigFile, Consumer, Device, DeviceUse, Dxg, End, Execution, Fact,
    Facts, GpuProcess, Install, Installer, KernelLine, Package, PciId, Platform, Program,
    PythonSetup, Request, Runtime, Source, TrialPlan, Unit, Version, Vllm, Windows,
};
use crate::logs::Collector;
use crate::model::{Fault, Finding};
use crate::report::{CheckResult, Report};
use crate::setup::{self, Destination, Purpose, SetupPlan, SetupRequest};
use crate::{faults, judge};

#[derive(Clone)]
pub struct Machine {
    pub facts: Facts,
}

pub fn known<T>(fact: &mut Fact<T>) -> Option<&mut T> {
    match fact {
        Fact::Known(value) => Some(value),
        _ => None,
    }
}

impl Machine {
    /// `name` is one of tests/rig/machines.
    pub fn recorded(name: &str) -> Self {
        Self { facts: serde_json::from_value(rig::recordings::load(name).unwrap()).unwrap() }
    }

    /// A Radeon on Windows 11, with ROCr and HIP 7.2.4, on which everything passes.
    pub fn healthy() -> Self {
        Self::recorded("healthy")
    }

    /// A machine of which there is only this text.
    pub fn log(text: &str) -> Self {
        let log = Some(Collector::of_a_paste().read(text));
        Self { facts: Facts { log, ..Facts::default() } }
    }

    fn with(mut self, change: impl FnOnce(&mut Facts)) -> Self {
        change(&mut self.facts);
        self
    }

    /// As a real run would, it leaves out a variable that no fault declares.
    pub fn set(self, name: &str, value: &str) -> Self {
        assert!(faults::recorded().has_variable(name), "no fault reads {name}");
        self.with(|facts| drop(facts.environment.insert(name.into(), value.into())))
    }

    pub fn unset(self, name: &str) -> Self {
        self.with(|facts| drop(facts.environment.remove(name)))
    }

    /// As if the release that saved the report had not known the variable.
    pub fn without_record_of(self, name: &str) -> Self {
        let mut recorded = faults::recorded().clone();
        assert!(recorded.variables.remove(name));
        self.unset(name).with(|facts| facts.recorded = recorded)
    }

    pub fn package(self, name: &str, version: &str) -> Self {
        assert!(faults::recorded().has_package(name), "no fault reads {name}");
        let package = Package { name: name.into(), version: version.into() };
        self.install(|install| known(&mut install.packages).unwrap().push(package))
    }

    pub fn request(self, change: impl FnOnce(&mut Request)) -> Self {
        self.with(|facts| change(facts.request.as_mut().unwrap()))
    }

    pub fn platform(self, change: impl FnOnce(&mut Platform)) -> Self {
        self.with(|facts| change(known(&mut facts.platform).unwrap()))
    }

    pub fn windows(self, change: impl FnOnce(&mut Windows)) -> Self {
        self.with(|facts| change(known(&mut facts.windows).unwrap()))
    }

    pub fn windows_build(self, build: u32) -> Self {
        self.windows(|windows| known(&mut windows.build).unwrap().build = build)
    }

    pub fn wslconfig(self, key: &str, value: &str) -> Self {
        let file =
            ConfigFile { settings: [(key.into(), value.into())].into(), ..ConfigFile::default() };
        self.windows(|windows| windows.wslconfig = Fact::Known(file))
    }

    pub fn dxg(self, change: impl FnOnce(&mut Dxg)) -> Self {
        self.with(|facts| change(known(&mut facts.dxg).unwrap()))
    }

    /// Changes the first adapter.
    pub fn gpu(self, change: impl FnOnce(&mut Adapter)) -> Self {
        self.dxg(|dxg| change(&mut known(&mut dxg.answers.adapters).unwrap()[0]))
    }

    pub fn device_id(self, id: u16) -> Self {
        self.gpu(|gpu| known(&mut gpu.ids).unwrap().device = PciId(id))
    }

    pub fn install(self, change: impl FnOnce(&mut Install)) -> Self {
        self.with(|facts| change(known(&mut facts.install).unwrap()))
    }

    pub fn consumers(self, change: impl FnMut(&mut Consumer)) -> Self {
        self.install(|install| install.consumers.iter_mut().for_each(change))
    }

    /// Changes every consumer's copy.
    pub fn runtime(self, change: impl Fn(&mut Runtime)) -> Self {
        self.consumers(|consumer| known(&mut consumer.runtime).into_iter().for_each(&change))
    }

    /// Changes every consumer's copy.
    pub fn bridge(self, change: impl Fn(&mut Bridge)) -> Self {
        self.consumers(|consumer| known(&mut consumer.bridge).into_iter().for_each(&change))
    }

    pub fn vllm(self, change: impl FnOnce(&mut Vllm)) -> Self {
        self.install(|install| change(known(&mut install.python).unwrap().vllm.as_mut().unwrap()))
    }

    /// Starts from a Python 3.12 with pip, and with none of torch's companions.
    pub fn python_setup(self, change: impl FnOnce(&mut PythonSetup)) -> Self {
        let mut setup = PythonSetup {
            python_version: Some(Version::new([3, 12])),
            installer: Installer::Pip,
            is_conda: false,
            is_shared: false,
            has_uv_lock: false,
            packages: Vec::new(),
        };
        change(&mut setup);
        self.install(|install| known(&mut install.python).unwrap().setup = Some(setup))
    }

    pub fn without_vllm(self) -> Self {
        self.install(|install| known(&mut install.python).unwrap().vllm = None)
    }

    pub fn process(self, process: GpuProcess) -> Self {
        self.with(|facts| facts.gpu_processes = Fact::Known(vec![process]))
    }

    /// With a main.py that loaded HIP and opened the GPU, printed `output`, and came to `end`.
    pub fn watching(mut self, end: End, output: &str) -> Self {
        let execution = Execution {
            end: end.clone(),
            end_of_command: end,
            opened_gpu: Fact::Known(true),
            ran_out_of_memory: Fact::Known(false),
            output: output.lines().map(String::from).collect(),
            messages: Self::log(output).facts.log.unwrap(),
            left_running: Vec::new(),
            unprivileged: None,
            handed_to: None,
        };
        let tested = self.facts.trials.iter().flat_map(|trial| &trial.observed.libraries);
        let mut libraries = Vec::from_iter(BTreeSet::from_iter(tested.cloned()));
        if libraries.len() < 3 {
            libraries.extend(["/lib/libamdhip64.so.7".into(), "/lib/libhsa-runtime64.so.1".into()]);
        }
        self.facts.program = Some(Program {
            script: Some("/app/main.py".into()),
            libraries: Fact::Known(libraries),
            execution: Some(execution),
            device: Fact::Known(DeviceUse::Visible),
            ..Program::new(Source::Command, "/usr/bin/python3".into())
        });
        self
    }

    /// With a running app.service, which has loaded the ROCm that was tested.
    pub fn service(self) -> Self {
        let (name, drop_in_folder) = ("app.service".into(), "/etc/app.service.d".into());
        let unit =
            Unit { name, is_of_user: false, drop_in_folder, pid: Some(7), read_from_files: None };
        self.watching(End::Running, "").program(|program| program.source = Source::Unit(unit))
    }

    pub fn with_the_gpu_open(self) -> Self {
        self.program(|program| {
            program.device = Fact::Known(DeviceUse::Open);
            known(&mut program.libraries).unwrap().push("/usr/lib/wsl/lib/libdxcore.so".into());
        })
    }

    pub fn program(mut self, change: impl FnOnce(&mut Program)) -> Self {
        change(self.facts.program.as_mut().unwrap());
        self
    }

    pub fn without_program(mut self) -> Self {
        self.facts.program = None;
        self
    }

    pub fn execution(mut self, change: impl FnOnce(&mut Execution)) -> Self {
        change(self.facts.program.as_mut().unwrap().execution.as_mut().unwrap());
        self
    }

    pub fn kernel_line(self, text: &str) -> Self {
        self.with(|facts| {
            facts.kernel_log = Fact::Known(vec![KernelLine { text: text.into(), count: 1 }])
        })
    }

    /// Changes every device that a trial listed.
    pub fn devices(self, change: impl FnMut(&mut Device)) -> Self {
        self.with(|facts| {
            facts.trials.iter_mut().flat_map(|trial| &mut trial.observed.devices).for_each(change)
        })
    }

    /// As if ROCm listed no other GPU than the first, which has this id.
    pub fn listing_only(self, id: u16) -> Self {
        self.with(|facts| {
            facts.trials.retain(|trial| trial.plan.device == Some(0));
            for trial in &mut facts.trials {
                trial.observed.devices.retain(|device| device.device_id == Some(PciId(id)));
            }
        })
    }

    /// A card that works, beside a GPU with this id that ROCm does not list.
    pub fn with_a_second_gpu_left_out(id: u16) -> Self {
        let machine = Self::recorded("two-radeons").run(|_| Does::Pass).listing_only(0x7590);
        machine.dxg(|dxg| {
            let second = &mut known(&mut dxg.answers.adapters).unwrap()[1];
            known(&mut second.ids).unwrap().device = PciId(id);
        })
    }

    /// Adds a line to every trial's output.
    pub fn printing(self, line: &str) -> Self {
        self.with(|facts| {
            facts.trials.iter_mut().for_each(|trial| trial.process.output.push(line.into()))
        })
    }

    /// As `--passive` would have found it.
    pub fn passive(self) -> Self {
        let without_workers = |facts: &mut Facts| {
            (facts.trials, facts.profiler_counts) = Default::default();
            (facts.paging_tests, facts.d3d12_tests) = Default::default();
        };
        self.with(without_workers).request(|request| request.passive = true)
    }

    /// Replaces its trials with those that the planner asks of a machine that behaves like this.
    pub fn run(self, behaviour: impl Fn(&TrialPlan) -> Does) -> Self {
        self.passive()
            .request(|request| request.passive = false)
            .with(|facts| fake::run(facts, behaviour))
    }

    pub fn report(&self) -> Report {
        judge(self.facts.clone())
    }

    pub fn row(&self, check: CheckId) -> CheckResult {
        self.report().checks.into_iter().find(|row| row.id == check).unwrap()
    }

    /// The gravest finding of `fault`.
    #[track_caller]
    pub fn assert_has(&self, fault: &Fault) -> Finding {
        let findings = self.report().findings;
        let own = findings.iter().find(|finding| finding.id == fault.id);
        own.unwrap_or_else(|| panic!("no {} in {findings:#?}", fault.id)).clone()
    }

    #[track_caller]
    pub fn assert_lacks(&self, fault: &Fault) {
        assert_eq!(self.report().findings.iter().find(|finding| finding.id == fault.id), None);
    }
}

pub fn stuck_process(name: &str) -> GpuProcess {
    GpuProcess {
        pid: 7,
        name: name.into(),
        blocked_in: Some("vmbus_teardown_gpadl".into()),
        kill_pending: true,
        is_exiting: false,
        is_hidden: false,
        busy_threads: 0,
        runtime_copies: 1,
    }
}

pub fn fix_ids(finding: &Finding) -> Vec<String> {
    finding.fixes.iter().map(|fix| fix.id.to_string()).collect()
}

pub fn commands(finding: &Finding) -> Vec<String> {
    finding.fixes.iter().flat_map(|fix| fix.commands.clone()).collect()
}

/// What `setup` answers on `machine` if it is run as `fix` says. `None` if `fix` does not run it.
pub fn plan_behind(fix: &Fix, machine: &Machine) -> Option<SetupPlan> {
    let command = fix.commands.iter().find(|command| command.starts_with("rocdxg-doctor setup"))?;
    let words = shlex::split(command).unwrap();
    let value = |option| Some(words[words.iter().position(|word| word == option)? + 1].clone());
    let purpose = match value("--for").as_deref() {
        None => Purpose::Pytorch,
        Some("system") => Purpose::System,
        Some("ollama") => Purpose::Ollama,
        Some(_) => Purpose::Docker,
    };
    let destination = value("--python").map_or(Destination::Anywhere, |_| Destination::Examined);
    let request =
        SetupRequest { purpose, destination, gpu: value("--gpu"), ..SetupRequest::default() };
    Some(setup::plan(&machine.facts, &request).unwrap())
}

/// The script that the first fix for `fault` runs.
pub fn script_behind(machine: &Machine, fault: &Fault) -> String {
    plan_behind(&machine.assert_has(fault).fixes[0], machine).unwrap().recipe.unwrap().script
}

impl Report {
    pub fn note_texts(&self) -> Vec<String> {
        self.notes.iter().map(|note| note.text.clone()).collect()
    }
}
