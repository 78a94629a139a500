use super::prelude::*;
use crate::model::Watched;
use crate::symptoms::failures::KILLED;

const KERNELS_WORDS: &str = "Out of memory: Killed process";

pub static FAULT: Fault = Fault::new(
    "vm-out-of-memory",
    Detection::Check(CheckId::Program),
    "Linux ran out of memory, and killed the program",
    "Linux ran out of ordinary RAM, not GPU memory. By default WSL gets half of the PC's RAM, and \
     loading a model can need as much RAM as the model's whole size. The program prints no error, \
     and the shell prints only the word Killed.",
)
.signatures(
    SymptomKind::OutOfMemory,
    &[
        Signature::new(KERNELS_WORDS),
        Signature::only_if("DefaultCPUAllocator: ", |line| line.has("allocate memory|not enough")),
        Signature::new("model requires more system memory"),
    ],
)
.rules(&[Rule::Program(detect), Rule::Machine(since_boot)])
.fit(|diagnosis, log, _| match log.shows(KILLED.key) || log.says(FAULT.id, KERNELS_WORDS) {
    true => diagnosis,
    false => Diagnosis { summary: "Linux has too little memory for this job".into(), ..diagnosis },
})
.fixes(fixes);

fn detect(watched: &Watched) -> Option<Diagnosis> {
    let Watched { program, execution, .. } = watched;
    execution.was_killed_for_memory().then(|| {
        Diagnosis::fail(format!("Linux ran out of memory, and killed {}", program.name())).because(
            "The program got SIGKILL, and Linux recorded an out-of-memory kill while it was \
             running",
        )
    })
}

/// A kill of the watched program has a finding of its own.
fn since_boot(run: &Run) -> Vec<Diagnosis> {
    let execution = run.facts.program.as_ref().and_then(|program| program.execution.as_ref());
    let line = FAULT
        .in_kernel_log(run)
        .filter(|_| !execution.is_some_and(|execution| execution.was_killed_for_memory()));
    let summary = "Since boot, Linux has run out of memory and killed a program";
    Vec::from_iter(
        line.map(|line| Diagnosis::warn(summary).because(line.quote()).under(CheckId::Kernel)),
    )
}

pub(super) fn raise_wsl_memory() -> Fix {
    let summary = "In .wslconfig in your Windows home folder, raise memory= and swap= under \
                   [wsl2], leaving some RAM for Windows. Then restart WSL, which ends everything \
                   that runs in it";
    Fix::new("raise-wsl-memory", summary).at(FixPlace::Windows).run("wsl --shutdown")
}

fn fixes(_: &Stack) -> Vec<Fix> {
    vec![
        raise_wsl_memory(),
        Fix::new("use-less-memory", "Close other programs, or use a smaller model"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::End;
    use crate::testing::Machine;

    fn ending(end: End, kernel_killed: bool) -> Machine {
        let machine = Machine::healthy().watching(end, "");
        machine.execution(|execution| execution.ran_out_of_memory = Fact::Known(kernel_killed))
    }

    #[test]
    fn it_takes_both_the_signal_and_the_kernels_count() {
        let killed = || End::Killed("SIGKILL".into());
        let machine = ending(killed(), true);
        assert_eq!(machine.report().findings, [machine.assert_has(&FAULT)]);
        ending(End::Exited(1), true).assert_lacks(&FAULT);
        assert_eq!(ending(killed(), false).report().findings[0].also_possible, [FAULT.id]);
    }

    #[test]
    fn the_shells_word_is_an_inference_and_the_kernels_line_is_not() {
        let on_wsl = |line| Machine::log(&format!("WSL2\n{line}"));
        for line in ["Killed", "./webui.sh: line 304:  1234 Killed   python launch.py"] {
            assert!(on_wsl(line).assert_has(&FAULT).inferred, "{line}");
        }
        assert!(!on_wsl("Out of memory: Killed process 7 (python)").assert_has(&FAULT).inferred);
        on_wsl("Killed the old server first").assert_lacks(&FAULT);
        Machine::recorded("kernel-complaints").assert_has(&FAULT);
    }
}
