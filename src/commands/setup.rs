use std::io::{IsTerminal, stdout};
use std::time::Duration;

use anyhow::{Error, Result, bail, ensure};
use clap::ValueEnum;
use rocdxg_doctor_checks::facts::{CheckId, Cutoff, Facts, FilePath, Request};
use rocdxg_doctor_checks::report::TOOL_NAME;
use rocdxg_doctor_checks::setup::{self, Image, Purpose, SetupRequest};
use rocdxg_doctor_checks::text::shell::quote;

use crate::cli::SetupArgs;
use crate::exit::Exit;
use crate::launch::Launch;
use crate::output::{self, Page, json, print};
use crate::probes::install::Programs;
use crate::probes::site::Site;
use crate::probes::{self, Options};
use crate::{files, subject};

const TIMEOUT: Duration = Duration::from_secs(10);

pub fn main(args: &SetupArgs) -> Result<Exit> {
    let purpose = Purpose::from(args.purpose);
    ensure!(args.image.is_none() || purpose == Purpose::Docker, "--image needs --for docker");
    ensure!(args.app.is_none() || purpose == Purpose::Ollama, "--app needs --for ollama");
    ensure!(args.python.is_none() || purpose == Purpose::Pytorch, "--python is only for PyTorch");
    let launch = Launch::of_the_doctor();
    let (destination, python) = subject::destination(args.python.as_deref(), &launch)?;
    let app = args.app.clone().map(|path| subject::app(path, &launch)).transpose()?;
    if let Some(app) = &app {
        ensure!(FilePath::from(app).is_ollama(), "--app {}: it is not Ollama", app.display());
    }
    let request = SetupRequest {
        purpose,
        gpu: args.gpu.clone(),
        image: args.image.as_deref().map(image).transpose()?,
        destination,
        doctors_folder: folder_off_path(),
    };
    let facts = examine(Programs { python, app, launch, with_others: true, loaded: Vec::new() })?;
    if facts.cutoff == Some(Cutoff::Interrupted) {
        return Ok(Exit::Interrupted);
    }
    let plan = setup::plan(&facts, &request).map_err(Error::msg)?;
    if args.json {
        print(&json::pretty(&plan)?)?;
    } else if stdout().is_terminal() {
        let runs_here = plan.recipe.as_ref().is_some_and(|recipe| recipe.runs_here);
        let command = command(args, request.doctors_folder.as_ref().filter(|_| runs_here));
        print(&output::setup::for_terminal(&plan, &command, Page::for_stdout()))?;
    } else {
        print(&output::setup::for_file(&plan))?;
        if plan.recipe.is_none() {
            // Standard output may be a file that nobody reads before running it.
            crate::complain(&format!("no setup script can be written. {}", plan.summary));
        }
    }
    Ok(if plan.recipe.is_some() { Exit::Success } else { Exit::Failure })
}

/// An image that is here is read, whatever its tag says.
fn image(name: &str) -> Result<Image> {
    let (files, by_its_tag) = (subject::container::files_of_image(name), Image::by_its_tag(name));
    let why = match (files, by_its_tag) {
        (Ok(Some(install)), _) => return Ok(Image::by_its_files(name, &install)),
        (_, Some(image)) => return Ok(image),
        (Ok(None), _) => "it is not on this machine".into(),
        (Err(error), _) => format!("{error:#}"),
    };
    bail!(
        "--image {name}: its tag names no ROCm release, and its files cannot be read, because {why}. \
         Once Docker works, run docker pull {name}, and then run this again"
    )
}

fn examine(programs: Programs) -> Result<Facts> {
    let options = Options {
        request: Request { only: vec![CheckId::D3d12], ..Request::default() },
        programs,
        site: Site::Here,
        program: None,
        container: None,
        python_startup: None,
        timeout: TIMEOUT,
        deadline: None,
        is_interrupted: false,
        windows: Default::default(),
    };
    Ok(probes::examine(options, |_, _| probes::Answer::No)?.0)
}

fn folder_off_path() -> Option<FilePath> {
    let own = std::env::current_exe().ok().filter(|program| program.ends_with(TOOL_NAME))?;
    own.parent().filter(|_| files::linux_programs(TOOL_NAME).next().is_none()).map(FilePath::from)
}

/// The command that prints the same script, with a doctor that is in `folder` or on the path.
fn command(args: &SetupArgs, folder: Option<&FilePath>) -> String {
    let program = folder.map_or(TOOL_NAME.into(), |folder| folder.join(TOOL_NAME).quoted());
    let purpose = args.purpose.to_possible_value();
    let purpose = purpose.filter(|_| Purpose::from(args.purpose) != Purpose::default());
    let [python, app] =
        [&args.python, &args.app].map(|path| Some(path.as_ref()?.to_string_lossy()));
    let options = [
        ("--for", purpose.as_ref().map(|value| value.get_name())),
        ("--gpu", args.gpu.as_deref()),
        ("--python", python.as_deref()),
        ("--app", app.as_deref()),
        ("--image", args.image.as_deref()),
    ];
    let options =
        options.iter().filter_map(|(name, value)| Some(format!(" {name} {}", quote((*value)?))));
    format!("{program} setup{}", String::from_iter(options))
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    #[test]
    fn the_command_finds_a_doctor_that_is_off_the_path() {
        let typed = ["setup", "--for", "OLLAMA", "--gpu", "9070 xt"];
        let matches = SetupArgs::augment_args(Command::new("setup")).get_matches_from(typed);
        assert_eq!(
            command(&SetupArgs::from_arg_matches(&matches).unwrap(), Some(&"/my tools".into())),
            "'/my tools/rocdxg-doctor' setup --for ollama --gpu '9070 xt'"
        );
    }
}
