//! An install as a fix. It runs `setup`'s script and repeats what `setup` says must come first, so
//! every command gives the same steps.

use crate::advice::common::do_without_rocm;
use crate::advice::driver::with_caution;
use crate::advice::{Fix, FixPlace, ollama};
use crate::evidence::stack::Stack;
use crate::facts::Adapter;
use crate::recipes::card::Card;
use crate::recipes::route::{self, InstallRoute};
use crate::recipes::{Destination, FILE, Purpose, SetupRequest, driver};
use crate::tables::support::{self, Support};

/// What is to be installed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Install {
    /// In a new environment.
    Pytorch,
    /// In the program's own environment.
    OwnPytorch,
    System,
    Ollama,
    /// Its program too, if a later one is known to work.
    NewerOllama,
}

impl Install {
    fn id_and_name(self) -> (&'static str, &'static str) {
        match self {
            Self::Pytorch => ("print-the-install", "PyTorch for ROCm in a new environment"),
            Self::OwnPytorch => ("install-rocm-torch", "PyTorch for ROCm in its environment"),
            Self::System => ("install-rocm", "ROCm for WSL"),
            Self::Ollama | Self::NewerOllama => ("install-ollama-rocm-bundle", "Ollama's ROCm"),
        }
    }

    /// What `setup` is asked for, and the options that ask for it.
    fn request(self, stack: &Stack) -> (SetupRequest, String) {
        let request = |purpose| SetupRequest { purpose, ..SetupRequest::default() };
        match self {
            Self::Pytorch => (SetupRequest::default(), String::new()),
            Self::OwnPytorch => (
                SetupRequest { destination: Destination::Examined, ..SetupRequest::default() },
                format!(" --python {}", crate::advice::python::interpreter(stack)),
            ),
            Self::System => (request(Purpose::System), " --for system".into()),
            Self::Ollama | Self::NewerOllama => {
                let program = ollama::installed(stack).map(|ollama| ollama.program());
                let unusual = program.filter(|program| program.0 != "/usr/local/bin/ollama");
                let option =
                    unusual.map_or(String::new(), |program| format!(" --app {}", program.quoted()));
                (request(Purpose::Ollama), format!(" --for ollama{option}"))
            }
        }
    }

    pub fn fix(self, stack: &Stack) -> Fix {
        let ((id, name), (request, mut options)) = (self.id_and_name(), self.request(stack));
        let Some(gpu) = gpu(stack) else {
            let summary = format!(
                "Install {name}. Run this where the program runs: it prints the script for that \
                 machine, and says if Windows needs a newer driver first"
            );
            return Fix::new(id, summary).run(format!("rocdxg-doctor setup{options}"));
        };
        let card = Card::of_adapter(gpu);
        if card.support == Support::NoKnownPath {
            return do_without_rocm();
        }
        let route = route::choose(&card, stack, &request);
        if support::best(stack.adapters.iter().filter(|adapter| adapter.is_amd()))
            .is_some_and(|best| best.index != gpu.index)
        {
            options += &format!(" --gpu {}", gpu.index);
        }
        match route {
            Ok(route) if route.runs_here => {
                let force = if self == Self::NewerOllama { "REPLACE=1 " } else { "" };
                Fix::new(id, summary(&route))
                    .run(format!("rocdxg-doctor setup{options} > {FILE} && {force}bash {FILE}"))
            }
            Ok(route) => in_a_new_distribution(&route, request.purpose),
            Err((why, instead)) => {
                let instead = instead.map_or(do_without_rocm(), |fix| *fix);
                Fix { summary: format!("{why} {}", instead.summary), ..instead }
            }
        }
    }
}

/// The GPU that the fix is for, if its machine was seen.
fn gpu(stack: &Stack) -> Option<&Adapter> {
    let is_it = |adapter: &&Adapter| adapter.is_amd() && adapter.device_id() == stack.device_id;
    stack.adapters.iter().find(is_it).filter(|_| stack.install.is_some())
}

/// The sentences that start a fix which gives the program's ROCm its librocdxg.
pub(crate) fn driver_first(stack: &Stack) -> String {
    let step = gpu(stack).and_then(|gpu| driver::step(&Card::of_adapter(gpu), stack.rocm));
    first_steps(step.map(|fix| with_caution(fix, stack)).as_slice())
}

fn first_steps(first: &[Fix]) -> String {
    let lead = match first.first().map(|step| step.place) {
        Some(FixPlace::Windows) => "First, in Windows: ",
        Some(_) => "First: ",
        None => "",
    };
    let steps = first.iter().map(|step| format!("{}. ", step.summary));
    format!("{lead}{}", String::from_iter(steps))
}

fn summary(route: &InstallRoute) -> String {
    let run = if route.first.is_empty() { "Run" } else { "Then run" };
    let cautions =
        route.job.cautions.iter().map(|caution| format!(". {}", caution.trim_end_matches('.')));
    let (first, effect) = (first_steps(&route.first), &route.outline.effect);
    format!("{first}{run} this script, which {effect}{}", String::from_iter(cautions))
}

fn in_a_new_distribution(route: &InstallRoute, purpose: Purpose) -> Fix {
    let option = if purpose == Purpose::System { " --for system" } else { "" };
    let summary = format!(
        "{}There, install the doctor and run rocdxg-doctor setup{option}",
        first_steps(&route.first)
    );
    let commands = route.first.iter().flat_map(|step| &step.commands);
    Fix::new("use-supported-ubuntu", summary).at(FixPlace::Windows).run_all(commands)
}
