use super::prelude::*;
use crate::evidence::vram;
use crate::model::FreeMemory;
use crate::tables::devices;

pub static FAULT: Fault = Fault::new(
    "apu-memory-exceeds-vm-ram",
    Detection::Check(CheckId::VramAvail),
    "The APU offers more GPU memory than WSL has RAM",
    "An APU is a processor with a built-in GPU that shares memory with the CPU. The GPU memory \
     that it reports includes memory shared by Windows, but by default WSL gets only half of the \
     computer's RAM. A model that fits in GPU memory can therefore make WSL swap, or get the \
     program killed, while it loads.",
)
.upstream("microsoft/WSL/issues/11151")
.by_facts_alone(Severity::Info)
.condition(holds)
.rules(&[Rule::EachGpu(detect)])
.fixes(fixes);

fn detect(run: &Run, gpu: &Adapter) -> Option<Diagnosis> {
    let (ram, memory) =
        (run.facts.platform.known()?.ram.filter(|_| gpu.is_apu())?, FreeMemory::of(run, gpu));
    // The memory of an integrated GPU does not matter if ROCm does not use that GPU.
    let is_supported = gpu.model().is_none_or(|model| model.built_in_since.is_some());
    let would_be_used = !run.rocr_starts() && is_supported && run.facts.gpus().all(Adapter::is_apu);
    let pool = memory
        .reported_total()
        .or(vram::total(gpu).ok())
        .filter(|_| memory.agent.is_some() || would_be_used)?;
    let ignored = run.facts.wslconfig().and_then(Fact::known).map(|file| &file.ignored_lines);
    let ignored_line = ignored.into_iter().flatten().find_map(|line| {
        line.setting.as_ref().filter(|(key, _)| key == "wsl2.memory").and(Some(line.line))
    });
    let limit = match run
        .facts
        .wslconfig()
        .filter(|file| !file.is_unknown())
        .map(|file| file.setting("wsl2.memory"))
    {
        Some(Some(size)) => format!(".wslconfig has memory={size}"),
        Some(None) => {
            let unset = ignored_line.map_or(".wslconfig does not set memory=".into(), |line| {
                format!("WSL ignores memory= on line {line} of .wslconfig")
            });
            format!("{unset}, so WSL gets half of the computer's RAM")
        }
        None => ".wslconfig could not be read".into(),
    };
    (pool > ram.plus(FreeMemory::NOISE)).then(|| {
        Diagnosis::info(format!(
            "The APU offers {pool} of GPU memory, but WSL has only {ram} of RAM"
        ))
        .because(limit)
        .because(memory.side_by_side())
    })
}

fn fixes(_: &Stack) -> Vec<Fix> {
    let summary = "Raise memory= and swap= under [wsl2] in %USERPROFILE%\\.wslconfig, leaving \
                   enough for Windows, then restart WSL";
    vec![
        Fix::new("raise-vm-memory", summary)
            .at(FixPlace::Windows)
            .run("wsl --shutdown")
            .by_unlinked_user(),
    ]
}

fn holds(stack: &Stack) -> Holds {
    let log = &stack.output;
    let is_a_card = |name: &String| name.has(" RX | PRO | VII");
    let is_a_card = stack
        .gfx
        .map_or(log.gpu.as_ref().is_some_and(is_a_card), |gfx| !devices::is_apu_target(gfx));
    match log.vram_total_bytes.zip(log.ram_bytes).filter(|_| stack.origin == Some(Origin::Wsl)) {
        Some((vram, ram)) if vram > ram => {
            Holds::Yes(format!("The GPU offers {vram}, and WSL has {ram}"))
        }
        _ => Holds::Unknown,
    }
    .unless(is_a_card && stack.adapters.len() < 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::Bytes;
    use crate::testing::Machine;

    #[test]
    fn enough_ram_or_an_unused_igpu_is_no_matter() {
        Machine::recorded("apu-amd-smi").assert_has(&FAULT);
        Machine::recorded("apu-amd-smi")
            .platform(|platform| platform.ram = Some(Bytes::mib(128 << 10)))
            .assert_lacks(&FAULT);
        Machine::recorded("mixed-adapters").assert_lacks(&FAULT);
    }

    #[test]
    fn a_size_that_wsl_ignores_is_not_quoted_as_the_limit() {
        let limit = |machine: Machine| machine.assert_has(&FAULT).evidence[0].clone();
        let apu = || Machine::recorded("apu-amd-smi");
        assert_eq!(limit(apu().wslconfig("wsl2.memory", "96GB")), ".wslconfig has memory=96GB");
        assert!(
            limit(apu().wslconfig("wsl2.memory", "96gb")).contains("half of the computer's RAM")
        );
        let ignored = Machine::recorded("settings-ignored").facts.wslconfig().unwrap().clone();
        let machine = apu().windows(|windows| windows.wslconfig = ignored);
        assert!(limit(machine).starts_with("WSL ignores memory= on line 2"));
    }

    #[test]
    fn in_a_log_a_large_card_is_no_apu() {
        let totals = "WSL2\nTotal VRAM 49040 MB, total RAM 32000 MB";
        Machine::log(&format!("{totals}\ngfx1151")).assert_has(&FAULT);
        Machine::log(&format!("{totals}\ngfx1100")).assert_lacks(&FAULT);
        Machine::log(&totals.replace("WSL2", "gfx1151")).assert_lacks(&FAULT);
    }
}
