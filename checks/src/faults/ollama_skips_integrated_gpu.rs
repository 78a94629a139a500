use super::prelude::*;
use crate::advice::ollama::RESTART;
use crate::advice::ollama::drop_in;
use crate::facts::{ConsumerKind, FilePath, PciId};
use crate::symptoms::clues::OLLAMA_USES_A_GPU;
use crate::variables::OLLAMA_INTEGRATED;

const USED_UNASKED: &str = "gfx1151";
/// What Ollama reads as false. Any other text is true to it.
const OFF: [&str; 6] = ["0", "f", "F", "false", "False", "FALSE"];

pub static FAULT: Fault = Fault::new(
    "ollama-skips-integrated-gpu",
    Detection::Check(CheckId::Frameworks),
    "Ollama ignores the integrated GPU, and runs on the CPU",
    "Ollama ignores an integrated AMD GPU unless its server is started with OLLAMA_IGPU_ENABLE=1. \
     The only exception is the gfx1151 chip, such as the Radeon 8060S, which it uses by default. \
     Models can therefore run on the CPU even though ROCm itself works.",
)
.notices(
    Severity::Warn,
    &[Signature::only_if("dropping integrated GPU; to enable", |line| !line.has("library=Vulkan"))],
)
.reads(&[Input::Variable(OLLAMA_INTEGRATED)])
.condition(|stack| Holds::no_if(OLLAMA_USES_A_GPU.is_in(&stack.output)))
.rules(&[Rule::Machine(|run| Vec::from_iter(detect(run)))])
.fixes(fixes);

fn detect(run: &Run) -> Option<Diagnosis> {
    let app = run.target(ConsumerKind::App).map(|app| app.consumer);
    let is_named = app.is_some_and(|app| app.program.as_ref().is_some_and(FilePath::is_ollama));
    let ollama =
        run.facts.install.known()?.ollama.as_ref().filter(|ollama| ollama.has_rocm_bundle)?;
    let has_service = !ollama.service_enables_detection.is_absent();
    let own = match run.facts.variable(OLLAMA_INTEGRATED) {
        Fact::Unknown(_) => return None,
        setting => setting.into_known().filter(|_| is_named || !has_service),
    };
    // The recorded variables are then the server's own, however it is started.
    let is_the_program = is_named && run.facts.program.is_some();
    let setting = own.or(ollama.service_igpu_enable.as_deref().filter(|_| !is_the_program));
    let setting = setting.map(|value| value.trim().trim_matches(['"', '\'']));
    let setting = setting.filter(|value| !value.is_empty());
    let is_skipped = |gpu: &Adapter| {
        let by_default = || gpu.gfx().is_some_and(|gfx| gfx.to_string() != USED_UNASKED);
        gpu.is_apu() && setting.map_or_else(by_default, |value| OFF.contains(&value))
    };
    // Beside a card that it does use, leaving the integrated GPU out is right.
    let is_usable = |gpu: &Adapter| match gpu.is_amd() {
        true => !is_skipped(gpu),
        false => gpu.vendor() == Some(PciId::NVIDIA),
    };
    let gpu = run.facts.gpus().next().filter(|_| !run.facts.adapters().iter().any(is_usable))?;
    let severity = if is_named { Severity::Warn } else { Severity::Info };
    let summary = format!(
        "Ollama ignores the {}, which is an integrated GPU, and runs on the CPU",
        gpu.label()
    );
    let evidence = match setting {
        Some(value) => format!("Ollama's server runs with {OLLAMA_INTEGRATED}={value}"),
        None => format!("{OLLAMA_INTEGRATED} is not set for Ollama's server"),
    };
    let diagnosis = Diagnosis::new(severity, summary).because(evidence).inferred();
    let enable = Fix::for_change(EnvChange::set(OLLAMA_INTEGRATED, "1"));
    Some(if is_the_program { diagnosis.fixed_by([enable]) } else { diagnosis })
}

fn fixes(stack: &Stack) -> Vec<Fix> {
    let change = EnvChange::set(OLLAMA_INTEGRATED, "1");
    let in_shell = Fix::for_change(change.clone());
    let in_service =
        Fix::new("enable-igpu-for-ollama", "Tell Ollama's service to use the integrated GPU")
            .then(drop_in(change))
            .run(RESTART);
    let ollama = stack.install.as_ref().and_then(|install| install.ollama.as_ref());
    match ollama.map(|ollama| ollama.service_enables_detection.is_absent()) {
        Some(true) => vec![in_shell],
        Some(false) => vec![in_service],
        None => vec![in_service, in_shell],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Ollama;
    use crate::testing::{Machine, commands, fix_ids};

    const DROPPED: &str = "level=INFO msg=\"dropping integrated GPU; to enable, set \
                           OLLAMA_IGPU_ENABLE=1\" id=0 library=ROCm compute=gfx1150";

    fn on_a_890m(change: impl FnOnce(&mut Ollama)) -> Machine {
        Machine::recorded("ollama-igpu")
            .without_program()
            .install(|install| change(install.ollama.as_mut().unwrap()))
    }

    #[test]
    fn the_fix_goes_where_the_server_gets_its_variables() {
        let finding = on_a_890m(|_| ()).assert_has(&FAULT);
        assert_eq!(finding.severity, Severity::Warn);
        assert_eq!(fix_ids(&finding), ["enable-igpu-for-ollama"]);
        let by_hand = on_a_890m(|ollama| ollama.service_enables_detection = Fact::Absent);
        assert_eq!(commands(&by_hand.assert_has(&FAULT)), ["export OLLAMA_IGPU_ENABLE=1"]);
        by_hand.set(OLLAMA_INTEGRATED, "yes").assert_lacks(&FAULT);
        on_a_890m(|ollama| ollama.service_igpu_enable = Some("1".into())).assert_lacks(&FAULT);
    }

    #[test]
    fn where_the_server_is_the_program_its_own_variables_count() {
        let service = Machine::recorded("ollama-igpu");
        assert!(
            commands(&service.assert_has(&FAULT))[1].contains("Environment=\"OLLAMA_IGPU_ENABLE=1")
        );
        let told = service.install(|install| {
            install.ollama.as_mut().unwrap().service_igpu_enable = Some("1".into())
        });
        let by_hand = told.watching(crate::facts::End::Stopped, "");
        assert_eq!(commands(&by_hand.assert_has(&FAULT)), ["export OLLAMA_IGPU_ENABLE=1"]);
    }

    #[test]
    fn unnamed_it_is_information_and_the_shell_does_not_speak_for_the_service() {
        let unnamed = on_a_890m(|_| ()).install(|install| install.consumers.truncate(1)).passive();
        assert_eq!(unnamed.set(OLLAMA_INTEGRATED, "1").assert_has(&FAULT).severity, Severity::Info);
    }

    #[test]
    fn a_card_is_always_used_and_the_8060s_unless_it_is_turned_off() {
        Machine::recorded("ollama").set(OLLAMA_INTEGRATED, "0").assert_lacks(&FAULT);
        let with_8060s = on_a_890m(|_| ()).device_id(0x1586);
        with_8060s.assert_lacks(&FAULT);
        with_8060s.set(OLLAMA_INTEGRATED, "false").assert_has(&FAULT);
    }

    #[test]
    fn its_log_line_counts_only_where_no_gpu_is_left() {
        let kept = |library| format!("{DROPPED}\nmsg=\"inference compute\" id=0 library={library}");
        Machine::log(&kept("cpu")).assert_has(&FAULT);
        Machine::log(&kept("ROCm")).assert_lacks(&FAULT);
        Machine::log(&DROPPED.replace("ROCm", "Vulkan")).assert_lacks(&FAULT);
    }
}
