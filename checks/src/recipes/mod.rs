//! The steps that install ROCm, PyTorch or Ollama, for `setup` and for the fixes.

mod bridge;
pub(crate) mod card;
mod conda;
mod constraints;
mod docker;
pub(crate) mod driver;
mod environment;
mod going_back;
pub(crate) mod job;
mod ollama;
mod packages;
mod pytorch;
mod removal;
pub(crate) mod route;
mod script;
mod system;
mod trial;
mod uv_project;
mod variables;

pub use docker::Image;
pub use environment::Destination;
use serde::Serialize;

use crate::facts::FilePath;

/// What the script is saved as. Not install.sh, which many an app's folder has already.
pub const FILE: &str = "rocdxg-setup.sh";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    #[default]
    Pytorch,
    System,
    Ollama,
    Docker,
}

#[derive(Default)]
pub struct SetupRequest {
    pub purpose: Purpose,
    /// A GPU's name as it was typed. Without one, it is the machine's own.
    pub gpu: Option<String>,
    pub image: Option<Image>,
    pub destination: Destination,
    /// Where the doctor is, if a shell would not find it.
    pub doctors_folder: Option<FilePath>,
}
