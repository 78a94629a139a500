//! Ollama, with the ROCm that it bundles.

use super::job::{Job, Obstacle, Outline};
use super::script::Need;
use super::system::clashes;
use crate::facts::{EnvChange, Generation, Software};
use crate::fix::standalone::would_harm_the_system;
use crate::fix::{Fix, ollama};
use crate::shell::quote;
use crate::tables::packages::{NOT_IN_OLLAMA, OLLAMA, STANDALONE_ROCM};
use crate::tables::releases::NEWEST_BRIDGE;
use crate::variables::OLLAMA_INTEGRATED;

pub(super) fn recipe(job: &mut Job) -> Result<Outline, Obstacle> {
    if job.card.known_target().is_none_or(|gfx| NOT_IN_OLLAMA.contains(&gfx)) {
        let why = format!(
            "The ROCm in Ollama {OLLAMA} is not known to have code for the {}. A later one may, \
             and PyTorch may work now.",
            job.card.name
        );
        return Err(Obstacle::NoPath(why, "Use Ollama for Windows itself, which can use Vulkan"));
    }
    if would_harm_the_system(&job.context) {
        return Err(clashes());
    }
    job.complete_bridge();
    let program = program(job);
    let effect = match ollama::installed(&job.context).map(|own| own.has_rocm_bundle) {
        Some(true) if !has_an_old_bundle(job) => "keeps the Ollama that is installed".into(),
        Some(_) => {
            // Going back to an older release could leave models that it cannot read.
            install(
                job,
                &[
                    format!(
                        r"own=$({program} --version | grep -oE '[0-9]+(\.[0-9]+)+' | tail -n 1) || own=0"
                    ),
                    format!(r#"version=$(printf '%s\n' {OLLAMA} "$own" | sort -V | tail -n 1)"#),
                ],
            );
            format!(
                "installs Ollama again with its own ROCm (version {OLLAMA}, unless yours is later)"
            )
        }
        None => {
            install(job, &[format!("version={OLLAMA}")]);
            format!("installs Ollama {OLLAMA} with its own ROCm")
        }
    };
    let mut variables = job.variables(Some(STANDALONE_ROCM));
    variables.extend(job.card.integrated.then(|| EnvChange::set(OLLAMA_INTEGRATED, "1")));
    job.step(tell_the_service(&variables));
    job.note(
        "Updating Ollama deletes its ROCm. After each update, get a new script from setup and run \
         it.",
    );
    let exports = variables.iter().map(EnvChange::command);
    Ok(Outline {
        effect: format!("{effect}, and connects it to Windows with librocdxg {NEWEST_BRIDGE}"),
        confirmation: "A user reports these steps working on WSL with ROCm also installed for the \
                       system. We infer that they work without it.",
        rocm: Some(STANDALONE_ROCM),
        // Only root can run the tests in the account of its service.
        test: exports
            .chain([format!(r#"sudo "$(command -v rocdxg-doctor)" run --app {program}"#)])
            .collect(),
    })
}

/// Ollama, as a word of the shell's.
fn program(job: &Job) -> String {
    let prefix = ollama::prefix(&job.context);
    let is_on_path = ["/usr/local", "/usr"].contains(&&*prefix.0);
    if is_on_path { "ollama".into() } else { prefix.join("bin/ollama").quoted() }
}

fn has_an_old_bundle(job: &Job) -> bool {
    let discovered = job.context.install.iter().flat_map(|install| &install.discovered);
    let bundles = discovered.filter(|own| own.software == Software::Ollama);
    let mut runtimes = bundles.filter_map(|own| own.consumer.runtime.known());
    runtimes.any(|own| own.generation != Generation::LoadsBridge)
}

/// `choice` sets the shell's `version`.
fn install(job: &mut Job, choice: &[String]) {
    job.script.need_curl();
    job.script.need(Need::program("tar", "tar"));
    job.script.need(Need::program("zstd", "zstd"));
    let step = Fix::new("install-ollama-rocm-bundle", "Install Ollama and its ROCm")
        .run_all(choice)
        .run(ollama::install(Some("version"), &job.context));
    job.step(step);
}

fn tell_the_service(variables: &[EnvChange]) -> Fix {
    let by_hand = variables.iter().map(EnvChange::command).chain(["ollama serve".into()]);
    let by_hand: Vec<_> = by_hand.map(|command| quote(&command)).collect();
    let step = Fix::new("enable-dxg-for-ollama", "Tell the Ollama service to use the GPU");
    variables.iter().cloned().map(ollama::drop_in).fold(step, Fix::then).run_all([
        "if systemctl is-active --quiet ollama 2>/dev/null; then".into(),
        format!("  {}", ollama::RESTART),
        "else".into(),
        format!(
            r"  printf '%s\n' 'No service is running. Start Ollama with:' {}",
            by_hand.join(" ")
        ),
        "fi".into(),
    ])
}
