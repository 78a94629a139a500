//! The one place that chooses the steps of an install. `setup` prints them, and a fix that installs
//! ROCm, PyTorch or Ollama's bundle is made from them.

use super::card::Card;
use super::job::{InstallJob, Obstacle, Outline};
use super::script::{quietly, require};
use super::{Purpose, SetupRequest, docker, driver, ollama, pytorch, system};
use crate::advice::common::install_ubuntu;
use crate::advice::driver::with_caution;
use crate::advice::{self, Fix};
use crate::evidence::stack::Stack;
use crate::facts::{FilePath, Version};
use crate::tables::packages::{UBUNTUS, USUAL_UBUNTU};

pub(crate) struct InstallRoute<'a> {
    pub job: InstallJob<'a>,
    pub outline: Outline,
    /// What the user must do before the script, in order.
    pub first: Vec<Fix>,
    /// Whether it is for the distribution that was examined, and not for a new one.
    pub runs_here: bool,
}

/// The error says why there is none, and what to do instead.
pub(crate) fn choose<'a>(
    card: &'a Card,
    stack: &Stack,
    request: &SetupRequest,
) -> Result<InstallRoute<'a>, (String, Option<Box<Fix>>)> {
    let attempt = |system: Stack, folder, install: Option<Fix>| {
        let mut job = InstallJob::new(card, system);
        let outline = steps(&mut job, request, folder)?;
        let driver = driver::step(card, outline.rocm).map(|fix| with_caution(fix, stack));
        let runs_here = install.is_none();
        let first = driver.into_iter().chain(install).chain(job.first.clone()).collect();
        Ok(InstallRoute { job, outline, first, runs_here })
    };
    let in_a_new_one = |reason| {
        let ubuntu = USUAL_UBUNTU.version;
        let summary = format!("Install a new Ubuntu {ubuntu} for the script, since {reason}");
        // WSL refuses a second distribution of one name.
        let is_taken = stack.is_wsl && advice::system::ubuntu(stack) == Some(USUAL_UBUNTU);
        let install = install_ubuntu(summary, is_taken.then_some("rocm"));
        attempt(stack.for_a_new_distribution(), None, Some(install))
    };
    let here = || attempt(stack.for_the_system(), request.doctors_folder.as_ref(), None);
    let route = match stack.is_wsl.then(here) {
        None => in_a_new_one("this machine is not WSL"),
        Some(Err(Obstacle::Distribution(reason))) => in_a_new_one(reason),
        Some(outcome) => outcome,
    };
    route.map_err(|obstacle| match obstacle {
        Obstacle::NoScript(why, instead) => (why, Some(instead)),
        Obstacle::Distribution(reason) => {
            (format!("There is no script for the {}: {reason}.", card.name), None)
        }
    })
}

fn steps(
    job: &mut InstallJob,
    request: &SetupRequest,
    doctors_folder: Option<&FilePath>,
) -> Result<Outline, Obstacle> {
    let ubuntu = job.stack.distribution.as_ref().filter(|distribution| distribution.id == "ubuntu");
    let release = ubuntu.and_then(|distribution| Version::leading(&distribution.version));
    if release.is_some() && release < Version::leading(UBUNTUS[0].version) {
        return Err(Obstacle::Distribution("this distribution is too old for ROCm"));
    }
    let no_gpu = "There is no /dev/dxg. This script is for WSL2 with a GPU.";
    job.script.guard(require(&quietly("ls /dev/dxg"), no_gpu));
    if job.stack.distribution.is_none() {
        job.require_ubuntu(USUAL_UBUNTU);
    }
    let outline = match request.purpose {
        Purpose::Pytorch => pytorch::recipe(job, &request.destination),
        Purpose::System => system::recipe(job),
        Purpose::Ollama => ollama::recipe(job),
        Purpose::Docker => docker::recipe(job, request.image.as_ref()),
    }?;
    let mut test = Fix::new("test-the-gpu", "Test the GPU");
    let has_the_doctor = quietly("command -v rocdxg-doctor");
    match doctors_folder {
        Some(folder) => job.script.guard(format!("PATH=$PATH:{}", folder.quoted())),
        None if job.needs_the_doctor => {
            job.script.guard(require(&has_the_doctor, "Install rocdxg-doctor here first."))
        }
        None => {
            let otherwise = "Everything is installed. To test it, install rocdxg-doctor here.";
            test = test.run(require(&has_the_doctor, otherwise));
        }
    }
    job.step(test.run_all(&outline.test).run_all(&job.afterwards));
    Ok(outline)
}
