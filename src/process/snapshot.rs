//! A process as it is now: its libraries and its variables.

use std::sync::Arc;

use rocdxg_doctor_checks::facts::{Bytes, DeviceUse, Fact, FilePath};
use rocdxg_doctor_checks::variables::{LIBRARY_PATH, PRELOAD};

use super::environ;
use super::start::{Start, is_python};
use super::surroundings::Surroundings;
use crate::launch::{Launch, Variables};
use crate::proc;

const RUNTIME: &str = "libhsa-runtime64";
const OTHER_ROCM: [&str; 4] = ["librocdxg", "libdxcore", "libamdhip64", "librocprofiler-sdk.so"];
const FRAMEWORKS: [&str; 5] =
    ["libtorch_hip", "libtorch_cuda.so", "libtorch_cpu", "libggml", "libonnxruntime"];
const MOST_LIBRARIES: usize = 16;

/// Whether it is of ROCm, or of a framework that may use a GPU.
pub fn is_a_gpu_library(file: &FilePath) -> bool {
    let mut starts = [RUNTIME].into_iter().chain(OTHER_ROCM).chain(FRAMEWORKS);
    starts.any(|start| file.file_name().starts_with(start))
}

#[derive(Clone)]
pub struct Snapshot {
    pub start: Arc<Start>,
    pub libraries: Vec<FilePath>,
    /// Its variables, where they were worth reading and could be read.
    pub variables: Option<Variables>,
    /// `None` for a process that ended, or got stuck, before it could be looked at.
    pub surroundings: Option<Surroundings>,
    pub peak_ram: Option<Bytes>,
}

impl Snapshot {
    pub fn take(pid: u32, start: Arc<Start>) -> Self {
        let mappings = proc::mappings(pid);
        let mut libraries: Vec<_> =
            mappings.iter().map(|mapping| mapping.file.clone()).filter(is_a_gpu_library).collect();
        libraries.sort_by_key(|file| (!file.file_name().starts_with(RUNTIME), file.clone()));
        libraries.dedup();
        libraries.truncate(MOST_LIBRARIES);
        let matters = !libraries.is_empty() || is_python(&start.executable);
        let variables = matters.then(|| environ::now(pid, &mappings)).flatten();
        let peak_ram =
            matters.then(|| proc::status(pid)?.vmhwm).flatten().map(|kib| Bytes(kib << 10));
        Self { start, libraries, variables, surroundings: Some(Surroundings::of(pid)), peak_ram }
    }

    pub fn of_start(start: Arc<Start>) -> Self {
        Self { start, libraries: Vec::new(), variables: None, surroundings: None, peak_ram: None }
    }

    /// How near it has come to using the GPU, for comparing. A server such as vLLM loads ROCm in
    /// several processes, and only its workers use the GPU.
    pub fn use_of_the_gpu(&self) -> impl Ord + use<> {
        (self.has_rocm(), self.has_the_device_open(), !self.libraries.is_empty())
    }

    /// Whether it has, or is likely to get, any work for a GPU.
    pub fn is_worth_sampling(&self) -> bool {
        !self.libraries.is_empty() || is_python(&self.start.executable)
    }

    fn has_the_device_open(&self) -> bool {
        self.surroundings
            .as_ref()
            .is_some_and(|surroundings| surroundings.device == Fact::Known(DeviceUse::Open))
    }

    pub fn has_rocm(&self) -> bool {
        self.libraries.iter().any(|file| file.file_name().starts_with(RUNTIME))
    }

    /// Launchers run these to learn about the GPU, before they start the program itself.
    pub fn is_a_rocm_tool(&self) -> bool {
        let tools = [
            "rocminfo",
            "rocm_agent_enumerator",
            "amd-smi",
            "rocm-smi",
            "offload-arch",
            "amdgpu-arch",
        ];
        tools.contains(&self.start.name())
    }

    /// What a worker must be started with to stand in its place.
    pub fn launch(&self) -> Launch {
        let first = &self.start.launch;
        let mut launch = first.clone();
        launch.variables = self.variables.clone().unwrap_or(launch.variables);
        // The loader and Python read these once, as the process starts. A program that renames
        // itself wipes the record of that start.
        for name in [LIBRARY_PATH, PRELOAD, "PYTHONPATH", "PYTHONHOME"] {
            match first.get(name) {
                Some(value) => launch.set(name, value),
                None if !first.variables.is_empty() => launch.unset(name),
                None => {}
            }
        }
        if let Some(Surroundings { account, limits, .. }) = &self.surroundings {
            (launch.account, launch.limits) = (account.clone(), limits.clone());
        }
        launch
    }
}
