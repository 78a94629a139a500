//! A watched command in a real terminal gets the signals that it would get alone. No GPU is needed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;
use nix::libc::O_NOCTTY;
use nix::pty::{posix_openpt, ptsname_r, unlockpt};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use rustix::termios::{Winsize, tcsetwinsize};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

/// Notes each signal in the file `log`, and ends once the file `end` exists.
const TRAINER: &str = r#"perl -e '
    sub note { open(my $file, ">>", "log"); print $file "@_\n" }
    $SIG{$_} = \&note for qw(INT TERM); note("up");
    select(undef, undef, undef, 0.02) until -e "end"; note("saved")'"#;

struct Terminal {
    folder: TempDir,
    keyboard: File,
    doctor: Child,
}

/// A passive run, whose standard input becomes its controlling terminal.
fn run_as_session_leader() -> Command {
    let mut command = Command::new("setsid");
    command.args(["--ctty", "env", "--default-signal", DOCTOR, "run", "--passive"]);
    command
}

impl Terminal {
    /// Runs the doctor, with `options`, on a shell script.
    fn watching(options: &str, script: &str) -> Self {
        let (folder, pty) = (tempfile::tempdir().unwrap(), nix::pty::openpty(None, None).unwrap());
        let stream = || pty.slave.try_clone().unwrap();
        let mut command = run_as_session_leader();
        command.args(["-o", "report.json"]);
        command.args(options.split_whitespace()).args(["--", "bash", "-c", script]);
        command.current_dir(&folder).stdin(stream()).stdout(stream()).stderr(stream());
        let (doctor, keyboard) = (command.spawn().unwrap(), File::from(pty.master));
        let (mut screen, file) = (keyboard.try_clone().unwrap(), folder.path().join("screen"));
        std::thread::spawn(move || std::io::copy(&mut screen, &mut File::create(file)?));
        Self { folder, keyboard, doctor }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap_or_default()
    }

    #[track_caller]
    fn wait_for(&self, name: &str, text: &str) {
        let since = Instant::now();
        while !self.read(name).contains(text) {
            assert!(
                since.elapsed() < Duration::from_secs(60),
                "no {text:?} in {:?}",
                self.read(name)
            );
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn ctrl_c(&self) {
        (&self.keyboard).write_all(b"\x03").unwrap();
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.doctor.id() as i32)
    }

    fn end(&self) {
        fs::write(self.file("end"), "").unwrap();
    }

    #[track_caller]
    fn assert_saves_after_one_sigint(&mut self) {
        self.wait_for("screen", IS_WAITING);
        self.end();
        assert_eq!(self.execution()["end"], "stopped");
        assert_eq!(self.read("log"), "up\nINT\nsaved\n");
    }

    fn execution(&mut self) -> Value {
        self.doctor.wait().unwrap();
        let report: Value = serde_json::from_str(&self.read("report.json")).unwrap();
        report["facts"]["program"]["execution"].clone()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.doctor.kill().and_then(|()| self.doctor.wait());
    }
}

const IS_WAITING: &str = "is waiting for the command to end";

#[test]
fn one_ctrl_c_is_one_sigint_and_the_program_has_the_time_that_it_needs() {
    // The second makes a process group, as `timeout` does. The last outlives its shell.
    let in_own_group = TRAINER.replace("sub note", "setpgrp; sub note");
    let terminals = [
        format!("exec {TRAINER}"),
        format!("exec {in_own_group}"),
        format!("trap exit INT; {TRAINER} & wait"),
    ]
    .map(|script| Terminal::watching("", &script));
    for terminal in &terminals {
        terminal.wait_for("log", "up");
        terminal.ctrl_c();
    }
    for mut terminal in terminals {
        terminal.assert_saves_after_one_sigint();
    }
}

#[test]
fn a_signal_to_the_doctor_or_to_its_whole_group_reaches_the_program_once() {
    let to_both = |pid, signal| kill(pid, signal).and_then(|()| killpg(pid, signal));
    let senders: [&dyn Fn(Pid, Signal) -> nix::Result<()>; 3] = [&kill, &killpg, &to_both];
    let terminals = senders.map(|send| {
        let terminal = Terminal::watching("", &format!("exec {TRAINER}"));
        terminal.wait_for("log", "up");
        send(terminal.pid(), Signal::SIGINT).unwrap();
        terminal
    });
    for mut terminal in terminals {
        terminal.assert_saves_after_one_sigint();
    }
}

#[test]
fn only_a_further_ctrl_c_or_the_deadline_goes_on_to_sigterm_and_sigkill() {
    let mut timed = Terminal::watching("--deadline 2", &format!("exec {TRAINER}"));
    let mut typed = Terminal::watching("", &format!("exec {TRAINER}"));
    for (file, text) in [("log", "up"), ("screen", IS_WAITING)] {
        typed.wait_for(file, text);
        typed.ctrl_c();
    }
    typed.wait_for("log", "TERM");
    // One that comes too soon after another is taken for the same.
    while typed.doctor.try_wait().unwrap().is_none() && !typed.file("report.json").exists() {
        typed.ctrl_c();
        std::thread::sleep(Duration::from_millis(150));
    }
    for terminal in [&mut typed, &mut timed] {
        assert_eq!(terminal.execution()["end"], "stopped");
        assert!(terminal.read("log").contains("TERM") && !terminal.read("log").contains("saved"));
    }
    assert_eq!(timed.read("log"), "up\nINT\nTERM\n");
}

const FORWARDER: &str =
    "perl -e '$child = fork or exec @ARGV; $SIG{INT} = sub { kill INT => $child }; wait'";

#[test]
fn a_signal_to_the_doctor_comes_once_through_a_launcher_that_passes_it_on() {
    let mut terminal = Terminal::watching("", &format!("{FORWARDER} {TRAINER}; :"));
    terminal.wait_for("log", "up");
    kill(terminal.pid(), Signal::SIGINT).unwrap();
    terminal.assert_saves_after_one_sigint();
}

#[test]
fn the_deadline_is_one_sigint_behind_a_launcher() {
    // The second dies of it, and leaves an orphan in a process group of its own.
    let dying = "perl -e 'fork or do { setpgrp; exec @ARGV }; wait'";
    let watch = |start| Terminal::watching("--deadline 2", &format!("{start} {TRAINER}; :"));
    for mut terminal in [FORWARDER, dying].map(watch) {
        terminal.wait_for("log", "TERM");
        terminal.end();
        terminal.execution();
        assert!(terminal.read("log").starts_with("up\nINT\nTERM\n"), "{}", terminal.read("log"));
    }
}

#[test]
fn a_terminal_that_hangs_up_ends_the_command_of_a_doctor_that_leads_its_session() {
    let folder = tempfile::tempdir().unwrap();
    // It hangs up only if no other process has inherited this end.
    let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
    let name = unlockpt(&master).and_then(|()| ptsname_r(&master)).unwrap();
    let slave =
        || File::options().read(true).write(true).custom_flags(O_NOCTTY).open(&name).unwrap();
    let mut command = run_as_session_leader();
    command.args(["--", "sh", "-c"]);
    command
        .arg("trap 'echo HUP > log; exit' HUP; echo up; for i in $(seq 600); do sleep 0.05; done");
    command.current_dir(&folder).stdin(slave()).stderr(slave());
    let mut doctor = command.stdout(Stdio::null()).spawn().unwrap();
    BufReader::new(master).lines().find(|line| line.as_ref().unwrap() == "up");
    doctor.wait().unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("log")).unwrap(), "HUP\n");
}

#[test]
fn a_process_that_has_detached_is_never_signalled_and_is_named() {
    let cases = [("", "setsid -f"), ("--deadline 2", "setsid -f"), ("--deadline 2", "nohup")];
    let terminals = cases.map(|(options, detach)| {
        // As a daemon does, it leaves alone the signals that it was started ignoring.
        let daemon = TRAINER
            .replace("qw(INT TERM)", if detach == "nohup" { "qw(TERM)" } else { "qw(INT TERM)" });
        let script = format!("{detach} {daemon} &> /dev/null & exec sleep 300");
        Terminal::watching(options, &script)
    });
    for (mut terminal, (options, detach)) in terminals.into_iter().zip(cases) {
        terminal.wait_for("log", "up");
        if options.is_empty() {
            terminal.ctrl_c();
        }
        assert_eq!(items(&terminal.execution(), "left_running").len(), 1);
        terminal.end();
        terminal.wait_for("log", "saved");
        assert_eq!(terminal.read("log"), "up\nsaved\n", "{options} {detach}");
    }
}

#[test]
fn a_resize_has_arrived_by_the_time_that_the_program_is_told() {
    let script = "trap 'exec 3>&1; stty size <&3 > size; exit' WINCH
                  echo up > log; while :; do sleep 0.02; done";
    let terminal = Terminal::watching("", script);
    terminal.wait_for("log", "up");
    let size = Winsize { ws_row: 40, ws_col: 133, ws_xpixel: 0, ws_ypixel: 0 };
    tcsetwinsize(&terminal.keyboard, size).unwrap();
    terminal.wait_for("size", "\n");
    assert_eq!(terminal.read("size"), "40 133\n");
}

#[test]
fn the_command_outlives_a_doctor_that_is_killed_and_can_still_print() {
    let script = "kill -9 $PPID; while kill -0 $PPID && ! grep -q 'State:.Z' /proc/$PPID/status; do :; done 2> /dev/null
                  echo late; echo later";
    let mut command = Command::new(DOCTOR);
    command.args(["run", "--passive", "--", "sh", "-c", script]);
    assert_eq!(Ran::from(command.output().unwrap()).stderr, "late\nlater\n");
}
