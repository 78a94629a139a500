use super::missing_gfx_kernels;
use super::prelude::*;
use crate::facts::{Device, Gfx};
use crate::tables::devices;
use crate::variables::{HIP_MASKS, ROCR_MASK};

static RUNS_ON_AN_APU: Clue = Clue::new(
    "clue:runs-on-an-apu",
    &[
        Signature::only_if("Device: cuda:0", |line| line.has("Graphics")),
        Signature::only_if("Device 0: ", |line| line.has("Graphics")),
        Signature::only_if("for GPU arch", |line| {
            line.rsplit("for GPU arch")
                .next()
                .and_then(Gfx::find)
                .is_some_and(devices::is_apu_target)
        }),
    ],
);

pub static FAULT: Fault = Fault::new(
    "integrated-gpu-chosen",
    Detection::Check(CheckId::Frameworks),
    "The program uses the processor's integrated GPU instead of the card",
    "Programs use the first GPU that ROCm lists, and the order differs from machine to machine. If \
     the processor's integrated GPU comes first, they run very slowly, or fail because they were \
     not built for that GPU.",
)
.upstream("ROCm/legacy-rocm-build/issues/3401")
.reads(&[Input::Variable(ROCR_MASK)])
.by_facts_alone(Severity::Warn)
.fit(as_the_cause)
.condition(holds)
.rules(&[Rule::EachTarget(|target| Vec::from_iter(comes_first(target)))])
.clues(&[&RUNS_ON_AN_APU])
.also_on_linux()
.fixes(|_| {
    let summary = "Set ROCR_VISIBLE_DEVICES to the card's position in the list that this command \
                   prints, counting from 0";
    vec![Fix::new("choose-the-card", summary).run("rocminfo | grep '^  Name: *gfx'")]
});

fn comes_first(target: &Target) -> Option<Diagnosis> {
    let is_apu = |device: &Device| device.device_id.and_then(devices::find).map(|model| model.apu);
    let agents = target.agents().filter(|agents| agents.first().and_then(is_apu) == Some(true))?;
    let card = agents.iter().position(|device| is_apu(device) == Some(false))?;
    let has_chosen =
        HIP_MASKS.iter().chain([&ROCR_MASK]).any(|mask| !target.facts.variable(mask).is_absent());
    let fix =
        Fix::new("choose-the-card", format!("Make programs use only the {}", agents[card].name))
            .changing(EnvChange::set(ROCR_MASK, &card.to_string()));
    (!has_chosen).then(|| {
        Diagnosis::info(format!(
            "Programs will use the integrated {} instead of the {}",
            agents[0].name, agents[card].name
        ))
        .fixed_by([fix])
    })
}

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    let (Some(card), Some(sign)) = (&log.gpu, RUNS_ON_AN_APU.first_in(log)) else {
        return Holds::Unknown;
    };
    // Some drivers give a card the same general name.
    let has_an_apu = sign.text.has("GPU arch") || !log.other_gpus.is_empty();
    let reason = format!(
        "Line {} shows the integrated GPU in use, and the text also names the {card}",
        sign.line
    );
    Holds::Yes(reason)
        .only_if(has_an_apu && stack.gfx.is_some_and(|gfx| !devices::is_apu_target(gfx)))
}

fn as_the_cause(diagnosis: Diagnosis, log: &LogFacts, _: &Stack) -> Diagnosis {
    let errors = log.quotes(missing_gfx_kernels::FAULT.id);
    let severity = if errors.is_empty() { diagnosis.severity } else { Severity::Fail };
    diagnosis.with_severity(severity).because_all(errors).hiding(&[&missing_gfx_kernels::FAULT])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Machine, commands};

    #[test]
    fn on_a_machine_the_card_is_found_by_its_name() {
        let machine = Machine::recorded("apu-before-card");
        assert_eq!(commands(&machine.assert_has(&FAULT)), ["export ROCR_VISIBLE_DEVICES=1"]);
        machine.set(HIP_MASKS[0], "1").assert_lacks(&FAULT);
        Machine::recorded("two-radeons").assert_lacks(&FAULT);
    }

    #[test]
    fn kernels_that_only_the_integrated_gpu_lacks_are_this_fault() {
        let error = |gfx| {
            format!(
                "GPU: RX 7900 XTX\nrocBLAS error: Cannot read TensileLibrary.dat for GPU arch : {gfx}"
            )
        };
        assert_eq!(
            Machine::log(&error("gfx1036")).report().findings,
            [Machine::log(&error("gfx1036")).assert_has(&FAULT)]
        );
        Machine::log(&error("gfx1100")).assert_lacks(&FAULT);
    }
}
