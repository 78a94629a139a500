//! Why nothing shows that a program can use the GPU, and what would settle it.

use crate::evidence::activity::State;
use crate::facts::{DeviceUse, End, Fact, FilePath, Gap, Hidden, NoStacks, Program, Source};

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
    /// The tests had its files' settings, and its next start would have systemd's older ones.
    NotReloaded,
    /// It loaded this copy, and no test did.
    OtherLibrary(&'a FilePath),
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
            (Self::NotWhereItRuns, _) => {
                format!("The tests could not run in the same account and surroundings as {name}")
            }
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
            (Self::NotReloaded, _) => format!(
                "The tests pass with the changed files of {name}, but systemd would still start it \
                 with the old settings"
            ),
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
            Self::NotReloaded => {
                let command = program.unit()?.restart_command();
                return Some(format!("To put the changes into effect, run: {command}"));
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
