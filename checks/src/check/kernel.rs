use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::KernelLine;
use crate::faults;
use crate::logs::is_harmless;

pub(super) static CHECK: Check = Check {
    about: "The dxg lines in the kernel log, and leftovers of the amdgpu module. The log is read \
            before the doctor's own queries can add to it.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Supporting,
    run,
};

fn run(case: &Case) -> Outcome {
    let facts = case.facts;
    let lines = facts.kernel_log.items();
    let quote = |line: &KernelLine| format!("{} (x{})", line.text, line.count);
    let outcome = match facts.kernel_log.get() {
        Err(reason) => Outcome::unknown(format!("kernel log: {reason}")),
        Ok(_) if lines.iter().all(|line| is_harmless(&line.text)) => {
            Outcome::pass("no dxg line in the log means trouble")
        }
        Ok(_) => Outcome::pass("the log has dxg lines beyond the usual ones"),
    };
    let evidence = lines
        .iter()
        .map(|line| quote(line) + if is_harmless(&line.text) { ", harmless" } else { "" });

    let paging = &faults::VRAM_OVERCOMMIT_PAGING;
    let overcommit = lines.iter().find(|line| paging.is_shown_by(&line.text)).map(|line| {
        paging
            .warn(&case.setting, "Since boot, a program has asked for more VRAM than there is")
            .because(quote(line))
    });
    let teardown = lines.iter().find(|line| {
        facts.is_windows_10() && line.text.contains("dxgkio_destroy_allocation: Ioctl failed")
    });
    let teardown = teardown.map(|line| {
        let summary =
            "Releasing GPU memory has failed since boot, as it does where programs hang on exit";
        faults::WIN10_EXIT_HANG.info(&case.setting, summary).because(quote(line)).inferred()
    });
    let loaded = facts.platform.known().is_some_and(|platform| platform.amdgpu_loaded);
    let leftover = match facts.package("amdgpu-dkms") {
        Some(package) => Some(format!("{package} is installed, and is of no use on WSL")),
        None => loaded.then(|| "The amdgpu module is loaded, and is of no use on WSL".into()),
    };
    let leftover = leftover.map(|summary| {
        let mut finding = faults::AMDGPU_MODULE_ON_WSL.info(&case.setting, summary);
        finding.fixes.retain(|_| facts.package("amdgpu-dkms").is_some());
        finding
    });
    outcome.showing(evidence).with(overcommit).with(teardown).with(leftover)
}
