//! The formats, and getting them to the reader. Renderers word what the report says, and decide nothing.

pub mod delivery;
mod destination;
pub mod diff;
pub mod each;
mod env_command;
pub mod explain;
pub(crate) mod finding;
pub mod fix;
pub mod github;
pub mod gpus;
pub mod json;
pub mod judged;
pub mod junit;
pub mod markdown;
mod page;
pub mod reply;
pub mod search;
pub mod setup;
pub mod table;
mod terms;
pub mod windows_script;
mod wrap;

pub use delivery::print;
pub use page::Page;
use rocdxg_doctor_checks::facts::{Bytes, LogFacts, NamedGpu, Origin};
use rocdxg_doctor_checks::report::{FixPlace, Form, Status, TestedFixes};

use crate::printable::printable;

/// Follows commands or lines that redaction took something out of.
const REDACTED: &str = "This was redacted, and does not work as it stands. Put the real name in \
                        place of REDACTED, or run the doctor on that machine to get it whole.";

pub(crate) fn status_word(status: Status) -> &'static str {
    match status {
        Status::Pass => "ok",
        Status::Info => "info",
        Status::Warn => "WARN",
        Status::Fail => "FAIL",
        Status::Unknown => "?",
        Status::Skip => "skip",
    }
}

pub fn place_words(place: FixPlace) -> &'static str {
    match place {
        FixPlace::Wsl => "",
        FixPlace::Windows => " in Windows",
        FixPlace::Firmware => " in the firmware setup",
    }
}

/// The tested fixes as the program that was diagnosed needs them.
fn suitable_form(tested: &TestedFixes) -> (Form, &[String]) {
    match &tested.for_program[..] {
        [] => (Form::Commands, &tested.commands),
        commands => (Form::ForProgram, commands),
    }
}

/// What a text says about its machine, as names and values.
fn log_details(log: &LogFacts) -> Vec<(&'static str, String)> {
    let origin = log.origin.map(|origin| match origin {
        Origin::Wsl => "WSL",
        Origin::NativeLinux => "native Linux",
        Origin::NativeWindows => "native Windows",
        Origin::Nvidia => "NVIDIA",
    });
    let size = |size: Option<Bytes>| size.map(|size| size.to_string());
    let with_its_target =
        |gpu: &NamedGpu| gpu.gfx.map_or(gpu.name.clone(), |gfx| format!("{} ({gfx})", gpu.name));
    let details = [
        ("platform", origin.map(String::from)),
        ("GPU", log.gpu.clone()),
        ("device id", log.device_id.map(|id| id.to_string())),
        ("gfx target", log.gfx.map(|gfx| gfx.to_string())),
        (
            "other GPUs",
            log.other_gpus.iter().map(with_its_target).reduce(|all, next| all + ", " + &next),
        ),
        ("ROCm", log.rocm.map(|version| version.to_string())),
        ("librocdxg", log.librocdxg.map(|version| version.to_string())),
        ("PyTorch", log.torch.clone()),
        ("Ubuntu", log.ubuntu.clone()),
        ("WSL", log.wsl.map(|version| version.to_string())),
        ("Adrenalin", log.adrenalin.map(|version| version.to_string())),
        ("Windows build", log.windows_build.map(|build| build.to_string())),
        ("free VRAM", size(log.vram_free_bytes)),
        ("total VRAM", size(log.vram_total_bytes)),
    ];
    details.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
