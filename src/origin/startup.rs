//! Finding what gives a variable to the user's shell.

use std::path::PathBuf;

use rocdxg_doctor_checks::facts::Assignment;

use super::conda;
use super::lines::{Line, assignment, shell_lines};
use super::statement::{Value, commands, in_shell};
use crate::files;
use crate::launch::Launch;

const OF_THE_SYSTEM: [&str; 3] = ["/etc/environment", "/etc/profile", "/etc/bash.bashrc"];
const OF_THE_USER: [&str; 8] = [
    ".profile",
    ".bash_login",
    ".bash_profile",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".config/fish/config.fish",
    ".bashrc",
];

/// The last place that gives `name` the value that it has in `launch`.
pub fn inherited(name: &str, launch: &Launch) -> Option<Assignment> {
    let real = launch.get(name)?.to_string_lossy();
    let find = |is_it: &dyn Fn(&Value) -> bool| {
        let lines = scripts(launch).into_iter().flat_map(|file| shell_lines(&file.into(), launch));
        let sets_it = |line: &Line| {
            line.text.contains(name) && value_in(line, name).is_some_and(|own| is_it(&own))
        };
        lines.rev().find(sets_it).map(|line| assignment(name, &line.file, Some(line.number), None))
    };
    conda::assignment(name, launch)
        .or_else(|| find(&|value| *value == Value::Literal(real.to_string())))
        .or_else(|| find(&|value| *value == Value::Computed))
}

/// In the order in which a terminal would read them.
fn scripts(launch: &Launch) -> Vec<PathBuf> {
    let within = |variable, path: &str| launch.paths(variable).pop().map(|own| own.join(path));
    let hooks = within("CONDA_PREFIX", "etc/conda/activate.d").into_iter();
    (OF_THE_SYSTEM.into_iter().map(PathBuf::from))
        .chain(files::starting_with("/etc/profile.d", ""))
        .chain(OF_THE_USER.into_iter().filter_map(|name| within("HOME", name)))
        .chain(hooks.flat_map(|folder| files::starting_with(folder, "")))
        .chain(within("VIRTUAL_ENV", "bin/activate"))
        .collect()
}

fn value_in(line: &Line, name: &str) -> Option<Value> {
    let in_fish = commands(&line.text).into_iter().find_map(|words| match words[..] {
        ["set", .., own, value] if own == name => in_shell(&format!("{name}={value}"), name),
        _ => None,
    });
    in_fish.or_else(|| in_shell(&line.text, name)).map(|setting| setting.value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_that_agrees_with_the_value_is_named() {
        const NAME: &str = "GPU_DEVICE_ORDINAL";
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join(".config/fish")).unwrap();
        for (file, text) in [
            (".bashrc", format!("# export {NAME}=1\nexport {NAME}=2\n. ~/gpu.sh")),
            ("gpu.sh", format!("export {NAME}=3")),
            (".config/fish/config.fish", format!("\nset -gx {NAME} '4'")),
        ] {
            std::fs::write(home.path().join(file), text).unwrap();
        }
        let origin = |value| {
            let mut launch = Launch::default();
            launch.set("HOME", home.path());
            launch.set(NAME, value);
            inherited(NAME, &launch)
                .map(|own| format!("{}:{}", own.file.file_name(), own.line.unwrap()))
        };
        let expected = [None, Some(".bashrc:2"), Some("gpu.sh:1"), Some("config.fish:2")];
        assert_eq!(["1", "2", "3", "4"].map(origin), expected.map(|own| own.map(String::from)));
    }
}
