//! Having a script's own interpreter say whether it parses. Nothing in the script is run.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};

use crate::launch::{Account, Launch};
use crate::process::is_python;
use crate::text;

const COMPILE: &str = "import sys; compile(sys.stdin.buffer.read(), 'the file', 'exec')";

/// The error has the interpreter's own complaint. Under sudo, `account` is the interpreter's owner.
pub fn check(interpreter: &Path, account: Option<&Account>, script: &[u8]) -> Result<()> {
    let name = interpreter.file_name().unwrap_or_default().to_string_lossy();
    let options: &[&str] = match &*name {
        // A script can turn these patterns on as it runs.
        "bash" => &["-O", "extglob", "-n"],
        "zsh" => &["-f", "-n"],
        "fish" => &["--no-config", "-n"],
        _ if is_python(&interpreter.into()) => &["-I", "-S", "-c", COMPILE],
        _ => &["-n"],
    };
    let mut input = File::from(memfd_create("script", MFdFlags::MFD_CLOEXEC)?);
    input.write_all(script).and_then(|()| input.rewind())?;
    let mut command = Command::new(interpreter);
    command.args(options).stdin(input).stdout(Stdio::null());
    Launch { account: account.cloned(), ..Launch::default() }.configure(&mut command);
    let ran = command.output().with_context(|| format!("{name} could not be started"))?;
    let complaint = text::decode(&ran.stderr);
    let complaint = complaint.lines().next().unwrap_or_default();
    ensure!(ran.status.success(), "{name} finds a syntax error in it ({complaint})");
    Ok(())
}
