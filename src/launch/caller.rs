//! Whoever ran sudo or doas to start the doctor.

use std::env;

use nix::unistd::{User, geteuid};

pub fn name() -> Option<String> {
    ["SUDO_USER", "DOAS_USER"].into_iter().find_map(|name| env::var(name).ok())
}

/// The user whom the doctor is for, where sudo has made it root.
pub fn user() -> Option<User> {
    let command = env::var("SUDO_COMMAND").unwrap_or_default();
    let name = name().filter(|_| geteuid().is_root() && !opens_a_root_shell(&command));
    User::from_name(&name?).ok()?.filter(|caller| !caller.uid.is_root())
}

/// After `sudo -i` or `sudo su`, the shell that needs fixing is root's own.
fn opens_a_root_shell(sudo_command: &str) -> bool {
    let (program, rest) = sudo_command.split_once(' ').unwrap_or((sudo_command, ""));
    (program.ends_with("/su") || program.ends_with("sh") && !program.ends_with(".sh"))
        && rest.split_whitespace().all(|word| ["-", "-l", "-i", "root"].contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_that_sudo_opened_is_roots_but_a_command_that_it_ran_is_the_callers() {
        assert!(
            ["/bin/bash", "/usr/bin/su -", "/usr/bin/zsh -l"].into_iter().all(opens_a_root_shell)
        );
        for command in ["", "/usr/bin/rocdxg-doctor fix", "/bin/sh -c x", "./repair.sh"] {
            assert!(!opens_a_root_shell(command), "{command}");
        }
    }
}
