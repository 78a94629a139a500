//! The variables of the shell in which sudo was typed. sudo clears them for its command, and waits
//! for that with its own still in its memory.

use std::os::unix::ffi::OsStrExt;

use crate::launch::{Launch, Variables, parse_variables};
use crate::proc;
use crate::process::environ;

/// `None` if no sudo is waiting for us.
pub fn variables_of_the_caller() -> Option<Variables> {
    let parent = |pid: &u32| proc::parent(*pid).filter(|parent| *parent > 0);
    let is_sudo = |pid| {
        proc::stat(pid).is_some_and(|stat| ["sudo", "sudo-rs", "doas"].contains(&&*stat.comm))
    };
    let mut ancestors = std::iter::successors(Some(std::process::id()), parent);
    let command = ancestors.find(|pid| parent(pid).is_some_and(is_sudo))?;
    let sudo = parent(&command)?;
    let mut variables = environ::at_start(sudo).ok().filter(|variables| !variables.is_empty())?;

    // What was set on purpose counts too: by `sudo A=1`, or by a script that sudo ran.
    let (words, first) = (proc::command_line(sudo).ok()?, environ::at_start(command).ok()?);
    let (typed, own) = (
        parse_variables(words.iter().map(|word| word.as_bytes())),
        Launch::of_the_doctor().variables,
    );
    variables.retain(|name, _| own.contains_key(name) || !first.contains_key(name));
    let is_meant =
        |(name, value): &(_, _)| typed.contains_key(name) || first.get(name) != Some(value);
    variables.extend(own.into_iter().filter(is_meant));
    Some(variables)
}
