//! A container: one that `--container` names, or one that the user's command starts.

mod command;
mod describe;
mod entrypoint;
pub mod inside;

use anyhow::{Context, Result, anyhow, bail};
use rocdxg_doctor_checks::facts::{ComposeService, Install, Version};

pub use self::command::{compose_file, services};
use self::describe::FoundContainer;
use super::{Description, Named};
use crate::container::compose::Up;
use crate::container::{Engine, Record};

/// The containers that are to be examined: one, or each GPU service of a Compose project.
pub struct Containers {
    pub engine: Engine,
    /// The command that starts them, if Compose does.
    pub up: Option<Up>,
    pub each: Vec<Description>,
}

/// `None` if what is named is no container. Otherwise the command, if there is one, has been run.
pub fn find(named: &Named) -> Result<Option<Containers>> {
    match &named.container {
        Some(name) => by_name(name).map(Some).with_context(|| format!("--container {name}")),
        None => command::run(&named.command, named.deadline),
    }
}

/// The first engine that has it, and what that has.
fn in_any_engine<T>(look: impl Fn(&Engine) -> Result<Option<T>>) -> Result<Option<(Engine, T)>> {
    let mut outcome = None;
    for client in Engine::installed() {
        let found = Engine::connect(client, None)
            .and_then(|engine| Ok(look(&engine)?.map(|found| (engine, found))));
        match found {
            Ok(Some(found)) => return Ok(Some(found)),
            // The one that could not be asked may be the one that has it.
            found if !matches!(outcome, Some(Err(_))) => outcome = Some(found),
            _ => {}
        }
    }
    outcome.unwrap_or_else(|| {
        bail!(
            "neither docker nor podman is installed in this distribution. With Docker Desktop, turn \
             on its WSL integration for this distribution"
        )
    })
}

fn record_of(name: &str) -> Result<(Engine, Record)> {
    in_any_engine(|engine| Record::find(engine, name))?.ok_or_else(|| {
        let client = Engine::installed().next().unwrap_or_default();
        anyhow!(
            "there is no container of that name. To list them, run: {} ps --all",
            client.command()
        )
    })
}

fn by_name(name: &str) -> Result<Containers> {
    let (engine, record) = record_of(name)?;
    let up = Up::of_labels(&record, &engine.client);
    let compose = record.label("com.docker.compose.service").map(|service| ComposeService {
        name: service.into(),
        // Without its files, there is nothing to write an override for.
        version: up
            .as_ref()
            .and(record.label("com.docker.compose.version"))
            .and_then(Version::leading),
        command: Vec::new(),
    });
    let each = vec![
        FoundContainer { compose, ..FoundContainer::of_record(&engine, record)? }
            .describe(&engine)?,
    ];
    Ok(Containers { engine, up, each })
}

/// What an image has installed. `None` if it is not on this machine.
pub fn files_of_image(name: &str) -> Result<Option<Install>> {
    let found = in_any_engine(|engine| crate::container::Image::find(engine, name))?;
    found.map(|(engine, image)| describe::files_of(&engine, &image)).transpose()
}
