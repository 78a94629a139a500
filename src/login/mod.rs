//! The person whom the doctor is run for, and the variables that a new shell of theirs gets.

mod sudo;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{self, Pid, geteuid};
use rocdxg_doctor_checks::facts::Cutoff;

use crate::files;
use crate::launch::{Account, Launch, Variables, caller, parse_variables};
use crate::probes::install::places;
use crate::python::PREFIX_VARIABLES;
use crate::supervise::Supervisor;

const TIME_FOR_A_SHELL: Duration = Duration::from_secs(20);
/// The answer goes to standard input, so that nothing that the startup files print can mix with it.
const PRINT_VARIABLES: &str = "/usr/bin/env -0 >&0";

/// The two kinds of login shell, which read different parts of the startup files.
#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Terminal,
    /// As in `bash -lc`, which is how shortcuts and editors start programs.
    NoPrompt,
}

pub struct User {
    pub id: u32,
    pub home: PathBuf,
    shell: PathBuf,
    /// What their programs start with.
    pub launch: Launch,
}

/// What the user's programs start with: the doctor's own, or under sudo what the caller's would.
pub fn shell() -> Result<Launch> {
    let Some(caller) = caller::user() else { return Ok(Launch::of_the_doctor()) };
    let account = Account::of(&caller);
    let mut launch = match sudo::variables_of_the_caller() {
        Some(variables) => Launch { variables, account, ..Launch::default() },
        None => User::behind_sudo(account, caller)?.launch,
    };
    // The printed sudo command passes on an environment that is active.
    for name in PREFIX_VARIABLES {
        let Some(prefix) = std::env::var_os(name) else { continue };
        let programs = Path::new(&prefix).join("bin");
        if !launch.paths("PATH").contains(&programs) {
            launch.prepend("PATH", &programs.to_string_lossy());
        }
        launch.set(name, prefix);
    }
    Ok(launch)
}

impl User {
    pub fn with(launch: Launch) -> Result<Self> {
        let entry = unistd::User::from_uid(geteuid()).ok().flatten();
        let named = |name| launch.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = named("HOME").or_else(|| Some(entry.as_ref()?.dir.clone()));
        let home = home.filter(|home| home.is_dir());
        let shell = named("SHELL").or(entry.map(|entry| entry.shell));
        Ok(Self {
            id: launch.account.as_ref().map_or(geteuid().as_raw(), |account| account.user),
            home: home.context(
                "fix keeps its undo journal in your home directory, but HOME does not name one",
            )?,
            shell: shell.filter(|own| files::is_program(own)).unwrap_or("/bin/sh".into()),
            launch,
        })
    }

    /// sudo has cleared the user's variables and has gone, so a new shell has to supply them.
    fn behind_sudo(account: Option<Account>, caller: unistd::User) -> Result<Self> {
        let mut launch = Launch { account, ..Launch::of_the_doctor() };
        launch.variables.retain(|name, _| !name.as_bytes().starts_with(b"SUDO_"));
        launch.set("HOME", &caller.dir);
        launch.set("SHELL", &caller.shell);
        ["USER", "LOGNAME"].into_iter().for_each(|name| launch.set(name, &caller.name));
        let mut user = Self::with(launch)?;
        user.launch.variables = user.new_shell(Shell::Terminal, &user.launch)?;
        Ok(user)
    }

    pub fn folder_in(&self, variable: &str) -> Option<PathBuf> {
        self.launch.get(variable).map(PathBuf::from).filter(|folder| folder.is_absolute())
    }

    pub fn config_folder(&self) -> PathBuf {
        self.folder_in("XDG_CONFIG_HOME").unwrap_or(self.home.join(".config"))
    }

    pub fn state_folder(&self) -> PathBuf {
        let folder = self.folder_in("XDG_STATE_HOME").unwrap_or(self.home.join(".local/state"));
        folder.join("rocdxg-doctor")
    }

    /// Whether that is their login shell.
    pub fn uses(&self, shell: &str) -> bool {
        self.shell.ends_with(shell)
    }

    pub fn has_shell(&self, shell: &str) -> bool {
        self.uses(shell) || places::on_path(shell, &self.launch).next().is_some()
    }

    /// What a new shell makes of the variables of `from`. A terminal's may hand over to tmux or
    /// another shell, and never run our command; then it is asked again with no prompt.
    pub fn new_shell(&self, shell: Shell, from: &Launch) -> Result<Variables> {
        let supervisor = Supervisor::new(TIME_FOR_A_SHELL)?;
        let ask = |options: &[&str]| {
            let words = options.iter().chain(&["-c", PRINT_VARIABLES]).map(OsStr::new);
            variables_of(&self.shell, words, from, &supervisor)
        };
        let variables = match shell {
            Shell::Terminal => ask(&["-l", "-i"]).or_else(|_| ask(&["-l"])),
            Shell::NoPrompt => ask(&["-l"]),
        };
        variables.with_context(|| format!("cannot use a new login shell, {}", self.shell.display()))
    }
}

/// What reading `scripts` makes of the variables of `from`.
pub fn after_sourcing(scripts: &[PathBuf], from: &Launch) -> Result<Variables> {
    let code = format!(r#"for script; do . "$script"; done; {PRINT_VARIABLES}"#);
    let words = ["-c", &code, "bash"].map(OsStr::new).into_iter();
    let words = words.chain(scripts.iter().map(|own| own.as_os_str()));
    variables_of("bash".as_ref(), words, from, &Supervisor::new(TIME_FOR_A_SHELL)?)
        .context("cannot activate the Python environment")
}

fn variables_of<'a>(
    shell: &Path,
    words: impl Iterator<Item = &'a OsStr>,
    from: &Launch,
    supervisor: &Supervisor,
) -> Result<Variables> {
    let mut answer = File::from(memfd_create("variables", MFdFlags::MFD_CLOEXEC)?);
    // In our session, an interactive shell would take the terminal from us.
    let mut command =
        Command::new(files::linux_programs("setsid").next().unwrap_or("setsid".into()));
    command.arg(shell).args(words).stdin(answer.try_clone()?);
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
    let mut bytes = Vec::new();
    answer.rewind().and_then(|()| answer.read_to_end(&mut bytes))?;
    ensure!(!bytes.is_empty(), "it exited in its startup files, before it could run a command");
    Ok(parse_variables(bytes.split(|byte| *byte == 0)))
}
