//! Installing into a Python environment, with the installer that it has.

use super::{Fix, prerequisite};
use crate::evidence::stack::Stack;
use crate::facts::{FilePath, Installer, PythonSetup, Version};
use crate::tables::packages::{
    RECOMMENDED_WHEELS, VLLM, VLLM_INDEX, VLLM_PYTHON, VLLM_ROCM, WHEEL_INDEX, WHEELS, Wheels,
};
use crate::text::shell::quote;

pub(crate) const SDK_CORE: &str = "rocm-sdk-core";
pub(crate) const INSTALL_TORCH: &str = "install-rocm-torch";

/// An environment to install into.
pub(crate) struct Pip {
    /// The interpreter, as a word of the shell's.
    pub python: String,
    pub uses_uv: bool,
    /// The commands that get uv or venv, if the machine lacks it.
    prerequisites: Vec<String>,
    /// Its folder and the command that makes it there, where it is a new one.
    creation: Option<(String, String)>,
}

impl Pip {
    /// The program's own environment, unless the distribution has locked that against pip.
    pub fn of(stack: &Stack) -> Self {
        let name = &format!("rocm-python{}", python_version(stack));
        let python = interpreter(stack);
        match setup(stack).map(|setup| setup.installer) {
            Some(Installer::ExternallyManaged) => {
                let venv = prerequisite::venv(&python, &python_version(stack), stack);
                let new = Self::made_by(&format!("{python} -m venv"), name, stack);
                Self { prerequisites: Vec::from_iter(venv), ..new }
            }
            Some(Installer::Uv) => Self::at(python).with_uv(),
            _ => Self::at(python),
        }
    }

    fn at(python: String) -> Self {
        Self { python, uses_uv: false, prerequisites: Vec::new(), creation: None }
    }

    fn with_uv(self) -> Self {
        Self { uses_uv: true, prerequisites: prerequisite::uv(), ..self }
    }

    /// A new environment. uv fetches a Python that the machine lacks.
    fn new(name: &str, version: Version, stack: &Stack) -> Self {
        Self::made_by(&format!("uv venv --python {version}"), name, stack).with_uv()
    }

    /// A new environment in the home folder, which is never the one that the program is in.
    fn made_by(maker: &str, name: &str, stack: &Stack) -> Self {
        let mut name = format!("{name}-venv");
        while stack.python.as_ref().is_some_and(|python| python.0.contains(&format!("/{name}/"))) {
            name += "-new";
        }
        let folder = format!("~/{name}");
        // Both makers take over a folder that exists, which mkdir refuses.
        let command = format!("mkdir {folder} && {maker} {folder}");
        let python = format!("{folder}/bin/python");
        Self { creation: Some((folder, command)), ..Self::at(python) }
    }

    pub fn is_new(&self) -> bool {
        self.creation.is_some()
    }

    /// Such as `python -m pip check`, after whatever that needs.
    pub fn command(&self, subcommand: &str) -> String {
        [&self.prerequisites[..], &[self.pip(subcommand)]].concat().join("; ")
    }

    fn pip(&self, subcommand: &str) -> String {
        match self.uses_uv {
            true => format!("uv pip {subcommand} --python {}", self.python),
            false => format!("{} -m pip {subcommand}", self.python),
        }
    }

    /// The fix that installs with `arguments`. Its summary ends by saying where, if that is new.
    pub fn install(&self, id: &str, summary: &str, arguments: &str) -> Fix {
        let mut steps = vec![format!("{} {arguments}", self.pip("install"))];
        let mut summary = summary.to_owned();
        if let Some((folder, creation)) = &self.creation {
            summary += &format!(
                ". This makes a new environment in {folder} for you to use from now on, and stops \
                 if that directory already exists"
            );
            steps = vec![format!("{creation} && {}", steps.join(" && "))];
        }
        if self.uses_uv {
            summary += ". If uv is missing, it is installed in ~/.local/bin";
        }
        self.prerequisites.iter().chain(&steps).fold(Fix::new(id, summary), Fix::run)
    }
}

/// The program's interpreter, as a word of the shell's.
pub(crate) fn interpreter(stack: &Stack) -> String {
    stack.python.as_ref().map_or("python3".into(), FilePath::quoted)
}

fn setup(stack: &Stack) -> Option<&PythonSetup> {
    stack.python_env()?.setup.as_ref()
}

/// AMD's ROCm wheels also serve JAX, and programs that are not Python at all.
pub(crate) fn has_torch(stack: &Stack) -> bool {
    stack.python_env().is_some_and(|python| !python.torch.is_absent())
}

fn python_version(stack: &Stack) -> String {
    let version = setup(stack).and_then(|setup| setup.python_version);
    version.map_or("3".into(), |version| version.truncated(2).to_string())
}

/// The version of AMD's ROCm wheels in the environment, as pip has it.
pub(crate) fn sdk_version(stack: &Stack) -> Option<&str> {
    Some(&setup(stack)?.package(SDK_CORE)?.version)
}

/// The table's entry for those, unless they are a nightly build or a release that it lacks.
pub(crate) fn installed_wheels(stack: &Stack) -> Option<&'static Wheels> {
    WHEELS.iter().find(|wheels| Some(&*wheels.rocm.to_string()) == sdk_version(stack))
}

/// The arguments that install `pins` from AMD's index. Before 0.12, uv refuses a pre-release that
/// it was not asked for by name, and torchvision's kernels are one. A mirror in uv's settings
/// would outrank `--index-url`.
pub(crate) fn from_amds_index(pins: &[String], uses_uv: bool) -> String {
    let option = if uses_uv { "--prerelease=allow --index" } else { "--index-url" };
    let pins = Vec::from_iter(pins.iter().map(|pin| quote(pin))).join(" ");
    format!("{option} {WHEEL_INDEX} {pins}")
}

/// Why the environment must not get the PyTorch of our tables, in a sentence, and what it needs.
pub(crate) fn reason_against_amds_torch(stack: &Stack) -> Option<(&'static str, Fix)> {
    if stack.python_env()?.vllm.is_some() {
        return Some(("vLLM works only with the PyTorch that it pins.", install_vllm(stack)));
    }
    let is_newer = |version: &&str| Version::leading(version) > Some(RECOMMENDED_WHEELS.rocm);
    let version = sdk_version(stack).filter(is_newer)?;
    let device = stack.gfx.map_or("all".into(), String::from);
    let summary = format!(
        "Install torch[device-{device}] for ROCm {version}, from the same source as that ROCm"
    );
    let why = "This environment has a ROCm that is newer than the doctor's tables.";
    installed_wheels(stack).is_none().then(|| (why, Fix::new(INSTALL_TORCH, summary)))
}

/// The torchvision that belongs to the environment's torch, which stays as it is.
pub(crate) fn install_torchvision(stack: &Stack) -> Fix {
    const ID: &str = "install-matching-torchvision";
    let summary = "Install the torchvision that was built with this torch";
    let pip = Pip::of(stack);
    match installed_wheels(stack).filter(|wheels| has_its_torch(wheels, stack) && !pip.is_new()) {
        Some(wheels) => {
            let [_, (_, pin), _] = wheels.pins(stack.gfx);
            pip.install(ID, summary, &from_amds_index(&[pin], pip.uses_uv))
        }
        None => Fix::new(ID, format!("{summary}, from the same package index as torch")),
    }
}

/// Without this name, the wheels' runtime may load the system's librocdxg, and crash on it.
/// `python` is a word of the shell's.
pub(crate) fn link_own_bridge(python: &str) -> String {
    let find = "import _rocm_sdk_core as core; print(core.__path__[0])";
    let link = r"xargs -d '\n' -I{} ln -sfn librocdxg.so.1 {}/lib/librocdxg.so";
    format!("{python} -c '{find}' | {link}")
}

pub(crate) fn has_its_torch(wheels: &Wheels, stack: &Stack) -> bool {
    let torch = stack.python_env().and_then(|python| python.torch.known());
    torch.is_some_and(|build| build.version == format!("{}+rocm{}", wheels.torch, wheels.rocm))
}

/// vLLM for ROCm, which brings the torch that it pins. It gets an environment of its own, so
/// that what works in the old one is left alone.
pub(crate) fn install_vllm(stack: &Stack) -> Fix {
    let system = stack.system_runtime().and_then(|runtime| runtime.rocm);
    let has_its_rocm = system.is_some_and(|version| version.truncated(2) == VLLM_ROCM);
    let pip = Pip::new(&format!("vllm-{}", VLLM.replace('+', "-")), VLLM_PYTHON, stack);
    let effect =
        if has_its_rocm { String::new() } else { format!(" and the system's ROCm {VLLM_ROCM}") };
    pip.install(
        "install-rocm-vllm",
        &format!("Install vLLM {VLLM} for Python {VLLM_PYTHON}{effect}"),
        &format!("'vllm=={VLLM}' --extra-index-url {VLLM_INDEX}"),
    )
}
