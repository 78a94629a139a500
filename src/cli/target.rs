//! The options that `run` and `fix` share: what to examine, and how hard.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueHint, value_parser};
use rocdxg_doctor_checks::CheckId;

use super::values::{Names, path, seconds};
use crate::workloads::MAX_SIZE;

const WHAT: &str = "What to diagnose";
pub const TESTS: &str = "Which tests to run";
pub const LIMITS: &str = "Time limits and prompts";

#[derive(Args)]
pub struct TargetArgs {
    /// Start the command that follows --, and diagnose it with the variables and libraries that it really gets. If it is a server, press Ctrl-C once it has failed
    #[arg(last = true, conflicts_with_all = ["python", "app", "pid", "unit", "container"], value_hint = ValueHint::CommandName, help_heading = WHAT)]
    pub command: Vec<OsString>,
    /// Diagnose this running process, such as a frozen or slow job. `rocdxg-doctor gpus` lists those that use the GPU
    #[arg(long, value_parser = value_parser!(u32).range(1..), conflicts_with_all = ["python", "app", "unit"], help_heading = WHAT)]
    pub pid: Option<u32>,
    /// Diagnose this systemd service, such as ollama, whether or not it is running
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new(), conflicts_with_all = ["python", "app"], value_hint = ValueHint::Other, help_heading = WHAT)]
    pub unit: Option<String>,
    /// Diagnose this Docker or Podman container, whether or not it is running
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new(), conflicts_with_all = ["python", "app", "pid", "unit"], value_hint = ValueHint::Other, help_heading = WHAT)]
    pub container: Option<String>,
    /// Test the PyTorch of this Python interpreter, environment or project directory [default: the active environment, or a ROCm build on PATH]
    #[arg(long, value_name = "PATH", value_parser = path(), value_hint = ValueHint::AnyPath, help_heading = WHAT)]
    pub python: Option<PathBuf>,
    /// Test the ROCm that this program, such as llama-server, would load, without starting it
    #[arg(long, value_name = "PATH", value_parser = path(), value_hint = ValueHint::AnyPath, help_heading = WHAT)]
    pub app: Option<PathBuf>,
    /// Test one GPU: its number in `rocdxg-doctor gpus`, its device id (0x7590), or part of its name
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new(), value_hint = ValueHint::Other, help_heading = WHAT)]
    pub gpu: Option<String>,

    /// Run only these checks, which `rocdxg-doctor explain` lists
    #[arg(long, value_name = "CHECKS", value_delimiter = ',', value_parser = Names::checks(), hide_possible_values = true, help_heading = TESTS)]
    pub only: Vec<CheckId>,
    /// Leave out these checks
    #[arg(long, value_name = "CHECKS", value_delimiter = ',', value_parser = Names::checks(), hide_possible_values = true, help_heading = TESTS)]
    pub skip: Vec<CheckId>,
    /// Test the GPU by multiplying square matrices of these sizes, each up to 2048
    #[arg(long, value_delimiter = ',', default_value = "64,511,512,513,1024", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SIZE)), help_heading = TESTS)]
    pub sizes: Vec<u32>,
    /// Run the matrix test this many times, to catch results that are only sometimes wrong
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100_000), help_heading = TESTS)]
    pub repeat: u32,

    /// Seconds before a GPU step counts as hung. Loading and compiling get longer
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds, help_heading = LIMITS)]
    pub timeout: Duration,
    /// Seconds for the whole run. With a command, it is the command that is stopped after this long, and the checks follow [default: 60, or 240 with Python, plus what --deep and --duration need]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = LIMITS)]
    pub deadline: Option<Duration>,
}
