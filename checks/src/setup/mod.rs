//! Whether a GPU can work on WSL, and the whole install for it.

#[cfg(test)]
mod harm_tests;
#[cfg(test)]
mod machines;
#[cfg(test)]
mod sandbox;
#[cfg(test)]
mod script_tests;
#[cfg(test)]
mod tests;
mod windows;

use serde::Serialize;

use crate::advice::common::do_without_rocm;
use crate::advice::{self, Fix};
use crate::evidence::stack::Stack;
use crate::facts::{Facts, Host, Version};
use crate::recipes::card::{self, Card, Choice};
use crate::recipes::job::InstallJob;
use crate::recipes::route;
pub use crate::recipes::{Destination, FILE, Image, Purpose, SetupRequest};
use crate::report::SCHEMA;
use crate::tables::AS_OF;
use crate::tables::names::Vendor;
use crate::tables::packages::{STANDALONE_ROCM, UBUNTUS, USUAL_UBUNTU, needs_a_later_rocm};
use crate::tables::support::{self, Support};

/// The JSON of `rocdxg-doctor setup`.
#[derive(Debug, Serialize)]
pub struct SetupPlan {
    pub schema: u64,
    /// The date of the tables and the recipes.
    pub as_of: &'static str,
    pub purpose: Purpose,
    /// None if it is not AMD's, or if there is none in sight.
    pub gpu: Option<Card>,
    /// The answer, in a sentence or two.
    pub summary: String,
    /// What to do before the script, or in place of one.
    pub first: Vec<Fix>,
    pub notes: Vec<String>,
    pub recipe: Option<Recipe>,
}

#[derive(Debug, Serialize)]
pub struct Recipe {
    /// What the script does, in a sentence.
    pub summary: String,
    pub confirmation: String,
    /// Whether it is for the distribution that was examined, and not for a new one.
    pub runs_here: bool,
    /// For bash.
    pub script: String,
}

/// The error says why the name of the GPU cannot be used.
pub fn plan(facts: &Facts, request: &SetupRequest) -> Result<SetupPlan, String> {
    let mut plan = SetupPlan {
        schema: SCHEMA,
        as_of: AS_OF,
        purpose: request.purpose,
        gpu: None,
        summary: String::new(),
        first: Vec::new(),
        notes: Vec::new(),
        recipe: None,
    };
    match card::choose(facts, request.gpu.as_deref())? {
        Choice::Amd(card) => {
            plan.summary = outlook(&card);
            match card.support {
                Support::NoKnownPath => plan.first.push(do_without_rocm()),
                _ => add_recipe(&mut plan, &card, facts, request),
            }
            plan.notes.splice(0..0, windows::proof(&card, facts));
            plan.notes.extend(other_gpus(&card, facts, request));
            plan.gpu = Some(card);
        }
        Choice::Other(name, vendor) => {
            let (maker, own) = match vendor {
                Vendor::Nvidia => ("NVIDIA", "CUDA"),
                Vendor::Intel => ("Intel", "oneAPI"),
            };
            plan.summary = format!(
                "ROCm is only for AMD GPUs, and \"{name}\" is {maker}'s. On WSL, use {own} with it."
            );
            if request.gpu.is_none() {
                plan.notes.push(
                    "If this PC also has an AMD GPU, Windows does not offer it to WSL. Check that \
                     it is enabled, and has AMD's driver."
                        .into(),
                );
            }
        }
        Choice::NoneInSight => {
            plan.summary = match Stack::of(facts).is_wsl {
                true => "WSL shows no AMD GPU here, so there is no install to choose yet.".into(),
                false => "This is not WSL, so there is no GPU to ask Windows about.".into(),
            };
            plan.first = windows::repairs(facts, &windows::NO_GPU_IN_SIGHT);
            plan.notes.push(
                "To ask about a GPU by its name: rocdxg-doctor setup --gpu 'RX 9070 XT'".into(),
            );
        }
    }
    Ok(plan)
}

fn outlook(card: &Card) -> String {
    let name = card.name.strip_prefix("AMD ").unwrap_or(&card.name);
    let name = match card.gfx.map(String::from).filter(|gfx| !name.contains(gfx)) {
        Some(gfx) => format!("{name} ({gfx})"),
        None => name.into(),
    };
    match card.support {
        Support::Supported if card.inferred => format!(
            "The {name} has the device id of a GPU that AMD supports on WSL, so it should work \
             (inferred)."
        ),
        Support::Supported => format!("AMD supports the {name} on WSL."),
        Support::WorksByReport => {
            format!("AMD does not list the {name} for WSL, but users report that its chip works.")
        }
        Support::Unknown => format!(
            "The {name} is not in the doctor's list of GPUs, which dates from {AS_OF}. If it is \
             newer it may well work, perhaps only with a later ROCm than the script's."
        ),
        Support::Disputed => format!(
            "AMD does not support the {name} on WSL. GPUs of its series work for some users and \
             hang for others. The script ends with a test that shows whether yours works."
        ),
        Support::NoKnownPath => format!("No ROCm is known to work on WSL with the {name}."),
    }
}

fn other_gpus(card: &Card, facts: &Facts, request: &SetupRequest) -> Option<String> {
    if request.gpu.is_some() {
        let own = support::best(facts.gpus()).filter(|_| card.adapter.is_none())?.label();
        return Some(format!("That is not this machine's GPU. For its {own}, leave out --gpu."));
    }
    match Vec::from_iter(facts.gpus().filter(|gpu| Some(gpu.index) != card.adapter))[..] {
        [] => None,
        [other] => Some(format!("To ask about the {}, add --gpu {}.", other.label(), other.index)),
        _ => Some("For another GPU, add --gpu with its number in `rocdxg-doctor gpus`.".into()),
    }
}

fn add_recipe(plan: &mut SetupPlan, card: &Card, facts: &Facts, request: &SetupRequest) {
    let route::InstallRoute { job, outline, first, runs_here } =
        match route::choose(card, &Stack::of(facts), request) {
            Ok(route) => route,
            Err((why, instead)) => {
                plan.summary = why;
                return plan.first.extend(instead.map(|fix| *fix));
            }
        };
    plan.first = [windows::repairs(facts, &[]), first].concat();
    plan.notes =
        [caveats(&job, outline.rocm, facts), job.cautions.clone(), job.notes.clone()].concat();
    let system = job.stack.distribution.as_ref();
    let system = system.map_or(format!("Ubuntu {}", USUAL_UBUNTU.version), |distribution| {
        distribution.name.clone()
    });
    let doubt = match card.support {
        Support::Supported => "",
        _ => " That applies to supported GPUs. For this one, some steps are inferred.",
    };
    plan.recipe = Some(Recipe {
        summary: format!("The script is for {system}. It {}.", outline.effect),
        confirmation: format!(
            "{}{doubt} We have not run the script against AMD's servers.",
            outline.confirmation
        ),
        runs_here,
        script: job.script.text(&job.stack),
    });
}

fn caveats(job: &InstallJob, rocm: Option<Version>, facts: &Facts) -> Vec<String> {
    let ubuntu = advice::system::ubuntu(&job.stack);
    let caveats = [
        (ubuntu.is_none(), "AMD supports only Ubuntu's LTS releases on WSL. Others can work."),
        (
            job.card.integrated && ubuntu == Some(UBUNTUS[0]),
            "AMD supports integrated GPUs only on Ubuntu 24.04 and later, so prefer that.",
        ),
        (
            job.card.support == Support::Supported
                && job.card.gfx.is_some_and(needs_a_later_rocm)
                && rocm.is_some_and(|version| version <= STANDALONE_ROCM),
            "AMD supports this GPU only with a later ROCm, so the script's ROCm may have no code \
             for it.",
        ),
        (
            job.card.support == Support::Disputed,
            "If the GPU hangs, use Vulkan in Windows itself, or native Linux.",
        ),
        (
            facts.host() == Some(Host::Wsl2Container),
            "This is a container. To get the docker flags that it needs, run the script from setup \
             --for docker outside it.",
        ),
    ];
    caveats.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text.into()).collect()
}
