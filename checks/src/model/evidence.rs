//! What good news about a program rests on. Finding no fault is not enough.

use super::run::{Run, Target};
use crate::evidence::activity::State;
use crate::evidence::trials::halt;
use crate::facts::{
    Activity, DeviceUse, End, Fact, Facts, FilePath, Gap, Hidden, NoStacks, Program, Source,
};
use crate::variables::{HIP_MASKS, ROCR_MASK};

/// The libraries of which the tests must have used the program's own copies.
const LIBRARIES: [&str; 3] = ["libhsa-runtime64", "libamdhip64", "librocdxg"];

/// Why nothing shows that the program can use the GPU.
#[derive(Debug, PartialEq)]
pub(crate) enum Doubt<'a> {
    HandedTo(&'a FilePath),
    NeverLoadedRocm,
    /// It has not loaded ROCm, and its files do not show which it would load.
    UnknownRocm,
    NotWhereItRuns,
    /// Its container has this file, and the image that was tested does not.
    OwnFile(&'a FilePath),
    /// Its container starts with this, and the test container did not.
    StartScript(&'a FilePath),
    /// Our tests cannot show whether it has yet to ask for the GPU, or asked and was refused.
    WithoutTheGpu,
    NoGpuWork,
    /// The same, because a test could have harmed it.
    Spared,
    /// It was waiting for the GPU when the sampling ended.
    MayBeWaiting,
    /// It keeps a core busy, as it would both at work and while it waits for ever.
    Unseen(Option<NoStacks>),
    Suspended,
    Polling,
    /// While it was being sampled, and nobody saw how.
    Ended,
    /// It loaded this copy, and no test did.
    OtherLibrary(&'a FilePath),
}

/// On WSL, librocdxg opens the device first, and then gives up if it has no libdxcore. CUDA and
/// Direct3D use the same two.
pub(crate) fn has_opened_the_gpu(program: &Program, facts: &Facts) -> bool {
    program.device == Fact::Known(DeviceUse::Open)
        && program.has_loaded_rocm()
        && (program.has_loaded("libdxcore") || !facts.uses_dxg())
}

impl<'p> Run<'p> {
    /// How the user's container may differ from the one that was tested.
    pub fn difference(&self) -> Option<Doubt<'p>> {
        let container = self.facts.container.as_ref()?;
        let script = container.start_script.as_ref().map(Doubt::StartScript);
        container.own_files.first().map(Doubt::OwnFile).or(script)
    }

    /// `None` if the program was seen to get the GPU, or the tests passed as it runs.
    pub fn doubt(&self, program: &'p Program) -> Option<Doubt<'p>> {
        if let Some(difference) = self.difference() {
            return Some(difference);
        }
        if let Some(client) =
            program.execution.as_ref().and_then(|execution| execution.handed_to.as_ref())
        {
            return Some(Doubt::HandedTo(client));
        }
        // With no execution, it is a command as it will next start.
        if !program.has_loaded_rocm()
            && program.source == Source::Command
            && program.execution.is_some()
        {
            return Some(Doubt::NeverLoadedRocm);
        }
        let state = program.activity.as_ref().map(Activity::state);
        match state {
            Some(State::Waiting | State::BeginningToWait) => return Some(Doubt::MayBeWaiting),
            Some(State::Polling) => return Some(Doubt::Polling),
            Some(State::Ended) => return Some(Doubt::Ended),
            Some(State::Suspended) => return Some(Doubt::Suspended),
            Some(State::Unseen) if has_opened_the_gpu(program, self.facts) => {
                return Some(Doubt::Unseen(program.activity.as_ref()?.no_stacks));
            }
            _ => {}
        }
        let is_outside = !program.untested.is_empty() || program.hidden == Some(Hidden::Process);
        if is_outside && !has_opened_the_gpu(program, self.facts) {
            return Some(Doubt::NotWhereItRuns);
        }
        let may_have_failed = match program.device {
            Fact::Known(DeviceUse::Open) => !has_opened_the_gpu(program, self.facts),
            Fact::Known(_) => program.source != Source::Command,
            _ => false,
        };
        if may_have_failed && program.has_loaded_rocm() {
            return Some(Doubt::WithoutTheGpu);
        }
        // PyTorch's test is run by the program's own Python, which finds its libraries by itself.
        let leads_to_rocm = |target: &Target| target.consumer.links_rocm || target.torch_was_run();
        let is_a_guess =
            self.facts.container.as_ref().is_some_and(|container| container.has_unknown_program);
        if !program.has_loaded_rocm() && (is_a_guess || !self.targets.iter().any(leads_to_rocm)) {
            return Some(Doubt::UnknownRocm);
        }
        if !self.compute_verified() {
            // With one of these, ROCm opens the device and may still offer no GPU.
            let mut masks = HIP_MASKS.into_iter().chain([ROCR_MASK]);
            let has_a_mask = masks.any(|mask| self.facts.environment.contains_key(mask));
            let has_got_it = has_opened_the_gpu(program, self.facts)
                && (!has_a_mask || state == Some(State::OnTheGpu));
            let was_spared = halt::reason_of_the_program(self.facts).is_some();
            return (!has_got_it).then_some(if was_spared {
                Doubt::Spared
            } else {
                Doubt::NoGpuWork
            });
        }
        self.untested_library(program).map(Doubt::OtherLibrary)
    }

    fn untested_library(&self, program: &'p Program) -> Option<&'p FilePath> {
        let tested = self.series().flat_map(|series| &series.last.observed.libraries);
        let tested = Vec::from_iter(tested);
        LIBRARIES.into_iter().find_map(|name| {
            let loaded = program.libraries.items().iter();
            let mut copies = loaded.filter(|file| file.file_name().starts_with(name));
            // A framework may bring a second copy that it never starts.
            let is_tested = copies.clone().any(|file| tested.contains(&file));
            copies.next().filter(|_| !is_tested)
        })
    }

    /// The summary of a ready verdict on a program of which there is no doubt.
    pub fn good_news(&self, program: &Program) -> String {
        let name = program.title();
        let news = match (has_opened_the_gpu(program, self.facts), self.compute_verified()) {
            (_, false) if halt::reason_of_the_program(self.facts).is_some() => {
                format!("{name} has the GPU, and nothing was found wrong")
            }
            (_, false) => {
                format!("{name} opened the GPU, and the chosen checks found nothing wrong")
            }
            (true, _) => format!("{name} opened the GPU, and its own ROCm gives right results"),
            _ if self.facts.container.is_some() => {
                format!(
                    "ROCm gives right results in a test container with the image and options of {name}"
                )
            }
            _ if program.libraries == Fact::Absent => {
                format!("ROCm gives right results with what {name} will have at its next start")
            }
            _ => format!("ROCm gives right results when it runs as {name} does"),
        };
        match () {
            () if program.was_stopped() => format!("{news}, but it had to be stopped"),
            () if program.libraries != Fact::Absent && !program.has_loaded_rocm() => {
                format!("{news}, but it has not loaded ROCm yet")
            }
            () => news,
        }
    }
}

impl Doubt<'_> {
    pub fn summary(&self, program: &Program) -> String {
        let (name, end) =
            (program.title(), program.execution.as_ref().map(|execution| &execution.end));
        match (self, end) {
            (Self::HandedTo(client), _) => format!(
                "The command hands its work to {}, and the doctor cannot see what that runs",
                client.file_name()
            ),
            (Self::NeverLoadedRocm, Some(End::Stopped)) => {
                format!("{name} was stopped before it had loaded ROCm")
            }
            (Self::NeverLoadedRocm, Some(End::LeftRunning)) => {
                format!("{name} is still running, and has not loaded ROCm yet")
            }
            (Self::NeverLoadedRocm, _) => {
                format!("{name} never loaded ROCm, so nothing shows that it can use the GPU")
            }
            (Self::UnknownRocm, _)
                if program.libraries == Fact::Absent
                    && matches!(program.source, Source::Container(_)) =>
            {
                format!("The command of {name} does not show which ROCm it would load, if any")
            }
            (Self::UnknownRocm, _) => format!(
                "{name} has not loaded ROCm, and its files do not show which copy it would load"
            ),
            (Self::NotWhereItRuns, _) => format!("ROCm could not be tested as {name} runs"),
            (Self::OwnFile(file), _) => {
                format!(
                    "{name} has ROCm files that its image lacks, such as {file}, and those were not tested"
                )
            }
            (Self::StartScript(file), _) => format!(
                "{name} may set ROCm up when it starts, through {file}, and the doctor does not run that"
            ),
            (Self::WithoutTheGpu, _) => format!(
                "{name} has loaded ROCm without getting the GPU. It has either not asked for it yet, \
                 or asked and failed"
            ),
            (Self::MayBeWaiting, _) => {
                format!(
                    "{name} was waiting for the GPU, and it is not known whether that would end"
                )
            }
            (Self::Polling, _) => format!(
                "{name} keeps calling ROCm, but the GPU seems to do no work for it, so it may be frozen"
            ),
            (Self::Ended, _) => format!(
                "{name} ended while the doctor was watching it, and the doctor cannot see why"
            ),
            (Self::Unseen(_), _) => format!(
                "{name} is busy, and the doctor could not see whether it is working or waiting for \
                 the GPU"
            ),
            (Self::Suspended, _) => {
                format!("{name} is suspended, as by Ctrl-Z, and so does nothing")
            }
            (Self::NoGpuWork | Self::Spared, _) => {
                format!("No GPU work was run, and {name} was not seen to get the GPU")
            }
            (Self::OtherLibrary(file), _) => {
                format!("{name} loaded {file}, but the tests could not use that copy")
            }
        }
    }

    /// What would settle it. [`gaps`] has the advice for a program that could not be entered.
    pub fn advice(&self, program: &Program) -> Option<String> {
        let advice = match self {
            Self::Unseen(Some(NoStacks::NeedsRoot)) if program.pid().is_some() => {
                let command = program.source.as_root();
                return Some(format!("Only root may look inside it. To do so, run: {command}"));
            }
            Self::Unseen(Some(NoStacks::AlreadyTraced)) => {
                "A debugger, a profiler or another rocdxg-doctor is attached to it. Run this again without that."
            }
            Self::MayBeWaiting | Self::Polling if program.was_stopped() => {
                "Run this again with a --deadline that ends 10 s or more after it has begun to wait."
            }
            Self::Ended => {
                "If it failed, let the doctor start it. To do so, run: rocdxg-doctor run -- COMMAND"
            }
            Self::MayBeWaiting | Self::Polling | Self::Unseen(_) => {
                "Run this again, to look at it once more."
            }
            Self::Suspended => "To let it go on, type fg in its terminal, or send it SIGCONT.",
            Self::Spared => {
                "Run this again while it is using the GPU, or after you have stopped it."
            }
            Self::HandedTo(_) => {
                "Name a container with --container, and a service or a server with --unit or --pid. \
                 For work on another machine, run the doctor there."
            }
            Self::OwnFile(_) => {
                "To test them, copy rocdxg-doctor into the container with docker cp, and run it there."
            }
            Self::StartScript(_) | Self::UnknownRocm | Self::WithoutTheGpu
                if matches!(program.source, Source::Container(_)) =>
            {
                "Give its name to --container while its program is using the GPU. Or make that \
                 program itself the container's command."
            }
            Self::StartScript(_) => return None,
            Self::NeverLoadedRocm if !program.execution.as_ref()?.left_running.is_empty() => {
                return None;
            }
            Self::NeverLoadedRocm => {
                "Start it so that it uses the GPU, for example by loading a model. If it only \
                 talks to a server, name that with --unit or --pid. To test ROCm alone, run: \
                 rocdxg-doctor run"
            }
            Self::UnknownRocm => "Run this again while the program is using the GPU.",
            Self::WithoutTheGpu => {
                "If you have changed anything since the program started, restart it. Then run this \
                 again after it has tried to use the GPU, and give --pid its worker process if it \
                 has one. Or let the doctor start it. To do so, run: rocdxg-doctor run -- COMMAND"
            }
            Self::NoGpuWork => {
                "Run this again with the matmul-ladder check, and without --passive."
            }
            Self::OtherLibrary(_) => {
                "If ROCm was changed after the program started, restart the program and run this \
                 again."
            }
            Self::NotWhereItRuns => return None,
        };
        Some(advice.into())
    }
}

/// The notes on what was not tested or seen, with the command that would do so.
pub(crate) fn gaps(program: &Program) -> Vec<String> {
    let (name, has) = (program.title(), |gap| program.untested.contains(&gap));
    let for_root = match (has(Gap::Account), has(Gap::Sandbox), program.hidden) {
        (true, true, _) => Some(format!("run the tests in the account and the sandbox of {name}")),
        (true, ..) => Some(format!("run the tests in the account of {name}")),
        (_, true, _) => Some(format!("run the tests in the sandbox of {name}")),
        (.., Some(Hidden::Process)) => Some(format!("read the process of {name}")),
        // The verdict has the same advice.
        _ if program
            .activity
            .as_ref()
            .is_some_and(|activity| activity.state() == State::Unseen)
            && program.device == Fact::Known(DeviceUse::Open) =>
        {
            None
        }
        (.., Some(Hidden::LaterVariables)) => {
            Some("see a variable that the process has set since it started".into())
        }
        _ => None,
    };
    let for_root = for_root.map(|what| {
        format!(
            "Only root can {what}, so that was not done. To do it, run: {}",
            program.source.as_root()
        )
    });
    let others = program.untested.iter().filter_map(|gap| match gap {
        Gap::Other(reason) => {
            Some(format!("The tests did not run as {name} does, because {reason}."))
        }
        _ => None,
    });
    for_root.into_iter().chain(others).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{CheckId, Facts};
    use crate::report::{Status, Verdict};
    use crate::testing::{Machine, known};

    fn ended(end: End) -> Machine {
        Machine::healthy().watching(end, "")
    }

    fn without_rocm(machine: Machine) -> Machine {
        machine.program(|program| program.libraries = Fact::Known(Vec::new()))
    }

    #[track_caller]
    fn assert_says(machine: &Machine, verdict: Verdict, words: &str) {
        let report = machine.report();
        assert_eq!(report.verdict, verdict, "{}", report.summary);
        assert!(report.summary.contains(words), "{}", report.summary);
        assert_eq!(
            machine.row(CheckId::Program).status == Status::Unknown,
            verdict == Verdict::Inconclusive
        );
    }

    #[test]
    fn ready_says_which_evidence_it_has_and_whether_the_program_was_stopped() {
        assert_says(&ended(End::Exited(0)), Verdict::Ready, "when it runs as main.py does");
        let open = ended(End::Exited(0)).with_the_gpu_open();
        assert_says(&open, Verdict::Ready, "main.py opened the GPU, and its own ROCm");
        assert_says(&ended(End::Stopped), Verdict::Ready, "but it had to be stopped");
        let broken = Machine::recorded("gpu-hidden").watching(End::Stopped, "").report();
        assert!(broken.note_texts()[0].starts_with("main.py did not end by itself"));
    }

    #[test]
    fn a_command_that_never_loaded_rocm_or_hands_its_work_on_has_no_verdict() {
        let no = Verdict::Inconclusive;
        assert_says(&without_rocm(ended(End::Exited(0))), no, "never loaded ROCm");
        assert_says(&without_rocm(ended(End::Stopped)), no, "stopped before it had loaded");
        let docker = ended(End::Exited(0))
            .execution(|execution| execution.handed_to = Some("/bin/docker".into()));
        assert_says(&docker, no, "hands its work to docker");
        assert!(!docker.report().note_texts().concat().contains("was tested"));
    }

    #[test]
    fn a_fault_still_counts_without_evidence_and_a_warning_on_the_machine_gives_none() {
        let on =
            |name, output| without_rocm(Machine::recorded(name).watching(End::Exited(0), output));
        assert_eq!(on("detection-unset", "").report().verdict, Verdict::Broken);
        assert_eq!(on("healthy", "Device: cpu").report().verdict, Verdict::Degraded);
        assert_eq!(on("win10-working", "").report().verdict, Verdict::Inconclusive);
    }

    #[test]
    fn tests_that_ran_elsewhere_count_only_beside_a_program_that_has_the_gpu() {
        let outside =
            Machine::healthy().service().program(|program| program.untested = vec![Gap::Account]);
        assert_says(&outside, Verdict::Inconclusive, "could not be tested as app.service runs");
        assert!(outside.report().note_texts()[0].ends_with("run --unit app.service"));
        assert_says(&outside.with_the_gpu_open(), Verdict::Ready, "opened the GPU");
        let through_cuda = Machine::healthy().service().with_the_gpu_open().program(|program| {
            program.libraries = Fact::Known(vec!["/usr/lib/wsl/lib/libdxcore.so".into()]);
            program.untested = vec![Gap::Account];
        });
        assert_says(&through_cuda, Verdict::Inconclusive, "could not be tested");
        let hidden =
            Machine::healthy().service().program(|program| program.hidden = Some(Hidden::Process));
        assert_eq!(hidden.report().verdict, Verdict::Inconclusive);
    }

    #[test]
    fn a_process_that_has_rocm_and_not_the_gpu_has_no_verdict() {
        let loaded = |device| {
            Machine::healthy().service().with_the_gpu_open().program(|program| {
                known(&mut program.libraries).unwrap().retain(|file| !file.0.contains("libdxcore"));
                program.device = Fact::Known(device);
            })
        };
        for device in [DeviceUse::Visible, DeviceUse::Open] {
            assert_says(&loaded(device), Verdict::Inconclusive, "without getting the GPU");
        }
    }

    #[test]
    fn tests_of_another_copy_of_hip_do_not_count() {
        let machine = ended(End::Exited(0)).with_the_gpu_open().program(|program| {
            let libraries = known(&mut program.libraries).unwrap();
            libraries.retain(|file| !file.file_name().starts_with("libamdhip64"));
            libraries.push("/lib/libamdhip64.so.6".into());
        });
        assert_says(&machine, Verdict::Inconclusive, "loaded /lib/libamdhip64.so.6, but");
    }

    #[test]
    fn without_gpu_work_only_an_open_gpu_that_no_variable_hides_is_evidence() {
        let passive = ended(End::Exited(0)).passive();
        assert_says(&passive, Verdict::Inconclusive, "No GPU work was run");
        let open = passive.with_the_gpu_open();
        assert_says(&open, Verdict::Ready, "the chosen checks");
        assert_says(&open.set("HIP_VISIBLE_DEVICES", "1"), Verdict::Inconclusive, "No GPU work");
    }

    #[test]
    fn a_service_in_a_report_from_before_sandboxes_were_entered_has_no_verdict() {
        let old = Machine::healthy().service().program(|program| program.device = Fact::default());
        assert_says(
            &Machine { facts: Facts::upgraded(old.facts) },
            Verdict::Inconclusive,
            "could not be tested",
        );
    }
}
