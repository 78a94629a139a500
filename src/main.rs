//! The binary: everything that touches the machine. What it all means is in `checks/`.

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!(
    "ROCm on WSL2 exists only for x86-64 Linux, and the ioctl layouts are written for it"
);

mod activity;
mod apply;
mod channel;
mod cli;
mod commands;
mod consent;
mod container;
mod d3d12;
mod demo;
mod dxg;
mod exit;
mod files;
mod history;
mod input;
mod launch;
mod listing;
mod loader;
mod login;
mod origin;
mod output;
mod printable;
mod probes;
mod proc;
mod process;
mod python;
mod repair;
mod rocm;
mod subject;
mod supervise;
mod syntax;
mod systemd;
#[cfg(test)]
mod tests;
mod text;
mod watch;
mod windows;
mod worker;
mod workloads;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use cli::{Cli, Command};
use exit::Exit;
use probes::site::agent;
use subject::container::inside;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == watch::ARGUMENT) {
        return ExitCode::from(watch::start_when_traced());
    }
    let exit = dispatch().unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        Exit::Usage
    });
    ExitCode::from(exit as u8)
}

fn dispatch() -> anyhow::Result<Exit> {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    let as_a_helper = match first.to_str().unwrap_or_default() {
        worker::ARGUMENT => Some(worker::main()),
        agent::ARGUMENT => Some(agent::main()),
        agent::ARGUMENT_IN_A_CONTAINER => Some(agent::serve(std::io::stdin())),
        inside::ARGUMENT => Some(inside::main()),
        _ => None,
    };
    if let Some(result) = as_a_helper {
        return result.map(|()| Exit::Success);
    }
    match Cli::parse().command {
        Command::Run(args) => commands::run::main(*args),
        Command::Fix(args) => commands::fix::main(*args),
        Command::Triage(args) => commands::triage::main(args),
        Command::Diff(args) => commands::diff::main(&args),
        Command::Gpus(args) => commands::gpus::main(&args),
        Command::Setup(args) => commands::setup::main(&args),
        Command::Explain { words } => commands::explain::main(&words),
        Command::Demo { case, output } => commands::demo::main(case, &output),
        Command::Completions { shell } => {
            output::print(&cli::completions(shell)).map(|_| Exit::Success)
        }
    }
}

fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "rocdxg-doctor: {}", printable::printable(message));
}
