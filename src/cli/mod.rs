//! The command line. Help, man pages and completions all come from this.

mod setup;
mod target;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};
use rocdxg_doctor_checks::facts::{Bytes, EnvChange};
pub use setup::SetupArgs;
pub use target::TargetArgs;
use target::{LIMITS, TESTS};
pub use values::{Names, Topic};
use values::{assignment, path, seconds};

use crate::demo::Recording;

/// Finds out why a program cannot use your AMD GPU through ROCm on WSL2, and tests the fix
#[derive(Parser)]
#[command(
    name = "rocdxg-doctor",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  rocdxg-doctor run                      Diagnose this machine
  rocdxg-doctor run -- ./start.sh        Diagnose your own program
  rocdxg-doctor run --unit ollama        Diagnose a service
  rocdxg-doctor run --pid 4321           See why a running job is frozen or slow
  rocdxg-doctor fix                      Apply the fix for good; --undo reverts it
  rocdxg-doctor setup                    Print what to install for your GPU
  rocdxg-doctor run --format markdown    Make a report to paste into an issue
  rocdxg-doctor triage crash.log         Diagnose a log from any machine
  rocdxg-doctor demo                     See a verdict on a simulated machine

Exit status:
  0  ready, or degraded, which means a warning but no proved failure
  1  broken, or degraded with --strict
  2  bad usage or unreadable input
  3  inconclusive, which means that an essential test could not be done"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

// Defining the options of every command would be a twentieth of the time of `gpus`.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check this machine, run real GPU work, and name the cause and the fix
    #[command(after_help = "\
Examples:
  rocdxg-doctor run -- ./start.sh
  rocdxg-doctor run --unit ollama
  rocdxg-doctor run -- docker compose up
  rocdxg-doctor run --pid 4242
  rocdxg-doctor run --python .venv/bin/python
  rocdxg-doctor run --app /usr/local/bin/ollama
  rocdxg-doctor run --only matmul-ladder --repeat 50
  rocdxg-doctor run --require-gpus 2 --allow rebar-off --format junit")]
    Run(Box<RunArgs>),

    /// Diagnose as run does, apply the fix for good, and check that it worked
    #[command(after_help = "\
Examples:
  rocdxg-doctor fix
  rocdxg-doctor fix --dry-run -- ./start.sh
  rocdxg-doctor fix --unit ollama
  rocdxg-doctor fix --list
  rocdxg-doctor fix --undo -- ./start.sh

Exit status:
  0  the fault is gone as far as could be checked, or there was none
  1  it is not gone, or --undo left something alone
  2  bad usage, or a journal that cannot be read")]
    Fix(Box<FixArgs>),

    /// Diagnose pasted logs, issue text or a saved report
    #[command(after_help = "\
Examples:
  rocminfo 2>&1 | rocdxg-doctor triage
  rocdxg-doctor triage dmesg.txt comfyui.log
  rocdxg-doctor triage report.json --format markdown
  rocdxg-doctor triage issue.txt --format reply
  rocdxg-doctor triage --each issues/*.txt

With --each, the exit status is 2 if any file is unreadable. Otherwise it is
1 if any is broken, 3 if any is inconclusive, and else 0.")]
    Triage(TriageArgs),

    /// Show what has changed since it last worked, with the likeliest cause first
    #[command(after_help = "\
Examples:
  rocdxg-doctor diff
  rocdxg-doctor diff last-week.json today.json
  rocdxg-doctor run --json | rocdxg-doctor diff last-week.json -

Exit status:
  0  the reports were compared, whatever was found
  2  bad usage, a file without a report, or no run that worked")]
    Diff(DiffArgs),

    /// Show each GPU's memory, who holds it, and its temperature; needs no ROCm
    #[command(after_help = "\
Examples:
  rocdxg-doctor gpus --watch
  rocdxg-doctor gpus --gpu 7900 --verbose
  rocdxg-doctor gpus --watch --format csv > samples.csv")]
    Gpus(GpusArgs),

    /// Say whether a GPU can work, and print the whole install as a script
    #[command(after_help = "\
Examples:
  rocdxg-doctor setup
  rocdxg-doctor setup --for ollama > rocdxg-setup.sh
  rocdxg-doctor setup --gpu 'RX 9070 XT'

Exit status:
  0  there is a script
  1  there is no known path, or no AMD GPU
  2  bad usage, or a name that is unknown or ambiguous")]
    Setup(SetupArgs),

    /// Describe a check or a finding in full, search them, or list them all
    #[command(after_help = "\
Examples:
  rocdxg-doctor explain win10-vram-zero
  rocdxg-doctor explain out of memory")]
    Explain {
        /// The id of a check or a finding, or words to search for
        #[arg(value_name = "ID", value_parser = values::IdOrWord, hide_possible_values = true)]
        words: Vec<String>,
    },

    /// Show the report for a simulated machine
    #[command(after_help = "Examples:\n  rocdxg-doctor demo three-faults --verbose")]
    Demo {
        /// Which machine
        #[arg(value_parser = Names::recordings(), default_value = "windows-10")]
        case: &'static Recording,
        #[command(flatten)]
        output: OutputArgs,
    },

    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  source <(rocdxg-doctor completions bash)")]
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub target: TargetArgs,
    /// Only read files and query Windows. Do not load ROCm or run any GPU work
    #[arg(long, help_heading = TESTS)]
    pub passive: bool,
    /// Also test most of the GPU's free memory, and time copies and a 3D convolution in PyTorch
    #[arg(long, conflicts_with = "passive", help_heading = TESTS)]
    pub deep: bool,
    /// Keep testing each GPU for this long, to catch a fault that comes late
    #[arg(long, value_name = "SECONDS", value_parser = values::whole_seconds, conflicts_with = "passive", help_heading = TESTS)]
    pub duration: Option<u64>,
    /// If the command fails and a fix is found, start it once more with that fix
    #[arg(long, requires = "command", help_heading = TESTS)]
    pub retry: bool,
    /// Run the GPU tests without asking, even where they may leave the GPU stuck, as on some Windows 10 machines. With no terminal to ask in, they are otherwise left out
    #[arg(long, short, help_heading = LIMITS)]
    pub yes: bool,
    /// Do not compare this run with the last one that worked, and do not keep its report
    #[arg(long, help_heading = LIMITS)]
    pub no_history: bool,
    #[command(flatten)]
    pub ci: CiArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
#[command(next_help_heading = "For CI")]
pub struct CiArgs {
    /// Accept these findings: they are still listed, but do not count towards the verdict
    #[arg(long, value_name = "IDS", value_delimiter = ',', value_parser = Names::findings(), hide_possible_values = true)]
    pub allow: Vec<&'static str>,
    /// Count these findings as failures, even where they are only warnings or information
    #[arg(long, value_name = "IDS", value_delimiter = ',', value_parser = Names::findings(), hide_possible_values = true)]
    pub deny: Vec<&'static str>,
    /// Fail unless this many GPUs give correct results
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..), conflicts_with = "passive")]
    pub require_gpus: Option<u32>,
    /// Fail unless a GPU has this much free memory, such as 12GiB
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    pub require_vram: Option<Bytes>,
    /// Fail on a warning too, and if a GPU that AMD supports cannot be used
    #[arg(long)]
    pub strict: bool,
}

#[derive(Args)]
pub struct FixArgs {
    /// Show the changes as a diff, and make none. With -- COMMAND, this still runs the command once, to diagnose it
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask before making changes, or before a test that may leave the GPU stuck
    #[arg(long, short)]
    pub yes: bool,
    /// Put the named program's fix into your shell's startup files too, where it reaches every program
    #[arg(long, conflicts_with_all = ["unit", "container", "undo", "list"])]
    pub everywhere: bool,
    /// Start the command again to check the fix, even if it had exited with 0
    #[arg(long, requires = "command", conflicts_with_all = ["undo", "list"])]
    pub retry: bool,
    /// Without diagnosing, give one of ROCm's variables a value in every new terminal, or in the environment that --python names
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, value_hint = ValueHint::Other)]
    #[arg(conflicts_with_all = ["undo", "list", "everywhere", "retry", "command", "pid", "unit", "container", "app"])]
    pub set: Vec<EnvChange>,
    /// Show what fix has changed, for each program
    #[arg(long, conflicts_with_all = ["TargetArgs", "undo"])]
    pub list: bool,
    /// Revert what fix has changed for the program that you name, or else everything. A command is not started, and a file that was edited since is left alone
    #[arg(long)]
    pub undo: bool,
    #[command(flatten)]
    pub target: TargetArgs,
}

#[derive(Args)]
pub struct TriageArgs {
    /// Logs or reports from one machine. With none, or with -, standard input is read
    #[arg(value_name = "FILE", value_parser = path(), value_hint = ValueHint::FilePath)]
    pub files: Vec<PathBuf>,
    /// Diagnose each file by itself, and print a line for each. With --json, each line is a whole report
    #[arg(long)]
    pub each: bool,
    /// Fail on a warning too
    #[arg(long)]
    pub strict: bool,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
pub struct DiffArgs {
    /// The earlier report, as JSON or Markdown, or - for standard input. With no files, the latest run is compared with the last one that worked
    #[arg(value_parser = path(), value_hint = ValueHint::FilePath, requires = "new")]
    pub old: Option<PathBuf>,
    /// The later report
    #[arg(value_parser = path(), value_hint = ValueHint::FilePath)]
    pub new: Option<PathBuf>,
    /// How to write the comparison [default: table]
    #[arg(long)]
    pub format: Option<DiffFormat>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Do not hide user names, the host name, home paths and credentials
    #[arg(long)]
    pub no_redact: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to write the report [default: table]
    #[arg(long)]
    pub format: Option<Format>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
    /// Also save the report in a file: as --format says, or else as Markdown for a .md name, JUnit for .xml and JSON for any other. With -, print it in place of the table
    #[arg(long, short, value_name = "FILE", value_parser = path(), value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    /// Show every check and finding in the table, with all its evidence
    #[arg(long, short)]
    pub verbose: bool,
    /// Do not hide user names, the host name, home paths and credentials
    #[arg(long)]
    pub no_redact: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Markdown,
    Github,
    Reply,
    Junit,
}

#[derive(Args)]
pub struct GpusArgs {
    /// Show one GPU: its number in the table, its device id (0x7590), or part of its name
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new(), value_hint = ValueHint::Other)]
    pub gpu: Option<String>,
    /// Also show each GPU's driver, clocks and fan, and why any figure is missing
    #[arg(long, short)]
    pub verbose: bool,
    /// Keep sampling, and add the loads and a graph. JSON and CSV get more lines for each sample
    #[arg(long)]
    pub watch: bool,
    /// Seconds between samples
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds, requires = "watch")]
    pub interval: Duration,
    /// Stop after this many samples
    #[arg(long, requires = "watch", value_parser = value_parser!(u64).range(1..))]
    pub count: Option<u64>,
    /// Seconds to wait for Windows or amd-smi to answer
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    /// How to write the list [default: table]
    #[arg(long)]
    pub format: Option<ListFormat>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ListFormat {
    Table,
    Json,
    Csv,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DiffFormat {
    Table,
    Json,
}

pub fn completions(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut <Cli as clap::CommandFactory>::command(),
        "rocdxg-doctor",
        &mut script,
    );
    let mut script = String::from_utf8_lossy(&script).into_owned();
    if shell == clap_complete::Shell::Bash {
        // clap_complete spells the hyphen in our name in two ways, so no subcommand would complete.
        script = script.replace("rocdxg__subcmd__doctor", "rocdxg__doctor");
    }
    if shell == clap_complete::Shell::Fish {
        // clap_complete leaves positional arguments out of fish's script.
        for (subcommand, names) in
            [("explain", Names::topics().joined()), ("demo", Names::recordings().joined())]
        {
            script += &format!(
                "complete -c rocdxg-doctor -n \"__fish_seen_subcommand_from {subcommand}\" -f -a \"{names}\"\n"
            );
        }
    }
    script
}
