//! How a service's latest start went, and what it printed.

use anyhow::Result;
use nix::libc::{CLD_DUMPED, CLD_EXITED, CLD_KILLED};
use rocdxg_doctor_checks::facts::{End, Execution, Fact};

use super::manager::{Manager, Properties, answer, run};
use crate::input;
use crate::supervise::{MOST_REPLY_BYTES, Tail, signal_name};

/// Of a long journal, the start has the search for a GPU and the end has the failure.
const LAST_LINES: &str = "--lines=2000";

/// `None` if it has not been started since the machine was.
pub fn latest(manager: &Manager, shown: &Properties) -> Result<Option<Execution>> {
    let read = |options: &[&str]| {
        let mut command = manager.client("journalctl");
        command.args(["--quiet", "--no-pager", "--all", "--output=cat"]).args(options);
        command
    };
    let mut invocation = shown.get("InvocationID").to_owned();
    // systemd forgets a unit that has ended well, and its journal does not.
    if invocation.is_empty() {
        let field = if manager.user.is_some() { "_SYSTEMD_USER_UNIT" } else { "_SYSTEMD_UNIT" };
        let unit = format!("{field}={}", shown.get("Id"));
        let last = read(&["--boot", "--lines=1", "--output-fields=_SYSTEMD_INVOCATION_ID", &unit]);
        invocation = String::from_utf8_lossy(&answer(last).unwrap_or_default()).trim().into();
    }
    if invocation.is_empty() {
        return Ok(None);
    }
    let invocation = format!("_SYSTEMD_INVOCATION_ID={invocation}");
    // Without access to the journal there is no text, and how it ended is still known.
    let (mut text, process) = run(read(&[&invocation]))?;
    if text.len() >= MOST_REPLY_BYTES || process.hung() {
        text.push(b'\n');
        text.extend(run(read(&[LAST_LINES, &invocation]))?.0);
    }
    let (mut tail, end) = (Tail::default(), end(shown));
    // A server may log what its users ask of it, which has no place in a report that needs none of it.
    tail.push(if end.is_a_failure() { &text } else { &[] });
    Ok(Some(Execution {
        ran_out_of_memory: Fact::Known(shown.get("Result") == "oom-kill"),
        ..Execution::unwatched(end, tail.lines(), input::messages_in(&text[..])?)
    }))
}

fn end(shown: &Properties) -> End {
    let number = |name| shown.get(name).parse::<i32>().unwrap_or_default();
    match (number("ExecMainCode"), number("ExecMainStatus")) {
        _ if number("MainPID") > 0 => End::Running,
        // That includes the signal with which systemd stops it.
        _ if shown.get("Result") == "success" => End::Exited(0),
        (CLD_KILLED | CLD_DUMPED, signal) => End::Killed(signal_name(signal)),
        (CLD_EXITED, status @ 1..) => End::Exited(status),
        // It failed before its main process ran.
        _ => End::Exited(1),
    }
}
