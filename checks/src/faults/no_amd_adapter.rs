use super::prelude::*;
use crate::advice::common::update_driver;
use crate::evidence::trials::halt;
use crate::tables::drivers;

pub static FAULT: Fault = Fault::new(
    "no-amd-adapter",
    Detection::Check(CheckId::Adapters),
    "Windows does not give WSL an AMD GPU",
    "WSL reaches GPUs through the device /dev/dxg. That device works, but none of the display \
     adapters that it lists is made by AMD. The card is disabled, or has no AMD driver in Windows. \
     lspci is no help here, because in WSL it never shows the card, even one that works.",
)
.condition(|stack| Holds::no_if(stack.runtime_has_gpu))
.rules(&[Rule::Machine(detect)])
.fixes(fixes);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let adapters = run.facts.adapters();
    Vec::from_iter(halt::has_no_amd_adapter(run.facts).then(|| {
        Diagnosis::fail(FAULT.title)
            .because_all(adapters.iter().map(drivers::describe))
            .because_all(
                adapters.is_empty().then(|| "Windows lists no display adapter at all".into()),
            )
    }))
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let enable = Fix::new("enable-adapter", "Check that the card is enabled in Device Manager");
    vec![enable.at(FixPlace::Windows), update_driver()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn an_adapter_of_unknown_make_may_be_amds() {
        Machine::recorded("no-amd-adapter").assert_has(&FAULT);
        Machine::recorded("no-amd-adapter")
            .gpu(|gpu| gpu.ids = Fact::unknown("refused"))
            .assert_lacks(&FAULT);
    }
}
