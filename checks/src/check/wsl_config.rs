use super::{Case, Check, CheckId, Outcome, Weight};
use crate::facts::{Bytes, ConfigFile, Fact};
use crate::faults;

pub(super) static CHECK: Check = Check {
    about: "The settings in .wslconfig and /etc/wsl.conf that bear on the GPU. Other checks quote \
            them where they explain a failure.",
    needs: &[CheckId::Platform],
    wsl_only: true,
    weight: Weight::Supporting,
    run,
};

fn run(case: &Case) -> Outcome {
    let unprobed = Fact::default();
    let wslconfig = case.facts.windows.known().map_or(&unprobed, |windows| &windows.wslconfig);
    let files = [(".wslconfig", wslconfig), ("wsl.conf", &case.facts.wsl_conf)];
    Outcome::merge(files.map(|(name, file)| judge(case, name, file))).unwrap_or(Outcome::skip(""))
}

fn judge(case: &Case, name: &str, file: &Fact<ConfigFile>) -> Outcome {
    let config = match file {
        Fact::Known(config) => config,
        Fact::Absent => return Outcome::pass(format!("no {name}")),
        Fact::Unknown(reason) => return Outcome::unknown(format!("{name}: {reason}")),
    };
    let settings: Vec<_> =
        config.settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let summary = match settings.is_empty() {
        true => format!("{name} leaves the GPU alone"),
        false => format!("{name} has {}", settings.join(", ")),
    };
    let lines = config
        .malformed_lines
        .iter()
        .map(|line| format!("Line {line} of {name} is not understood"));
    let memory = file.setting("wsl2.memory").filter(|size| size.parse::<Bytes>().is_err());
    let sizes = memory.map(|size| format!("memory={size} in {name} is not a size such as 32GB"));
    Outcome::pass(summary).with(
        lines.chain(sizes).map(|fault| faults::WSL_CONFIG_MALFORMED.info(&case.setting, fault)),
    )
}
