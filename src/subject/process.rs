//! The process that `--pid` names.

use anyhow::{Result, anyhow, bail, ensure};
use rocdxg_doctor_checks::facts::{Fact, Hidden, Program, Source};

use super::seen::Seen;
use super::{Description, NextStart, Subject, unit};
use crate::launch::Launch;
use crate::process::{Reading, Snapshot, Start, can_read_memory, read};
use crate::systemd::Service;
use crate::{activity, proc};

struct Process(Seen);

pub fn find(pid: u32, shell: Launch) -> Result<Box<dyn Subject>> {
    let source = Source::Process(pid);
    let stat = proc::stat(pid).filter(|stat| stat.state != 'Z' || stat.num_threads > 1);
    let stat = stat.ok_or_else(|| anyhow!("--pid {pid}: no such process is running"))?;
    ensure!(
        !proc::is_kernel_thread(&stat),
        "--pid {pid}: that is a Linux kernel thread, not a program"
    );
    let snapshot = match read(pid) {
        Reading::Read(snapshot) => snapshot,
        Reading::Refused if !proc::has_a_blocked_thread(pid) => {
            bail!("--pid {pid}: only root can read that process. Run: {}", source.as_root())
        }
        // No GPU work is started beside a stuck process, so its variables are not needed.
        _ => {
            let unknown = "the process could not be read";
            let (libraries, device) = (Fact::unknown(unknown), Fact::unknown(unknown));
            let program = Program { libraries, device, ..Program::new(source, stat.comm.into()) };
            return Ok(Box::new(Process(Seen::unread(program, shell))));
        }
    };
    let cgroup = proc::cgroup(pid);
    let service = match Service::of_cgroup(&cgroup) {
        Some(service) if unit::starts(&service, &snapshot) => {
            return Ok(unit::of_process(service, pid, &snapshot, None));
        }
        // A terminal or an SSH server is a service too, and its unit is no place for the fix.
        service => service.filter(|_| cgroup != proc::cgroup("self")),
    };
    ensure!(
        !is_in_a_container(&snapshot),
        "--pid {pid}: that process is in a container, which has its own files. Give the container's \
         name to --container"
    );
    let mut seen = Seen::of(&snapshot, source);
    seen.program.hidden = (!can_read_memory(pid)).then_some(Hidden::LaterVariables);
    // A launcher has nothing of ROCm's itself.
    let has_rocm = |pid: &u32| matches!(read(*pid), Reading::Read(own) if own.has_rocm());
    if snapshot.is_worth_sampling()
        || activity::with_descendants(vec![pid])()[1..].iter().any(has_rocm)
    {
        seen.program.activity =
            activity::of_running(Vec::from_iter([pid].into_iter().chain(origin_of(pid))));
    }
    match service.filter(|service| !service.sandbox().is_empty()) {
        Some(service) => seen.confine_like(&service),
        None => seen.note_the_rules_above(&cgroup),
    }
    Ok(Box::new(Process(seen)))
}

/// The process of which it is a copy, as a data loader's worker is. Its user cannot tell the two apart.
fn origin_of(pid: u32) -> Option<u32> {
    let words = proc::command_line(pid).ok()?;
    let is_the_same =
        |parent: &u32| proc::command_line(parent).is_ok_and(|line_now| line_now == words);
    std::iter::successors(proc::parent(pid), |child| proc::parent(*child))
        .take_while(is_the_same)
        .last()
}

fn is_in_a_container(snapshot: &Snapshot) -> bool {
    snapshot.surroundings.as_ref().is_some_and(|surroundings| {
        surroundings.has_own_pids
            && surroundings.namespaces.as_ref().is_some_and(|namespaces| !namespaces.has_our_root())
    })
}

impl Subject for Process {
    fn describe(&self) -> Description {
        self.0.describe()
    }

    fn start(&self) -> Option<&Start> {
        self.0.start.as_deref()
    }

    /// We do not know what started it, so it keeps its variables, and gets each change that arrives.
    fn again(&self, next: &NextStart) -> Result<Description> {
        let first = self.start().map_or(&self.0.launch, |start| &start.lineage()[0].launch);
        let mut new = first.clone();
        if !next.in_shell.is_empty() {
            let shell = (next.shell)()?;
            let arriving = next.in_shell.iter().filter(|setting| shell.has(&setting.change));
            arriving.for_each(|setting| setting.apply(&mut new));
        }
        Ok(self.0.at_next_start(first, &new, next).describe())
    }

    fn starts_from_a_shell(&self) -> bool {
        false
    }
}
