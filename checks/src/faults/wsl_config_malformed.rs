use crate::facts::{Bytes, CheckId, ConfigFile, Fact};
use crate::fix::{Fix, FixContext, Place};
use crate::model::{Detection, Diagnosis, Fault, Rule, Run};

pub static FAULT: Fault = Fault::new(
    "wsl-config-malformed",
    Detection::Check(CheckId::WslConfig),
    "A line of .wslconfig or wsl.conf is not understood",
    "The line is not a [section], a key=value setting or a comment, or its size cannot be read. \
     Whatever it was meant to set is not in force.",
)
.rules(&[Rule::Machine(detect)])
.fixes(fixes);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let files = [(".wslconfig", run.facts.wslconfig()), ("wsl.conf", Some(&run.facts.wsl_conf))];
    let files = files.into_iter().filter_map(|(name, file)| Some((name, file?)));
    files.flat_map(|(name, file)| slips(name, file)).map(Diagnosis::info).collect()
}

fn slips(name: &str, file: &Fact<ConfigFile>) -> Vec<String> {
    let lines = file.known().into_iter().flat_map(|config| &config.malformed_lines);
    let memory = file.setting("wsl2.memory").filter(|size| size.parse::<Bytes>().is_err());
    lines
        .map(|line| format!("Line {line} of {name} is not understood"))
        .chain(memory.map(|size| format!("memory={size} in {name} is not a size such as 32GB")))
        .collect()
}

fn fixes(_: &FixContext) -> Vec<Fix> {
    let fix = Fix::new("correct-wsl-config", "Correct the line, then restart WSL");
    vec![fix.at(Place::Windows).run("wsl --shutdown")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn a_bad_line_is_numbered() {
        let finding = Machine::recorded("leftovers").assert_has(&FAULT);
        assert_eq!(finding.summary, "Line 2 of wsl.conf is not understood");
    }

    #[test]
    fn a_size_must_be_one() {
        Machine::healthy().wslconfig("wsl2.memory", "plenty").assert_has(&FAULT);
        Machine::healthy().wslconfig("wsl2.memory", "32GB").assert_lacks(&FAULT);
    }
}
