//! The process that `--pid` names.

use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::{Result, anyhow, bail, ensure};
use rocdxg_doctor_checks::facts::{Fact, Program, Source};

use super::process::{Reading, read, subject};
use super::{Subject, unit};
use crate::launch::Launch;
use crate::procfs::{self, Stat};

pub fn of_pid(pid: u32) -> Result<Subject> {
    let stat =
        Stat::read(&format!("/proc/{pid}")).filter(|own| own.state != 'Z' || own.threads > 1);
    let stat = stat.ok_or_else(|| anyhow!("--pid {pid}: no such process is running"))?;
    ensure!(!stat.is_kernel_thread(), "--pid {pid}: that is a Linux kernel thread, not a program");
    let snapshot = match read(pid) {
        Reading::Read(snapshot) => snapshot,
        Reading::Refused if !procfs::has_a_blocked_thread(pid) => bail!(
            "--pid {pid}: only root can read that process. Run: sudo \"$(command -v rocdxg-doctor)\" run --pid {pid}"
        ),
        // No GPU work is started beside a stuck process, so its variables are not needed.
        _ => {
            let program = Program {
                source: Source::Process(pid),
                executable: stat.name.into(),
                script: None,
                libraries: Fact::unknown("the process could not be read"),
                assignments: Vec::new(),
                hidden: None,
                execution: None,
                retry: None,
            };
            return Ok(Subject { program, launch: Launch::of_the_doctor() });
        }
    };
    let root = |pid: &str| {
        fs::metadata(format!("/proc/{pid}/root/")).map(|own| (own.dev(), own.ino())).ok()
    };
    ensure!(
        root(&pid.to_string()) == root("self"),
        "--pid {pid}: that process is in a container, which has its own files. Run the doctor \
         inside that container"
    );
    Ok(unit::of_its_process(pid, &snapshot)
        .unwrap_or_else(|| subject(pid, &snapshot, Source::Process(pid))))
}
