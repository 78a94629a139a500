//! What good news about a program rests on. Finding no fault is not enough.

use super::doubt::Doubt;
use super::run::{Run, Target};
use crate::evidence::activity::State;
use crate::evidence::trials::halt;
use crate::facts::{Activity, DeviceUse, Fact, Facts, Fallback, FilePath, Hidden, Program, Source};
use crate::variables::{HIP_MASKS, ROCR_MASK};

/// The libraries of which the tests must have used the program's own copies.
const LIBRARIES: [&str; 3] = ["libhsa-runtime64", "libamdhip64", "librocdxg"];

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
        let is_stale =
            program.unit().is_some_and(|unit| unit.read_from_files == Some(Fallback::NotReloaded));
        self.untested_library(program)
            .map(Doubt::OtherLibrary)
            .or(is_stale.then_some(Doubt::NotReloaded))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{CheckId, End, Facts, Gap};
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
        assert_says(
            &outside,
            Verdict::Inconclusive,
            "in the same account and surroundings as app.service",
        );
        assert!(outside.report().note_texts()[0].ends_with("run --unit app.service"));
        assert_says(&outside.with_the_gpu_open(), Verdict::Ready, "opened the GPU");
        let through_cuda = Machine::healthy().service().with_the_gpu_open().program(|program| {
            program.libraries = Fact::Known(vec!["/usr/lib/wsl/lib/libdxcore.so".into()]);
            program.untested = vec![Gap::Account];
        });
        assert_says(&through_cuda, Verdict::Inconclusive, "could not run in the same");
        let hidden =
            Machine::healthy().service().program(|program| program.hidden = Some(Hidden::Process));
        assert_eq!(hidden.report().verdict, Verdict::Inconclusive);
    }

    #[test]
    fn a_service_is_not_ready_until_systemd_has_read_its_changed_files() {
        let read_from_files = |why| {
            Machine::healthy().service().program(|program| {
                let Source::Unit(unit) = &mut program.source else { unreachable!() };
                (unit.pid, unit.read_from_files) = (None, Some(why));
                (program.libraries, program.device) = (Fact::Absent, Fact::Absent);
            })
        };
        let stale = read_from_files(Fallback::NotReloaded);
        assert_says(&stale, Verdict::Inconclusive, "would still start it with the old settings");
        assert!(stale.report().note_texts()[0].contains("sudo systemctl daemon-reload && "));
        assert_says(&read_from_files(Fallback::EnvironmentFiles), Verdict::Ready, "next start");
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
            "could not run in the same",
        );
    }
}
