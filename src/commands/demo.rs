use anyhow::Result;
use rocdxg_doctor_checks::redact::Identity;

use super::Exit;
use crate::cli::OutputArgs;
use crate::demo::{RECORDINGS, Recording};

pub fn main(recording: &Recording, output: &OutputArgs) -> Result<Exit> {
    output.check([])?;
    let names: Vec<_> = RECORDINGS.iter().map(|other| other.name).collect();
    let note = format!(
        "This is a recording of a simulated machine, not your own: {}. The cases are {}.",
        recording.about,
        names.join(", ")
    );
    output.deliver(recording.facts()?, &Identity::default(), vec![note], false)?;
    Ok(Exit::Success)
}
