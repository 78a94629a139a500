//! The worker: this binary, started again or forked, to do whatever may crash or hang.

mod clients;
mod d3d12;
mod paging;
mod survey;
mod trial;

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::{prctl, signal::Signal};
use rocdxg_doctor_checks::facts::{Bytes, Device, Fact, GpuProcess, Observed, Step, Workload};
use serde::{Deserialize, Serialize};
pub use survey::{Counters, Extras, FenceJob, Survey};

use crate::channel::Channel;
use crate::rocm::profiler::Profiler;
use crate::workloads::Task;
use crate::{files, proc};

/// The only argument of a worker. Its job arrives on standard input, which is a socket.
pub const ARGUMENT: &str = "__worker";
const TORCH_SCRIPT: &str = include_str!("torch_trial.py");
const TORCH_OPERATIONS: &str = include_str!("torch_operations.py");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    /// Publishes why the device file does not open, if it does not.
    Open(PathBuf),
    /// Publishes a [`Survey`].
    Survey {
        fence: Option<FenceJob>,
        extras: Extras,
    },
    /// Publishes `Paging`. `gpu` is the adapter's index, and `patience` is for one wait.
    Paging {
        gpu: usize,
        patience: Duration,
    },
    /// Publishes a `D3d12Result`.
    D3d12 {
        gpu: usize,
        patience: Duration,
    },
    /// Publishes a `Fact<u32>`.
    CountProfilerAgents {
        library: PathBuf,
    },
    // The rest publish `Observed`.
    Hsa {
        runtime: PathBuf,
        task: Option<Task>,
        pin_above: Option<Bytes>,
    },
    /// `agents` is what ROCr listed, which says which kernel suits each device.
    Hip {
        runtime: PathBuf,
        /// Where the program has it loaded by the time that HIP asks for it by another name.
        comgr: Option<PathBuf>,
        hip: PathBuf,
        agents: Vec<Device>,
        task: Option<Task>,
    },
    Torch {
        python: PathBuf,
        task: Option<Task>,
        /// It follows on the same GPU, if the task passes.
        sequel: Option<Workload>,
    },
}

impl Job {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Open(_) => "the GPU's device file",
            Self::Survey { .. } | Self::Paging { .. } => "/dev/dxg",
            Self::D3d12 { .. } => "Direct3D 12",
            Self::CountProfilerAgents { .. } => "rocprofiler-sdk",
            Self::Hsa { .. } => "ROCm's runtime",
            Self::Hip { .. } => "HIP",
            Self::Torch { .. } => "PyTorch",
        }
    }

    /// How long it keeps going, if that is set beforehand.
    pub fn duration(&self) -> Option<Duration> {
        let (Self::Hsa { task, .. } | Self::Hip { task, .. }) = self else { return None };
        let Workload::Soak { seconds, .. } = task.as_ref()?.workload else { return None };
        Some(Duration::from_secs(seconds))
    }
}

/// The command that starts the doctor again. It runs the very file that is running, even if a package
/// upgrade has replaced that since.
pub fn own_program() -> Command {
    let words = proc::command_line("self").unwrap_or_default();
    // Started as `ld.so [OPTION]... PROGRAM`, that file is the loader, which hides its own words.
    let before_our_arguments = (words.len() + 1).saturating_sub(std::env::args_os().len());
    let mut words = words.into_iter().take(before_our_arguments);
    let mut command = Command::new("/proc/self/exe");
    command.arg0(words.next().unwrap_or_default()).args(words);
    command
}

pub fn main() -> Result<()> {
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    prctl::set_name(&std::ffi::CString::new(GpuProcess::WORKER_NAME)?)?;
    close_inherited_descriptors();
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let job = serde_json::from_str(&line)
        .context("a test process can be started only by the doctor itself")?;
    let channel = Channel::open()?;

    if let Job::Torch { python, task, sequel } = &job {
        let arguments = [
            TORCH_SCRIPT,
            GpuProcess::WORKER_NAME,
            &serde_json::to_string(task)?,
            TORCH_OPERATIONS,
            &serde_json::to_string(sequel)?,
        ];
        let error = Command::new(python).arg("-c").args(arguments).exec();
        let untestable = Some(format!("{} cannot be run: {error}", python.display()));
        channel.publish(&Observed { untestable, ..Observed::default() });
        return Ok(());
    }
    channel.leave_stdin()?;
    match job {
        Job::Open(device) => {
            channel.enter(Step::OpenDevice);
            let opened = File::options().read(true).write(true).open(device);
            channel.publish(&opened.err().map(|error| files::reason(&error)));
        }
        Job::Survey { fence, extras } => survey::run(&channel, fence, extras),
        Job::Paging { gpu, patience } => paging::run(&channel, gpu, patience),
        Job::D3d12 { gpu, patience } => d3d12::run(&channel, gpu, patience),
        Job::CountProfilerAgents { library } => {
            channel.enter(Step::Load);
            let count = Profiler::load(&library).and_then(|profiler| {
                channel.enter(Step::ListDevices);
                profiler.count_agents()
            });
            channel.publish(&Fact::from(count));
        }
        Job::Hsa { runtime, task, pin_above } => {
            trial::hsa(&channel, &runtime, task.as_ref(), pin_above)
        }
        Job::Hip { runtime, comgr, hip, agents, task } => {
            let first: Vec<_> = [runtime].into_iter().chain(comgr).collect();
            trial::hip(&channel, (&first, &hip), &agents, task.as_ref())
        }
        Job::Torch { .. } => {}
    }
    // Returning runs the libraries' exit handlers, which is where Windows 10 can hang.
    channel.enter(Step::Exit);
    Ok(())
}

/// A worker that gets stuck must not hold open a pipe that the doctor's own caller waits on.
fn close_inherited_descriptors() {
    let names = files::list("/proc/self/fd");
    for descriptor in names.iter().filter_map(|name| name.parse::<i32>().ok()).filter(|fd| *fd > 2)
    {
        let _ = nix::unistd::close(descriptor);
    }
}
