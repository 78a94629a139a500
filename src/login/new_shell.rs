//! Asking a new shell of the user's which variables it ends up with.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use rocdxg_doctor_checks::facts::Cutoff;
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

use super::User;
use crate::files;
use crate::launch::{Launch, Variables, parse_variables};
use crate::supervise::Supervisor;

const TIME_FOR_A_SHELL: Duration = Duration::from_secs(20);

/// What a new terminal comes to.
#[derive(Clone)]
pub struct Terminal {
    pub variables: Variables,
    /// The shell that the login shell's startup files hand over to, as with `exec zsh`.
    pub handed_to: Option<PathBuf>,
    /// False where they hand over to something that cannot be asked, such as tmux. The variables
    /// are then those of a login shell with no prompt.
    pub was_reached: bool,
}

/// A file for a shell's answer, so that nothing that its startup files print can mix with that.
struct Answer(File);

impl Answer {
    fn new() -> Result<Self> {
        // zsh closes the descriptors from 3 to 9 as it starts.
        let file = fcntl_dupfd_cloexec(memfd_create("answer", MFdFlags::MFD_CLOEXEC)?, 20)?;
        fcntl_setfd(&file, FdFlags::empty())?;
        Ok(Self(file.into()))
    }

    /// The redirection that writes to it, in any shell.
    fn redirection(&self) -> String {
        format!(">>/proc/self/fd/{}", self.0.as_raw_fd())
    }

    fn print_variables(&self) -> String {
        format!("/usr/bin/env -0 {}", self.redirection())
    }

    fn read(mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn variables(self) -> Result<Variables> {
        let variables = parse_variables(self.read()?.split(|byte| *byte == 0));
        ensure!(
            !variables.is_empty(),
            "it exited in its startup files, before it could run a command"
        );
        Ok(variables)
    }
}

impl User {
    /// What a new terminal makes of the variables of `from`.
    pub fn terminal(&self, from: &Launch) -> Result<Terminal> {
        self.ask_with_a_prompt(&["-l", "-i"], from)
    }

    /// What a terminal that is not a login shell makes of them, as an editor's may be.
    pub fn inner_terminal(&self, from: &Launch) -> Result<Terminal> {
        self.ask_with_a_prompt(&["-i"], from)
    }

    fn ask_with_a_prompt(&self, options: &[&str], from: &Launch) -> Result<Terminal> {
        let supervisor = Supervisor::new(TIME_FOR_A_SHELL)?;
        let (own, next_name, next) = (Answer::new()?, Answer::new()?, Answer::new()?);
        // A shell that is handed over to has no terminal, so it runs this, which starts it again as
        // an interactive one. A real terminal would have us type into a tmux session that is in use.
        let input = format!(
            "{}/bin/sh -c 'shell=$(readlink /proc/$PPID/exe); printf %s \"$shell\" {}; \"$shell\" -i -c \"{}\" </dev/null'\n",
            "# no answer to a question of the startup files\n".repeat(8),
            next_name.redirection(),
            next.print_variables()
        );
        let code = own.print_variables();
        let ran = run(&self.shell, &[options, &["-c", &code]].concat(), &input, from, &supervisor);
        let handed_to = Some(next_name.read()?).filter(|name| !name.is_empty());
        let handed_to = handed_to.map(|name| PathBuf::from(OsStr::from_bytes(&name)));
        match ran.and_then(|()| if handed_to.is_some() { next } else { own }.variables()) {
            Ok(variables) => Ok(Terminal { variables, handed_to, was_reached: true }),
            Err(_) => {
                let variables = self.ask_with_no_prompt(from, &supervisor)?;
                Ok(Terminal { variables, handed_to, was_reached: false })
            }
        }
    }

    /// What a login shell such as `bash -lc` makes of them.
    pub fn shell_with_no_prompt(&self, from: &Launch) -> Result<Variables> {
        self.ask_with_no_prompt(from, &Supervisor::new(TIME_FOR_A_SHELL)?)
    }

    fn ask_with_no_prompt(&self, from: &Launch, supervisor: &Supervisor) -> Result<Variables> {
        let answer = Answer::new()?;
        run(&self.shell, &["-l", "-c", &answer.print_variables()], "", from, supervisor)
            .and_then(|()| answer.variables())
            .with_context(|| format!("cannot use a new login shell, {}", self.shell.display()))
    }

    /// Where `zsh` looks for its startup files. Its first one may say so without exporting that.
    pub fn folder_of_zsh(&self, zsh: &Path) -> Result<PathBuf> {
        let answer = Answer::new()?;
        let code = format!("printf %s \"${{ZDOTDIR-}}\" {}", answer.redirection());
        run(zsh, &["-c", &code], "", &self.launch, &Supervisor::new(TIME_FOR_A_SHELL)?)?;
        Ok(self.home.join(OsStr::from_bytes(&answer.read()?)))
    }
}

/// What reading `scripts` makes of the variables of `from`.
pub fn after_sourcing(scripts: &[PathBuf], from: &Launch) -> Result<Variables> {
    let answer = Answer::new()?;
    let code = format!(r#"for script; do . "$script"; done; {}"#, answer.print_variables());
    let words = ["-c", &code, "bash"].map(OsStr::new).into_iter();
    let words = Vec::from_iter(words.chain(scripts.iter().map(|script| script.as_os_str())));
    run("bash".as_ref(), &words, "", from, &Supervisor::new(TIME_FOR_A_SHELL)?)
        .and_then(|()| answer.variables())
        .context("cannot activate the Python environment")
}

fn run(
    shell: &Path,
    words: &[impl AsRef<OsStr>],
    input: &str,
    from: &Launch,
    supervisor: &Supervisor,
) -> Result<()> {
    let mut file = File::from(memfd_create("input", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(input.as_bytes()).and_then(|()| file.rewind())?;
    // In our session, an interactive shell would take the terminal from us.
    let mut command =
        Command::new(files::linux_programs("setsid").next().unwrap_or("setsid".into()));
    command.arg(shell).args(words).stdin(file);
    from.configure(command.stdout(Stdio::null()).stderr(Stdio::null()));
    let mut child = command.spawn().context("cannot start setsid")?;
    let supervisor = supervisor.within(Instant::now(), supervisor.timeout);
    while child.try_wait()?.is_none() {
        if let Some(cutoff) = supervisor.cutoff() {
            let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
            ensure!(cutoff == Cutoff::Interrupted, "its startup files do not finish");
            bail!("it was interrupted");
        }
        sleep(Duration::from_millis(5));
    }
    Ok(())
}
