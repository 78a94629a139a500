//! The options of `setup`.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum, ValueHint};
use rocdxg_doctor_checks::setup::{Image, Purpose};

use super::values::path;

#[derive(Args)]
pub struct SetupArgs {
    /// What to install
    #[arg(long = "for", value_name = "PURPOSE", default_value = "pytorch", ignore_case = true)]
    pub purpose: For,
    /// Answer for this GPU, on any machine: its name (RX 9070 XT), gfx target (gfx1201), device id (0x7550), or number in `rocdxg-doctor gpus`
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), value_hint = ValueHint::Other)]
    pub gpu: Option<String>,
    /// Install PyTorch into this environment, or this project's, such as ~/ComfyUI [default: a new environment]
    #[arg(long, value_name = "PATH", value_parser = path(), value_hint = ValueHint::AnyPath)]
    pub python: Option<PathBuf>,
    /// With --for ollama, the Ollama to add ROCm to [default: the one on PATH]
    #[arg(long, value_name = "PATH", value_parser = path(), value_hint = ValueHint::AnyPath)]
    pub app: Option<PathBuf>,
    /// With --for docker, the image to use. It must be on this machine, or its tag must name its ROCm release
    #[arg(long, value_name = "NAME", value_parser = Image::checked_name, value_hint = ValueHint::Other)]
    pub image: Option<String>,
    /// Print the answer and the script as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum For {
    /// PyTorch, torchvision and torchaudio
    Pytorch,
    /// ROCm in /opt/rocm, for HIP programs such as llama.cpp
    System,
    /// Ollama and its own ROCm
    Ollama,
    /// A container that can use the GPU
    Docker,
}

impl From<For> for Purpose {
    fn from(purpose: For) -> Self {
        match purpose {
            For::Pytorch => Self::Pytorch,
            For::System => Self::System,
            For::Ollama => Self::Ollama,
            For::Docker => Self::Docker,
        }
    }
}
