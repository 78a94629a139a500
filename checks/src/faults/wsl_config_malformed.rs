use super::prelude::*;
use crate::facts::{Bytes, ConfigFile, IgnoredLine, Mistake, ValueKind};

const WSLCONFIG: &str = ".wslconfig";
const WSL_CONF: &str = "wsl.conf";

pub static FAULT: Fault = Fault::new(
    "wsl-config-malformed",
    Detection::Check(CheckId::WslConfig),
    "WSL does not understand a line of .wslconfig or wsl.conf",
    "Each line must be a [section], a key=value setting or a # comment. WSL must also accept the \
     value: a size must look like 32GB, and each backslash must be doubled. Whatever the faulty \
     line was meant to set has no effect. WSL skips a malformed line of .wslconfig, but stops \
     reading wsl.conf at the first one.",
)
.rules(&[Rule::Machine(detect)])
.fixes(|_| vec![correct(WSLCONFIG, "the line")]);

fn detect(run: &Run) -> Vec<Diagnosis> {
    let files = [(WSLCONFIG, run.facts.wslconfig()), (WSL_CONF, Some(&run.facts.wsl_conf))];
    let files = files.into_iter().filter_map(|(name, file)| Some((name, file?.known()?)));
    files
        .flat_map(|(name, file)| [mistakes(name, file), unexplained(name, file)].concat())
        .collect()
}

fn mistakes(name: &str, file: &ConfigFile) -> Vec<Diagnosis> {
    let (not_reached, wrong): (Vec<_>, Vec<_>) =
        file.ignored_lines.iter().partition(|line| line.cause == Mistake::NotReached);
    let stop = wrong.iter().position(|line| name == WSL_CONF && line.setting.is_none());
    let diagnose = |(position, ignored): (usize, &&IgnoredLine)| {
        let (line, stops) = (ignored.line, stop == Some(position));
        let effect = if stops { "stops reading at" } else { "ignores" };
        let lost = not_reached.iter().filter(|_| stops).filter_map(|lost| {
            let ((key, value), line) = (lost.setting.as_ref()?, lost.line);
            Some(format!(
                "{key}={value} on line {line} is not in effect. It will take effect once you \
                 correct the earlier line, so remove it unless you want it"
            ))
        });
        Diagnosis::info(format!("WSL {effect} line {line} of {name}: {}", advice(name, ignored)))
            .because_all(lost)
            .fixed_by([correct(name, &format!("line {line}"))])
    };
    wrong.iter().enumerate().map(diagnose).collect()
}

/// What to write instead.
fn advice(name: &str, ignored: &IgnoredLine) -> String {
    let (key, value) = ignored.setting.clone().unwrap_or_default();
    let (section, word) = key.split_once('.').unwrap_or_default();
    match ignored.cause {
        Mistake::NotASetting | Mistake::NotReached => {
            "write key=value, or start a comment with #".into()
        }
        Mistake::BadSection => "write [section] alone on its line, with no spaces".into(),
        Mistake::Semicolon => "start a comment with #, not with a semicolon".into(),
        Mistake::ByteOrderMark => "save the file as UTF-8 without a byte order mark".into(),
        Mistake::Utf16 => "save the file as UTF-8, not as UTF-16".into(),
        Mistake::UnknownEscape => r"write each backslash twice, as in C:\\folder".into(),
        Mistake::OpenQuote => "close the quotation mark".into(),
        Mistake::BadValue => format!("write {}, not {word}={value}", corrected(&key, &value)),
        Mistake::Repeated => format!("only the first {word}= counts, so keep just one"),
        Mistake::Misplaced => {
            let home = if section == "wsl2" { WSLCONFIG } else { WSL_CONF };
            let file = if home == name { String::new() } else { format!(" in {}", path(home)) };
            format!("move {word}= under [{section}]{file}")
        }
    }
}

fn corrected(key: &str, value: &str) -> String {
    let word = key.rsplit('.').next().unwrap_or(key);
    let size = value.split(';').next().and_then(|size| size.parse::<Bytes>().ok());
    match (ValueKind::of(key), size.map(Bytes::in_mib)) {
        (ValueKind::Size, None | Some(0)) => format!("a size such as {word}=32GB"),
        (ValueKind::Size, Some(mib)) if mib % 1024 == 0 => format!("{word}={}GB", mib / 1024),
        (ValueKind::Size, Some(mib)) => format!("{word}={mib}MB"),
        _ => format!("{word}=true or {word}=false"),
    }
}

/// Release 0.1.0 saved no reason for a malformed line, and no line for a bad value.
fn unexplained(name: &str, file: &ConfigFile) -> Vec<Diagnosis> {
    let lines = file.malformed_lines.iter().filter(|_| file.ignored_lines.is_empty());
    let values = file.settings.iter().filter(|(key, value)| !ValueKind::of(key).accepts(value));
    lines
        .map(|line| format!("WSL does not understand line {line} of {name}"))
        .chain(values.map(|(key, value)| {
            format!("WSL ignores {key}={value} in {name}: write {}", corrected(key, value))
        }))
        .map(|summary| Diagnosis::info(summary).fixed_by([correct(name, "the line")]))
        .collect()
}

fn path(name: &str) -> &'static str {
    if name == WSL_CONF { "/etc/wsl.conf" } else { r"%USERPROFILE%\.wslconfig" }
}

fn correct(name: &str, line: &str) -> Fix {
    let fix =
        |then| Fix::new("correct-wsl-config", format!("Correct {line} of {}, {then}", path(name)));
    if name == WSL_CONF {
        fix("then run wsl --shutdown in Windows").run("sudoedit /etc/wsl.conf")
    } else {
        fix("then restart WSL").at(FixPlace::Windows).run("wsl --shutdown")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Machine;

    #[test]
    fn each_line_is_numbered_with_what_to_write_and_none_is_shown_as_in_force() {
        let report = Machine::recorded("settings-ignored").report();
        let summaries: Vec<_> = report.findings.iter().map(|finding| &finding.summary).collect();
        assert_eq!(
            summaries,
            [
                "WSL ignores line 2 of .wslconfig: write memory=96GB, not memory=96gb",
                r"WSL ignores line 3 of .wslconfig: write each backslash twice, as in C:\\folder",
                "WSL stops reading at line 1 of wsl.conf: start a comment with #, not with a semicolon",
            ]
        );
        assert!(report.findings[2].evidence[0].starts_with("gpu.enabled=false on line 3 is not"));
        let row = report.checks.iter().find(|row| row.id == CheckId::WslConfig).unwrap();
        assert_eq!(
            row.summary,
            ".wslconfig has no setting that affects the GPU; wsl.conf has no setting that affects \
             the GPU"
        );
    }

    #[test]
    fn a_size_that_wsl_rejects_is_spelt_as_it_wants() {
        for (size, advice) in
            [("1.5GB", "memory=1536MB"), ("32 GiB ; half", "memory=32GB"), ("plenty", "such as")]
        {
            let machine = Machine::healthy().wslconfig("wsl2.memory", size);
            let summary = machine.assert_has(&FAULT).summary;
            assert!(summary.split_once("write").unwrap().1.contains(advice), "{summary}");
        }
        Machine::healthy().wslconfig("wsl2.memory", "32GB").assert_lacks(&FAULT);
    }
}
