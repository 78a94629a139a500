//! What is installed, and which copy of each library each program would load.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fact, FilePath, Gfx, Package, PciId, PythonEnv, Version};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Install {
    pub consumers: Vec<Consumer>,
    /// The installed Debian packages that bear on ROCm.
    pub packages: Fact<Vec<Package>>,
    /// AMD's ROCm repository, as apt is set up.
    pub apt_source: Option<AptSource>,
    /// Files named like librocdxg in the usual places, loadable or not.
    pub bridges_on_disk: Vec<FilePath>,
    pub dxcore_on_disk: Option<FilePath>,
    /// The distribution's own libstdc++, with links followed.
    pub libstdcxx_on_disk: Option<FilePath>,
    /// Copies of the HSA runtime under /opt that can use `/dev/dxg`.
    pub wsl_runtimes_on_disk: Vec<FilePath>,
    pub python: Fact<PythonEnv>,
    /// Every amd-smi and rocm-smi, those on PATH first.
    pub smi_tools: Vec<FilePath>,
    pub ollama: Option<Ollama>,
    pub docker: Option<FilePath>,
    /// Compose files in the working folder that ask for /dev/kfd.
    pub compose_files_with_kfd: Vec<FilePath>,
    /// The system's runtime under the bare name that torch's wheels ask for. It is looked for only
    /// where a wheel has a runtime of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime_under_bare_name: Option<FilePath>,
    /// Software that was found and not tested. It is looked for only where no program is named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discovered: Vec<Discovered>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Discovered {
    pub software: Software,
    pub consumer: Consumer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub python: Option<PythonEnv>,
    /// Files named like librocdxg that it might use, where it loads none that suits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bridges_on_disk: Vec<FilePath>,
}

impl Discovered {
    /// The command that tests it.
    pub(crate) fn command(&self, facts: &super::Facts) -> String {
        let ollama = facts.install.known().and_then(|install| install.ollama.as_ref());
        let has_a_unit = ollama.is_some_and(|ollama| !ollama.service_enables_detection.is_absent());
        match self.software {
            Software::Ollama if has_a_unit => "rocdxg-doctor run --unit ollama".into(),
            _ => self.consumer.command(),
        }
    }
}

/// What something is taken for, by where it was found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Software {
    Python,
    Conda,
    Comfyui,
    StableDiffusion,
    Ollama,
    Lemonade,
}

/// As the start of a sentence.
impl fmt::Display for Software {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Python => "A Python environment",
            Self::Conda => "A conda environment",
            Self::Comfyui => "ComfyUI",
            Self::StableDiffusion => "A Stable Diffusion web UI",
            Self::Ollama => "Ollama",
            Self::Lemonade => "Lemonade",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AptSource {
    pub rocm: Option<Version>,
    pub codename: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConsumerKind {
    System,
    Python,
    App,
}

impl fmt::Display for ConsumerKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::System => "the system",
            Self::Python => "the Python environment",
            Self::App => "the app",
        })
    }
}

/// A program that uses ROCm, with its libraries resolved as the loader would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Consumer {
    pub kind: ConsumerKind,
    pub program: Option<FilePath>,
    /// Whether the command line named it.
    pub named: bool,
    /// Whether the program itself leads to ROCm; if not, the rest describes a plain lookup.
    pub links_rocm: bool,
    /// Folders that the program adds to the search of everything that it loads.
    pub search_path: Vec<FilePath>,
    pub runtime: Fact<Runtime>,
    pub bridge: Fact<Bridge>,
    pub dxcore: Fact<Library>,
    pub hip: Fact<Library>,
    pub libstdcxx: Fact<Library>,
    pub profiler: Fact<Library>,
    /// Whether the program loads rocprofiler-sdk without being asked.
    pub loads_profiler: bool,
    pub missing_libraries: Vec<Need>,
    /// `GLIBCXX_` versions that its libstdc++ lacks.
    pub missing_glibcxx: Vec<Need>,
    /// Further copies of the runtime that parts of the program bring, such as triton's.
    pub other_runtimes: Vec<Runtime>,
    /// The targets that its rocBLAS has kernels for.
    pub blas_targets: Fact<Vec<String>>,
    /// Folders that the loader meets where it looks for a library.
    #[serde(default)]
    #[schemars(skip_serializing_if = "Vec::is_empty")]
    pub folders_for_libraries: Vec<FilePath>,
    /// Files that the loader meets where it looks for a library, and gives up on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged_files: Vec<FilePath>,
    /// HIP's compiler library, where the program loads it before HIP asks for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comgr: Option<FilePath>,
    /// Whether an app is a script, whose file does not show what it loads.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_script: bool,
}

impl Consumer {
    /// The command that names it.
    pub(crate) fn command(&self) -> String {
        let program = self.program.clone().unwrap_or(FilePath::from("."));
        let (option, path) = match self.kind {
            // The folder is shorter, and means the same.
            ConsumerKind::Python if program.0.ends_with("/bin/python") => {
                ("--python", program.parent().parent())
            }
            ConsumerKind::Python => ("--python", program),
            _ => ("--app", program),
        };
        format!("rocdxg-doctor run {option} {}", path.quoted())
    }

    /// The folder that stands where the loader looks for the library called `name`.
    pub(crate) fn folder_in_place_of(&self, name: &str) -> Option<FilePath> {
        self.folders_for_libraries
            .iter()
            .find(|folder| folder.file_name().starts_with(name))
            .cloned()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Need {
    pub name: String,
    pub needed_by: FilePath,
    /// Where such a file lies, off the loader's path.
    pub on_disk: Option<FilePath>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Library {
    /// The path that the loader opens.
    pub path: FilePath,
    /// The same with links followed.
    pub file: FilePath,
    pub found_by: FoundBy,
    pub package: Option<Package>,
}

impl Library {
    /// The version in the file's name.
    pub fn suffix(&self) -> Option<Version> {
        Version::after(".so.", self.file.file_name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FoundBy {
    Preload,
    Rpath,
    LibraryPath,
    Runpath,
    Cache,
    DefaultFolder,
    FullPath,
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let route = match self.found_by {
            FoundBy::Preload => "LD_PRELOAD",
            FoundBy::Rpath => "RPATH",
            FoundBy::LibraryPath => "LD_LIBRARY_PATH",
            FoundBy::Runpath => "RUNPATH",
            FoundBy::Cache => "the dynamic linker's cache",
            FoundBy::DefaultFolder => "a default directory",
            FoundBy::FullPath => "its full path",
        };
        write!(f, "{} (found through {route}", self.file)?;
        self.package.as_ref().map_or(Ok(()), |package| write!(f, ", from {package}"))?;
        f.write_str(")")
    }
}

/// A copy of libhsa-runtime64.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Runtime {
    pub library: Library,
    pub generation: Generation,
    /// Its own version, such as 1.18.0, from the build id inside it.
    pub hsa_version: Option<Version>,
    pub rocm: Option<Version>,
    /// Whether it names `DxgAbiCheck`, which came in March 2026.
    pub has_abi_handshake: bool,
    /// Whether it contains the assertion that `HSA_OVERRIDE_GFX_VERSION` trips.
    pub asserts_on_override: bool,
}

/// How a runtime reaches the GPU, by the strings in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Generation {
    KfdOnly,
    /// hsa-runtime-rocr4wsl-amdgpu, with the bridge built in.
    LegacyWsl,
    LoadsBridge,
}

impl Runtime {
    /// Such as "ROCm 7.2.4".
    pub fn label(&self) -> String {
        match (self.rocm, self.hsa_version.or(self.library.suffix())) {
            (Some(rocm), _) => format!("ROCm {rocm}"),
            (None, Some(version)) => format!("ROCm's runtime {version}"),
            (None, None) => "ROCm's runtime".into(),
        }
    }

    pub fn is_inside_a_torch_wheel(&self) -> bool {
        self.library.path.is_inside_a_torch_wheel()
    }
}

impl FilePath {
    pub fn is_ollama(&self) -> bool {
        self.file_name().contains("ollama")
    }

    pub(crate) fn is_inside_a_torch_wheel(&self) -> bool {
        let folder = self.parent().0;
        folder.ends_with("/torch/lib") || folder.ends_with("/triton/backends/amd/lib")
    }
}

/// A copy of librocdxg.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bridge {
    pub library: Library,
    /// From the build id inside it, which only standalone builds have.
    pub version: Option<Version>,
    /// Thunk functions that the runtime names and this does not export, required or not.
    pub lacks: Vec<String>,
    pub loads_dxcore: bool,
    pub reads_dids_conf: bool,
    pub asserts_on_override: bool,
    pub dids_conf: Fact<DidsConf>,
}

impl Bridge {
    /// Its standalone release. A file suffix is no guide: in-tree builds number themselves anew.
    pub fn release(&self) -> Option<Version> {
        let package = self.library.package.as_ref().filter(|owner| owner.name == "rocdxg-roct");
        self.version.or_else(|| package?.number())
    }

    /// Whether it is known to predate `release`. Source builds of mid-2026 call themselves 1.2.0,
    /// but have what 1.2.1 brought, dids.conf among it.
    pub fn predates(&self, release: Version) -> bool {
        self.release().is_some_and(|version| {
            version < release && !(version == Version::new([1, 2, 0]) && self.reads_dids_conf)
        })
    }

    pub fn label(&self) -> String {
        self.release().map_or("librocdxg".into(), |release| format!("librocdxg {release}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DidsConf {
    pub entries: Vec<DidsEntry>,
    pub dropped: Vec<DroppedLine>,
}

impl DidsConf {
    /// Where the librocdxg at `bridge` looks for it.
    pub fn path_for(bridge: &FilePath) -> FilePath {
        bridge.parent().parent().join("share/rocdxg/dids.conf")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DidsEntry {
    pub line: usize,
    pub device: PciId,
    pub gfx: Gfx,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DroppedLine {
    pub line: usize,
    pub text: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ollama {
    pub folder: FilePath,
    pub has_rocm_bundle: bool,
    /// Whether its systemd unit sets `HSA_ENABLE_DXG_DETECTION=1`; absent with no unit.
    pub service_enables_detection: Fact<bool>,
    /// What that unit sets `OLLAMA_IGPU_ENABLE` to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_igpu_enable: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_from_conda: bool,
    /// Whether it came from another package manager, such as pacman or Homebrew.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_packaged: bool,
}

impl Ollama {
    pub(crate) fn program(&self) -> FilePath {
        self.folder.parent().parent().join("bin/ollama")
    }

    pub(crate) fn belongs_to_a_package(&self) -> bool {
        self.is_from_conda || self.is_packaged
    }
}
