use super::prelude::*;
use crate::advice::common::print_the_install;
use crate::symptoms::failures::HANG;

static INSTALLER: Clue = Clue::new("clue:installer", &[Signature::new("amdgpu-install")]);
static WSLINFO: Clue = Clue::new("clue:wslinfo", &[Signature::new("msal-proxy-path")]);

pub static FAULT: Fault = Fault::new(
    "installer-hangs-in-wslinfo",
    Detection::LogsOnly("It appears only while AMD's installer runs."),
    "AMD's installer waits for a WSL command that never answers",
    "amdgpu-install runs wslinfo --msal-proxy-path to find out whether it is on WSL. On some \
     machines that command hangs, and Ctrl-C does not stop it. The installer then prints nothing. \
     The fault is WSL's, and no release is confirmed to fix it.",
)
.upstream("microsoft/WSL/issues/12714")
.clues(&[&INSTALLER, &WSLINFO])
.condition(holds)
// Starting it again, to watch it, would only hang again.
.fit(|diagnosis, _, _| Diagnosis { comes_first: true, also_possible: Vec::new(), ..diagnosis })
.fixes(|_| {
    let update = Fix::new("update-wsl", "Update and restart WSL").at(FixPlace::Windows);
    vec![
        update.run("wsl --update").run("wsl --shutdown"),
        print_the_install("Or install PyTorch with its own ROCm, which needs no amdgpu-install"),
    ]
});

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    match WSLINFO.first_in(log) {
        Some(sighting) => Holds::Yes(format!("Line {} shows that command", sighting.line)),
        None => Holds::likely_if(HANG.says("install", log), "It is the install that hangs").unless(
            !INSTALLER.is_in(log) || HANG.says("download|unpack|setting up|dkms build", log),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn it_is_told_from_its_near_miss() {
        Machine::log("On WSL, amdgpu-install hangs and prints nothing.").assert_has(&FAULT);
        Machine::log("On WSL, amdgpu-install went well.\nMy editor hangs.").assert_lacks(&FAULT);
    }
}
