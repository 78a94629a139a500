//! Finding what gives a variable to the user's shell.

use rocdxg_doctor_checks::facts::Assignment;

use super::conda;
use super::lines::{Line, assignment, shell_lines, startup_files};
use super::script::Script;
use super::statement::{Value, commands, in_shell};
use crate::launch::Launch;
use crate::python::Prefix;

/// The last place that gives `name` the value that it has in `launch`.
pub fn inherited(name: &str, launch: &Launch) -> Option<Assignment> {
    let real = launch.get(name)?.to_string_lossy();
    let find = |is_it: &dyn Fn(&Value) -> bool| {
        in_activation(name, launch, is_it).or_else(|| in_startup_files(name, launch, is_it))
    };
    conda::assignment(name, launch)
        .or_else(|| find(&|value| *value == Value::Literal(real.to_string())))
        .or_else(|| find(&|value| matches!(value, Value::Computed | Value::Default)))
}

fn in_activation(
    name: &str,
    launch: &Launch,
    is_it: impl Fn(&Value) -> bool,
) -> Option<Assignment> {
    let files =
        Vec::from_iter(Prefix::active(launch).flat_map(|prefix| prefix.activation_scripts()));
    files.into_iter().rev().find_map(|file| {
        let script = Script::read(&file.into(), "bash", launch);
        Some(script.assignment(name, script.statements(name, &is_it).last()?, false))
    })
}

fn in_startup_files(
    name: &str,
    launch: &Launch,
    is_it: impl Fn(&Value) -> bool,
) -> Option<Assignment> {
    let lines = startup_files(launch).flat_map(|file| shell_lines(&file.into(), launch));
    let sets_it = |line: &Line| {
        line.text.contains(name) && value_in(line, name).is_some_and(|value| is_it(&value))
    };
    lines.filter(sets_it).last().map(|line| assignment(name, &line.file, Some(line.number), None))
}

fn value_in(line: &Line, name: &str) -> Option<Value> {
    let in_fish = commands(&line.text).into_iter().find_map(|words| match words[..] {
        ["set", .., key, value] if key == name => in_shell(&format!("{name}={value}"), name),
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
                .map(|other| format!("{}:{}", other.file.file_name(), other.line.unwrap()))
        };
        let expected = [None, Some(".bashrc:2"), Some("gpu.sh:1"), Some("config.fish:2")];
        assert_eq!(["1", "2", "3", "4"].map(origin), expected.map(|value| value.map(String::from)));
    }
}
