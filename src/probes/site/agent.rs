//! The agent: this binary, started in a program's account and sandbox. It reads the files and
//! supervises the workers there, and like the doctor it calls no code of the vendor's itself.

use std::io::{BufRead, BufReader, Read, Write, stdout};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use rocdxg_doctor_checks::facts::Stage;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use crate::launch::Launch;
use crate::probes::install::{self, Programs};
use crate::probes::limits;
use crate::supervise::{Pace, Supervisor};
use crate::worker::Job;

/// The only argument of an agent. Its standard output is a socket, which carries lines of JSON both
/// ways.
pub const ARGUMENT: &str = "__agent";
/// The same in a container, whose engine carries orders to its standard input.
pub const ARGUMENT_IN_A_CONTAINER: &str = "__agent-in-container";
/// Once the doctor has gone, that is enough to end a worker. A dead mount may hold us for ever.
const TIME_TO_LEAVE: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    Limits,
    Install(Programs),
    Work(Job, Launch, Pace),
    /// It has no answer of its own, and cuts the work short.
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Entered(Stage),
    Answer(Value),
}

pub fn main() -> Result<()> {
    let socket = UnixStream::from(stdout().as_fd().try_clone_to_owned()?);
    socket.peer_addr().context("an agent can be started only by the doctor itself")?;
    serve(socket)
}

pub fn serve(input: impl Read + Send + 'static) -> Result<()> {
    let mut supervisor = Supervisor::new(Duration::ZERO)?;
    supervisor.on_stage = |stage| send(&Reply::Entered(stage));
    let ((sender, orders), stopper) = (mpsc::channel(), supervisor.clone());
    std::thread::Builder::new().spawn(move || {
        let lines = BufReader::new(input).lines().map_while(Result::ok);
        for order in lines.map_while(|line| serde_json::from_str(&line).ok()) {
            match order {
                Order::Stop => stopper.interrupt(),
                order => drop(sender.send(order)),
            }
        }
        stopper.interrupt();
        drop(sender);
        std::thread::sleep(TIME_TO_LEAVE);
        std::process::exit(1)
    })?;
    for order in orders {
        send(&Reply::Answer(match order {
            Order::Limits => to_value(limits::probe())?,
            Order::Install(programs) => to_value(install::probe(&programs))?,
            Order::Work(job, launch, pace) => {
                to_value(supervisor.at(pace).work::<Value>(&job, &launch))?
            }
            Order::Stop => continue,
        }));
    }
    Ok(())
}

/// A failure means that the doctor has gone, which the other thread sees too.
fn send(reply: &Reply) {
    let _ = serde_json::to_string(reply).map(|line| writeln!(stdout(), "{line}"));
}
