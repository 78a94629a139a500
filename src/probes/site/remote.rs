//! Starting an agent, and giving it orders.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};
use rocdxg_doctor_checks::facts::{Ending, Install, Limit, Process, Stage, Step};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Site;
use super::agent::{ARGUMENT, ARGUMENT_IN_A_CONTAINER, Order, Reply};
use crate::container::{Leftover, Setup, Throwaway, complaint};
use crate::launch::Launch;
use crate::probes::install::Programs;
use crate::supervise::{Progress, Supervisor};
use crate::worker::{self, Job};

const TICK: Duration = Duration::from_millis(20);
const TIME_TO_EXIT: Duration = Duration::from_millis(500);
const TIME_TO_REMOVE: Duration = Duration::from_secs(5);
const LONGEST_COMPLAINT: usize = 2000;
/// The agent runs in an account that may not be ours, so what it sends has a bound.
const MOST_BYTES: u64 = 16 << 20;

pub struct Remote {
    child: RefCell<Child>,
    socket: RefCell<BufReader<UnixStream>>,
    container: Option<InContainer>,
    /// Those that are lower than usual where it runs.
    pub limits: Vec<Limit>,
}

/// What an agent in a container has beside its engine's client, which is the child.
struct InContainer {
    throwaway: Throwaway,
    leftover: Leftover,
    /// What the client has printed.
    errors: File,
}

/// A test container that is started on a guess while the user's is read, since both are slow.
#[derive(Clone, Default)]
pub struct EarlyStart(Rc<Cell<Option<(Setup, Remote)>>>);

impl EarlyStart {
    pub fn new(throwaway: Throwaway, launch: &Launch) -> Self {
        let setup = throwaway.setup_for_tests(launch);
        let remote = Remote::spawn(&Site::Container(throwaway.into(), Self::default()), launch);
        Self(Rc::new(remote.ok().map(|remote| (setup, remote)).into()))
    }

    /// One that was a wrong guess is removed.
    fn take_if(&self, wanted: &Setup) -> Option<Remote> {
        self.0.take().filter(|(setup, _)| setup == wanted).map(|(_, remote)| remote)
    }
}

impl Remote {
    /// `launch` is the program's, and gives the account where `site` does not.
    pub fn start(site: &Site, launch: &Launch, supervisor: &Supervisor) -> Result<Self> {
        let early = match site {
            Site::Container(throwaway, early) => early.take_if(&throwaway.setup_for_tests(launch)),
            _ => None,
        };
        let mut remote = early.map_or_else(|| Self::spawn(site, launch), Ok)?;
        remote.limits = remote.ask(&Order::Limits, supervisor, |_| {})?;
        Ok(remote)
    }

    fn spawn(site: &Site, launch: &Launch) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(TICK))?;
        let (mut command, container) = match site {
            Site::Container(throwaway, _) => {
                let (mut command, leftover) = throwaway.for_tests(launch)?;
                let errors = File::from(memfd_create("errors", MFdFlags::MFD_CLOEXEC)?);
                command.arg(ARGUMENT_IN_A_CONTAINER).stdin(OwnedFd::from(theirs.try_clone()?));
                command.stderr(errors.try_clone()?);
                (command, Some(InContainer { throwaway: (**throwaway).clone(), leftover, errors }))
            }
            _ => (command(site, launch)?, None),
        };
        command.stdout(OwnedFd::from(theirs));
        // Ctrl-C comes to it as an order, so that it can end its worker first.
        let child = command.process_group(0).spawn()?.into();
        drop(command);
        let socket = BufReader::new(ours).into();
        Ok(Self { child, socket, container, limits: Vec::new() })
    }

    pub fn install(&self, programs: &Programs, supervisor: &Supervisor) -> Result<Install> {
        self.ask(&Order::Install(programs.clone()), supervisor, |_| {})
    }

    pub fn work<T>(&self, job: &Job, launch: &Launch, supervisor: &Supervisor) -> (T, Process)
    where
        T: DeserializeOwned + Default,
    {
        let mut launch = launch.clone();
        self.container
            .iter()
            .for_each(|container| container.throwaway.redirect_caches(&mut launch));
        let order = Order::Work(job.clone(), launch, supervisor.pace());
        let mut progress = Progress::new();
        let show = |stage| progress.show(job.label(), stage, job.duration());
        match self.ask::<(Value, Process)>(&order, supervisor, show) {
            Ok((result, process)) => (T::deserialize(result).unwrap_or_default(), process),
            Err(error) => {
                let not_started = || Ending::NotStarted(format!("{error:#}"));
                let ending = supervisor.cutoff().map_or_else(not_started, |_| Ending::CutOff);
                (T::default(), Process::that(ending))
            }
        }
    }

    fn ask<T: DeserializeOwned>(
        &self,
        order: &Order,
        supervisor: &Supervisor,
        mut show: impl FnMut(Stage),
    ) -> Result<T> {
        let mut socket = self.socket.borrow_mut();
        let send = |mut to: &UnixStream, order| {
            to.write_all((serde_json::to_string(order)? + "\n").as_bytes()).map_err(|_| self.fate())
        };
        send(socket.get_ref(), order)?;
        let (mut line, mut stage, mut stopped) = (Vec::new(), Step::Start.into(), None);
        loop {
            match (&mut *socket).take(MOST_BYTES - line.len() as u64).read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {
                    match serde_json::from_slice(&std::mem::take(&mut line))? {
                        Reply::Entered(entered) => stage = entered,
                        Reply::Answer(answer) => return Ok(T::deserialize(answer)?),
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => return Err(self.fate()),
            }
            show(stage);
            if supervisor.cutoff().is_some() && stopped.is_none() {
                stopped = Some(Instant::now());
                send(socket.get_ref(), &Order::Stop)?;
                ensure!(matches!(order, Order::Work(..)), "the run was cut short");
            }
            if stopped
                .is_some_and(|since| since.elapsed() > supervisor.time_to_stop() + TIME_TO_EXIT)
            {
                bail!("it does not answer");
            }
        }
    }

    fn wait(&self) -> Option<std::process::ExitStatus> {
        let since = Instant::now();
        let patience = if self.container.is_some() { TIME_TO_REMOVE } else { TIME_TO_EXIT };
        loop {
            match self.child.borrow_mut().try_wait() {
                Ok(None) if since.elapsed() < patience => std::thread::sleep(TICK / 10),
                status => return status.ok().flatten(),
            }
        }
    }

    fn fate(&self) -> anyhow::Error {
        let Some(status) = self.wait() else { return anyhow!("it stopped answering") };
        let mut said = vec![0; LONGEST_COMPLAINT];
        let length = self
            .container
            .as_ref()
            .and_then(|container| container.errors.read_at(&mut said, 0).ok());
        match complaint(&String::from_utf8_lossy(&said[..length.unwrap_or_default()])) {
            said if said.is_empty() => anyhow!("it ended with {status}"),
            said => anyhow!(said),
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.socket.get_mut().get_ref().shutdown(Shutdown::Both);
        // systemd-run waits for the whole unit, which a worker that is stuck keeps alive.
        if self.wait().is_none_or(|status| status.code().is_none()) {
            let _ = self.child.get_mut().kill();
            self.container.take().into_iter().for_each(|container| container.leftover.remove());
        }
    }
}

fn command(site: &Site, launch: &Launch) -> io::Result<Command> {
    if let Site::Unit(transient) = site {
        // The service may not be able to see our file, so the unit gets a copy as its input.
        let mut copy = File::from(memfd_create("rocdxg-doctor", MFdFlags::MFD_CLOEXEC)?);
        io::copy(&mut File::open("/proc/self/exe")?, &mut copy)?;
        copy.rewind()?;
        // A file that is open for writing cannot be run.
        let copy = File::open(format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&copy)))?;
        let mut command = transient.command();
        command
            .args(["/usr/bin/env", "/proc/self/fd/0", ARGUMENT])
            .stdin(copy)
            .stderr(Stdio::null());
        return Ok(command);
    }
    let mut command = worker::own_program();
    if let Site::Namespaces(namespaces) = site {
        namespaces.clone().configure(&mut command);
    }
    // Its other variables, such as LD_PRELOAD, are only for the workers.
    let mut own = Launch { account: launch.account.clone(), ..Launch::default() };
    launch.get("PATH").into_iter().for_each(|path| own.set("PATH", path));
    own.configure(command.arg(ARGUMENT).stdin(Stdio::null()).stderr(Stdio::null()));
    Ok(command)
}
